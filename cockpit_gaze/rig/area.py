"""What the rig file names in the cockpit: physical panels, areas of interest on screens and panels, and points."""

import math
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from cockpit_gaze.documents import Document
from cockpit_gaze.rig.geometry import Array
from cockpit_gaze.rig.screen import Coordinate, Length, Radius, RigPart, Vector, optional
from cockpit_gaze.rig.shapes import Rectangle, outline_mm

MAX_POLYGON_CORNERS, MAX_GROUPS = 200, 16
MIN_DISTANCE_MM = 50.0  # of anything from the design eye point; less means that the unit is wrong
CIRCLE_CORNERS = 48  # when it is drawn


def plain_name(name: str) -> str:
    """Names go into tables, where a leading sign would start a formula, and `|` and the others part cells."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not (0 < len(name) <= 64 and name[0].isalnum() and name.isprintable() and set(name).isdisjoint('|,;"')):
        raise ValueError(f'{name!r} must start with a letter or digit, have up to 64 characters, and none of | , ; "')
    return name


Name = Annotated[str, AfterValidator(plain_name)]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda typed: [typed] if isinstance(typed, str) else typed)]
Pixel = Annotated[int, Field(ge=0, le=32768)]
Pair = tuple[Coordinate, Coordinate]
Polygon = Annotated[tuple[Pair, ...], Field(max_length=MAX_POLYGON_CORNERS)]


@dataclass(frozen=True, eq=False)
class Region:
    """A rectangle, polygon or circle, in a screen's pixels or in millimetres from a panel's top-left corner."""

    outline: Array  # (corners, 2); a circle's is only for drawing
    is_polygon: bool = False
    radius: float = math.inf  # of a circle

    @classmethod
    def of(cls, unit: str, top_left: Any, size: Any, polygon: Any, centre: Any, radius: float | None) -> Self:
        """From the keys of an area, whose names end in `unit`."""
        kinds = [{"top_left": top_left, "size": size}, {"polygon": polygon}, {"centre": centre, "radius": radius}]
        given = [kind for kind in kinds if any(value is not None for value in kind.values())]
        if len(given) != 1:
            raise ValueError(
                f"it needs one shape: top_left_{unit} and size_{unit}, or polygon_{unit},"
                f" or centre_{unit} and radius_{unit}"
            )
        if missing := [key for key, value in given[0].items() if value is None]:
            raise ValueError(f"{missing[0]}_{unit} is missing")
        if radius:
            angles = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False)
            return cls(centre + radius * np.column_stack([np.cos(angles), np.sin(angles)]), radius=radius)
        if size:
            return cls(top_left + np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]) * size)
        corners = np.array(polygon, dtype=float).reshape(-1, 2)
        region = cls(corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)], is_polygon=True)
        if _crosses_itself(region.outline):
            raise ValueError(f"two sides of polygon_{unit} cross; give its corners in order round it")
        if region.size < 1e-6:
            raise ValueError(f"polygon_{unit} encloses nothing; give at least three corners that are not in one line")
        return region

    @property
    def bounds(self) -> Array:
        """The top-left and bottom-right corners of its bounding box."""
        return np.array([self.outline.min(axis=0), self.outline.max(axis=0)])

    @property
    def size(self) -> float:
        """The area that it encloses, by the shoelace formula."""
        if self.radius < math.inf:
            return math.pi * self.radius**2
        x, y = (self.outline - self.outline[:1]).T
        return abs(float(x[:-1] @ y[1:] - y[:-1] @ x[1:])) / 2


def _crosses_itself(corners: Array) -> bool:
    starts = corners @ [1, 1j]
    ends = np.roll(starts, -1)
    backwards = (ends - starts).conj()[:, None]
    straddles = (backwards * (starts - starts[:, None])).imag * (backwards * (ends - starts[:, None])).imag < -1e-9
    return bool((straddles & straddles.T).any())


class NamedArea(RigPart):
    name: Name
    """What samples call the area. It starts with a letter or digit, and has no comma, semicolon, quote or vertical
    bar."""
    groups: Names = optional((), max_length=MAX_GROUPS)
    """The names of groups, for analysis. A group is hit when any of its areas is."""

    @model_validator(mode="after")
    def _has_a_possible_region(self) -> Self:
        _ = self.region
        return self

    @cached_property
    def region(self) -> Region:
        raise NotImplementedError


class ScreenArea(NamedArea):
    """An area on a screen. It has the keys of one shape: a rectangle, a polygon or a circle."""

    screen: int
    """The number of the screen that it lies on."""
    top_left_px: tuple[Pixel, Pixel] | None = optional()
    """A rectangle's top-left corner."""
    size_px: tuple[Length, Length] | None = optional()
    """A rectangle's width and height."""
    polygon_px: Polygon | None = optional()
    """A polygon's corners, as x and y. Its sides may not cross."""
    centre_px: Pair | None = optional()
    """A circle's centre."""
    radius_px: Radius | None = optional()
    """A circle's radius."""

    @cached_property
    def region(self) -> Region:
        return Region.of("px", self.top_left_px, self.size_px, self.polygon_px, self.centre_px, self.radius_px)


