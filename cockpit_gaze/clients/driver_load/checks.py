"""What any log must pass: times that make sense, and values that a car or an eye can have."""

from collections.abc import Mapping

import numpy as np

from cockpit_gaze.clients.driver_load.drive import GAZE_RANGES, MAX_INTERVAL_S, MIN_HOLD_S, VEHICLE_RANGES, Series
from cockpit_gaze.errors import GazeError

MAX_SPAN_S = 48 * 3600
MAX_DISORDER_S = 1.0
MAX_TIME_S = 1e10
MAX_RATE_HZ = 20_000
RANGES = VEHICLE_RANGES | GAZE_RANGES
# In a minute, any driver's wheel and eyes move further than this. In radians or from -1 to 1, they do not.
LEAST_MOVE_DEG = {"steering_deg": 2.0, "gaze_yaw_deg": 3.0}


def possible(name: str, series: Series) -> Series:
    low, high = RANGES.get(name, (-np.inf, np.inf))
    return Series(series.time_s, np.where((low <= series.values) & (series.values <= high), series.values, np.nan))


def as_samples(name: str, series: Series) -> Series:
    """A tracker's lack of a value is news. A vehicle's is no sample, as an empty cell in its log is."""
    return series.where(~np.isnan(series.values)) if name in VEHICLE_RANGES else series


def checked(origin: object, signals: Mapping[str, Series], notes: list[str]) -> dict[str, Series]:
    """In the order of time, and without signals that have no value. Adds to `notes` what it takes out."""
    result, unordered = {}, 0
    for name, series in signals.items():
        if not (measured := np.count_nonzero(~np.isnan(series.values))):
            continue
        _check_times(origin, series)
        unordered = max(unordered, int(np.count_nonzero(np.diff(series.time_s) < 0)))
        kept = possible(name, Series.joined([series]))
        if impossible := measured - np.count_nonzero(~np.isnan(kept.values)):
            fault = "{}: {:,} of {:,} values of {} are outside {:g} to {:g}".format(
                origin, impossible, measured, name, *RANGES[name]
            )
            if impossible > measured / 2:
                raise GazeError(f"{fault}; give its unit, or the value that means `missing`, in a map")
            notes.append(f"{fault}, and count as not measured")
        if (moved := np.nanmax(kept.values) - np.nanmin(kept.values)) < LEAST_MOVE_DEG.get(name, 0) and np.ptp(
            kept.time_s
        ) > 60:
            notes.append(f"{origin}: {name} moves by only {moved:.2g}° in all; check its column and its unit")
        result[name] = as_samples(name, kept)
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


def _check_times(origin: object, series: Series) -> None:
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
