"""The chair file: its size, its limits, where its laser is, and its rider's stop line."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cockpit_gaze.clients.wheelchair.motion import Stick, Velocity
from cockpit_gaze.documents import Document, read_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array


class Chair(Document):
    """Lengths are from the middle of the driven axle. The defaults are a WHILL Model CR at a slow walk."""

    version: Literal[1] = 1
    front_m: float = Field(default=0.72, ge=0.3, le=1.5)
    rear_m: float = Field(default=0.27, ge=0.1, le=1.5)
    width_m: float = Field(default=0.6, ge=0.4, le=1.2)
    track_m: float = Field(default=0.496, ge=0.3, le=1)
    wheel_radius_m: float = Field(default=0.1325, ge=0.05, le=0.4)
    laser_ahead_m: float = Field(default=0.7, ge=0, le=1.5)
    laser_left_m: float = Field(default=0.0, ge=-0.6, le=0.6)
    eyes_ahead_m: float = Field(default=0.1, ge=-1, le=1)
    max_speed_m_s: float = Field(default=0.5, ge=0.1, le=1.2)
    max_turn_rad_s: float = Field(default=0.78, ge=0.2, le=1.5)
    braking_m_s2: float = Field(default=0.7, ge=0.2, le=2)
    stop_pitch_deg: float = Field(default=-20.0, ge=-40, le=0)
    ahead_yaw_deg: float = Field(default=0.0, ge=-20, le=20)
    steering_per_rad: float = Field(default=1.4, ge=0.2, le=5)
    no_echo_is_clear: bool = False

    @model_validator(mode="after")
    def _has_its_laser_on_board(self) -> Self:
        if self.laser_ahead_m > self.front_m or abs(self.laser_left_m) > self.width_m / 2:
            raise ValueError("the laser is outside the chair's outline; widen the outline to take it in")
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
        """To the furthest corner."""
        return abs(complex(max(self.front_m, self.rear_m), self.width_m / 2))

    def velocity(self, stick: Stick) -> Velocity:
        return Velocity(stick.front * self.max_speed_m_s, -stick.right * self.max_turn_rad_s)

    def gaps_m(self, local_m: Array) -> Array:
        """How far the outline could grow before it met each point; negative for those inside."""
        lengthwise_m = np.maximum(local_m.real - self.front_m, -self.rear_m - local_m.real)
        gaps_m: Array = np.maximum(lengthwise_m, np.abs(local_m.imag) - self.width_m / 2)
        return gaps_m