class PanelArea(NamedArea):
    """An area on a physical panel. Its millimetres run right and down from the panel's top-left corner."""

    panel: Name
    """The name of the panel that it lies on."""
    top_left_mm: Pair | None = optional()
    """A rectangle's top-left corner."""
    size_mm: tuple[Radius, Radius] | None = optional()
    """A rectangle's width and height."""
    polygon_mm: Polygon | None = optional()
    """A polygon's corners, as x and y. Its sides may not cross."""
    centre_mm: Pair | None = optional()
    """A circle's centre."""
    radius_mm: Radius | None = optional()
    """A circle's radius."""

    @cached_property
    def region(self) -> Region:
        return Region.of("mm", self.top_left_mm, self.size_mm, self.polygon_mm, self.centre_mm, self.radius_mm)


class Panel(NamedArea):
    """A physical rectangle in the cockpit. It is an area itself, and may carry others."""

    top_left_mm: Vector
    """The top-left corner, as the operator sees it, in the rig's frame."""
    top_right_mm: Vector
    """The top-right corner."""
    bottom_left_mm: Vector
    """The bottom-left corner."""
    transparent: bool = optional(False)
    """Whether it is a window, which hides nothing behind it."""

    @cached_property
    def shape(self) -> Rectangle:
        return Rectangle.through(self.corners_mm)

    @cached_property
    def region(self) -> Region:
        return Region.of("mm", (0, 0), self.shape.size_mm.tolist(), None, None, None)

    @property
    def corners_mm(self) -> Array:
        return np.array([self.top_left_mm, self.top_right_mm, self.bottom_left_mm])

    @property
    def outline_mm(self) -> Array:
        """Its (4, 3) corners, clockwise, for drawing."""
        return outline_mm(self.shape)

    def point_mm(self, x_mm: float, y_mm: float) -> Array:
        """Where a position on it is in the rig's frame."""
        return self.shape.point_mm(np.array([x_mm, y_mm]) / self.shape.size_mm)


def _kind(area: Any) -> str:
    keys = area.keys() if isinstance(area, dict) else getattr(type(area), "model_fields", {}).keys()
    if keys & (ScreenArea.model_fields.keys() - NamedArea.model_fields.keys()):
        return "on a screen"
    return "on a panel" if keys & (PanelArea.model_fields.keys() - Panel.model_fields.keys()) else "in the cockpit"


Area = Annotated[
    Annotated[ScreenArea, Tag("on a screen")]
    | Annotated[PanelArea, Tag("on a panel")]
    | Annotated[Panel, Tag("in the cockpit")],
    Discriminator(_kind),
]


@dataclass(frozen=True)
class PanelPoint:
    """A position on a physical panel, right and down from its top-left corner."""

    panel: str
    x_mm: float
    y_mm: float


class NamedPoint(Document):
    """A physical point, such as a switch, that can be a calibration target."""

    name: Name
    """What the console and `targets.csv` call the point."""
    position_mm: Vector
    """In the rig's frame."""

    @model_validator(mode="after")
    def _is_clear_of_the_eyes(self) -> Self:
        if (distance_mm := math.hypot(*self.position_mm)) < MIN_DISTANCE_MM:
            raise ValueError(f"it is only {distance_mm:.3g} mm from the eyes; position_mm is in millimetres")
        return self
