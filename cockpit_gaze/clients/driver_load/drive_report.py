"""One drive's part of the report."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cockpit_gaze.clients.driver_load.assessed import Assessed
from cockpit_gaze.clients.driver_load.drive_file import DriveFile
from cockpit_gaze.clients.driver_load.glances import RATE_HZ
from cockpit_gaze.clients.driver_load.intervals import Interval
from cockpit_gaze.clients.driver_load.nhtsa import CRITERIA, MIN_SEEN, GlanceMeasures, Trial
from cockpit_gaze.clients.driver_load.reading import Load
from cockpit_gaze.clients.driver_load.timeline import draw_timeline
from cockpit_gaze.clients.driver_load.windows import TICK_HZ
from cockpit_gaze.reports import ABSENT, Report

MAX_ALERT_ROWS = 100
VERDICTS = {True: "pass", False: "FAIL", None: "not judged"}
GLANCE_HEADER = ["Glances", "Total, s", "Mean, s", "Longest, s", "Over 2 s"]


class DriveReport(Report):
    def __init__(
        self, title: str, file: DriveFile, assessed: Assessed, trials: Sequence[Trial], cognition: Sequence[Interval]
    ) -> None:
        super().__init__(title)
        alerts, start_s = assessed.alerts(), assessed.readings[0].time_s
        self._trials(trials, start_s)
        self.section("The drive")
        self.headlines = _headlines(assessed, len(alerts))
        self.tiles(self.headlines)
        self._sources(file, assessed)
        caption = f"Times count from {start_s:.1f} s on the drive's clock. A gap was not measured. Dots mark limits."
        with self.figure(caption, 7.2) as figure:
            tasks, limits = [trial.task for trial in trials], assessed.assessor.limits
            draw_timeline(figure, assessed.drive, assessed.readings, limits, alerts, tasks, cognition)
        for note in assessed.drive.notes:
            self.paragraph(f"Note: {note}.")
        if alerts:
            self.section("Alerts", f"The first {MAX_ALERT_ROWS} of {len(alerts)}." * (len(alerts) > MAX_ALERT_ROWS))
            rows = ((kind.replace("_", " "), f"{at_s - start_s:.1f}", f"{for_s:.1f}") for at_s, for_s, kind in alerts)
            self.table(["Alert", "Start, s", "Lasted, s"], list(rows)[:MAX_ALERT_ROWS])
        self._areas(assessed)

    def _trials(self, trials: Sequence[Trial], start_s: float) -> None:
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

    def _sources(self, file: DriveFile, assessed: Assessed) -> None:
        readings, assessor, drive = assessed.readings, assessed.assessor, assessed.drive
        logs = " and ".join(path.name for path in (file.gaze, file.can, file.csv) if path)
        sentences = [f"{len(readings) / TICK_HZ:.0f} s{' of a simulated drive' * file.simulated}, from {logs}."]
        if alpha_deg := assessor.measurer.alpha_deg:
            has_baseline = assessor.baseline and assessor.baseline.alpha_deg
            origin = "the driver's baseline" if has_baseline else "the first 30 s of driving"
            sentences.append(f"Entropy uses \N{GREEK SMALL LETTER ALPHA} = {alpha_deg:.2f}°, from {origin}.")
        if not np.isnan(assessed.looks.off_road).all():
            sentences.append(f"The road is {assessor.measurer.road(drive)}.")
        elif len(drive.targets) > 1 and "gaze_yaw_deg" not in drive.signals:
            sentences.append("No area is known to be the road, so attention is unknown; name one with --road.")
        self.paragraph(" ".join(sentences))
        if not (model := assessor.model):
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

    def _areas(self, assessed: Assessed) -> None:
        looks, targets = assessed.looks, assessed.drive.targets
        moving = ~looks.stopped
        if not (known := np.count_nonzero(moving & ~(np.isnan(looks.off_road) & np.isnan(looks.at(()))))):
            self.section("Glances", "No gaze was measured while the car moved.")
            return
        seen = _share(np.count_nonzero(looks.seen & moving) / RATE_HZ, np.count_nonzero(moving) / RATE_HZ)
        self.section(
            "Glances",
            f"While the car was not stopped. Shares are of {known / RATE_HZ:.0f} s, which includes blinks in a glance."
            + f" The gaze was seen for {seen} of the time." * bool(looks.seen.any()),
        )
        areas = {"On the road, in all": looks.off_road == 0, "Off the road, in all": looks.off_road == 1}
        areas = areas if any(map(np.any, areas.values())) else {}
        for name in sorted({name for target in targets for name in target.split("|")} if len(targets) > 1 else ()):
            codes = [code for code, target in enumerate(targets) if name in target.split("|")]
            if (looking := looks.at(codes) == 1).any():
                areas[name or "no named area"] = looking
        rows = (
            [name, f"{(looking & moving).sum() / known:.1%}", *_cells(GlanceMeasures.where(looking & moving))]
            for name, looking in areas.items()
        )
        self.table(["Area", "Share of time", *GLANCE_HEADER], rows)


def task_name(task: Interval) -> str:
    return task.name or "task"


def _headlines(assessed: Assessed, alerts: int) -> dict[str, str]:
    readings = assessed.readings
    high = [each.load is Load.HIGH for each in readings if each.load is not Load.UNKNOWN]
    entropy = [each.steering_entropy for each in readings if each.steering_entropy is not None]
    off_road = assessed.looks.off_road[~assessed.looks.stopped]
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
