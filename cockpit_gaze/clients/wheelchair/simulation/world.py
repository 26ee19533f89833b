"""The simulated world: the papers' courses, a chair with inertia and imperfect odometry, and a noisy laser."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import STILL, Chair, Joystick, Pose, Velocity, clamped
from cockpit_gaze.clients.wheelchair.maps import OccupancyMap
from cockpit_gaze.clients.wheelchair.planning import Planner
from cockpit_gaze.clients.wheelchair.state import MAX_RANGE_M, LaserScan, WheelState
from cockpit_gaze.rig import Array

CELL_M = 0.025
NARROW_M = 1.2
END_M = 1.2  # of floor behind the start and beyond the goal
STRAIGHT_WITHIN_M = 0.3

SPEEDING_M_S2, BRAKING_M_S2, TURNING_RAD_S2 = 0.6, 0.9, 2.5
WHEEL_ERROR = 0.01  # of each radius
RANGE_NOISE_M, RANGE_NOISE_SHARE, LOST_BEAMS = 0.004, 0.003, 0.002
NEARBY_M = 1.0
BEARINGS_RAD = (np.arange(44, 726) - 384) * math.tau / 1024  # a URG-04LX's


@dataclass(frozen=True)
class Course:
    """The papers give no lengths, so each seed draws its own."""

    floor: OccupancyMap
    start: Pose
    corners_m: Sequence[complex]
    """The way as a rider thinks of it, from the start to the goal."""
    posters_m: Sequence[complex] = ()
    openings_m: Sequence[complex] = ()
    """Points in side passages, which draw a look."""

    @property
    def goal_m(self) -> complex:
        return self.corners_m[-1]

    @property
    def length_m(self) -> float:
        return float(np.abs(np.diff(self.corners_m)).sum())


def corridor(seed: int, turns: Sequence[complex] = (1j,)) -> Course:
    """The shared-control paper's: 1.2 m wide, straight and then left. A turn is 1j for left and -1j for right."""
    rng = np.random.default_rng([seed, 1])
    corners_m = _corners_m(rng.uniform(2.6, 4.2, len(turns) + 1), turns)
    return Course(_carved(_legs(corners_m, NARROW_M)), Pose(), corners_m)


def poster_course(seed: int) -> Course:
    """After the intention paper's: wide passages with four turns, side passages, and a poster on two of the legs."""
    rng = np.random.default_rng([seed, 2])
    first, second = rng.choice([1j, -1j], 2).tolist()
    width_m = rng.uniform(1.8, 2.4)
    corners_m = _corners_m(rng.uniform(4.8, 7.0, 5), [first, -first, second, -second])
    passages, posters_m, openings_m = _legs(corners_m, width_m), [], []
    with_poster = rng.choice(5, 2, replace=False)
    for number, (start_m, end_m) in enumerate(pairwise(corners_m)):
        ahead = (end_m - start_m) / abs(end_m - start_m)
        middle_m, side = start_m + (end_m - start_m) * rng.uniform(0.55, 0.65), ahead * rng.choice([1j, -1j])
        if number in with_poster:
            posters_m.append(middle_m + side * width_m / 2)
        elif rng.random() < 0.7:
            passages.append((middle_m, middle_m + side * (width_m / 2 + rng.uniform(0.6, 1.4)), rng.uniform(0.9, 1.6)))
            openings_m.append(middle_m + side * width_m / 2)
        if rng.random() < 0.5:  # a junction, so that a wall ahead does not give every turn away
            passages.append((end_m, end_m + ahead * (width_m / 2 + rng.uniform(0.6, 1.6)), width_m))
    return Course(_carved(passages), Pose(), corners_m, posters_m, openings_m)


def course_along(planner: Planner, start: Pose) -> Course:
    """The planner's way across a map, with the corners that a rider would see in it."""
    path_m = planner.cost_to_go.path_m(start)
    return Course(planner.floor, start, [*_straightened(path_m), complex(path_m[-1])])


def _straightened(path_m: Array) -> list[complex]:
    """Douglas and Peucker's corners, but for the last."""
    chord_m = path_m[-1] - path_m[0]
    asides_m = np.abs(((path_m - path_m[0]) * np.exp(-1j * np.angle(chord_m))).imag)
    if asides_m[furthest := asides_m.argmax()] < STRAIGHT_WITHIN_M:
        return [complex(path_m[0])]
    return _straightened(path_m[: furthest + 1]) + _straightened(path_m[furthest:])


def _corners_m(lengths_m: Array, turns: Sequence[complex]) -> list[complex]:
    return [0j, *np.cumsum(lengths_m.round(1) * np.cumprod([1, *turns])).tolist()]


