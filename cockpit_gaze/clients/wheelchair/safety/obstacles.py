"""The obstacles around the chair, and whether it could still brake before them."""

import math
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import STILL, Chair, Pose, Velocity, arcs
from cockpit_gaze.clients.wheelchair.state import LaserScan, StopReason
from cockpit_gaze.rig import Array

AHEAD_RAD = math.radians(30)  # takes in the chair's width from half a metre on
SPECK_RAD = math.radians(3)  # unmeasured beams are common at edges; 2 cm wide at braking distance
SIDE_GAP_RAD = math.radians(10)  # 5 cm wide at the chair's flank
MAX_FADE_RAD, FADE_FROM_M, FADE_BY_M, FADE_BEAMS, FADE_RATIO = math.radians(45), 4.0, 5.3, 8, 0.95
KEPT_WITHIN_M, KEPT_CELL_M = 1.6, 0.02

REACTION_S = 0.25  # a turn of the laser, the wait for the next, and the way to the motors
MARGIN_M, MARGIN_S = 0.03, 0.04  # it grows with speed, so that a chair that was stopped has room to creep away
BLIND_RADIUS_M = 3.0  # a wider turn keeps to what the laser has seen ahead
_SHARES = np.linspace(0, 1, 9)[:, None]


@dataclass(frozen=True)
class ObstacleMap:
    """The latest scan, and what has since passed into the laser's blind sector."""

    time_s: float
    seen_m: Array  # in the odometry's frame, as the next is
    remembered_m: Array
    blind_sides: frozenset[int]  # where a wide run of beams was not measured: 1 is the left, and -1 the right

    @property
    def points_m(self) -> Array:
        return np.concatenate([self.seen_m, self.remembered_m])


def updated_obstacles(
    chair: Chair, scan: LaserScan, odometry: Pose, before: ObstacleMap | None
) -> ObstacleMap | StopReason:
    """The obstacles after a new scan, or a reason to stop if the scan leaves the way ahead unknown."""
    if isinstance(filled := _fill_gaps(scan, chair.no_echo_is_clear), StopReason):
        return filled
    ranges_m, blind_sides = filled
    met = np.isfinite(ranges_m)
    seen_m = chair.laser_m + ranges_m[met] * np.exp(1j * scan.bearings_rad[met])
    old_m = odometry.local(before.points_m) if before else np.empty(0, complex)
    old_m = old_m[np.abs(old_m) < KEPT_WITHIN_M]
    bearings_rad = np.angle(old_m - chair.laser_m)
    behind = (bearings_rad < scan.bearings_rad[0]) | (bearings_rad > scan.bearings_rad[-1])
    old_m = odometry.placed(old_m[behind & (chair.gaps_m(old_m) > 0)])
    _, distinct = np.unique(np.round(old_m / KEPT_CELL_M), return_index=True)
    return ObstacleMap(scan.time_s, odometry.placed(seen_m), old_m[distinct], blind_sides)


def _fill_gaps(scan: LaserScan, no_echo_is_clear: bool) -> tuple[Array, frozenset[int]] | StopReason:
    """A run of unmeasured beams is as near as its nearer edge. A wide one ahead is a fault, or else a blind side."""
    bearings_rad, ranges_m = scan.bearings_rad, np.where(scan.no_echo & no_echo_is_clear, np.inf, scan.ranges_m)
    unknown = ~(ranges_m > 0) | (np.isinf(ranges_m) & ~scan.no_echo)
    covers = len(ranges_m) > 1 and bearings_rad[0] <= -AHEAD_RAD and bearings_rad[-1] >= AHEAD_RAD
    if not covers or not np.isfinite(bearings_rad).all():
        return StopReason.SCAN_FAULTY
    if unknown.mean() > 0.5:
        return _gap_cause(scan.no_echo[unknown])
    measured_m = np.pad(np.where(unknown, np.inf, ranges_m), FADE_BEAMS, constant_values=np.inf)
    blind_sides = set()
    for first, end in np.flatnonzero(np.diff(unknown, prepend=False, append=False)).reshape(-1, 2).tolist():
        # Each side's ranges, from the run outwards.
        sides_m = measured_m[first : first + FADE_BEAMS][::-1], measured_m[end + FADE_BEAMS : end + 2 * FADE_BEAMS]
        from_rad, to_rad = bearings_rad[first], bearings_rad[end - 1]
        ahead = from_rad < AHEAD_RAD and to_rad > -AHEAD_RAD
        cause = _gap_cause(scan.no_echo[first:end])
        fading = to_rad - from_rad < MAX_FADE_RAD and cause is StopReason.NO_ECHO and any(map(_recedes, sides_m))
        if ahead and to_rad - from_rad > SPECK_RAD and not fading:
            return cause
        # Behind the laser, such a run is mostly the corridor that the chair came down.
        if min(to_rad, math.pi / 2) - max(from_rad, -math.pi / 2) > SIDE_GAP_RAD and not fading:
            blind_sides.add(1 if from_rad > 0 else -1)
        ranges_m[first:end] = min(side_m[0] for side_m in sides_m)
    return ranges_m, frozenset(blind_sides)


def _gap_cause(no_echo: Array) -> StopReason:
    """Why a run of beams has no distance."""
    return StopReason.NO_ECHO if no_echo.mean() > 0.8 else StopReason.SCAN_FAULTY


def _recedes(side_m: Array) -> bool:
    """Whether a wall runs out of the laser's range here, as a long corridor's does."""
    edge_m = side_m[0]
    return bool(FADE_FROM_M < edge_m < math.inf and (edge_m > FADE_BY_M or side_m.min() < FADE_RATIO * edge_m))


def turns_blind(blind_sides: frozenset[int], velocity: Velocity) -> bool:
    return any(side * velocity.left_rad_s * BLIND_RADIUS_M > velocity.speed_m_s for side in blind_sides)


def would_hit(chair: Chair, local_m: Array, velocity: Velocity, delay_s: float = 0.0) -> bool:
    """Sweeps the outline along its arc until it would be at rest. Moving away from a near point is allowed."""
    if velocity == STILL:
        return False
    speed_m_s, turn_rad_s = abs(velocity.speed_m_s), abs(velocity.left_rad_s)
    wheel_m_s, corner_m_s = speed_m_s + turn_rad_s * chair.track_m / 2, speed_m_s + turn_rad_s * chair.reach_m
    horizon_s = delay_s + REACTION_S + wheel_m_s / (2 * chair.braking_m_s2)
    margin_m = MARGIN_M + MARGIN_S * corner_m_s
    near_m = local_m[np.abs(local_m) < chair.reach_m + speed_m_s * horizon_s + 2 * margin_m]
    turns_rad = velocity.left_rad_s * horizon_s * _SHARES
    gaps_m = chair.gaps_m(
        (near_m - arcs(velocity.speed_m_s * horizon_s * _SHARES, turns_rad)) * np.exp(-1j * turns_rad)
    )
    return bool(((gaps_m.min(axis=0) < np.minimum(margin_m, gaps_m[0])) | (gaps_m[0] <= 0)).any())
