"""Times in logs: times of day and dates, and labelled intervals such as secondary tasks."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np

from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array
from cockpit_gaze.tables.reading import Row, read_table

DAY_S = 86_400
MAX_MIDNIGHT_GAP_S = 3600
_CLOCK = re.compile(r"(\d{4}[-/]\d\d[-/]\d\d[T ])?(\d\d?)(:\d\d:\d\d.*)")
MAX_INTERVALS = 20_000


def clock_seconds(text: str) -> float:
    """Unix time for a date, which is in UTC unless it says otherwise. Without one, the seconds since midnight.

    The ValueError says what the text must be.
    """
    if found := _CLOCK.fullmatch(text):
        day, hour, rest = found.groups("1970-01-01T")
        with suppress(ValueError):
            moment = datetime.fromisoformat(day.replace("/", "-") + hour.zfill(2) + rest)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise ValueError("a number, a time as 14:05:09.25, or a date with the year first, as 2026-03-01 14:05:09.25")


def across_midnight(time_s: Array) -> Array:
    """Times of day that count on, to 86,401 and beyond, where the clock starts again. Other times stay as they are."""
    steps_s = np.diff(time_s)
    midnights = np.abs(np.abs(steps_s) - DAY_S) < MAX_MIDNIGHT_GAP_S
    if not (midnights & (steps_s < 0)).any() or np.abs(time_s).max() > 2 * DAY_S:
        return time_s
    return np.asarray(time_s - DAY_S * np.cumsum(np.insert(midnights * np.sign(steps_s), 0, 0)))


def on_the_day_of(time_of_day_s: float, span_s: tuple[float, float]) -> float:
    """A day later or earlier, if that is nearer to a span of times of day."""
    days = (time_of_day_s + shift_s for shift_s in (0, DAY_S, -DAY_S))
    return min(days, key=lambda time_s: max(span_s[0] - time_s, time_s - span_s[1], 0))


def seconds_on_the_day_of(time_s: float, span_s: tuple[float, float]) -> float:
    """A plain number is a time of day only if the span crosses midnight, and it then falls in or near the span."""
    (from_s, to_s), moved_s = span_s, on_the_day_of(time_s, span_s)
    crosses = from_s < 0 < to_s or from_s < DAY_S < to_s
    return moved_s if crosses and from_s - MAX_MIDNIGHT_GAP_S < moved_s < to_s + MAX_MIDNIGHT_GAP_S else time_s


@dataclass(frozen=True)
class LabelledInterval:
    start_s: float
    end_s: float
    name: str = ""


def read_intervals(path: Path | None, span_s: tuple[float, float]) -> list[LabelledInterval]:
    """An interval file's intervals, in the order of their starts. There are none without a file."""
    if path is None:
        return []
    intervals = []
    for row in islice(read_table(path, ("start_s", "end_s"), ("name",)), MAX_INTERVALS + 1):
        interval = LabelledInterval(
            _time_s(row, "start_s", span_s), _time_s(row, "end_s", span_s), row.cells.get("name", "")
        )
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


def within(intervals: Sequence[LabelledInterval], time_s: Array) -> Flags:
    """Whether each time lies in an interval, which holds its start and not its end. Intervals may overlap."""
    started = np.searchsorted(sorted(each.start_s for each in intervals), time_s, "right")
    return started > np.searchsorted(sorted(each.end_s for each in intervals), time_s, "right")
