"""Directions as points on a sphere whose arcs are degrees, so that small angles are distances and yaw has no seam."""

import math
from typing import NamedTuple

from cockpit_gaze.rig import Array

RADIUS_DEG = math.degrees(1)
MS = 1_000_000
MAX_GAP_NS = 100 * MS
"""Two directions that are further apart in time say nothing about each other. It spans one lost frame at 25 Hz."""


class Point(NamedTuple):
    time_ns: int
    place_deg: Array


def point_of(time_ns: int, direction: Array | None) -> Point | None:
    if direction is None or not 0 < (norm := length(direction)) < math.inf:
        return None
    return Point(time_ns, direction.astype(float) * (RADIUS_DEG / norm))


def length(vector: Array) -> float:
    return math.hypot(*vector.tolist())
