"""A whole drive's glances, for its report. The live monitor cannot know how a loss of gaze will end, but this does."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.clients.driver_load.drive import MIN_HOLD_S, Drive, Flags
from cockpit_gaze.clients.driver_load.glances import RATE_HZ, Glances, Road
from cockpit_gaze.clients.driver_load.windows import TICK_HZ, Grid, blocks, flagged
from cockpit_gaze.events.glances import bridged, sample_ends_s
from cockpit_gaze.rig import Array

GAZE_SIGNALS = ("gaze_yaw_deg", "gaze_pitch_deg", "target", "eyes")


@dataclass(frozen=True)
class Looks:
    """Arrays at `RATE_HZ`. NaN is where nothing is known."""

    time_s: Array
    off_road: Array
    target: Array
    seen: Flags
    """Where the gaze was measured. A loss that is bridged in `off_road` was not."""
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
        digest = hashlib.sha256(b"".join(np.nan_to_num(each.values).tobytes() for each in gaze)).hexdigest()
        return cls(time_s, _bridged(off_road), target, seen, stopped == 1, digest)

    def at(self, codes: Sequence[int]) -> Array:
        """As `off_road`, for the targets with these codes."""
        return _bridged(flagged(np.isin(self.target, codes), self.target))


def _measured(grid: Grid, road: Road) -> Array:
    """(4, steps) of time, off the road, target and stopped, for the grid's own ticks."""
    off_road = Glances(grid, road).measured_off_road
    return np.array([grid.time_s, off_road, grid["target"], grid.stopped])[:, grid.rows[0] - RATE_HZ // TICK_HZ + 1 :]


def _age_s(samples_s: Array, time_s: Array) -> Array:
    """Of the latest sample, or NaN where rows are missing."""
    latest = np.searchsorted(samples_s, time_s, "right") - 1
    ends_s = sample_ends_s(samples_s)
    ends_s[ends_s != np.roll(samples_s, -1)] -= 1e-6  # a step at the very end of a sample belongs to the gap
    lasts = (latest >= 0) & (time_s < ends_s[latest])
    return np.where(lasts, time_s - samples_s[latest], np.nan)


def _bridged(looking: Array) -> Array:
    return bridged(looking, np.arange(len(looking) + 1) / RATE_HZ)
