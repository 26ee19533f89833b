"""A flat screen, and where a ray meets it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cockpit_gaze.documents import Document
from cockpit_gaze.rig.geometry import Array, angle_between_deg, cross

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Vector = tuple[Coordinate, Coordinate, Coordinate]
Length = Annotated[int, Field(gt=0, le=32768)]
MIN_SIDE_MM = 10.0
MAX_SKEW_DEG = 10.0


@dataclass(frozen=True)
class ScreenPoint:
    screen: int
    x_px: float
    y_px: float


class Screen(Document):
    number: int = Field(ge=1, le=9999)
    name: str = ""
    size_px: tuple[Length, Length]
    top_left_mm: Vector
    top_right_mm: Vector
    bottom_left_mm: Vector

    @model_validator(mode="after")
    def _is_a_rectangle_that_faces_the_seat(self) -> Self:
        across, down = self._steps_mm * np.array(self.size_px)[:, None]
        if (side_mm := min(np.linalg.norm(across), np.linalg.norm(down))) < MIN_SIDE_MM:
            raise ValueError(f"a side is only {side_mm:.3g} mm long; give three different corners, in millimetres")
        if abs((corner_deg := angle_between_deg(across, down)) - 90) > MAX_SKEW_DEG:
            raise ValueError(f"its top-left corner is {corner_deg:.0f}°, not 90°; check the three corners")
        if cross(across, down) @ self.top_left_mm <= 0:
            raise ValueError("it faces away from the seat; screens in front have negative z, and x runs to the right")
        return self

    @cached_property
    def _steps_mm(self) -> Array:
        """One pixel to the right, and one down."""
        steps: Array = (np.array([self.top_right_mm, self.bottom_left_mm]) - self.top_left_mm).T / self.size_px
        return steps.T

    def point_mm(self, x_px: float, y_px: float) -> Array:
        point: Array = self.top_left_mm + np.array([x_px, y_px]) @ self._steps_mm
        return point

    def meet(self, origin_mm: Array, direction: Array) -> tuple[Array, float] | None:
        """The pixel where a ray meets the screen's plane from the front, and how far away that is."""
        if cross(*self._steps_mm) @ direction <= 1e-12:
            return None
        solution = np.linalg.solve(np.column_stack([*self._steps_mm, -direction]), origin_mm - self.top_left_mm)
        return (solution[:2], float(solution[2])) if solution[2] > 0 else None


def point_looked_at(
    screens: Iterable[Screen], origin_mm: Array, direction: Array, tolerance_deg: float
) -> ScreenPoint | None:
    """On the first screen that the ray meets, or else on an edge that it misses by less than the tolerance."""
    candidates = []
    for screen in screens:
        if met := screen.meet(origin_mm, direction):
            pixel, reach_mm = met
            miss_deg = 0.0
            if not all(0 <= value < size for value, size in zip(pixel, screen.size_px, strict=True)):
                pixel = pixel.clip(0, np.array(screen.size_px) - 1)
                miss_deg = angle_between_deg(direction, screen.point_mm(*pixel) - origin_mm)
            if miss_deg <= tolerance_deg:
                candidates.append(((miss_deg, reach_mm), ScreenPoint(screen.number, *pixel.tolist())))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None
