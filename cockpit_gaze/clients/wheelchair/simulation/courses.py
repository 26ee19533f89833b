"""The papers' courses. They give no lengths, so each seed draws its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cockpit_gaze.clients.wheelchair.maps import Map
from cockpit_gaze.clients.wheelchair.motion import Pose
from cockpit_gaze.rig import Array

CELL_M = 0.025
NARROW_M = 1.2
END_M = 1.2  # of floor behind the start and beyond the goal
STRAIGHT_WITHIN_M = 0.3


@dataclass(frozen=True)
class Course:
    floor: Map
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


def course_along(floor: Map, start: Pose, path_m: Array) -> Course:
    return Course(floor, start, [*_straightened(path_m), complex(path_m[-1])])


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


def _carved(passages: Sequence[tuple[complex, complex, float]]) -> Map:
    """Each passage is the ends of its middle line, along x or y, and its width."""
    boxes = []
    for start_m, end_m, width_m in passages:
        aside_m = 0.5j * width_m * (end_m - start_m) / abs(end_m - start_m)
        boxes.append(np.sort([[each.real, each.imag] for each in (start_m - aside_m, end_m + aside_m)], axis=0))
    cells = np.round(np.array(boxes) / CELL_M).astype(int)
    low = cells.min(axis=(0, 1))
    free = np.zeros(cells.max(axis=(0, 1)) - low, bool)
    for (left, bottom), (right, top) in cells - low:
        free[left:right, bottom:top] = True
    return Map(free, CELL_M, Pose(complex(*low) * CELL_M))
