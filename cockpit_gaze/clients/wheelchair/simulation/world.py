"""A chair with inertia and imperfect odometry, and a noisy laser, among a map's walls."""

import math

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.maps import Map
from cockpit_gaze.clients.wheelchair.motion import STILL, Pose, Stick, Velocity, clamped
from cockpit_gaze.clients.wheelchair.senses import MAX_RANGE_M, Scan, Wheels
from cockpit_gaze.rig import Array

SPEEDING_M_S2, BRAKING_M_S2, TURNING_RAD_S2 = 0.6, 0.9, 2.5
WHEEL_ERROR = 0.01  # of each radius
RANGE_NOISE_M, RANGE_NOISE_SHARE, LOST_BEAMS = 0.004, 0.003, 0.002
BEARINGS_RAD = (np.arange(44, 726) - 384) * math.tau / 1024  # a URG-04LX's


class World:
    def __init__(self, chair: Chair, floor: Map, start: Pose, rng: np.random.Generator) -> None:
        self.chair, self.floor, self.pose, self.velocity, self._rng = chair, floor, start, STILL, rng
        self._odometry, self._radii = Pose(), rng.normal(1, WHEEL_ERROR, 2).tolist()
        left_m = 0.5j * chair.width_m
        corners_m = np.array(
            [chair.front_m + left_m, left_m - chair.rear_m, -chair.rear_m - left_m, chair.front_m - left_m]
        )
        self.outline_m = np.linspace(corners_m, np.roll(corners_m, -1), 50).T.ravel()

    @property
    def clearance_m(self) -> float:
        """Zero or less is a collision."""
        return float(self.floor.wall_distances_m(self.pose.placed(self.outline_m)).min())

    def advance(self, command: Velocity, step_s: float) -> None:
        speed_m_s, left_rad_s, track_m = self.velocity.speed_m_s, self.velocity.left_rad_s, self.chair.track_m
        gain_m_s2 = SPEEDING_M_S2 if command.speed_m_s > speed_m_s else BRAKING_M_S2
        speed_m_s += clamped(command.speed_m_s - speed_m_s, gain_m_s2 * step_s)
        left_rad_s += clamped(command.left_rad_s - left_rad_s, TURNING_RAD_S2 * step_s)
        left_m, right_m = ((speed_m_s + side * left_rad_s * track_m / 2) * step_s for side in (-1, 1))
        self.velocity, self.pose = Velocity(speed_m_s, left_rad_s), self.pose.rolled(left_m, right_m, track_m)
        self._odometry = self._odometry.rolled(left_m * self._radii[0], right_m * self._radii[1], track_m)

    def wheels(self, time_s: float, stick: Stick) -> Wheels:
        return Wheels(time_s, self._odometry, self.velocity, stick)

    def scan(self, time_s: float) -> Scan:
        true_m = cast(self.floor, Pose(self.pose.placed(self.chair.laser_m), self.pose.heading_rad), BEARINGS_RAD)
        no_echo = true_m > MAX_RANGE_M
        true_m[no_echo] = np.nan
        ranges_m = true_m + (RANGE_NOISE_M + RANGE_NOISE_SHARE * true_m) * self._rng.standard_normal(len(true_m))
        ranges_m[~no_echo & (self._rng.random(len(true_m)) < LOST_BEAMS)] = np.nan
        return Scan(time_s, BEARINGS_RAD, ranges_m, no_echo)


def cast(floor: Map, pose: Pose, bearings_rad: Array) -> Array:
    """The range to the nearest wall along each of the rising bearings. Each wall meets only the rays that it spans."""
    ends_m = pose.local(floor.walls_m)
    edges_rad = np.sort(np.angle(ends_m), axis=1)
    low, high = np.searchsorted(bearings_rad, edges_rad).T
    behind = edges_rad[:, 1] - edges_rad[:, 0] > math.pi  # such a wall spans the rays outside its ends
    firsts = np.concatenate([np.where(behind, 0, low), high[behind]])
    counts = np.concatenate([np.where(behind, low, high - low), len(bearings_rad) - high[behind]])
    walls = np.repeat(np.append(np.arange(len(ends_m)), np.flatnonzero(behind)), counts)
    rays = np.arange(counts.sum()) + np.repeat(firsts - counts.cumsum() + counts, counts)
    along_m = (ends_m[:, 1] - ends_m[:, 0]).conj()
    with np.errstate(divide="ignore", invalid="ignore"):
        reaches_m = (ends_m[:, 0] * along_m).imag[walls] / (np.exp(1j * bearings_rad)[rays] * along_m[walls]).imag
    ranges_m = np.full(len(bearings_rad), np.inf)
    np.fmin.at(ranges_m, rays, np.abs(reaches_m))
    return ranges_m
