"""Where the eyes are at each moment: on the road, off it, shut, or not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.clients.driver_load.drive import Eyes, Flags, target_name
from cockpit_gaze.clients.driver_load.windows import Grid, flagged, run_lengths
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events.glances import BLINK_S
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


class Glances:
    """Arrays along a grid of `RATE_HZ`."""

    def __init__(self, grid: Grid, road: Road) -> None:
        self.grid, self.eyes = grid, grid["eyes"]
        target = grid["target"]
        if road.names:
            away = [name.partition("|")[0] not in road.names for name in grid.drive.targets]  # a mirror hides the road
            off_road = flagged(np.array(away)[np.nan_to_num(target).astype(int)], target)
        else:
            yaw_deg, pitch_deg = grid["gaze_yaw_deg"] - road.yaw_deg, grid["gaze_pitch_deg"] - road.pitch_deg
            outside = (np.abs(yaw_deg) > AHEAD_YAW_DEG) | (np.abs(pitch_deg) > AHEAD_PITCH_DEG)
            off_road = flagged(outside, yaw_deg + pitch_deg)
        turned = (self.eyes == Eyes.TURNED_AWAY) | (np.abs(grid["head_yaw_deg"] - road.yaw_deg) > TURNED_HEAD_DEG)
        off_road = np.where(np.isnan(off_road) & turned, 1, off_road)
        self.measured_off_road = off_road
        self.measured: Flags = ~np.isnan(off_road)
        self.off_road = self._bridged(off_road)
        self.target = self._bridged(target)
        self.closed: Flags = self.eyes == Eyes.CLOSED
        self.hidden: Flags = self.eyes == Eyes.HIDDEN

    def blinks(self) -> Flags:
        """True as the eyes open again. Hidden counts as shut, since with one eye in view a blink is reported so."""
        shut_s = self.grid.earlier(run_lengths(self.closed | self.hidden) / RATE_HZ, 1 / RATE_HZ)
        blinks: Flags = (self.eyes == Eyes.OPEN) & (shut_s >= MIN_BLINK_S) & (shut_s <= BLINK_S)
        return blinks

    @staticmethod
    def _bridged(values: Array) -> Array:
        lost = run_lengths(np.isnan(values))
        last = np.maximum(np.arange(len(values)) - lost, 0)
        return np.where(lost <= BLINK_S * RATE_HZ, values[last], np.nan)
