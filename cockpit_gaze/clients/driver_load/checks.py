"""What any log must pass: times that make sense, and values that a car or an eye can have."""

from collections.abc import Mapping

import numpy as np

from cockpit_gaze.clients.driver_load.drive import GAZE_RANGES, MAX_INTERVAL_S, VEHICLE_RANGES, Series
from cockpit_gaze.errors import GazeError

MAX_SPAN_S = 48 * 3600
MAX_DISORDER_S = 1.0
MAX_TIME_S = 1e10
RANGES = VEHICLE_RANGES | GAZE_RANGES


def possible(name: str, series: Series) -> Series:
    low, high = RANGES.get(name, (-np.inf, np.inf))
    return Series(series.time_s, np.where((low <= series.values) & (series.values <= high), series.values, np.nan))


def checked(origin: object, signals: Mapping[str, Series], notes: list[str]) -> dict[str, Series]:
    """In the order of time, and without signals that have no value. Adds to `notes` what it takes out."""
    result = {}
    for name, series in signals.items():
        if not (measured := np.count_nonzero(~np.isnan(series.values))):
            continue
        _check_times(origin, series)
        kept = possible(name, Series.joined([series]))
        if impossible := measured - np.count_nonzero(~np.isnan(kept.values)):
            fault = "{}: {:,} of {:,} values of {} are outside {:g} to {:g}".format(
                origin, impossible, measured, name, *RANGES[name]
            )
            if impossible > measured / 2:
                raise GazeError(f"{fault}; give its unit, or the value that means `missing`, in a map")
            notes.append(f"{fault}, and count as not measured")
        result[name] = kept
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
    if (back := np.flatnonzero(np.diff(time_s) < -MAX_DISORDER_S)).size:
        raise GazeError(
            f"{origin}: time steps back from {time_s[back[0]]:.3f} to {time_s[back[0] + 1]:.3f} s;"
            " sort the log by time or, if it holds several drives, split it"
        )
