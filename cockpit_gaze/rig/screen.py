"""A flat screen or panel, and where a ray meets it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cockpit_gaze.documents import Document
from cockpit_gaze.rig.geometry import Angles, Array, angle_between_deg, cross

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Vector = tuple[Coordinate, Coordinate, Coordinate]
Length = Annotated[int, Field(gt=0, le=32768)]
MIN_SIDE_MM = 10.0
MAX_SKEW_DEG = 10.0
CORNERS = "top_left_mm", "top_right_mm", "bottom_left_mm"


@dataclass(frozen=True)
class ScreenPoint:
    screen: int
    x_px: float
    y_px: float

    def miss_px(self, other: "ScreenPoint | None") -> float:
        """Infinite unless both are on one screen."""
        if other is None or other.screen != self.screen:
            return math.inf
        return math.hypot(other.x_px - self.x_px, other.y_px - self.y_px)


class Panel(Document):
    """A rectangle in the cockpit."""

    top_left_mm: Vector
    top_right_mm: Vector
    bottom_left_mm: Vector

    @model_validator(mode="after")
    def _is_a_rectangle_that_faces_the_seat(self) -> Self:
        across, down = self.sides_mm
        if (side_mm := min(np.linalg.norm(across), np.linalg.norm(down))) < MIN_SIDE_MM:
            raise ValueError(f"a side is only {side_mm:.3g} mm long; give three different corners, in millimetres")
        if abs((corner_deg := angle_between_deg(across, down)) - 90) > MAX_SKEW_DEG:
            raise ValueError(f"its top-left corner is {corner_deg:.0f}°, not 90°; check the three corners")
        if cross(across, down) @ self.top_left_mm <= 0:
            raise ValueError("it faces away from the seat; screens in front have negative z, and x runs to the right")
        return self

    @cached_property
    def sides_mm(self) -> Array:
        """Along the top, and down the left."""
        sides: Array = np.array([self.top_right_mm, self.bottom_left_mm]) - self.top_left_mm
        return sides

    @property
    def corners_mm(self) -> Array:
        """In the order of `CORNERS`."""
        return np.array([self.top_left_mm, self.top_right_mm, self.bottom_left_mm])

    @property
    def middle_mm(self) -> Array:
        middle: Array = self.top_left_mm + self.sides_mm.sum(axis=0) / 2
        return middle

    @cached_property
    def _own_from_rig(self) -> Array:
        return np.linalg.inv(np.column_stack([*self.sides_mm, cross(*self.sides_mm)]))

    def meet(self, origin_mm: Array, direction: Array) -> tuple[Array, float] | None:
        """Where a ray meets the plane from the front, in shares of the sides, and how far away that is."""
        start, step = self._own_from_rig @ (origin_mm - self.top_left_mm), self._own_from_rig @ direction
        if start[2] >= 0 or step[2] <= -1e-12 * start[2]:
            return None
        reach_mm = float(-start[2] / step[2])
        return start[:2] + reach_mm * step[:2], reach_mm


class Screen(Panel):
    number: int = Field(ge=1, le=9999)
    name: str = ""
    size_px: tuple[Length, Length]

    @property
    def fingerprint(self) -> str:
        """Of its geometry."""
        return self._digest({"size_px", *CORNERS})

    @property
    def bearing(self) -> Angles:
        """Of its middle, from the seat."""
        return Angles.of_direction(self.middle_mm)

    def point_mm(self, x_px: float, y_px: float) -> Array:
        point: Array = self.top_left_mm + np.array([x_px / self.size_px[0], y_px / self.size_px[1]]) @ self.sides_mm
        return point


def most_ahead(screens: Iterable[Screen]) -> Screen:
    return min(screens, key=lambda screen: angle_between_deg(screen.middle_mm, Angles(0, 0).direction()))


def point_looked_at(
    screens: Iterable[Screen], origin_mm: Array, direction: Array, tolerance_deg: float
) -> ScreenPoint | None:
    """On the first screen that the ray meets, or else on an edge that it misses by less than the tolerance."""
    met = sorted(
        ((screen, *hit) for screen in screens if (hit := screen.meet(origin_mm, direction))), key=itemgetter(2)
    )
    for screen, (across, down), _ in met:
        if 0 <= across < 1 and 0 <= down < 1:
            return ScreenPoint(screen.number, float(across * screen.size_px[0]), float(down * screen.size_px[1]))
    nearest = None
    for screen, shares, _ in met:
        pixel = (shares * screen.size_px).clip(0, np.array(screen.size_px) - 1).tolist()
        if (miss_deg := angle_between_deg(direction, screen.point_mm(*pixel) - origin_mm)) <= tolerance_deg:
            nearest, tolerance_deg = ScreenPoint(screen.number, *pixel), miss_deg
    return nearest
