"""The shapes of screens and panels: a rectangle, a part of a cylinder and a part of a sphere.

A place on a shape is a pair of shares, across and down, which run from 0 to 1 between its edges and go on beyond them.
A shape that cannot exist raises `ValueError` with the cause. Each shape has:

- `size_mm`, its width and height along the surface, and `axes`, whose rows point right, down and away from the seat;
- `point_mm(shares)`, the (..., 3) points at (..., 2) shares;
- `intersect(origin_mm, direction)`, the two shares and the distance at which a ray meets its front, or else NaN;
- `moved(rotation, shift_mm)`, itself after a rotation about the origin and then a shift.

`intersect` takes vectors as their x, y and z, each a float or an array. The same arithmetic then serves a session's
rays at once, and the tracker's single ray without NumPy's overhead, which is ten times the work itself.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Self, TypeAlias

import numpy as np

from cockpit_gaze.rig.geometry import Array, angle_between_deg, cross, dot, nearest_rotation, unit

MIN_SIDE_MM = 10.0
MAX_SKEW_DEG = 10.0
CHORD_TOLERANCE = 1.002  # a half cylinder's corners, once rounded, may be a little over a diameter apart

SAMPLE_SHARES = np.mgrid[0:1:9j, 0:1:3j].reshape(2, -1).T  # enough places to compare two shapes at

Components = Sequence[Any]
_FOR_FLOATS = SimpleNamespace(where=lambda test, a, b: a if test else b, sqrt=math.sqrt, arctan2=math.atan2)


@dataclass(frozen=True, eq=False)
class Rectangle:
    top_left_mm: Array
    sides_mm: Array  # along the top, and down the left

    @classmethod
    def through(cls, corners_mm: Array) -> Self:
        """From its top-left, top-right and bottom-left corners."""
        across, down = sides_mm = _sides_mm(corners_mm)
        _check_corner(angle_between_deg(across, down))
        if cross(across, down) @ corners_mm[0] <= 0:
            raise ValueError("it faces away from the seat; screens in front have negative z, and x runs to the right")
        return cls(corners_mm[0], sides_mm)

    @cached_property
    def frame(self) -> Components:
        """Its own coordinates are the two shares and a depth behind it."""
        return _frame(np.linalg.inv(np.column_stack([*self.sides_mm, cross(*self.sides_mm)])), self.top_left_mm)

    @property
    def size_mm(self) -> Array:
        return np.sqrt(dot(self.sides_mm, self.sides_mm))

    @property
    def axes(self) -> Array:
        right, down = unit(self.sides_mm)
        return nearest_rotation(np.array([right, down, cross(right, down)]))

    def moved(self, rotation: Array, shift_mm: Array) -> Self:
        return replace(self, top_left_mm=rotation @ self.top_left_mm + shift_mm, sides_mm=self.sides_mm @ rotation.T)

    def point_mm(self, shares: Array) -> Array:
        points: Array = self.top_left_mm + shares @ self.sides_mm
        return points

    def intersect(self, origin_mm: Components, direction: Components) -> tuple[Any, Any, Any]:
        return intersect_plane(self.frame, origin_mm, direction)


@dataclass(frozen=True, eq=False)
class _Curved:
    centre_mm: Array
    axes: Array  # its rows point to the right, down the axis, and from the axis to the middle of the arc
    radius_mm: float
    arc_rad: float

    @cached_property
    def frame(self) -> Components:
        return _frame(self.axes, self.centre_mm)

    def moved(self, rotation: Array, shift_mm: Array) -> Self:
        return replace(self, centre_mm=rotation @ self.centre_mm + shift_mm, axes=self.axes @ rotation.T)


@dataclass(frozen=True, eq=False)
class Cylinder(_Curved):
    """It is seen from its hollow side. Its centre is on the axis, level with the middle of its top edge."""

    height_mm: float
    shear_mm: float = 0.0  # how much further down the axis the right edge lies than the left

    @classmethod
    def through(cls, corners_mm: Array, radius_mm: float, over_180_deg: bool | None = None) -> Self:
        """Two arcs of this radius join the corners. By default it is the one whose axis is nearer to the seat."""
        across, down_mm = _sides_mm(corners_mm)
        down, between_mm = unit(down_mm), corners_mm[0] + across / 2
        shear_mm = float(across @ down)
        chord_mm = math.hypot(*(chord := across - shear_mm * down))
        if chord_mm > 2 * radius_mm * CHORD_TOLERANCE:
            raise ValueError(
                f"its left and right edges are {chord_mm:.0f} mm apart, so curve_radius_mm must be at least"
                f" {chord_mm / 2:.0f}; it is {radius_mm:g}"
            )
        if chord_mm < MIN_SIDE_MM:
            raise ValueError("its top-right corner is in line with its left edge; check the three corners")
        radius_mm, right = max(radius_mm, chord_mm / 2), chord / chord_mm
        forward, half_rad = cross(right, down), math.asin(chord_mm / 2 / radius_mm)
        if forward @ between_mm < 0 if over_180_deg is None else over_180_deg:
            half_rad = math.pi - half_rad
        _check_corner(math.degrees(math.atan2(2 * half_rad * radius_mm, shear_mm)))
        centre_mm = between_mm - radius_mm * math.cos(half_rad) * forward
        cylinder = cls(
            centre_mm, np.array([right, down, forward]), radius_mm, 2 * half_rad, math.hypot(*down_mm), shear_mm
        )
        seat_x, _, seat_z = cylinder.axes @ -centre_mm
        hidden = any(seat_x * math.sin(at) + seat_z * math.cos(at) >= radius_mm for at in (-half_rad, 0, half_rad))
        # A monitor whose left and right corners were swapped would pass for a wall that runs round behind the seat.
        if hidden or (over_180_deg is None and half_rad > math.pi / 2 and forward[2] > -0.5):
            raise ValueError(
                "its hollow side faces away from the seat; screens in front have negative z, and x runs to the right"
                + ("" if hidden else f". If it does run {math.degrees(2 * half_rad):.0f}° round, set over_180_deg")
            )
        return cylinder

    @property
    def size_mm(self) -> Array:
        return np.array([self.radius_mm * self.arc_rad, self.height_mm])

    def point_mm(self, shares: Array) -> Array:
        across = shares[..., 0] - 0.5
        angle, down_mm = across * self.arc_rad, shares[..., 1] * self.height_mm + across * self.shear_mm
        own_mm = np.stack([self.radius_mm * np.sin(angle), down_mm, self.radius_mm * np.cos(angle)], axis=-1)
        return self.centre_mm + own_mm @ self.axes

    def intersect(self, origin_mm: Components, direction: Components) -> tuple[Any, Any, Any]:
        (x, dx), (y, dy), (z, dz) = _in_frame(self.frame, origin_mm, direction)
        mm = _exit_mm(dx * dx + dz * dz, x * dx + z * dz, x * x + z * z - self.radius_mm**2)
        across = _functions(mm).arctan2(x + mm * dx, z + mm * dz) / self.arc_rad
        return across + 0.5, (y + mm * dy - across * self.shear_mm) / self.height_mm, mm


@dataclass(frozen=True, eq=False)
class Sphere(_Curved):
    """The inside of a sphere between two meridians and two parallels. Shares are even in longitude and latitude."""

    top_rad: float  # the latitude of the top edge
    height_rad: float

    @property
    def size_mm(self) -> Array:
        """The width is that of the middle row."""
        middle_radius_mm = self.radius_mm * math.cos(self.top_rad - self.height_rad / 2)
        return np.array([middle_radius_mm * self.arc_rad, self.radius_mm * self.height_rad])

    def point_mm(self, shares: Array) -> Array:
        longitude, latitude = (shares[..., 0] - 0.5) * self.arc_rad, self.top_rad - shares[..., 1] * self.height_rad
        level = np.cos(latitude)
        own = np.stack([level * np.sin(longitude), -np.sin(latitude), level * np.cos(longitude)], axis=-1)
        points: Array = self.centre_mm + self.radius_mm * own @ self.axes
        return points

    def intersect(self, origin_mm: Components, direction: Components) -> tuple[Any, Any, Any]:
        (x, dx), (y, dy), (z, dz) = _in_frame(self.frame, origin_mm, direction)
        mm = _exit_mm(dx * dx + dy * dy + dz * dz, x * dx + y * dy + z * dz, x * x + y * y + z * z - self.radius_mm**2)
        x, y, z, functions = x + mm * dx, y + mm * dy, z + mm * dz, _functions(mm)
        down = (self.top_rad + functions.arctan2(y, functions.sqrt(x * x + z * z))) / self.height_rad
        return functions.arctan2(x, z) / self.arc_rad + 0.5, down, mm


Shape: TypeAlias = Rectangle | Cylinder | Sphere


def intersect_plane(frame: Components, origin_mm: Components, direction: Components) -> tuple[Any, Any, Any]:
    """`Rectangle.intersect` for a rectangle's frame, whose entries may be arrays too: a rectangle for each ray."""
    (x, dx), (y, dy), (z, dz) = _in_frame(frame, origin_mm, direction)
    mm = -z / _functions(dz).where((z < 0) & (dz > -1e-12 * z), dz, math.nan)
    return x + mm * dx, y + mm * dy, mm


