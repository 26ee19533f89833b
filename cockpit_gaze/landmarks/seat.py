"""The lock on the seated operator: which of several faces to follow."""

import math
from dataclasses import dataclass

from cockpit_gaze.rig.geometry import Array, unit

CORE_RADIUS_MM = 150.0  # only the operator's eyes come this near to the design eye point
NEAR_MM = 120.0
MEMORY_NS = 5_000_000_000
DEPTH_WEIGHT = 0.35


def apart_mm(point_mm: Array, other_mm: Array, camera_mm: Array) -> float:
    """The distance between two points, discounted along the camera's line of sight, which it judges poorly."""
    offset, sight = point_mm - other_mm, unit(point_mm - camera_mm)
    return math.hypot(*(offset - (1 - DEPTH_WEIGHT) * (offset @ sight) * sight))


def off_seat_mm(point_mm: Array, camera_mm: Array) -> float:
    return apart_mm(point_mm, 0 * point_mm, camera_mm)


@dataclass(frozen=True, eq=False)
class Seat:
    radius_mm: float
    operator_mm: Array | None = None  # where the operator was last seen,
    seen_ns: int = 0  # and when

    def admits(self, eye_position_mm: Array, camera_mm: Array, time_ns: int) -> bool:
        """While the operator is hidden for a moment, someone who leans in from the side is not taken for them."""
        distance_mm = off_seat_mm(eye_position_mm, camera_mm)
        if distance_mm > self.radius_mm:
            return False
        if distance_mm < CORE_RADIUS_MM or self.operator_mm is None or time_ns - self.seen_ns > MEMORY_NS:
            return True
        return apart_mm(eye_position_mm, self.operator_mm, camera_mm) < NEAR_MM
