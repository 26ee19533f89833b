"""One drive's part of the report: its tasks, time line, alerts and glances."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from cockpit_gaze.clients.driver_load.assessment import AlertLimits, DriveAssessment
from cockpit_gaze.clients.driver_load.client import Alert, Load, LoadReading
from cockpit_gaze.clients.driver_load.drive import Drive
from cockpit_gaze.clients.driver_load.drive_file import DriveFile
from cockpit_gaze.clients.driver_load.glances import RATE_HZ
from cockpit_gaze.clients.driver_load.nhtsa import CRITERIA, MIN_SEEN, GlanceMeasures, TaskTrial
from cockpit_gaze.clients.driver_load.times import LabelledInterval
from cockpit_gaze.clients.driver_load.windows import TICK_HZ
from cockpit_gaze.reports import ABSENT, Report

MAX_ALERT_ROWS = 100
VERDICTS = {True: "pass", False: "FAIL", None: "not judged"}
GLANCE_HEADER = ["Glances", "Total, s", "Mean, s", "Longest, s", "Over 2 s"]
LINE, ALARM, TASK, COGNITION = "#1f5f9e", "#c0392b", "#d99a00", "#7d5ba6"


class DriveReport(Report):
    def __init__(
        self,
        title: str,
        file: DriveFile,
        assessment: DriveAssessment,
        trials: Sequence[TaskTrial],
        cognition: Sequence[LabelledInterval],
    ) -> None:
        super().__init__(title)
        alerts, start_s = assessment.alerts(), assessment.readings[0].time_s
        self._trials(trials, start_s)
        self.section("The drive")
        self.headlines = _headlines(assessment, len(alerts))
        self.tiles(self.headlines)
        self._sources(file, assessment)
        caption = f"Times count from {start_s:.1f} s on the drive's clock. A gap was not measured. Dots mark limits."
        with self.figure(caption, 7.2) as figure:
            tasks, limits = [trial.task for trial in trials], assessment.estimator.limits
            draw_timeline(figure, assessment.drive, assessment.readings, limits, alerts, tasks, cognition)
        for note in assessment.drive.notes:
            self.paragraph(f"Note: {note}.")
        if alerts:
            self.section("Alerts", f"The first {MAX_ALERT_ROWS} of {len(alerts)}." * (len(alerts) > MAX_ALERT_ROWS))
            rows = ((kind.replace("_", " "), f"{at_s - start_s:.1f}", f"{for_s:.1f}") for at_s, for_s, kind in alerts)
            self.table(["Alert", "Start, s", "Lasted, s"], list(rows)[:MAX_ALERT_ROWS])
        self._areas(assessment)

    def _trials(self, trials: Sequence[TaskTrial], start_s: float) -> None:
        if not trials:
            return
        self.section("NHTSA criteria")
        rows = (
            [
                task_name(trial.task),
                f"{trial.task.start_s - start_s:.1f}",
                f"{trial.task.end_s - trial.task.start_s:.1f}",
                f"{min(trial.seen, MIN_SEEN - 0.01) if trial.seen < MIN_SEEN else trial.seen:.0%}",  # 89.6 is not 90
                *_cells(trial.glances)[:-1],
                f"{trial.glances.long_count} (max {trial.glances.long_allowed})".replace(" ", "\N{NO-BREAK SPACE}"),
                *map(VERDICTS.get, trial.passes),
            ]
            for trial in trials
        )
        self.table(["Task", "Start, s", "Lasted, s", "Seen", *GLANCE_HEADER, *map(str.capitalize, CRITERIA)], rows)

    def _sources(self, file: DriveFile, assessment: DriveAssessment) -> None:
        readings, estimator, drive = assessment.readings, assessment.estimator, assessment.drive
        logs = " and ".join(path.name for path in (file.gaze, file.can, file.csv) if path)
        sentences = [f"{len(readings) / TICK_HZ:.0f} s{' of a simulated drive' * file.simulated}, from {logs}."]
        if alpha_deg := estimator.extractor.alpha_deg:
            has_baseline = estimator.baseline and estimator.baseline.alpha_deg
            origin = "the driver's baseline" if has_baseline else "the first 30 s of driving"
            sentences.append(f"Entropy uses \N{GREEK SMALL LETTER ALPHA} = {alpha_deg:.2f}°, from {origin}.")
        if not np.isnan(assessment.timeline.off_road).all():
            sentences.append(f"The road is {estimator.extractor.road(drive)}.")
        elif len(drive.targets) > 1 and "gaze_yaw_deg" not in drive.signals:
            sentences.append("No area is known to be the road, so attention is unknown; name one with --road.")
        self.paragraph(" ".join(sentences))
        if not (model := estimator.model):
            self.paragraph("With no model, load is unknown.")
            return
        sentences = [f"Load is by a {model.learner} model, trained on the {model.label} label."]
        for opening, counts in (
            ("It was judged from", Counter(", ".join(each.signals) for each in readings if each.signals)),
            ("The commonest reasons for an unknown load:", Counter(each.reason for each in readings if each.reason)),
        ):
            if parts := [f"{name} ({count / TICK_HZ:.0f} s)" for name, count in counts.most_common(4)]:
                sentences.append(f"{opening} {'; '.join(parts)}.")
        self.paragraph(" ".join(sentences))

    def _areas(self, assessment: DriveAssessment) -> None:
        timeline, targets = assessment.timeline, assessment.drive.targets
        moving = ~timeline.stopped
        if not (known := np.count_nonzero(moving & ~(np.isnan(timeline.off_road) & np.isnan(timeline.at(()))))):
            self.section("Glances", "No gaze was measured while the car moved.")
            return
        seen = _share(np.count_nonzero(timeline.seen & moving) / RATE_HZ, np.count_nonzero(moving) / RATE_HZ)
        self.section(
            "Glances",
            f"While the car was not stopped. Shares are of {known / RATE_HZ:.0f} s, which includes blinks in a glance."
            + f" The gaze was seen for {seen} of the time." * bool(timeline.seen.any()),
        )
        areas = {"On the road, in all": timeline.off_road == 0, "Off the road, in all": timeline.off_road == 1}
        areas = areas if any(map(np.any, areas.values())) else {}
        for name in sorted({name for target in targets for name in target.split("|")} if len(targets) > 1 else ()):
            codes = [code for code, target in enumerate(targets) if name in target.split("|")]
            if (looking := timeline.at(codes) == 1).any():
                areas[name or "no named area"] = looking
        rows = (
            [name, f"{(looking & moving).sum() / known:.1%}", *_cells(GlanceMeasures.where(looking & moving))]
            for name, looking in areas.items()
        )
        self.table(["Area", "Share of time", *GLANCE_HEADER], rows)


def task_name(task: LabelledInterval) -> str:
    return task.name or "task"


def _headlines(assessment: DriveAssessment, alerts: int) -> dict[str, str]:
    readings = assessment.readings
    high = [each.load is Load.HIGH for each in readings if each.load is not Load.UNKNOWN]
    entropy = [each.steering_entropy for each in readings if each.steering_entropy is not None]
    off_road = assessment.timeline.off_road[~assessment.timeline.stopped]
    known = off_road[~np.isnan(off_road)]
    return {
        "Load known": _share(len(high) / TICK_HZ, len(readings) / TICK_HZ),
        "High load, when known": _share(sum(high) / TICK_HZ, len(high) / TICK_HZ),
        "Median entropy": f"{np.median(entropy):.2f}" if entropy else ABSENT,
        "Eyes off the road": _share(known.sum() / RATE_HZ, len(known) / RATE_HZ),
        "Alerts": str(alerts) if len(known) or alerts else ABSENT,
    }


def _share(part_s: float, whole_s: float) -> str:
    return f"{part_s / whole_s:.0%} ({part_s:.0f} of {whole_s:.0f} s)" if whole_s else ABSENT


def _cells(glances: GlanceMeasures) -> list[object]:
    lengths = (None if each is None else f"{each:.2f}" for each in (glances.total_s, glances.mean_s, glances.longest_s))
    return [glances.count, *lengths, glances.long_count]


def draw_timeline(
    figure: Figure,
    drive: Drive,
    readings: Sequence[LoadReading],
    limits: AlertLimits,
    alerts: Sequence[tuple[float, float, Alert]],
    tasks: Sequence[LabelledInterval],
    cognition: Sequence[LabelledInterval],
) -> None:
    time_s = np.array([each.time_s for each in readings])
    lines = {"Speed, km/h": 3.6 * drive.at("speed_m_s", time_s), "Steering, °": drive.at("steering_deg", time_s)}
    marks = {}
    for title, field, mark in (
        ("Steering\nentropy", "steering_entropy", None),
        ("Probability of\nhigh load", "probability", 0.5),
        ("Off the road in\nthe last 30 s, s", "off_road_s", limits.off_road_s),
        ("PERCLOS", "perclos", limits.perclos),
    ):
        marks[title] = mark
        lines[title] = np.array([getattr(each, field) for each in readings], float)
    *panels, bars = figure.subplots(len(lines) + 1, sharex=True, height_ratios=[1] * len(lines) + [1.5])
    for axes, (title, values) in zip(panels, lines.items(), strict=True):
        axes.plot(time_s - time_s[0], values, color=LINE, linewidth=0.9, rasterized=True)
        axes.set_ylabel(title, rotation=0, ha="right", va="center")
        if np.isnan(values).all():
            axes.set_yticks([])
            axes.text(0.5, 0.5, "not measured", transform=axes.transAxes, ha="center", va="center", color="grey")
        elif mark := marks.get(title):
            axes.set_ylim(-0.1 * mark, 1.05 * max(2 * mark, np.nanmax(values)))
            axes.axhline(mark, color="grey", linewidth=0.8, linestyle=":")
    rows = [
        (name, colour, [(each.start_s, each.end_s - each.start_s) for each in intervals])
        for name, colour, intervals in (("labelled load", COGNITION, cognition), ("task", TASK, tasks))
        if intervals
    ]
    rows += [(kind.replace("_", " "), ALARM, [each[:2] for each in alerts if each[2] is kind]) for kind in Alert]
    for place, (_, colour, spans) in enumerate(rows):
        spans_s = [(start_s - time_s[0], length_s) for start_s, length_s in spans]
        bars.broken_barh(spans_s, (place - 0.35, 0.7), color=colour, linewidth=0.8)
    bars.set_yticks(range(len(rows)), [row[0] for row in rows])
    bars.set(ylim=(len(rows) - 0.5, -0.5), xlim=(0, max(time_s[-1] - time_s[0], 1)), xlabel="From the start, s")
