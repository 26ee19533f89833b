"""Named stretches of time: secondary tasks, or spells of task cognition."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.spellings import clock_seconds, on_the_day_of, seconds_on_the_day_of
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array
from cockpit_gaze.tables import Row, read_table

MAX_INTERVALS = 20_000


@dataclass(frozen=True)
class Interval:
    start_s: float
    end_s: float
    name: str = ""


def read_intervals(path: Path, span_s: tuple[float, float]) -> list[Interval]:
    intervals = []
    for row in islice(read_table(path, ("start_s", "end_s"), ("name",)), MAX_INTERVALS + 1):
        interval = Interval(_time_s(row, "start_s", span_s), _time_s(row, "end_s", span_s), row.cells.get("name", ""))
        if interval.end_s <= interval.start_s:
            raise row.error(f"end_s is {row.cells['end_s']}, but must be after start_s")
        if interval.end_s < span_s[0] or interval.start_s > span_s[1]:
            raise row.error(
                "is outside the drive, which runs from {:.1f} to {:.1f} s; use the drive's clock".format(*span_s)
            )
        intervals.append(interval)
    if len(intervals) > MAX_INTERVALS:
        raise GazeError(f"{path}: has more than the limit of {MAX_INTERVALS:,} intervals")
    return sorted(intervals, key=lambda interval: interval.start_s)


def _time_s(row: Row, column: str, span_s: tuple[float, float]) -> float:
    if ":" not in row.cells[column]:
        return seconds_on_the_day_of(row.number(column), span_s)
    try:
        return on_the_day_of(clock_seconds(row.cells[column]), span_s)
    except ValueError as error:
        raise row.error(f"{column} is {row.cells[column]!r}, but must be {error}") from None


def within(intervals: Sequence[Interval], time_s: Array) -> Flags:
    """An interval holds its start and not its end. They may overlap."""
    started = np.searchsorted(sorted(each.start_s for each in intervals), time_s, "right")
    return started > np.searchsorted(sorted(each.end_s for each in intervals), time_s, "right")
