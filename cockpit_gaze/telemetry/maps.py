"""The parts of a map, which says where a log or a datagram keeps each signal and in what unit."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables.cells import NO_NUMBER

FOOT_M, NAUTICAL_MILE_M = 0.3048, 1852
# For each quantity, its units as multiples of the first.
QUANTITIES: tuple[dict[str, float], ...] = (
    {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704, "kt": NAUTICAL_MILE_M / 3600, "ft/s": FOOT_M, "ft/min": FOOT_M / 60},
    {"deg/s": 1, "rad/s": math.degrees(1)},
    {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60},
    {"deg": 1, "rad": math.degrees(1)},
    {"%": 1, "fraction": 100},
    {"m": 1, "mm": 1e-3, "cm": 0.01, "km": 1000, "ft": FOOT_M, "nm": NAUTICAL_MILE_M},
)
# As DBC files and pilots spell them. U+FFFD is what is left of a degree sign that was not UTF-8.
SPELLINGS = {
    r"[\s\[\]]": "", r"degrees?|grad|[°\ufffd]": "deg", r"radians?": "rad", r"sec(ond)?s?": "s", r"minutes?": "min",
    r"^(percent|pct)$": "%", r"^(kph|kmp?h|km/hr)$": "km/h", r"^mps$": "m/s", r"^dps$": "deg/s", r"^ratio$": "fraction",
    r"feet|foot": "ft", r"^met(er|re)s?": "m", r"^(kts|kn|knots?)$": "kt", r"^fpm$": "ft/min", r"^fps$": "ft/s",
}  # fmt: skip


def _plain_unit(unit: str) -> str:
    unit = unit.casefold()
    for spelling, plain in SPELLINGS.items():
        unit = re.sub(spelling, plain, unit)
    return unit


@cache
def units_of(signal: str) -> dict[str, float]:
    """The factors from other units to the one in which the signal's name ends, as `speed_m_s` does in m/s."""
    words = signal.split("_")[1:]
    for own in map(_plain_unit, ("/".join(words[-2:]), "".join(words[-1:]))):
        for units in QUANTITIES:
            if own in units:
                return {unit: size / units[own] for unit, size in units.items()}
    return {}


@cache
def factor_of(signal: str, unit: str) -> float | None:
    return units_of(signal).get(_plain_unit(unit))


def checked_factor(signal: str, unit: str) -> float:
    if factor := factor_of(signal, unit):
        return factor
    remedy = f"use {', '.join(units)}" if (units := units_of(signal)) else "end its name in a unit, as height_ft does"
    raise ValueError(f"{signal} cannot be in {unit!r}; {remedy}")


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


class SignalSource(Document):
    """The signal is (the sum of `parts`) × `scale` + `offset`, in `unit`."""

    parts: Annotated[list[str], BeforeValidator(listed)] = Field(alias="from", min_length=1, max_length=8)
    """A column, a JSON field, a property, a dataref, or a DBC file's `MESSAGE.SIGNAL`. A list is added up."""
    unit: str | None = None
    """The unit of the value after `scale` and `offset`. It is converted to the unit in the signal's name."""
    scale: float = 1.0
    """The value is multiplied by it."""
    offset: float = 0.0
    """It is added after the scale."""
    missing: Annotated[list[float], BeforeValidator(listed)] = Field(default=[])
    """Raw values that stand for "not measured"."""
    words: dict[str, float] = Field(default={})
    """For a column of text, such as N = 0."""

    @cached_property
    def _numbers_of_words(self) -> dict[str, float]:
        own = {word.casefold(): value for word, value in self.words.items()}
        return dict.fromkeys(NO_NUMBER, math.nan) | {"true": 1.0, "false": 0.0} | own

    def number(self, text: str) -> float:
        """Raises ValueError for text that is neither a number nor one of `words`."""
        text = text.strip().casefold()
        return self._numbers_of_words[text] if text in self._numbers_of_words else float(text)

    @property
    def converts(self) -> bool:
        """A scale that only turns the sign or takes the parts' mean leaves the unit as it was."""
        averages = abs(self.scale) == 1 or math.isclose(abs(self.scale) * len(self.parts), 1, rel_tol=0.01)
        return bool(self.unit) or not averages or ("scale" in self.model_fields_set and self.scale == 1)

    def value(self, signal: str, parts: Sequence[Any]) -> Any:
        """From a number, or an array of them, for each part."""
        if self.missing:
            parts = [np.where(np.isin(part, self.missing), np.nan, part) for part in parts]
        with np.errstate(over="ignore", invalid="ignore"):
            return (sum(parts) * self.scale + self.offset) * (factor_of(signal, self.unit or "") or 1)


def _sources(value: Any) -> Any:
    return [{"from": each} if isinstance(each, str) else each for each in listed(value)]


Sources = Annotated[list[SignalSource], BeforeValidator(_sources), Field(min_length=1)]
"""The places where one signal may be. The first that a log or a datagram has is used."""


def check_units(signals: Mapping[str, Sequence[SignalSource]]) -> None:
    for signal, sources in signals.items():
        for unit in filter(None, (source.unit for source in sources)):
            checked_factor(signal, unit)


def map_path(name: str | Path, built_in: Mapping[str, Path]) -> Path:
    """`name` is a file, or a map that is built in."""
    path = built_in.get(str(name).casefold(), Path(name))
    if not (path.suffix or path.exists()):
        raise GazeError(f"{name}: is neither a map's file nor a built-in map ({', '.join(built_in)})")
    return path
