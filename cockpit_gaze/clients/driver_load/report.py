"""The page of `load report`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from cockpit_gaze.clients.driver_load import nhtsa
from cockpit_gaze.clients.driver_load.assessed import Assessed
from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.intervals import Interval
from cockpit_gaze.clients.driver_load.nhtsa import GlanceMeasures, Trial
from cockpit_gaze.clients.driver_load.reading import Load
from cockpit_gaze.clients.driver_load.timeline import draw_timeline
from cockpit_gaze.reports import ABSENT, Report

MAX_ALERT_ROWS = 100
VERDICTS = {True: "pass", False: "FAIL", None: "not judged"}
GLANCE_HEADER = ["Glances", "Total, s", "Mean, s", "Longest, s", "Over 2 s"]


class LoadReport(Report):
    def __init__(self, simulated: bool) -> None:
        super().__init__("Driver load" + " (simulated)" * simulated, "Cognitive load, steering and attention")
        self._trials: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
        if simulated:
            self.banner(
                "Simulated data: a formula made this drive or taught the model. It says nothing of real people."
            )

    def add(
        self, name: str, driver: str, assessed: Assessed, tasks: Sequence[Interval], cognition: Sequence[Interval]
    ) -> None:
        self.section(name)
        alerts, start_s = assessed.alerts(), assessed.readings[0].time_s
        self._summary(assessed, len(alerts))
        caption = f"From {start_s:.1f} s on the drive's clock. A gap is time that was not measured. Dots mark limits."
        with self.figure(caption, 7.2) as figure:
            draw_timeline(figure, assessed.drive, assessed.readings, assessed.assessor.limits, alerts, tasks, cognition)
        for note in assessed.drive.notes:
            self.paragraph(f"Note: {note}.")
        if alerts:
            self.section("Alerts", f"The first {MAX_ALERT_ROWS} of {len(alerts)}." * (len(alerts) > MAX_ALERT_ROWS))
            rows = ((kind.replace("_", " "), f"{at_s - start_s:.1f}", f"{for_s:.1f}") for at_s, for_s, kind in alerts)
            self.table(["Alert", "From the start, s", "Lasted, s"], list(rows)[:MAX_ALERT_ROWS])
        self._areas(assessed)
        self._tasks(driver, assessed, tasks)

    def add_group(self) -> None:
        """Where several people did tasks."""
        if len({driver for people in self._trials.values() for driver in people}) < 2:
            return
        self.section(
            "NHTSA criteria over all people",
            f"Each criterion must be met by {nhtsa.PASSING_PEOPLE} of {nhtsa.PEOPLE} people; fewer people give no"
            " verdict. Whoever did a task more than once must meet it each time.",
        )
        rows = []
        for task, people in self._trials.items():
            criteria = [[nhtsa.all_of([t.passes[n] for t in trials]) for trials in people.values()] for n in range(3)]
            counts = (f"{each.count(True)} of {len(each) - each.count(None)}" for each in criteria)
            rows.append([task, *counts, VERDICTS[nhtsa.all_of(list(map(nhtsa.group_passes, criteria)))]])
        self.table(["Task", "Long glances", "Mean", "Total", "Verdict"], rows)

    def _summary(self, assessed: Assessed, alerts: int) -> None:
        readings, assessor = assessed.readings, assessed.assessor
        high = [each.load is Load.HIGH for each in readings if each.load is not Load.UNKNOWN]
        entropy = [each.steering_entropy for each in readings if each.steering_entropy is not None]
        off_road = assessed.looks["off_road"][assessed.looks["stopped"] == 0]
        seen = off_road[~np.isnan(off_road)]
        self.tiles(
            {
                "Load known": f"{len(high) / len(readings):.0%}",
                "High load, when known": f"{np.mean(high):.0%}" if high else ABSENT,
                "Median entropy": f"{np.median(entropy):.2f}" if entropy else ABSENT,
                "Eyes off the road": f"{seen.mean():.0%}" if len(seen) else ABSENT,
                "Alerts": str(alerts) if len(seen) or alerts else ABSENT,
            }
        )
        model, alpha_deg = assessor.model, assessor.measurer.alpha_deg
        origin = (
            "the driver's baseline"
            if assessor.baseline and assessor.baseline.alpha_deg
            else "the first 30 s of driving"
        )
        self.paragraph(
            (
                f"Load is by a {model.learner} model, trained on the {model.label} label."
                if model
                else "With no model, load is unknown."
            )
            + (f" Entropy uses \N{GREEK SMALL LETTER ALPHA} = {alpha_deg:.2f}°, from {origin}." if alpha_deg else "")
            + f" The road is {assessor.measurer.road(assessed.drive)}." * bool(len(seen))
            + " No area is known to be the road, so attention is unknown; name one with --road."
            * (not len(seen) and len(assessed.drive.targets) > 1 and "gaze_yaw_deg" not in assessed.drive.signals)
        )
        if model and (reasons := Counter(each.reason for each in readings if each.reason)):
            shares = (f"{reason} ({count / len(readings):.1%})" for reason, count in reasons.most_common(3))
            self.paragraph(f"The commonest reasons for an unknown load: {', '.join(shares)}.")

    def _areas(self, assessed: Assessed) -> None:
        looks, targets = assessed.looks, assessed.drive.targets
        moving = looks["stopped"] == 0
        seen: Flags = moving & ~(np.isnan(looks["off_road"]) & np.isnan(looks["target"]))
        if not seen.any():
            self.section("Glances", "No gaze was measured while the car moved.")
            return
        self.section(
            "Glances",
            f"While the car was not stopped. The gaze was seen for {seen.sum() / moving.sum():.0%} of that time.",
        )
        areas = {"On the road, in all": looks["off_road"] == 0, "Off the road, in all": looks["off_road"] == 1}
        areas = areas if any(map(np.any, areas.values())) else {}
        for name in sorted({name for target in targets for name in target.split("|")} if len(targets) > 1 else ()):
            codes = [code for code, target in enumerate(targets) if name in target.split("|")]
            if (looking := np.isin(looks["target"], codes)).any():
                areas[name or "no named area"] = looking
        rows = (
            [name, f"{(looking & moving).sum() / seen.sum():.1%}", *_cells(GlanceMeasures.of(looking & moving))]
            for name, looking in areas.items()
        )
        self.table(["Area", "Share of time", *GLANCE_HEADER], rows)

    def _tasks(self, driver: str, assessed: Assessed, tasks: Sequence[Interval]) -> None:
        self.section(
            "NHTSA criteria",
            "In a task, at most 15% of glances off the road may be over 2 s, their mean at most 2 s, and their total at"
            f" most 12 s. A task is judged if the gaze was seen for {nhtsa.MIN_SEEN:.0%} of it, and passes only"
            " if the rest could not have failed it."
            + " This drive has no tasks; give them with --tasks."
            * (not tasks),
        )
        rows = []
        for task in tasks:
            trial, name = assessed.trial(task), task.name or "task"
            self._trials[name.casefold()][driver].append(trial)
            start = f"{task.start_s - assessed.readings[0].time_s:.1f}"
            rows.append([name, start, f"{trial.seen:.0%}", *_cells(trial.glances), *map(VERDICTS.get, trial.passes)])
        if rows:
            self.table(["Task", "From the start, s", "Seen", *GLANCE_HEADER, "Long glances", "Mean", "Total"], rows)


def _cells(glances: GlanceMeasures) -> list[object]:
    lengths = (None if each is None else f"{each:.2f}" for each in (glances.total_s, glances.mean_s, glances.longest_s))
    return [glances.count, *lengths, None if glances.long_share is None else f"{glances.long_share:.0%}"]