def _legs(corners_m: Sequence[complex], width_m: float) -> list[tuple[complex, complex, float]]:
    legs = []
    for start_m, end_m in pairwise(corners_m):
        ahead = (end_m - start_m) / abs(end_m - start_m)
        behind_m, beyond_m = (END_M if at in (corners_m[0], corners_m[-1]) else width_m / 2 for at in (start_m, end_m))
        legs.append((start_m - ahead * behind_m, end_m + ahead * beyond_m, width_m))
    return legs


def _carved(passages: Sequence[tuple[complex, complex, float]]) -> OccupancyMap:
    """A map of passages. Each is the ends of its middle line, along x or y, and its width."""
    boxes = []
    for start_m, end_m, width_m in passages:
        aside_m = 0.5j * width_m * (end_m - start_m) / abs(end_m - start_m)
        boxes.append(np.sort([[each.real, each.imag] for each in (start_m - aside_m, end_m + aside_m)], axis=0))
    cells = np.round(np.array(boxes) / CELL_M).astype(int)
    low = cells.min(axis=(0, 1))
    free = np.zeros(cells.max(axis=(0, 1)) - low, bool)
    for (left, bottom), (right, top) in cells - low:
        free[left:right, bottom:top] = True
    return OccupancyMap(free, CELL_M, Pose(complex(*low) * CELL_M))


class World:
    """The chair's true motion on a map, and what its wheels and laser report of it."""

    def __init__(self, chair: Chair, floor: OccupancyMap, start: Pose, rng: np.random.Generator) -> None:
        self.chair, self.floor, self.pose, self.velocity, self._rng = chair, floor, start, STILL, rng
        self._odometry, self._radii = Pose(), rng.normal(1, WHEEL_ERROR, 2).tolist()
        self._nearby: tuple[complex, Array] | None = None  # a place, and the walls around it
        left_m = 0.5j * chair.width_m
        corners_m = np.array(
            [chair.front_m + left_m, left_m - chair.rear_m, -chair.rear_m - left_m, chair.front_m - left_m]
        )
        self.outline_m = np.linspace(corners_m, np.roll(corners_m, -1), 50).T.ravel()

    @property
    def clearance_m(self) -> float:
        """The distance from the chair's outline to the nearest wall. Zero or less is a collision."""
        return float(self.floor.wall_distances_m(self.pose.placed(self.outline_m)).min())

    def advance(self, command: Velocity, step_s: float) -> None:
        speed_m_s, left_rad_s, track_m = self.velocity.speed_m_s, self.velocity.left_rad_s, self.chair.track_m
        gain_m_s2 = SPEEDING_M_S2 if command.speed_m_s > speed_m_s else BRAKING_M_S2
        speed_m_s += clamped(command.speed_m_s - speed_m_s, gain_m_s2 * step_s)
        left_rad_s += clamped(command.left_rad_s - left_rad_s, TURNING_RAD_S2 * step_s)
        left_m, right_m = ((speed_m_s + side * left_rad_s * track_m / 2) * step_s for side in (-1, 1))
        self.velocity, self.pose = Velocity(speed_m_s, left_rad_s), self.pose.integrated(left_m, right_m, track_m)
        self._odometry = self._odometry.integrated(left_m * self._radii[0], right_m * self._radii[1], track_m)

    def wheels(self, time_s: float, stick: Joystick) -> WheelState:
        return WheelState(time_s, self._odometry, self.velocity, stick)

    def scan(self, time_s: float) -> LaserScan:
        laser = self.pose.shifted(self.chair.laser_m)
        true_m = ray_cast(self._walls_in_range_m(laser.position_m), laser, BEARINGS_RAD)
        no_echo = true_m > MAX_RANGE_M
        true_m[no_echo] = np.nan
        ranges_m = true_m + (RANGE_NOISE_M + RANGE_NOISE_SHARE * true_m) * self._rng.standard_normal(len(true_m))
        ranges_m[~no_echo & (self._rng.random(len(true_m)) < LOST_BEAMS)] = np.nan
        return LaserScan(time_s, BEARINGS_RAD, ranges_m, no_echo)

    def _walls_in_range_m(self, laser_m: complex) -> Array:
        """The walls that the laser may reach. They are chosen only every `NEARBY_M`, since a map may be large."""
        if self._nearby is None or abs(laser_m - self._nearby[0]) > NEARBY_M:
            first_m, last_m = self.floor.walls_m.T
            least_m = abs((first_m + last_m) / 2 - laser_m) - abs(last_m - first_m) / 2
            self._nearby = laser_m, self.floor.walls_m[least_m <= MAX_RANGE_M + NEARBY_M]
        return self._nearby[1]


def ray_cast(walls_m: Array, pose: Pose, bearings_rad: Array) -> Array:
    """The range to the nearest wall along each of the rising bearings. `walls_m` is (walls, 2), their ends.

    Each wall is tested only against the rays that it spans.
    """
    ends_m = pose.local(walls_m)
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
