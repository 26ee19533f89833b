"""A drive: named signals on one clock, the map that finds them in a log, and the checks that a log must pass."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from cockpit_gaze.api import Status
from cockpit_gaze.documents import read_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array
from cockpit_gaze.telemetry.datagrams import DatagramFormat
from cockpit_gaze.telemetry.maps import Sources, check_units, map_path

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
MAX_SPAN_S = 48 * 3600
MAX_DISORDER_S = 1.0
MAX_TIME_S = 1e10
MAX_RATE_HZ = 20_000
RANGES = VEHICLE_RANGES | GAZE_RANGES
# In a minute, any driver's wheel and eyes move further than this. In radians or from -1 to 1, they do not.
MIN_RANGE_DEG = {"steering_deg": 2.0, "gaze_yaw_deg": 3.0}
BUILT_IN = {"toyota": Path(__file__).with_name("toyota.toml")}
SIGNALS = ("time_s", *VEHICLE_RANGES, *GAZE_RANGES, "eyes_closed", "gaze_valid")


class EyeState(IntEnum):
    """The values of the signal `eyes`."""

    OPEN = 0
    CLOSED = 1
    HIDDEN = 2  # which is also what a blink looks like to a camera that sees one eye
    TURNED_AWAY = 3
    LOST = 4

    @classmethod
    def of(cls, status: Status) -> "EyeState":
        return _EYES.get(status, cls.LOST)


_EYES = {
    Status.OK: EyeState.OPEN,
    Status.EYES_CLOSED: EyeState.CLOSED,
    Status.EYES_HIDDEN: EyeState.HIDDEN,
    Status.HEAD_TURNED: EyeState.TURNED_AWAY,
}


@dataclass(frozen=True)
class TimeSeries:
    """One signal's samples, in the order of time. NaN is a sample that says that nothing was measured."""

    time_s: Array
    values: Array

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        time_s, values = (np.concatenate([getattr(part, name) for part in parts]) for name in ("time_s", "values"))
        order = np.argsort(time_s, kind="stable") if (np.diff(time_s) < 0).any() else slice(None)
        return cls(time_s[order], values[order])

    def where(self, kept: Flags) -> "TimeSeries":
        return TimeSeries(self.time_s[kept], self.values[kept])

    def sample_and_hold(self, time_s: Array, min_hold_s: float = MIN_HOLD_S) -> Array:
        """The latest value, or NaN once the next is overdue by the signal's own pace."""
        latest = self.held_index(time_s, min_hold_s)
        return self.values[np.nan_to_num(latest).astype(int)] + 0 * latest if len(self.values) else latest

    def held_index(self, time_s: Array, min_hold_s: float = MIN_HOLD_S) -> Array:
        """The number of the sample that `sample_and_hold` takes, or NaN."""
        if not len(self.time_s):
            return np.full(len(time_s), np.nan)
        latest = np.searchsorted(self.time_s, time_s, "right") - 1
        interval_s = self.time_s[latest] - self.time_s[np.maximum(latest - 1, 0)]
        hold_s = min_hold_s + 1.5 * np.where(interval_s <= MAX_INTERVAL_S, interval_s, 0)
        return np.where((latest >= 0) & (time_s - self.time_s[latest] <= hold_s), latest, np.nan)

    def interpolate(self, time_s: Array, max_interval_s: float) -> Array:
        """Linear interpolation, which looks up to `max_interval_s` ahead. NaN where samples are further apart."""
        if len(self.time_s) < 2:
            return np.full(len(time_s), np.nan)
        after = np.clip(np.searchsorted(self.time_s, time_s), 1, len(self.time_s) - 1)
        start_s, end_s = self.time_s[after - 1], self.time_s[after]
        inside = (start_s < time_s) & (time_s <= end_s) & (end_s - start_s <= max_interval_s)
        share = (time_s - start_s) / np.where(inside, end_s - start_s, np.nan)
        return np.asarray(self.values[after - 1] + share * (self.values[after] - self.values[after - 1]))


@dataclass(frozen=True)
class Drive:
    signals: Mapping[str, TimeSeries]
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
        """A hash of what was measured, whatever the files' names and clocks."""
        found = hashlib.sha256()
        for name in sorted(self.signals.keys() - {"target"}):
            found.update(np.nan_to_num(self.signals[name].values).tobytes())
        return found.hexdigest()[:16]

    def at(self, name: str, time_s: Array) -> Array:
        if name not in self.signals:
            return np.full(len(time_s), np.nan)
        # Cars send the gear once a second and at each change, which is no steady pace.
        return self.signals[name].sample_and_hold(time_s, MAX_INTERVAL_S if name == "gear" else MIN_HOLD_S)


