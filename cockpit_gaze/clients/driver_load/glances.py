"""Whether the gaze is on the road: at each moment for the monitor, and over a whole drive for the report."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.clients.driver_load.drive import MIN_HOLD_S, Drive, EyeState, Flags, target_name
from cockpit_gaze.clients.driver_load.windows import TICK_HZ, TimeGrid, blocks, indicator, run_lengths
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events.glances import BLINK_S, bridged, sample_ends_s
from cockpit_gaze.rig import Array

RATE_HZ = 50
MIN_BLINK_S = 0.04
AHEAD_YAW_DEG, AHEAD_PITCH_DEG = 20.0, 10.0
TURNED_HEAD_DEG = 45.0
ROAD_NAMES = ("road", "road ahead", "forward", "windscreen", "windshield")
# The paper's table II. They are seen through the windscreen.
# fmt: off
OUTSIDE = (
    "traffic light", "road sign", "pedestrian", "vehicle in front", "oncoming vehicle", "standing vehicle",
    "direction lane", "other lane", "oncoming lane", "corner", "curved mirror", "sidewalk", "pedestrian crossing",
)
# fmt: on
GAZE_SIGNALS = ("gaze_yaw_deg", "gaze_pitch_deg", "target", "eyes")


@dataclass(frozen=True)
class Road:
    """The named areas that are the road or, if there are none, a box around the road's centre."""

    names: tuple[str, ...] = ()
    yaw_deg: float = 0.0
    pitch_deg: float = 0.0

    def __str__(self) -> str:
        if self.names:
            return f"what is named {' or '.join(map(repr, self.names))}"
        return (
            f"gaze within {AHEAD_YAW_DEG:g}° sideways and {AHEAD_PITCH_DEG:g}° up or down of"
            f" yaw {self.yaw_deg:.0f}°, pitch {self.pitch_deg:.0f}°"
        )


def road_names(targets: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    known = {name for target in targets for name in target.split("|") if name}
    chosen = [name for name in map(target_name, given or ROAD_NAMES) if name in known]
    if given and targets and not chosen:
        areas = ", ".join(sorted(known)[:20]) or "none"
        raise GazeError(f"the road is given as {', '.join(given)}, but the gaze has no such area; it has: {areas}")
    return (*chosen, *(name for name in OUTSIDE if name in known and name not in chosen)) if chosen else ()


class RoadGaze:
    """At each step of a grid of `RATE_HZ`: whether the eyes are on the road, off it, shut, or not seen."""

    def __init__(self, grid: TimeGrid, road: Road) -> None:
        self.grid, self.eyes = grid, grid["eyes"]
        target = grid["target"]
        if road.names:
            away = [name.partition("|")[0] not in road.names for name in grid.drive.targets]  # a mirror hides the road
            off_road = indicator(np.array(away)[np.nan_to_num(target).astype(int)], target)
        else:
            yaw_deg, pitch_deg = grid["gaze_yaw_deg"] - road.yaw_deg, grid["gaze_pitch_deg"] - road.pitch_deg
            outside = (np.abs(yaw_deg) > AHEAD_YAW_DEG) | (np.abs(pitch_deg) > AHEAD_PITCH_DEG)
            off_road = indicator(outside, yaw_deg + pitch_deg)
        turned = (self.eyes == EyeState.TURNED_AWAY) | (np.abs(grid["head_yaw_deg"] - road.yaw_deg) > TURNED_HEAD_DEG)
        off_road = np.where(np.isnan(off_road) & turned, 1, off_road)
        self.measured_off_road = off_road
        self.measured: Flags = ~np.isnan(off_road)
        self.off_road = _held_through_blinks(off_road)
        self.target = _held_through_blinks(target)
        self.closed: Flags = self.eyes == EyeState.CLOSED
        self.hidden: Flags = self.eyes == EyeState.HIDDEN

    def blinks(self) -> Flags:
        """True as the eyes open again. Hidden counts as shut, since with one eye in view a blink is reported so."""
        shut_s = self.grid.earlier(run_lengths(self.closed | self.hidden) / RATE_HZ, 1 / RATE_HZ)
        blinks: Flags = (self.eyes == EyeState.OPEN) & (shut_s >= MIN_BLINK_S) & (shut_s <= BLINK_S)
        return blinks


def _held_through_blinks(values: Array) -> Array:
    """The last value stands in for the first `BLINK_S` of each loss, since the monitor cannot know how it will end."""
    lost = run_lengths(np.isnan(values))
    last = np.maximum(np.arange(len(values)) - lost, 0)
    return np.where(lost <= BLINK_S * RATE_HZ, values[last], np.nan)


@dataclass(frozen=True)
class GlanceTimeline:
    """A whole drive at `RATE_HZ`, with NaN where nothing is known. Unlike `RoadGaze`, it knows how each loss ends."""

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
        time_s, off_road, target, stopped = np.hstack(
            [_measured(TimeGrid(drive, ticks, RATE_HZ), road) for ticks in parts]
        )
        gaze = [drive.signals[name] for name in GAZE_SIGNALS if name in drive.signals]
        age_s = _age_s(gaze[0].time_s, time_s) if gaze else np.full(len(time_s), np.nan)
        off_road, target = (np.where(np.isnan(age_s), np.nan, each) for each in (off_road, target))
        seen = ~np.isnan(off_road) & (age_s <= MIN_HOLD_S)
        digest = hashlib.sha256(b"".join(np.nan_to_num(each.values).tobytes() for each in gaze)).hexdigest()
        return cls(time_s, _bridged(off_road), target, seen, stopped == 1, digest)

    def at(self, codes: Sequence[int]) -> Array:
        """1 while one of the targets with these codes is looked at, and else 0, or NaN where that is not known."""
        return _bridged(indicator(np.isin(self.target, codes), self.target))


def _measured(grid: TimeGrid, road: Road) -> Array:
    """(4, steps) of time, off the road, target and stopped, for the grid's own ticks."""
    off_road = RoadGaze(grid, road).measured_off_road
    return np.array([grid.time_s, off_road, grid["target"], grid.stopped])[:, grid.rows[0] - RATE_HZ // TICK_HZ + 1 :]


def _age_s(samples_s: Array, time_s: Array) -> Array:
    """The age of the latest sample at each time, or NaN where rows are missing."""
    latest = np.searchsorted(samples_s, time_s, "right") - 1
    ends_s = sample_ends_s(samples_s)
    ends_s[ends_s != np.roll(samples_s, -1)] -= 1e-6  # a step at the very end of a sample belongs to the gap
    lasts = (latest >= 0) & (time_s < ends_s[latest])
    return np.where(lasts, time_s - samples_s[latest], np.nan)


def _bridged(looking: Array) -> Array:
    return bridged(looking, np.arange(len(looking) + 1) / RATE_HZ)
