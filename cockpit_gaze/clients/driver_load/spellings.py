"""Cells that stand for a number without being one. A ValueError says what the cell must be."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_CLOCK = re.compile(r"(\d{4}[-/]\d\d[-/]\d\d[T ])?(\d\d?)(:\d\d:\d\d.*)")


def clock_seconds(text: str) -> float:
    """Unix time for a date, which is in UTC unless it says otherwise. Without one, the seconds since midnight."""
    if found := _CLOCK.fullmatch(text):
        day, hour, rest = found.groups("1970-01-01T")
        with suppress(ValueError):
            moment = datetime.fromisoformat(day.replace("/", "-") + hour.zfill(2) + rest)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise ValueError("a number, a time as 14:05:09.25, or a date with the year first, as 2026-03-01 14:05:09.25")


def truth(text: str) -> float:
    if (word := text.casefold()) in ("true", "false"):
        return float(word == "true")
    raise ValueError("a number, true or false; or give its `words` in a map")
