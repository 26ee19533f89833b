"""What is around the chair: the latest scan, and what has since passed into the laser's blind sector."""

import math
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.motion import Pose
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import Scan
from cockpit_gaze.rig import Array

AHEAD_RAD = math.radians(30)  # takes in the chair's width from half a metre on
SPECK_RAD = math.radians(3)  # unmeasured beams are common at edges; 2 cm wide at braking distance
SIDE_GAP_RAD = math.radians(10)  # 5 cm wide at the chair's flank
MAX_FADE_RAD, FADE_FROM_M, FADE_BY_M, FADE_BEAMS, FADE_RATIO = math.radians(45), 4.0, 5.3, 8, 0.95
KEPT_WITHIN_M, KEPT_CELL_M = 1.6, 0.02


@dataclass(frozen=True)
class Surroundings:
    time_s: float
    seen_m: Array
    """In the odometry's frame, as the next is."""
    remembered_m: Array
    blind_sides: frozenset[int]
    """Where a wide run of beams was not measured: 1 is the left, and -1 the right."""

    @property
    def points_m(self) -> Array:
        return np.concatenate([self.seen_m, self.remembered_m])


def surveyed(chair: Chair, scan: Scan, odometry: Pose, before: Surroundings | None) -> Surroundings | Stop:
    """A stop if the scan leaves the way ahead unknown."""
    if isinstance(bridged := _bridged(scan, chair.no_echo_is_clear), Stop):
        return bridged
    ranges_m, blind_sides = bridged
    met = np.isfinite(ranges_m)
    seen_m = chair.laser_m + ranges_m[met] * np.exp(1j * scan.bearings_rad[met])
    old_m = odometry.local(before.points_m) if before else np.empty(0, complex)
    old_m = old_m[np.abs(old_m) < KEPT_WITHIN_M]
    bearings_rad = np.angle(old_m - chair.laser_m)
    behind = (bearings_rad < scan.bearings_rad[0]) | (bearings_rad > scan.bearings_rad[-1])
    old_m = odometry.placed(old_m[behind & (chair.gaps_m(old_m) > 0)])
    _, distinct = np.unique(np.round(old_m / KEPT_CELL_M), return_index=True)
    return Surroundings(scan.time_s, odometry.placed(seen_m), old_m[distinct], blind_sides)


def _bridged(scan: Scan, no_echo_is_clear: bool) -> tuple[Array, frozenset[int]] | Stop:
    """A run of unmeasured beams is as near as its nearer edge. A wide one ahead is a fault, or else a blind side."""
    bearings_rad, ranges_m = scan.bearings_rad, np.where(scan.no_echo & no_echo_is_clear, np.inf, scan.ranges_m)
    unknown = ~(ranges_m > 0) | (np.isinf(ranges_m) & ~scan.no_echo)
    covers = len(ranges_m) > 1 and bearings_rad[0] <= -AHEAD_RAD and bearings_rad[-1] >= AHEAD_RAD
    if not covers or not np.isfinite(bearings_rad).all():
        return Stop.SCAN_FAULTY
    if unknown.mean() > 0.5:
        return _cause(scan.no_echo[unknown])
    measured_m = np.pad(np.where(unknown, np.inf, ranges_m), FADE_BEAMS, constant_values=np.inf)
    blind_sides = set()
    for first, end in np.flatnonzero(np.diff(unknown, prepend=False, append=False)).reshape(-1, 2).tolist():
        # Each side's ranges, from the run outwards.
        sides_m = measured_m[first : first + FADE_BEAMS][::-1], measured_m[end + FADE_BEAMS : end + 2 * FADE_BEAMS]
        from_rad, to_rad = bearings_rad[first], bearings_rad[end - 1]
        ahead = from_rad < AHEAD_RAD and to_rad > -AHEAD_RAD
        cause = _cause(scan.no_echo[first:end])
        fading = to_rad - from_rad < MAX_FADE_RAD and cause is Stop.NO_ECHO and any(map(_recedes, sides_m))
        if ahead and to_rad - from_rad > SPECK_RAD and not fading:
            return cause
        # Behind the laser, such a run is mostly the corridor that the chair came down.
        if min(to_rad, math.pi / 2) - max(from_rad, -math.pi / 2) > SIDE_GAP_RAD and not fading:
            blind_sides.add(1 if from_rad > 0 else -1)
        ranges_m[first:end] = min(side_m[0] for side_m in sides_m)
    return ranges_m, frozenset(blind_sides)


def _cause(no_echo: Array) -> Stop:
    """Of some beams' having no distance."""
    return Stop.NO_ECHO if no_echo.mean() > 0.8 else Stop.SCAN_FAULTY


def _recedes(side_m: Array) -> bool:
    """Whether a wall runs out of the laser's range here, as a long corridor's does."""
    edge_m = side_m[0]
    return bool(FADE_FROM_M < edge_m < math.inf and (edge_m > FADE_BY_M or side_m.min() < FADE_RATIO * edge_m))
