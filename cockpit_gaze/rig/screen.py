"""A screen in the rig file: flat, cylindrical or a dome, and perhaps collimated."""

import math
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from cockpit_gaze.documents import Document
from cockpit_gaze.rig.geometry import Angles, Array, angle_between_deg, unit
from cockpit_gaze.rig.shapes import Components, Cylinder, Rectangle, Shape, Sphere, outline_mm

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Vector = tuple[Coordinate, Coordinate, Coordinate]
Length = Annotated[int, Field(gt=0, le=32768)]
Radius = Annotated[float, Field(gt=0, le=1e6)]
Yaw = Annotated[float, Field(ge=-360, le=360)]
Pitch = Annotated[float, Field(ge=-90, le=90)]

CORNERS = "top_left_mm", "top_right_mm", "bottom_left_mm"
SCREEN_GEOMETRY = {"size_px", *CORNERS, "curve_radius_mm", "over_180_deg", "dome", "collimated"}
MIN_RADIUS_MM = 100.0
MIN_FIELD_DEG = 1.0
# A collimated picture is its shape, enlarged about the design eye point by this factor. A metre becomes 1,000 km, where
# a head's movement makes no parallax, and yet each pixel has a point that callers can use like any other.
COLLIMATED_SCALE = 1e6


def optional(default: Any = None, **limits: Any) -> Any:
    """A field that is left out of files and fingerprints while it has its default."""
    return Field(default=default, exclude_if=lambda value: value == default, **limits)


class RigPart(Document):
    """A part of the rig file that caches geometry which follows from its fields."""

    def __iter__(self) -> Generator[tuple[str, Any]]:
        """So that `dict(part)` holds the fields alone."""
        return ((name, getattr(self, name)) for name in type(self).model_fields)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Without the cached geometry, which pydantic would copy although the fields change."""
        copy = super().model_copy(update=update, deep=deep)
        for name in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[name]
        return copy


@dataclass(frozen=True)
class ScreenPoint:
    screen: int
    x_px: float
    y_px: float

    def distance_px(self, other: "ScreenPoint | None") -> float:
        """Infinite unless both are on one screen."""
        if other is None or other.screen != self.screen:
            return math.inf
        return math.hypot(other.x_px - self.x_px, other.y_px - self.y_px)


class Dome(Document):
    """The part of a sphere that a picture covers. Its angles are those seen from the sphere's centre."""

    radius_mm: Radius
    """The sphere's radius. The seat must be inside."""
    yaw_deg: tuple[Yaw, Yaw]
    """The left and right edges, up to 360° apart."""
    pitch_deg: tuple[Pitch, Pitch]
    """The bottom and top edges."""
    centre_mm: Vector = (0.0, 0.0, 0.0)
    """The sphere's centre, in the rig's frame."""
    rotation_deg: tuple[Yaw, Pitch, Yaw] = optional((0.0, 0.0, 0.0))
    """The yaw, pitch and roll of the whole dome."""

    @model_validator(mode="after")
    def _surrounds_the_seat(self) -> Self:
        (left, right), (bottom, top) = self.yaw_deg, self.pitch_deg
        if not MIN_FIELD_DEG <= right - left <= 360:
            raise ValueError("yaw_deg must give the left edge and then the right, 1° to 360° further, as [-100, 100]")
        if top - bottom < MIN_FIELD_DEG:
            raise ValueError("pitch_deg must give the bottom edge and then the top, at least 1° higher, as [-20, 30]")
        if self.radius_mm < MIN_RADIUS_MM:
            raise ValueError(f"its radius is only {self.radius_mm:g} mm; radius_mm is in millimetres")
        if (off_centre_mm := math.hypot(*self.centre_mm)) >= self.radius_mm:
            raise ValueError(f"the seat is outside it, {off_centre_mm:.0f} mm from its centre; check centre_mm")
        return self

    def sphere(self) -> Sphere:
        (left, right), (bottom, top) = self.yaw_deg, self.pitch_deg
        rig_from_middle = Angles(*self.rotation_deg).rotation() @ Angles((left + right) / 2, 0).rotation()
        angles_rad = map(math.radians, (right - left, top, top - bottom))
        return Sphere(np.array(self.centre_mm), (rig_from_middle * [1, -1, -1]).T, self.radius_mm, *angles_rad)


