"""Directions as points on a sphere whose arcs are degrees, so that small angles are distances and yaw has no seam."""

import math
from typing import NamedTuple

import numpy as np

from cockpit_gaze.rig import Array

RADIUS_DEG = math.degrees(1)
MS = 1_000_000
MAX_GAP_NS = 100 * MS
"""Two directions that are further apart in time say nothing about each other. It spans one lost frame at 25 Hz."""
REACH_MM = 700.0  # the usual distance of a screen; a target at another one leaves a part of the head's travel in
_NO_PARALLAX = np.zeros(3)


class Point(NamedTuple):
    time_ns: int
    place_deg: Array
    """As seen from the rig's origin, so it holds still while the head travels and the eyes stay on a target."""
    parallax_deg: Array = _NO_PARALLAX
    """Added to the place, it gives the gaze from the eyes."""


def point_of(time_ns: int, direction: Array | None, eye_position_mm: Array | None = None) -> Point | None:
    if direction is None or not 0 < (norm := length(direction)) < math.inf:
        return None
    gaze_deg = direction.astype(float) * (RADIUS_DEG / norm)
    if eye_position_mm is None:
        return Point(time_ns, gaze_deg)
    target_mm = eye_position_mm + gaze_deg * (REACH_MM / RADIUS_DEG)
    place_deg = target_mm * (RADIUS_DEG / (length(target_mm) or 1))
    return Point(time_ns, place_deg, gaze_deg - place_deg)


def length(vector: Array) -> float:
    return math.hypot(*vector.tolist())
