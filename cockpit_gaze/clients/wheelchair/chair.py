"""The chair's kinematics, and the chair file with its size, limits, laser and stop line.

A point on the floor is a complex number of metres: ahead and to the left, or a map's x and y.
"""

import cmath
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cockpit_gaze.documents import Document, read_toml
from cockpit_gaze.errors import GazeError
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
class Joystick:
    """A joystick's deflection, from -1 to 1."""

    front: float
    right: float


RELEASED = Joystick(0.0, 0.0)


@dataclass(frozen=True)
class Pose:
    """Where the middle of the driven axle is, and its heading, which is anticlockwise from x."""

    position_m: complex = 0j
    heading_rad: float = 0.0

    @property
    def finite(self) -> bool:
        return cmath.isfinite(self.position_m) and math.isfinite(self.heading_rad)

    def placed(self, local_m: Any) -> Any:
        return self.position_m + local_m * cmath.rect(1, self.heading_rad)

    def local(self, placed_m: Any) -> Any:
        return (placed_m - self.position_m) * cmath.rect(1, -self.heading_rad)

    def shifted(self, local_m: complex) -> "Pose":
        """The pose of something that is mounted at a place on the chair."""
        return Pose(self.placed(local_m), self.heading_rad)

    def bearing_rad(self, placed_m: complex) -> float:
        return cmath.phase(self.local(placed_m))

    def integrated(self, left_m: float, right_m: float, track_m: float) -> "Pose":
        """After each wheel has covered a short way: the shared-control paper's equations 1 and 2."""
        turn_rad = (right_m - left_m) / track_m
        return Pose(self.placed(cmath.rect((left_m + right_m) / 2, turn_rad / 2)), self.heading_rad + turn_rad)

    def moved_as(self, before: "Pose", after: "Pose") -> "Pose":
        turn_rad = after.heading_rad - before.heading_rad
        return Pose(self.placed(before.local(after.position_m)), self.heading_rad + turn_rad)

    def aligned(self, placed_m: Array, normals: Array, residuals_m: Array, divisors: Array, damping: float) -> "Pose":
        """One damped Gauss-Newton step that moves a scan's (N,) points along their normals, to remove the residuals.

        Each point has the weight 1 / divisor, and the damping is in points' worth.
        """
        jacobian = np.array([normals.real, normals.imag, (normals * np.conj(placed_m - self.position_m)).imag])
        weighted = jacobian / divisors
        x_m, y_m, turn_rad = np.linalg.solve(weighted @ jacobian.T + damping * np.eye(3), -weighted @ residuals_m)
        return Pose(self.position_m + complex(x_m, y_m), self.heading_rad + float(turn_rad))


def arcs(lengths_m: Array, turns_rad: Array) -> Array:
    """Where arcs that start straight ahead end."""
    return lengths_m * np.sinc(turns_rad / math.tau) * np.exp(0.5j * turns_rad)


def wrapped(angle_rad: Any) -> Any:
    return (angle_rad + math.pi) % math.tau - math.pi


def clamped(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


class Chair(Document):
    """Lengths are from the middle of the driven axle. The defaults are a WHILL Model CR at a slow walk."""

    version: Literal[1] = 1
    """The version of the file's format."""
    front_m: float = Field(default=0.72, ge=0.3, le=1.5)
    """To the front of the outline, with the rider's feet and whatever is mounted."""
    rear_m: float = Field(default=0.27, ge=0.1, le=1.5)
    """To the rear of the outline."""
    width_m: float = Field(default=0.6, ge=0.4, le=1.2)
    """The outline's whole width."""
    track_m: float = Field(default=0.496, ge=0.3, le=1)
    """The distance between the driven wheels."""
    wheel_radius_m: float = Field(default=0.1325, ge=0.05, le=0.4)
    """The radius of a driven wheel."""
    laser_ahead_m: float = Field(default=0.7, ge=0, le=1.5)
    """How far ahead the laser is. It must face forward, upright, with no part of the chair or rider in its view."""
    laser_left_m: float = Field(default=0.0, ge=-0.6, le=0.6)
    """How far to the left the laser is."""
    eyes_ahead_m: float = Field(default=0.1, ge=-1, le=1)
    """How far ahead the rider's eyes are."""
    max_speed_m_s: float = Field(default=0.5, ge=0.1, le=1.2)
    """The highest forward speed."""
    max_turn_rad_s: float = Field(default=0.78, ge=0.2, le=1.5)
    """The highest rate of turn."""
    braking_m_s2: float = Field(default=0.7, ge=0.2, le=2)
    """The deceleration to count on. Measure it with the rider aboard, and give less."""
    stop_pitch_deg: float = Field(default=-20.0, ge=-40, le=0)
    """The lowest that the stop line may be. The looks that the rider shows can only raise it."""
    ahead_yaw_deg: float = Field(default=0.0, ge=-20, le=20)
    """The yaw of this rider's look straight ahead."""
    steering_per_rad: float = Field(default=1.4, ge=0.2, le=5)
    """The share of the sharpest turn that a radian of yaw asks for."""
    no_echo_is_clear: bool = False
    """For a hall with walls beyond the laser's range. A black surface that returns nothing then counts as clear too."""

    @model_validator(mode="after")
    def _has_its_laser_on_board(self) -> Self:
        if self.laser_ahead_m > self.front_m or abs(self.laser_left_m) > self.width_m / 2:
            raise ValueError("the laser is outside the chair's outline; enlarge the outline to include it")
        return self

    @classmethod
    def load(cls, path: Path | None) -> Self:
        chair = read_toml(path, cls) if path else cls()
        if path and not chair.model_fields_set:
            raise GazeError(f"{path}: is empty; fill it in, or leave out --chair for the defaults")
        return chair

    @property
    def laser_m(self) -> complex:
        return complex(self.laser_ahead_m, self.laser_left_m)

    @property
    def reach_m(self) -> float:
        """The distance from the middle of the axle to the furthest corner."""
        return abs(complex(max(self.front_m, self.rear_m), self.width_m / 2))

    def velocity(self, stick: Joystick) -> Velocity:
        return Velocity(stick.front * self.max_speed_m_s, -stick.right * self.max_turn_rad_s)

    def gaps_m(self, local_m: Array) -> Array:
        """How far the outline could grow before it met each point; negative for those inside."""
        lengthwise_m = np.maximum(local_m.real - self.front_m, -self.rear_m - local_m.real)
        gaps_m: Array = np.maximum(lengthwise_m, np.abs(local_m.imag) - self.width_m / 2)
        return gaps_m