def target_name(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def driver_key(name: str) -> str:
    """The same for one person's name as it is typed on different days: P01, p01, P1 and "P-01"."""
    words = re.findall(r"\d+|[^\d\s.,-]+", target_name(name))
    return " ".join(word.lstrip("0") or "0" for word in words) or name


def within_range(name: str, series: TimeSeries) -> TimeSeries:
    """The series with NaN in place of each value that a car or an eye cannot have."""
    low, high = RANGES.get(name, (-np.inf, np.inf))
    return TimeSeries(series.time_s, np.where((low <= series.values) & (series.values <= high), series.values, np.nan))


def drop_missing_vehicle_values(name: str, series: TimeSeries) -> TimeSeries:
    """A missing gaze value means lost tracking, and is kept. A missing vehicle value is simply no sample."""
    return series.where(~np.isnan(series.values)) if name in VEHICLE_RANGES else series


def check_signals(origin: object, signals: Mapping[str, TimeSeries], notes: list[str]) -> dict[str, TimeSeries]:
    """The signals that have values, each sorted by time and within its range. What is left out goes into `notes`."""
    result, unordered = {}, 0
    for name, series in signals.items():
        if not (measured := np.count_nonzero(~np.isnan(series.values))):
            continue
        _check_times(origin, series)
        unordered = max(unordered, int(np.count_nonzero(np.diff(series.time_s) < 0)))
        kept = within_range(name, TimeSeries.joined([series]))
        if out_of_range := measured - np.count_nonzero(~np.isnan(kept.values)):
            fault = "{}: {:,} of {:,} values of {} are outside {:g} to {:g}".format(
                origin, out_of_range, measured, name, *RANGES[name]
            )
            if out_of_range > measured / 2:
                raise GazeError(f"{fault}; give its unit, or the value that means `missing`, in a map")
            notes.append(f"{fault}, and count as not measured")
        moved = np.nanmax(kept.values) - np.nanmin(kept.values)
        if moved < MIN_RANGE_DEG.get(name, 0) and np.ptp(kept.time_s) > 60:
            notes.append(f"{origin}: {name} moves by only {moved:.2g}° in all; check its column and its unit")
        result[name] = drop_missing_vehicle_values(name, kept)
    if unordered:
        notes.append(
            f"{origin}: time steps back by under {MAX_DISORDER_S:g} s in {unordered:,} places; the samples are sorted"
        )
    if not result:
        raise GazeError(f"{origin}: has no value of any signal that the map names")
    steps_s = [np.median(np.diff(series.time_s)) for series in result.values() if len(series.time_s) > 1]
    if steps_s and min(steps_s) > MAX_INTERVAL_S:
        raise GazeError(
            f"{origin}: samples are {min(steps_s):g} s apart, and the limit is {MAX_INTERVAL_S:g} s;"
            " if times are not in seconds, give their unit in a map"
        )
    return result


def _check_times(origin: object, series: TimeSeries) -> None:
    time_s = series.time_s
    if not (np.abs(time_s).max() < MAX_TIME_S and np.ptp(time_s) <= MAX_SPAN_S):
        raise GazeError(
            f"{origin}: times run from {time_s.min():g} to {time_s.max():g}, but must be seconds, within"
            f" {MAX_SPAN_S // 3600} hours; give their unit in a map, or split the log"
        )
    steps_s = np.diff(time_s)
    if (back := np.flatnonzero(steps_s < -MAX_DISORDER_S)).size:
        raise GazeError(
            f"{origin}: time steps back from {time_s[back[0]]:.3f} to {time_s[back[0] + 1]:.3f} s;"
            " sort the log by time or, if it holds several drives, split it"
        )
    if len(steps_s) >= 20 and np.mean(steps_s == 0) >= 0.5 and not ((steps_s > 0) & (steps_s <= MIN_HOLD_S)).any():
        raise GazeError(f"{origin}: most samples have the time of the one before; save the times with all their digits")
    if 0 < np.ptp(time_s) < len(steps_s) / MAX_RATE_HZ:
        raise GazeError(
            f"{origin}: has over {MAX_RATE_HZ:,} samples a second; if times are in days, as a spreadsheet's"
            " dates are, give them a scale of 86400 in a map"
        )


class SignalMap(DatagramFormat):
    """Where a vehicle's or a tracker's log keeps each signal."""

    version: Literal[1] = 1
    """The version of the file's format."""
    signals: dict[str, Sources]
    """The source of each signal. Of several sources, the first that the log has is used."""
    target: str | None = None
    """The column that says what is looked at."""

    @model_validator(mode="after")
    def _names_known_things(self) -> Self:
        if unknown := [signal for signal in self.signals if signal not in SIGNALS]:
            raise ValueError(f"{unknown[0]} is not a signal; they are {', '.join(SIGNALS)}")
        check_units(self.signals)
        return self

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Reads a map from a file, or by the name of one that is built in."""
        return read_toml(map_path(name, BUILT_IN), cls)

    @classmethod
    def plain(cls) -> Self:
        """The map for a log that uses the signals' own names."""
        return cls.model_validate({"signals": {signal: signal for signal in SIGNALS}})
