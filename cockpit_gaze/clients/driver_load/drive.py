"""A drive: named signals on one clock, each at its own rate."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cockpit_gaze.api import Status
from cockpit_gaze.rig import Array

Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

MAX_INTERVAL_S = 2.0  # samples that are further apart have a gap between them
MIN_HOLD_S = 0.25
MAX_TARGETS = 2000
# Beyond these, a value is a sensor's code for "invalid" or is in another unit.
VEHICLE_RANGES = {
    "steering_deg": (-1080.0, 1080.0),
    "speed_m_s": (-50.0, 120.0),
    "accelerator_percent": (-10.0, 110.0),
    "brake": (-1e6, 1e6),
    "gear": (-2.0, 24.0),
    "yaw_rate_deg_s": (-360.0, 360.0),
    "heading_deg": (-1e6, 1e6),
    "lane_offset_m": (-50.0, 50.0),
}
GAZE_RANGES = {
    "gaze_yaw_deg": (-180.0, 180.0),
    "gaze_pitch_deg": (-90.0, 90.0),
    "head_yaw_deg": (-180.0, 180.0),
    "pupil_diameter_mm": (1.0, 10.0),
}


class Eyes(IntEnum):
    """The values of the signal `eyes`."""

    OPEN = 0
    CLOSED = 1
    HIDDEN = 2  # which is also what a blink looks like to a camera that sees one eye
    TURNED_AWAY = 3
    LOST = 4

    @classmethod
    def of(cls, status: Status) -> "Eyes":
        return _EYES.get(status, cls.LOST)


_EYES = {
    Status.OK: Eyes.OPEN,
    Status.EYES_CLOSED: Eyes.CLOSED,
    Status.EYES_HIDDEN: Eyes.HIDDEN,
    Status.HEAD_TURNED: Eyes.TURNED_AWAY,
}


@dataclass(frozen=True)
class Series:
    """In the order of time. NaN is a sample that says that nothing was measured."""

    time_s: Array
    values: Array

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        time_s, values = (np.concatenate([getattr(part, name) for part in parts]) for name in ("time_s", "values"))
        order = np.argsort(time_s, kind="stable") if (np.diff(time_s) < 0).any() else slice(None)
        return cls(time_s[order], values[order])

    def where(self, kept: Flags) -> "Series":
        return Series(self.time_s[kept], self.values[kept])

    def held(self, time_s: Array, min_hold_s: float = MIN_HOLD_S) -> Array:
        """The latest value, or NaN once the next is overdue by the signal's own pace."""
        latest = self.sampled(time_s, min_hold_s)
        return self.values[np.nan_to_num(latest).astype(int)] + 0 * latest if len(self.values) else latest

    def sampled(self, time_s: Array, min_hold_s: float = MIN_HOLD_S) -> Array:
        """The number of the sample that `held` takes, or NaN."""
        if not len(self.time_s):
            return np.full(len(time_s), np.nan)
        latest = np.searchsorted(self.time_s, time_s, "right") - 1
        interval_s = self.time_s[latest] - self.time_s[np.maximum(latest - 1, 0)]
        hold_s = min_hold_s + 1.5 * np.where(interval_s <= MAX_INTERVAL_S, interval_s, 0)
        return np.where((latest >= 0) & (time_s - self.time_s[latest] <= hold_s), latest, np.nan)

    def between(self, time_s: Array, max_interval_s: float) -> Array:
        """Interpolated, so it looks up to `max_interval_s` ahead. NaN where samples are further apart."""
        if len(self.time_s) < 2:
            return np.full(len(time_s), np.nan)
        after = np.clip(np.searchsorted(self.time_s, time_s), 1, len(self.time_s) - 1)
        start_s, end_s = self.time_s[after - 1], self.time_s[after]
        inside = (start_s < time_s) & (time_s <= end_s) & (end_s - start_s <= max_interval_s)
        share = (time_s - start_s) / np.where(inside, end_s - start_s, np.nan)
        return np.asarray(self.values[after - 1] + share * (self.values[after] - self.values[after - 1]))


@dataclass(frozen=True)
class Drive:
    signals: Mapping[str, Series]
    """Those of `VEHICLE_RANGES` and `GAZE_RANGES`, `eyes`, and `target`, whose values index `targets`."""
    targets: tuple[str, ...] = ()
    """What was looked at: names joined by |, the smallest first. An empty one is no named thing."""
    notes: tuple[str, ...] = ()
    """What was left out in reading it."""

    @property
    def span_s(self) -> tuple[float, float]:
        times = [series.time_s for series in self.signals.values() if len(series.time_s)]
        return float(min(each[0] for each in times)), float(max(each[-1] for each in times))

    @property
    def digest(self) -> str:
        """Of what was measured, whatever the files' names and clocks."""
        found = hashlib.sha256()
        for name in sorted(self.signals.keys() - {"target"}):
            found.update(np.nan_to_num(self.signals[name].values).tobytes())
        return found.hexdigest()[:16]

    def at(self, name: str, time_s: Array) -> Array:
        if name not in self.signals:
            return np.full(len(time_s), np.nan)
        # Cars send the gear once a second and at each change, which is no steady pace.
        return self.signals[name].held(time_s, MAX_INTERVAL_S if name == "gear" else MIN_HOLD_S)


def target_name(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def driver_key(name: str) -> str:
    """The same for one person's name as it is typed on different days: P01, p01, P1 and "P-01"."""
    words = re.findall(r"\d+|[^\d\s.,-]+", target_name(name))
    return " ".join(word.lstrip("0") or "0" for word in words) or name
