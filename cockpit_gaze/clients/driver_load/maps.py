"""Maps, which say where a log keeps each signal and in what unit."""

import math
import re
import struct
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from cockpit_gaze.clients.driver_load.drive import GAZE_RANGES, VEHICLE_RANGES
from cockpit_gaze.documents import Document, read_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array
from cockpit_gaze.tables import NO_NUMBER

BUILT_IN = {"toyota": Path(__file__).with_name("toyota.toml")}
SIGNALS = ("time_s", *VEHICLE_RANGES, *GAZE_RANGES, "eyes_closed", "gaze_valid")
# By the ending of a signal's name: the factors from other units. The longer endings come first.
UNITS: dict[str, dict[str, float]] = {
    "_deg_s": {"deg/s": 1, "rad/s": math.degrees(1)},
    "_m_s": {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704},
    "_s": {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "_deg": {"deg": 1, "rad": math.degrees(1)},
    "_percent": {"%": 1, "fraction": 100},
    "_mm": {"mm": 1, "m": 1000},
    "_m": {"m": 1, "cm": 0.01, "ft": 0.3048},
}
# As DBC files spell them. U+FFFD is what is left of a degree sign that was not UTF-8.
SPELLINGS = {
    r"[\s\[\]]": "", r"degrees?|grad|[°\ufffd]": "deg", r"radians?": "rad", r"sec(ond)?s?": "s",
    r"^(percent|pct)$": "%", r"^(kph|kmp?h|km/hr)$": "km/h", r"^mps$": "m/s", r"^dps$": "deg/s",
}  # fmt: skip


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def units_of(signal: str) -> dict[str, float]:
    return next((units for ending, units in UNITS.items() if signal.endswith(ending)), {})


@cache
def factor_of(signal: str, unit: str) -> float | None:
    unit = unit.casefold()
    for spelling, plain in SPELLINGS.items():
        unit = re.sub(spelling, plain, unit)
    return units_of(signal).get(unit)


class SignalSource(Document):
    """The signal is (the sum of `parts`) × `scale` + `offset`, in `unit`."""

    parts: Annotated[list[str], BeforeValidator(listed)] = Field(alias="from", min_length=1, max_length=8)
    unit: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    missing: Annotated[list[float], BeforeValidator(listed)] = Field(default=[])
    """Raw values that stand for "not measured"."""
    words: dict[str, float] = Field(default={})
    """For a column of text, such as N = 0."""

    def number(self, text: str) -> float:
        """Raises ValueError for text that is neither a number nor one of `words`."""
        text = text.strip().casefold()
        known = dict.fromkeys(NO_NUMBER, math.nan) | {word.casefold(): value for word, value in self.words.items()}
        return known[text] if text in known else float(text)

    @property
    def converts(self) -> bool:
        """A scale that only turns the sign or takes the parts' mean leaves the unit as it was."""
        averages = abs(self.scale) == 1 or math.isclose(abs(self.scale) * len(self.parts), 1, rel_tol=0.01)
        return bool(self.unit) or not averages or ("scale" in self.model_fields_set and self.scale == 1)

    def value(self, signal: str, parts: Sequence[Array]) -> Array:
        total = np.sum([np.where(np.isin(part, self.missing), np.nan, part) for part in parts], axis=0)
        with np.errstate(over="ignore"):
            value: Array = (total * self.scale + self.offset) * (factor_of(signal, self.unit or "") or 1)
        return value


def _sources(value: Any) -> Any:
    return [{"from": each} if isinstance(each, str) else each for each in listed(value)]


class SignalMap(Document):
    version: Literal[1] = 1
    signals: dict[str, Annotated[list[SignalSource], BeforeValidator(_sources), Field(min_length=1)]]
    """For each signal, the places where it may be. The first that the log has is used."""
    target: str | None = None
    """The column that says what is looked at."""
    fields: list[str] = Field(default=[])
    """The names of a datagram's values, in order."""
    layout: str | None = Field(default=None, max_length=1000)
    """Of a binary datagram, as Python's `struct` spells it."""

    @model_validator(mode="after")
    def _names_known_things(self) -> Self:
        for signal, sources in self.signals.items():
            if signal not in SIGNALS:
                raise ValueError(f"{signal} is not a signal; they are {', '.join(SIGNALS)}")
            for unit in (source.unit for source in sources if source.unit):
                if not factor_of(signal, unit):
                    raise ValueError(f"{signal} cannot be in {unit!r}; use {', '.join([*units_of(signal), 'a scale'])}")
        try:
            if self.layout and (struct.calcsize(self.layout) > 65_000 or set(self.layout) & set("csp")):
                raise struct.error("it must hold numbers alone, in up to 65,000 bytes")
            if self.layout and len(struct.unpack(self.layout, bytes(struct.calcsize(self.layout)))) != len(self.fields):
                raise struct.error("it must hold one value for each of the fields")
        except struct.error as error:
            raise ValueError(f"layout is {self.layout!r}: {error}") from None
        return self

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """From a file, or by the name of one that is built in."""
        path = BUILT_IN.get(str(name).casefold(), Path(name))
        if not (path.suffix or path.exists()):
            raise GazeError(f"{name}: is neither a map's file nor a built-in map ({', '.join(BUILT_IN)})")
        return read_toml(path, cls)

    @classmethod
    def plain(cls) -> Self:
        """For a log that uses the signals' own names."""
        return cls.model_validate({"signals": {signal: signal for signal in SIGNALS}})
