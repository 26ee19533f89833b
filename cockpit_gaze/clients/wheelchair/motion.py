"""Motion on the floor. A point is a complex number of metres: ahead and to the left, or a map's x and y."""

import cmath
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cockpit_gaze.rig import Array


@dataclass(frozen=True)
class Velocity:
    speed_m_s: float
    left_rad_s: float

    @property
    def finite(self) -> bool:
        return math.isfinite(self.speed_m_s) and math.isfinite(self.left_rad_s)


STILL = Velocity(0.0, 0.0)


@dataclass(frozen=True)
class Stick:
    """A joystick's deflection, from -1 to 1."""

    front: float
    right: float


RELEASED = Stick(0.0, 0.0)


@dataclass(frozen=True)
class Pose:
    """Of the middle of the driven axle. The heading is anticlockwise from x."""

    position_m: complex = 0j
    heading_rad: float = 0.0

    @property
    def finite(self) -> bool:
        return cmath.isfinite(self.position_m) and math.isfinite(self.heading_rad)

    def placed(self, local_m: Any) -> Any:
        return self.position_m + local_m * cmath.rect(1, self.heading_rad)

    def local(self, placed_m: Any) -> Any:
        return (placed_m - self.position_m) * cmath.rect(1, -self.heading_rad)

    def bearing_rad(self, placed_m: complex) -> float:
        return cmath.phase(self.local(placed_m))

    def rolled(self, left_m: float, right_m: float, track_m: float) -> "Pose":
        """After each wheel has covered a short way: the shared-control paper's equations 1 and 2."""
        turn_rad = (right_m - left_m) / track_m
        return Pose(self.placed(cmath.rect((left_m + right_m) / 2, turn_rad / 2)), self.heading_rad + turn_rad)

    def moved_as(self, before: "Pose", after: "Pose") -> "Pose":
        turn_rad = after.heading_rad - before.heading_rad
        return Pose(self.placed(before.local(after.position_m)), self.heading_rad + turn_rad)


def arcs(lengths_m: Array, turns_rad: Array) -> Array:
    """Where arcs that start straight ahead end."""
    return lengths_m * np.sinc(turns_rad / math.tau) * np.exp(0.5j * turns_rad)


def wrapped(angle_rad: Any) -> Any:
    return (angle_rad + math.pi) % math.tau - math.pi


def clamped(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