def outline_mm(shape: Shape) -> Array:
    """(points, 3) round its edge, clockwise from the top-left corner. The last point joins the first."""
    steps = np.linspace(0, 1, 1 if isinstance(shape, Rectangle) else 48, endpoint=False)[:, None]
    corners = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    return shape.point_mm((corners[:, None] + steps * (np.roll(corners, -1, 0) - corners)[:, None]).reshape(-1, 2))


def _frame(own_from_rig: Array, origin_mm: Array) -> Components:
    """The three rows of the affine map from the rig's frame to a shape's own."""
    rows: Components = np.column_stack([own_from_rig, -own_from_rig @ origin_mm]).tolist()
    return rows


def _in_frame(frame: Components, origin_mm: Components, direction: Components) -> Components:
    """A ray's start and step along each of a shape's own axes."""
    (x, y, z), (dx, dy, dz) = origin_mm, direction
    return [(a * x + b * y + c * z + shift, a * dx + b * dy + c * dz) for a, b, c, shift in frame]


def _exit_mm(a: Any, b: Any, c: Any) -> Any:
    """How far a ray goes until it leaves a cylinder or sphere: the larger root of a t² + 2 b t + c, if it is ahead."""
    functions, discriminant = _functions(b), b * b - a * c
    root = functions.sqrt(functions.where(discriminant >= 0, discriminant, math.nan))
    return (root - b) / functions.where((root > b) & (a > 1e-24), a, math.nan)


def _functions(value: Any) -> Any:
    return _FOR_FLOATS if isinstance(value, float) else np


def _sides_mm(corners_mm: Array) -> Array:
    sides_mm: Array = corners_mm[1:] - corners_mm[0]
    if (side_mm := np.linalg.norm(sides_mm, axis=1).min()) < MIN_SIDE_MM:
        raise ValueError(f"a side is only {side_mm:.3g} mm long; give three different corners, in millimetres")
    return sides_mm


def _check_corner(corner_deg: float) -> None:
    if abs(corner_deg - 90) > MAX_SKEW_DEG:
        raise ValueError(f"its top-left corner is {corner_deg:.0f}°, not 90°; check the three corners")