class Screen(RigPart):
    """A flat, cylindrical or spherical display. It has either three corners or a dome."""

    top_left_mm: Vector | None = optional()
    """The top-left corner of the lit area, as the operator sees it, in the rig's frame."""
    top_right_mm: Vector | None = optional()
    """The top-right corner."""
    bottom_left_mm: Vector | None = optional()
    """The bottom-left corner."""
    number: int = Field(ge=1, le=9999)
    """What samples call the screen."""
    name: str = ""
    """A name for people to read."""
    size_px: tuple[Length, Length]
    """The picture's width and height."""
    curve_radius_mm: Radius | None = optional()
    """Makes the screen part of a cylinder through its corners. Without it, the screen is flat."""
    over_180_deg: bool | None = optional()
    """Chooses the longer or the shorter arc. Without it, the one whose axis is nearer to the origin is taken."""
    dome: Dome | None = optional()
    """A part of a sphere, in place of the corners."""
    collimated: bool = optional(False)
    """Whether the picture is at infinity. Its shape is then as it appears from the origin."""

    @model_validator(mode="after")
    def _has_one_possible_shape(self) -> Self:
        if self.dome and (extra := [key for key in (*CORNERS, "curve_radius_mm") if getattr(self, key)]):
            raise ValueError(f"it has both a dome and {extra[0]}; a dome needs no corners and has its own radius")
        if not self.dome and (missing := [key for key in CORNERS if not getattr(self, key)]):
            raise ValueError(f"{missing[0]} is missing; a screen has three corners or a dome")
        if self.over_180_deg is not None and not self.curve_radius_mm:
            raise ValueError("over_180_deg needs curve_radius_mm")
        _ = self.shape
        return self

    @cached_property
    def shape(self) -> Shape:
        """For a collimated display, this is the picture as it appears from the design eye point."""
        if self.dome:
            return self.dome.sphere()
        if self.curve_radius_mm:
            return Cylinder.through(self.corners_mm, self.curve_radius_mm, self.over_180_deg)
        return Rectangle.through(self.corners_mm)

    @property
    def is_flat(self) -> bool:
        """Whether its picture is a plane at a finite distance."""
        return not (self.dome or self.curve_radius_mm or self.collimated)

    @property
    def fingerprint(self) -> str:
        """A digest of its geometry."""
        return self._digest(SCREEN_GEOMETRY)

    @property
    def corners_mm(self) -> Array:
        """The (3, 3) corners of its shape, in the order of `CORNERS`."""
        if self.dome:
            return self.shape.point_mm(np.array([[0.0, 0], [1, 0], [0, 1]]))
        return np.array([getattr(self, key) for key in CORNERS])

    @property
    def middle_mm(self) -> Array:
        """The middle of its shape."""
        return self.shape.point_mm(np.full(2, 0.5))

    @property
    def outline_mm(self) -> Array:
        """(points, 3) round the edge of its shape, for drawing."""
        return outline_mm(self.shape)

    @property
    def bearing(self) -> Angles:
        """The direction of its middle from the seat."""
        return Angles.of_direction(self.middle_mm)

    def has_aspect_of(self, width: float, height: float, tolerance: float = 0.02) -> bool:
        """Whether a picture of this size has the screen's aspect ratio, so that it is the screen at some scaling."""
        return abs(width / height * self.size_px[1] / self.size_px[0] - 1) <= tolerance

    def point_mm(self, x_px: ArrayLike, y_px: ArrayLike) -> Array:
        """The (..., 3) points at which the eyes converge to see pixels. A collimated display's are very far away."""
        points_mm = self.shape.point_mm(np.stack([x_px, y_px], axis=-1) / self.size_px)
        return points_mm * COLLIMATED_SCALE if self.collimated else points_mm

    def direction(self, x_px: ArrayLike, y_px: ArrayLike, eye_mm: ArrayLike = (0, 0, 0)) -> Array:
        """The (..., 3) unit vectors from an eye to pixels."""
        return unit(self.point_mm(x_px, y_px) - np.asarray(eye_mm))

    def intersect(self, origins_mm: Array, directions: Array) -> tuple[Array, Array]:
        """The (..., 2) pixels and (...) distances at which rays meet it, even beyond its edges; otherwise NaN."""
        *pixel, distance_mm = self.pixel_and_distance(list(origins_mm.T), list(directions.T))
        return np.array(pixel).T, np.array(distance_mm).T

    def pixel_and_distance(self, origin_mm: Components, direction: Components) -> tuple[Any, Any, Any]:
        """`intersect` in the components that shapes use."""
        scale = COLLIMATED_SCALE if self.collimated else 1.0
        across, down, distance_mm = self.shape.intersect([each / scale for each in origin_mm], direction)
        return across * self.size_px[0], down * self.size_px[1], distance_mm * scale


def most_ahead(screens: Iterable[Screen], eye_point_mm: Array | float = 0.0) -> Screen:
    return min(screens, key=lambda screen: angle_between_deg(screen.middle_mm - eye_point_mm, Angles(0, 0).direction()))
