"""The page of `load report`: the verdicts first, then the people, then each drive."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from cockpit_gaze.clients.driver_load.assessment import AlertLimits, DriveAssessment, LoadEstimator
from cockpit_gaze.clients.driver_load.drive import target_name
from cockpit_gaze.clients.driver_load.drive_file import DriveFile
from cockpit_gaze.clients.driver_load.drive_report import VERDICTS, DriveReport, task_name
from cockpit_gaze.clients.driver_load.model import LoadModel
from cockpit_gaze.clients.driver_load.nhtsa import (
    CRITERIA,
    MIN_SEEN,
    PASSING_PEOPLE,
    PEOPLE,
    TaskGroup,
    TaskParticipant,
    Verdict,
    all_of,
    judge_tasks,
)
from cockpit_gaze.clients.driver_load.times import LabelledInterval, read_intervals
from cockpit_gaze.clients.driver_load.writing import write_readings
from cockpit_gaze.reports import Link, Report

MAX_TILES = 6
TASK_TERMS = {
    "NHTSA criteria": "In a task, at most 15% of the glances off the road, rounded up to a whole glance, may be over"
    " 2 s (long glances). Their mean may be 2 s (mean) and their sum 12 s (total). A glance that crosses the task's"
    " start or end counts whole.",
    "Not judged": f"The gaze was seen for under {MIN_SEEN:.0%} of the task, or the time in which it was not seen could"
    " change the result.",
}
TERMS = {
    "Glance": "An unbroken look of 0.1 s or more. A loss of gaze of up to 0.5 s within it, such as a blink, is"
    " part of it.",
    "Seen": "The share of the time in which the gaze was measured. Blinks are not.",
    "Load": "A model's judgement of whether the driver's mind is busy. It is high from a probability of 0.5.",
    "Steering entropy": "How unpredictable the wheel was in the last 10 s, from 0 to 1. Calm driving gives about 0.5.",
    "PERCLOS": "The share of the last 60 s in which the eyes were closed.",
}


class LoadReport:
    """Keeps only each drive's part of the page, so that a study's logs need not fit in memory together."""

    def __init__(self, simulated: bool) -> None:
        self._simulated = simulated
        self._drives: dict[str, tuple[str | None, DriveReport]] = {}
        self._anchors: dict[str, str] = {}
        self._groups: dict[str, TaskGroup] = {}

    def add(
        self,
        name: str,
        file: DriveFile,
        assessment: DriveAssessment,
        tasks: Sequence[LabelledInterval],
        cognition: Sequence[LabelledInterval],
    ) -> None:
        driver, trials = (file.driver or "").strip() or None, judge_tasks(assessment.timeline, tasks)
        part = DriveReport(f"{driver}: {name}" if driver else name, file, assessment, trials, cognition)
        self._drives[name], self._anchors[name] = (driver, part), f"drive-{len(self._drives) + 1}"
        for trial in trials:
            task = task_name(trial.task)
            self._groups.setdefault(target_name(task), TaskGroup(task)).add(name, driver, assessment.timeline, trial)

    def page(self) -> Report:
        (name, (driver, first)), *others = self._drives.items()
        subject = f"{len(self._drives)} drives" if others else name + f", driver {driver}" * bool(driver)
        page = Report(
            "Driver load" + " (simulated)" * self._simulated, f"Cognitive load, steering and attention: {subject}"
        )
        if self._simulated:
            page.banner(
                "Simulated data: a formula made a drive here, or one that trained the model."
                " It says nothing of real people."
            )
        if others:
            self._verdicts(page)
            self._overview(page)
        else:
            page.include(first)
        page.section(
            "Terms",
            "No drive has tasks, so the NHTSA criteria judge nothing; give them with --tasks." * (not self._groups),
        )
        for term, meaning in ((TASK_TERMS if self._groups else {}) | TERMS).items():
            page.paragraph(f"{term}: {meaning}")
        return page

    def _verdicts(self, page: Report) -> None:
        if not (groups := list(self._groups.values())):
            return
        page.section("NHTSA verdict")
        if len(groups) <= MAX_TILES:
            page.tiles({group.task: VERDICTS[group.verdict] for group in groups})
        rows = []
        for group in groups:
            columns = *group.by_criterion(), [all_of(person.passes) for person in group.people]
            rows.append([group.task, len(group.people), *map(_passing, columns), VERDICTS[group.verdict]])
        page.table(["Task", "People", *map(str.capitalize, CRITERIA), "All three", "Verdict"], rows)
        page.paragraph(
            f"The counts are those who pass, of those who could be judged. A task passes if {PASSING_PEOPLE} of"
            f" {PEOPLE} people meet each criterion, and fails once that is out of reach. Whoever did it more than once"
            " must meet the criterion each time."
        )
        for group in groups:
            self._people(page, group)

    def _people(self, page: Report, group: TaskGroup) -> None:
        page.section(f"{group.task}: {VERDICTS[group.verdict]}")
        if group.unnamed:
            page.banner("There is no verdict, since people cannot be counted: give each drive's file a `driver`.")
        elif group.verdict is None:
            few = f"A pass needs {PEOPLE} people, and this task has {len(group.people)}."
            page.paragraph(few if len(group.people) < PEOPLE else "Those who were not judged could decide it.")
        for title, verdict in (("Failed", False), ("Not judged", None), ("Passed all three", True)):
            _list(page, title, [self._person(each, verdict) for each in group.people if all_of(each.passes) is verdict])
        _list(page, "Not counted, as they name no driver", [(self._link(drive),) for drive in group.unnamed])
        copies = [(self._link(drive), " (as ", self._link(other), ")") for drive, other in group.copies.items()]
        _list(page, "Not counted, as their gaze is that of another person's drive", copies)

    def _person(self, person: TaskParticipant, verdict: Verdict) -> tuple[str | Link, ...]:
        """With a link to the drive that gave the verdict, and the criteria that did."""
        drive = next(drive for drive, trial in person.trials if all_of(trial.passes) is verdict)
        causes = [name for name, each in zip(CRITERIA, person.passes, strict=True) if each is verdict and not verdict]
        return Link(person.name, self._anchors[drive]), f" ({', '.join(causes)})" * bool(causes)

    def _overview(self, page: Report) -> None:
        page.section("Drives", "Each drive is folded away below this table. Follow its link to see it or print it.")
        header = list(next(iter(self._drives.values()))[1].headlines)
        rows = ([self._link(name), driver, *part.headlines.values()] for name, (driver, part) in self._drives.items())
        page.table(["Drive", "Driver", *header], rows)
        for name, (_, part) in self._drives.items():
            page.fold(part, self._anchors[name])

    def _link(self, drive: str) -> Link:
        return Link(drive, self._anchors[drive])


def _passing(people: Sequence[Verdict]) -> str:
    return f"{people.count(True)} of {len(people) - people.count(None)}"


def _list(page: Report, title: str, entries: Sequence[Iterable[str | Link]]) -> None:
    if entries:
        parts = [part for entry in entries for part in (", ", *entry)]
        page.paragraph(f"{title} ({len(entries)}): ", *parts[1:], ".")


def report_on_drives(
    files: Mapping[str, DriveFile],
    model: LoadModel | None = None,
    limits: AlertLimits | None = None,
    readings: Path | None = None,
    progress: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> Report:
    """The page on these drives, by name. With `readings`, the last drive's readings are written there too."""
    report = LoadReport(any(each.simulated for each in (model, *files.values()) if each))
    for name, file in files.items():
        with progress(f"Assessing {name}"):
            estimator, drive = LoadEstimator.for_drive(file, model, limits), file.read()
            tasks, cognition = (read_intervals(path, drive.span_s) for path in (file.tasks, file.cognition))
            report.add(name, file, assessment := DriveAssessment.of(drive, estimator), tasks, cognition)
            if readings:
                write_readings(assessment.readings, readings)
    return report.page()
