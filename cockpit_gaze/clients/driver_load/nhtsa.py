"""Glance measures, and the three criteria of NHTSA's guidelines for visual-manual tasks (78 FR 24818, VI.E.14)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cockpit_gaze.clients.driver_load.drive import Flags, Indices, driver_key
from cockpit_gaze.clients.driver_load.glances import RATE_HZ, GlanceTimeline
from cockpit_gaze.clients.driver_load.times import LabelledInterval
from cockpit_gaze.events.glances import is_glance, runs

CRITERIA = "long glances", "mean", "total"
LONG_S, MAX_LONG_PERCENT, MAX_MEAN_S, MAX_TOTAL_S = 2.0, 15, 2.0, 12.0
PEOPLE, PASSING_PEOPLE = 24, 21
MIN_SEEN = 0.9

Verdict = bool | None
"""None is not judged."""


@dataclass(frozen=True)
class GlanceMeasures:
    count: int
    total_s: float
    mean_s: float | None
    longest_s: float | None
    long_count: int

    @classmethod
    def of(cls, steps: Indices) -> Self:
        """From the glances' lengths, in steps of `RATE_HZ`."""
        if not len(steps := steps[is_glance(steps / RATE_HZ)]):
            return cls(0, 0.0, None, None, 0)
        long_count = int(np.count_nonzero(steps > LONG_S * RATE_HZ))
        return cls(len(steps), steps.sum() / RATE_HZ, steps.mean() / RATE_HZ, steps.max() / RATE_HZ, long_count)

    @classmethod
    def where(cls, looking: Flags) -> Self:
        starts, ends = runs(looking)
        return cls.of(ends - starts)

    @property
    def long_allowed(self) -> int:
        """The guidelines round the share up to a whole glance."""
        return math.ceil(self.count * MAX_LONG_PERCENT / 100)

    @property
    def within_limits(self) -> tuple[bool, ...]:
        found = self.long_count, self.mean_s or 0, self.total_s
        return tuple(np.less_equal(found, (self.long_allowed, MAX_MEAN_S, MAX_TOTAL_S)).tolist())


@dataclass(frozen=True)
class TaskTrial:
    """One person doing one task, once."""

    task: LabelledInterval
    glances: GlanceMeasures
    """Off the road, as seen."""
    seen: float
    passes: tuple[Verdict, ...]
    """Each of `CRITERIA`."""


def judge_tasks(timeline: GlanceTimeline, tasks: Iterable[LabelledInterval]) -> list[TaskTrial]:
    """A glance that crosses a task's edge counts whole. A criterion that the unseen time could decide is not judged."""
    # A task may reach beyond the log. Past this margin, that is too long for the total in any case.
    margin = round(MAX_TOTAL_S * RATE_HZ) + 1
    off_road = np.pad(timeline.off_road, margin, constant_values=np.nan)
    glances, off_or_unseen = runs(off_road == 1), runs(off_road != 0)
    off_before = np.cumsum(np.append(0, off_road == 1))
    trials = []
    for task in tasks:
        first, end = (math.ceil((at_s - timeline.time_s[0]) * RATE_HZ - 1e-3) for at_s in (task.start_s, task.end_s))
        seen = np.count_nonzero(timeline.seen[max(first, 0) : max(end, 0)]) / max(end - first, 1)
        first, end = max(first + margin, 0), min(end + margin, len(off_road))
        starts, ends = _touching(glances, first, end)
        as_seen = GlanceMeasures.of(ends - starts)
        if seen < MIN_SEEN:
            trials.append(
                TaskTrial(task, as_seen, seen, (None, None, False if as_seen.total_s > MAX_TOTAL_S else None))
            )
            continue
        # What if the eyes were off the road while unseen? Short extra glances would lower the mean, and raise the
        # number of long ones that is allowed, so it is tried without those too.
        log_or_task = min(first, margin), max(end, len(off_road) - margin)
        starts, ends = np.clip(_touching(off_or_unseen, first, end), *log_or_task)
        harmful = (off_before[ends] > off_before[starts]) | (ends - starts > LONG_S * RATE_HZ)
        cases = as_seen, GlanceMeasures.of(ends - starts), GlanceMeasures.of((ends - starts)[harmful])
        agreed = (set(each) for each in zip(*(case.within_limits for case in cases), strict=True))
        trials.append(TaskTrial(task, as_seen, seen, tuple(each.pop() if len(each) == 1 else None for each in agreed)))
    return trials


def _touching(spans: tuple[Indices, Indices], first: int, end: int) -> tuple[Indices, Indices]:
    starts, ends = spans
    own = slice(np.searchsorted(ends, first, "right"), np.searchsorted(starts, end))
    return starts[own], ends[own]


def all_of(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return False if False in found else None if None in found else True


def group_passes(people: Sequence[Verdict]) -> Verdict:
    """A group's verdict on one criterion. People who are unjudged or missing matter only if they could decide it."""
    group = max(PEOPLE, len(people) - people.count(None))
    if people.count(False) * PEOPLE > (PEOPLE - PASSING_PEOPLE) * group:
        return False
    return True if len(people) >= PEOPLE and people.count(True) * PEOPLE >= PASSING_PEOPLE * group else None


@dataclass
class TaskParticipant:
    name: str
    trials: list[tuple[str, TaskTrial]] = field(default_factory=list)
    """Each with its drive's name."""

    @property
    def passes(self) -> tuple[Verdict, ...]:
        """Whoever did a task more than once must meet a criterion each time."""
        return tuple(map(all_of, zip(*(trial.passes for _, trial in self.trials), strict=True)))


class TaskGroup:
    """The people who did one task, each of them once."""

    def __init__(self, task: str) -> None:
        self.task = task
        self.unnamed: list[str] = []
        """Drives that name no driver. They could be anyone's, so with one of them there is no verdict."""
        self.copies: dict[str, str] = {}
        """Drives that repeat another person's gaze, each with the drive that it repeats."""
        self._people: dict[str, TaskParticipant] = {}
        self._by_gaze: dict[str, dict[str, list[tuple[str, LabelledInterval]]]] = {}  # by digest, and then by driver

    @property
    def people(self) -> list[TaskParticipant]:
        return list(self._people.values())

    def add(self, drive: str, driver: str | None, timeline: GlanceTimeline, trial: TaskTrial) -> None:
        if not driver:
            self.unnamed += [drive] * (drive not in self.unnamed)
            return
        key, same_gaze = driver_key(driver), self._by_gaze.setdefault(timeline.digest, {})
        for other, task in (each for other_key, tasks in same_gaze.items() if other_key != key for each in tasks):
            if trial.seen and trial.task.start_s < task.end_s and task.start_s < trial.task.end_s:
                self.copies[drive] = other
                return
        same_gaze.setdefault(key, []).append((drive, trial.task))
        self._people.setdefault(key, TaskParticipant(driver)).trials.append((drive, trial))

    def by_criterion(self) -> list[list[Verdict]]:
        return [[person.passes[n] for person in self.people] for n in range(len(CRITERIA))]

    @property
    def verdict(self) -> Verdict:
        return None if self.unnamed else all_of(map(group_passes, self.by_criterion()))
