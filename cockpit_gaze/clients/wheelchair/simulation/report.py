"""A training run's report: paths, weights and learning curves."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.collections import LineCollection

from cockpit_gaze.clients.wheelchair.shared_control import MAX_NEW_SHARE, MAX_WEIGHT_CHANGE, TrialResult
from cockpit_gaze.clients.wheelchair.simulation.trial import (
    SimulatedTrial,
    TrainingRun,
    poster_turns_deg,
    turn_delays_s,
    variation_per_s,
)
from cockpit_gaze.clients.wheelchair.simulation.world import Course
from cockpit_gaze.reports import Report

HEADER = ("Outcome", "Time (s)", "Safety stops", "Least clearance (m)", "Rider's speed", "Rider's turning")
ENDS = {TrialResult.GOAL: "o", TrialResult.COLLISION: "X", TrialResult.UNFINISHED: "s"}


def write_report(run: TrainingRun, path: Path) -> None:
    scenario, last, compared = run.scenario, run.trials[-1], run.comparisons()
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
            "Trials": f"{len(run.trials)}, {'converged' if run.policy.converged else 'not converged'}",
            "Collisions": str(run.summary()["collisions"]),
            "Last trial": last.result.title(),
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
    _weights(report, run)
    report.section("Learning", "Variation is the mean change of the rider's input in a second: speed, then turning.")
    variations = ("{:.2f}, {:.2f}".format(*variation_per_s(trial.steps)) for trial in run.trials)
    rows = [(n, *_row(trial), text) for n, (trial, text) in enumerate(zip(run.trials, variations, strict=True), 1)]
    report.table(("Trial", *HEADER, "Variation"), rows)
    _learning(report, run.trials)
    if scenario.model:
        methods = run.gaze_methods()
        report.section("Intention against dwell", "The rider drives by gaze, without the planner.")
        header = ("Method", *HEADER[:3], "Delay before a turn (s)", "Most turned to a poster (°)")
        report.table(header, [(name, *_row(t)[:3], *_gaze_row(t, scenario.course)) for name, t in methods.items()])
        _paths(report, scenario.course, methods)
    report.write(path)


def _row(trial: SimulatedTrial) -> list[object]:
    time_s, weights = trial.steps[-1].time_s, (f"{weight:.0%}" if trial.set_off else None for weight in trial.weights)
    result = f"held: {trial.held_by}" if trial.held_by else trial.result
    return [result, f"{time_s:.1f}", trial.safety_stops, f"{max(trial.least_clearance_m, 0):.2f}", *weights]


def _gaze_row(trial: SimulatedTrial, course: Course) -> list[str | None]:
    delays_s, turns_deg = turn_delays_s(trial.steps, course.corners_m), poster_turns_deg(trial.steps)
    return [f"{fmean(delays_s):.2f}" if delays_s else None, f"{max(turns_deg):z.0f}" if turns_deg else None]


def _paths(report: Report, course: Course, trials: Mapping[str, SimulatedTrial]) -> None:
    caption = "The middle of the axle. A path ends in a dot at the goal, a cross at a collision, or else a square."
    with report.figure(caption, 5) as figure:
        axes, walls_m = figure.add_subplot(aspect="equal", xlabel="x (m)", ylabel="y (m)"), course.floor.walls_m
        axes.add_collection(LineCollection(list(np.stack([walls_m.real, walls_m.imag], axis=-1)), colors="0.3"))
        for name, trial in trials.items():
            path_m = np.array([step.pose.position_m for step in trial.steps])
            axes.plot(path_m.real, path_m.imag, label=name, marker=ENDS[trial.result], markevery=[-1], linewidth=1.2)
        if course.posters_m:
            axes.plot(np.real(course.posters_m), np.imag(course.posters_m), "k*", markersize=11, label="Poster")
        figure.legend(loc="outside lower center", ncols=3)


def _weights(report: Report, run: TrainingRun) -> None:
    steps = run.trials[-1].steps
    times_s = [step.time_s for step in steps]
    asked = [run.scenario.chair.velocity(step.stick) for step in steps]
    axes_of = (("speed_m_s", "speed_weight", "Speed (m/s)"), ("left_rad_s", "turn_weight", "Turning left (rad/s)"))
    with report.figure("What the rider asked for, what the chair was sent, and the rider's weight.", 4) as figure:
        for (above, below), (field, weight, title) in zip(figure.subplots(2, 2, sharex=True).T, axes_of, strict=True):
            above.plot(times_s, [getattr(each, field) for each in asked], label="Rider")
            above.plot(times_s, [getattr(step.sent, field) for step in steps], label="Sent")
            above.set_title(title)
            above.legend()
            below.fill_between(times_s, [getattr(step.blend, weight) for step in steps], step="post", alpha=0.6)
            below.set(ylim=(0, 1.05), xlabel="Time (s)", ylabel="Rider's weight")


def _learning(report: Report, trials: list[SimulatedTrial]) -> None:
    numbers, changes = range(1, len(trials) + 1), [trial.policy_change for trial in trials]
    curves = (
        ("Mean reward of a step", [fmean(each.blend.reward for each in trial.steps) for trial in trials], None),
        ("Rider's authority", [trial.authority for trial in trials], None),
        ("Share of steps in new states", [each.new_share if each else np.nan for each in changes], MAX_NEW_SHARE),
        ("Change of best weights", [each.weight_change if each else np.nan for each in changes], MAX_WEIGHT_CHANGE),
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
