"""A whole drive's glances, for its report. The live monitor cannot know how a loss of gaze will end, but this does."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.clients.driver_load.drive import MIN_HOLD_S, Drive, Flags
from cockpit_gaze.clients.driver_load.glances import BLINK_S, RATE_HZ, Glances, Road
from cockpit_gaze.clients.driver_load.windows import TICK_HZ, Grid, blocks, runs
from cockpit_gaze.rig import Array

MIN_GLANCE_S = 0.1  # anything shorter is the gaze passing over
GAZE_SIGNALS = ("gaze_yaw_deg", "gaze_pitch_deg", "target", "eyes")


@dataclass(frozen=True)
class Looks:
    """Arrays at `RATE_HZ`. NaN is where nothing is known."""

    time_s: Array
    off_road: Array
    target: Array
    seen: Flags
    """Where the gaze was measured. A loss that is bridged in the other arrays was not."""
    stopped: Flags
    digest: str
    """Of the gaze, whatever its file's name and clock."""

    @classmethod
    def of(cls, drive: Drive, road: Road) -> Self:
        parts = list(blocks(drive))
        parts.append(parts[-1][-1:] + 1)  # the log may end between two ticks
        time_s, off_road, target, stopped = np.hstack([_measured(Grid(drive, ticks, RATE_HZ), road) for ticks in parts])
        gaze = [drive.signals[name] for name in GAZE_SIGNALS if name in drive.signals]
        age_s = _age_s(gaze[0].time_s, time_s) if gaze else np.full(len(time_s), np.nan)
        off_road, target = (np.where(np.isnan(age_s), np.nan, each) for each in (off_road, target))
        seen = ~np.isnan(off_road) & (age_s <= MIN_HOLD_S)
        off_road = _filled(off_road, np.isnan(off_road), BLINK_S)
        off_road = _filled(off_road, off_road == 0, MIN_GLANCE_S - 1 / RATE_HZ)
        digest = hashlib.sha256(b"".join(np.nan_to_num(each.values).tobytes() for each in gaze)).hexdigest()
        return cls(time_s, off_road, _filled(target, np.isnan(target), BLINK_S), seen, stopped == 1, digest)


def _measured(grid: Grid, road: Road) -> Array:
    """(4, steps) of time, off the road, target and stopped, for the grid's own ticks."""
    off_road = Glances(grid, road).measured_off_road
    return np.array([grid.time_s, off_road, grid["target"], grid.stopped])[:, grid.rows[0] - RATE_HZ // TICK_HZ + 1 :]


def _age_s(samples_s: Array, time_s: Array) -> Array:
    """Of the latest sample, or NaN where rows are missing. Before such a gap, a sample lasts for the usual interval."""
    steps_s = np.diff(samples_s)
    usual_s = float(np.median(steps_s[steps_s > 0])) if steps_s.any() else 0.0
    lasts_s = np.append(np.where(steps_s <= max(1.5 * usual_s, MIN_GLANCE_S), np.inf, usual_s), usual_s)
    latest = np.searchsorted(samples_s, time_s, "right") - 1
    age_s = time_s - samples_s[latest]
    return np.where((latest >= 0) & (age_s < lasts_s[latest] - 1e-6), age_s, np.nan)


def _filled(values: Array, gaps: Flags, longest_s: float) -> Array:
    """Each short gap takes the value on both sides of it, if that is the same."""
    starts, ends = runs(gaps)
    padded = np.concatenate([[np.nan], values, [np.nan]])
    bridged = (ends - starts <= round(longest_s * RATE_HZ)) & (padded[starts] == padded[ends + 1])
    filled = values.copy()
    filled[gaps] = np.where(np.repeat(bridged, ends - starts), np.repeat(padded[starts], ends - starts), values[gaps])
    return filled
