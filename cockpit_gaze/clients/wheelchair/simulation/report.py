"""A session's report: paths, weights and learning curves."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.collections import LineCollection

from cockpit_gaze.clients.wheelchair.sharing.coach import Outcome
from cockpit_gaze.clients.wheelchair.sharing.policy import MAX_NEW_SHARE, MAX_WEIGHT_CHANGE
from cockpit_gaze.clients.wheelchair.simulation.courses import Course
from cockpit_gaze.clients.wheelchair.simulation.measures import poster_turns_deg, turn_delays_s, variation_per_s
from cockpit_gaze.clients.wheelchair.simulation.session import Session
from cockpit_gaze.clients.wheelchair.simulation.trial import Trial
from cockpit_gaze.reports import Report

HEADER = ("Outcome", "Time (s)", "Safety stops", "Least clearance (m)", "Rider's speed", "Rider's turning")
ENDS = {Outcome.GOAL: "o", Outcome.COLLISION: "X", Outcome.UNFINISHED: "s"}


def write_report(session: Session, path: Path) -> None:
    scenario, last, compared = session.scenario, session.trials[-1], session.comparisons()
    report = Report(
        "Wheelchair simulation", f"{scenario.ability.title()} rider, by {scenario.input}, seed {scenario.seed}"
    )
    report.banner(
        "The rider, the chair and its sensors are simulated. This is research software, not a medical device."
    )
    if last.held_by:
        report.banner(f"The last trial did not finish, since the chair was held: {last.held_by.explained}.")
    report.tiles(
        {
            "Trials": f"{len(session.trials)}, {'converged' if session.policy.converged else 'not converged'}",
            "Collisions": str(session.summary()["collisions"]),
            "Last trial": last.outcome.title(),
            "Rider's authority": f"{last.authority:.0%}" if last.set_off else "None",
        }
    )
    report.section(
        "Paths",
        "The last two columns are the rider's mean weights in the blend with the planner, and authority is their mean."
        " A safety stop is any stop that the rider did not ask for.",
    )
    report.table(("Control", *HEADER), [(name, *_row(trial)) for name, trial in compared.items()])
    _paths(report, scenario.course, compared)
    report.section("Weights in the last trial")
    _weights(report, session)
    report.section("Learning", "Variation is the mean change of the rider's input in a second: speed, then turning.")
    variations = ("{:.2f}, {:.2f}".format(*variation_per_s(trial.moments)) for trial in session.trials)
    rows = [(n, *_row(trial), text) for n, (trial, text) in enumerate(zip(session.trials, variations, strict=True), 1)]
    report.table(("Trial", *HEADER, "Variation"), rows)
    _learning(report, session.trials)
    if scenario.model:
        methods = session.gaze_methods()
        report.section("Intention against dwell", "The rider drives by gaze, without the planner.")
        header = ("Method", *HEADER[:3], "Delay before a turn (s)", "Most turned to a poster (°)")
        report.table(header, [(name, *_row(t)[:3], *_gaze_row(t, scenario.course)) for name, t in methods.items()])
        _paths(report, scenario.course, methods)
    report.write(path)


def _row(trial: Trial) -> list[object]:
    time_s, weights = trial.moments[-1].time_s, (f"{weight:.0%}" if trial.set_off else None for weight in trial.weights)
    outcome = f"held: {trial.held_by}" if trial.held_by else trial.outcome
    return [outcome, f"{time_s:.1f}", trial.safety_stops, f"{max(trial.least_clearance_m, 0):.2f}", *weights]


def _gaze_row(trial: Trial, course: Course) -> list[str | None]:
    delays_s, turns_deg = turn_delays_s(trial.moments, course.corners_m), poster_turns_deg(trial.moments)
    return [f"{fmean(delays_s):.2f}" if delays_s else None, f"{max(turns_deg):z.0f}" if turns_deg else None]


def _paths(report: Report, course: Course, trials: Mapping[str, Trial]) -> None:
    caption = "The middle of the axle. A path ends in a dot at the goal, a cross at a collision, or else a square."
    with report.figure(caption, 5) as figure:
        axes, walls_m = figure.add_subplot(aspect="equal", xlabel="x (m)", ylabel="y (m)"), course.floor.walls_m
        axes.add_collection(LineCollection(list(np.stack([walls_m.real, walls_m.imag], axis=-1)), colors="0.3"))
        for name, trial in trials.items():
            path_m = np.array([moment.pose.position_m for moment in trial.moments])
            axes.plot(path_m.real, path_m.imag, label=name, marker=ENDS[trial.outcome], markevery=[-1], linewidth=1.2)
        if course.posters_m:
            axes.plot(np.real(course.posters_m), np.imag(course.posters_m), "k*", markersize=11, label="Poster")
        figure.legend(loc="outside lower center", ncols=3)


def _weights(report: Report, session: Session) -> None:
    moments = session.trials[-1].moments
    times_s = [moment.time_s for moment in moments]
    asked = [session.scenario.chair.velocity(moment.stick) for moment in moments]
    axes_of = (("speed_m_s", "speed_weight", "Speed (m/s)"), ("left_rad_s", "turn_weight", "Turning left (rad/s)"))
    with report.figure("What the rider asked for, what the chair was sent, and the rider's weight.", 4) as figure:
        for (above, below), (field, weight, title) in zip(figure.subplots(2, 2, sharex=True).T, axes_of, strict=True):
            above.plot(times_s, [getattr(each, field) for each in asked], label="Rider")
            above.plot(times_s, [getattr(moment.sent, field) for moment in moments], label="Sent")
            above.set_title(title)
            above.legend()
            below.fill_between(times_s, [getattr(moment.blend, weight) for moment in moments], step="post", alpha=0.6)
            below.set(ylim=(0, 1.05), xlabel="Time (s)", ylabel="Rider's weight")


def _learning(report: Report, trials: list[Trial]) -> None:
    numbers, lessons = range(1, len(trials) + 1), [trial.lesson for trial in trials]
    curves = (
        ("Mean reward of a step", [fmean(each.blend.reward for each in trial.moments) for trial in trials], None),
        ("Rider's authority", [trial.authority for trial in trials], None),
        ("Share of steps in new states", [each.new_share if each else np.nan for each in lessons], MAX_NEW_SHARE),
        ("Change of best weights", [each.weight_change if each else np.nan for each in lessons], MAX_WEIGHT_CHANGE),
    )
    with report.figure(
        "Learning ends after three clean trials in a row that stay under both dashed lines.", 2.4
    ) as figure:
        for axes, (title, values, limit) in zip(figure.subplots(1, 4), curves, strict=True):
            axes.plot(numbers, values, "o-")
            axes.set(title=title, xlabel="Trial", xticks=numbers[:: 1 + len(trials) // 8])
            axes.axhline(0, color="0.8", linewidth=0.8)  # keeps zero in view, or noise would look like learning
            if limit:
                axes.axhline(limit, color="0.5", linestyle="--")
