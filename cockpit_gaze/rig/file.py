"""The rig file: screens, cameras, lamps and named areas around a seat."""

import math
from collections import Counter
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from cockpit_gaze.documents import Document, read_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.area import Area, ScreenArea
from cockpit_gaze.rig.camera import GEOMETRY, MIN_DISTANCE_MM, Camera
from cockpit_gaze.rig.geometry import Array
from cockpit_gaze.rig.screen import CORNERS, Screen, ScreenPoint, Vector, most_ahead, point_looked_at

MAX_CAMERAS, MAX_SCREENS, MAX_LAMPS, MAX_AREAS = 16, 64, 32, 500
SCREENLESS_REACH_MM = 2000.0  # where a wheelchair's rider looks


class Rig(Document):
    version: Literal[1] = 1
    screens: list[Screen] = Field(default=[], max_length=MAX_SCREENS)
    cameras: list[Camera] = Field(min_length=1, max_length=MAX_CAMERAS)
    lamps_mm: list[Vector] = Field(default=[], max_length=MAX_LAMPS)
    areas: list[Area] = Field(default=[], max_length=MAX_AREAS)
    landmarks: Literal["hourglass", "fan"] = "hourglass"
    seat_radius_mm: float = Field(default=300.0, gt=0)
    frame_rate_hz: float = Field(default=30.0, ge=1, le=1000)
    sheet_square_mm: float | None = Field(default=None, gt=0)  # as `calibrate cameras` was told it

    @field_validator("lamps_mm")
    @classmethod
    def _has_its_lamps_clear_of_the_eyes(cls, lamps_mm: list[Vector]) -> list[Vector]:
        if (nearest_mm := min((math.hypot(*lamp) for lamp in lamps_mm), default=math.inf)) < MIN_DISTANCE_MM:
            raise ValueError(f"a lamp is only {nearest_mm:.3g} mm from the eyes; positions are in millimetres")
        return lamps_mm

    @model_validator(mode="after")
    def _has_no_twins(self) -> Self:
        labels = [f"screens are numbered {screen.number}" for screen in self.screens]
        labels += [f'cameras are named "{camera.name.casefold()}"' for camera in self.cameras]
        labels += [f'areas are named "{area.name.casefold()}"' for area in self.areas]
        label, count = Counter(labels).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} {label}")
        return self

    @model_validator(mode="after")
    def _has_its_areas_on_its_screens(self) -> Self:
        for area in self.areas:
            if isinstance(area, ScreenArea):
                if (screen := self.screen(area.screen)) is None:
                    raise ValueError(f'area "{area.name}" is on screen {area.screen}, which the rig does not have')
                if (np.add(area.top_left_px, area.size_px) > screen.size_px).any():
                    raise ValueError(f'area "{area.name}" reaches beyond screen {area.screen}; check its size_px')
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        return read_toml(path, cls)

    @property
    def lamps(self) -> Array:
        return np.array(self.lamps_mm)

    @property
    def layout(self) -> str:
        """A fingerprint of the screens' and cameras' geometry."""
        screen = {"number", "size_px", *CORNERS}
        return self._digest({"screens": {"__all__": screen}, "cameras": {"__all__": {"name", *GEOMETRY}}})

    def reach_mm(self, origin_mm: Array, direction: Array) -> float:
        """How far a ray goes to the screens. One that misses them is given the distance of their nearest edge."""
        if not self.screens:
            return SCREENLESS_REACH_MM
        point = point_looked_at(self.screens, origin_mm, direction, tolerance_deg=180)
        screen = self.screen(point.screen) if point else None
        return math.dist(
            origin_mm, screen.point_mm(point.x_px, point.y_px) if point and screen else self.screens[0].top_left_mm
        )

    @property
    def centre_screen(self) -> Screen:
        """The one that is most nearly straight ahead."""
        if not self.screens:
            raise GazeError("the rig has no screen; add one to it")
        return most_ahead(self.screens)

    def screen(self, number: int) -> Screen | None:
        return next((screen for screen in self.screens if screen.number == number), None)

    def fault_of(self, point: ScreenPoint) -> str | None:
        """Why it is no place for a target."""
        if (screen := self.screen(point.screen)) is None:
            return f"the rig has no screen {point.screen}"
        width, height = screen.size_px
        if not (0 <= point.x_px <= width and 0 <= point.y_px <= height):
            return f"({point.x_px:g}, {point.y_px:g}) is outside screen {screen.number}, {width}×{height}"
        return None
