"""Cells that stand for a number without being one, and times of day. A ValueError says what the cell must be."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from cockpit_gaze.rig import Array

DAY_S = 86_400
MAX_MIDNIGHT_GAP_S = 3600
_CLOCK = re.compile(r"(\d{4}[-/]\d\d[-/]\d\d[T ])?(\d\d?)(:\d\d:\d\d.*)")


def clock_seconds(text: str) -> float:
    """Unix time for a date, which is in UTC unless it says otherwise. Without one, the seconds since midnight."""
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


def truth(text: str) -> float:
    if (word := text.casefold()) in ("true", "false"):
        return float(word == "true")
    raise ValueError("a number, true or false; or give its `words` in a map")
