"""Exact rays through a spectacle lens. `shaders/scene.glsl` traces the same ones for each pixel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cockpit_gaze.rig.geometry import Array, dot, unit

LENS_INDEX = 1.55
AIMING_STEPS = 5


def refracted(directions: Array, normals: Array, index_ratio: float) -> Array:
    """Snell's law for (..., 3) unit vectors. `index_ratio` is the index before over the index after."""
    cosines = dot(directions, normals)[..., None]
    after = np.sign(cosines) * np.sqrt(np.maximum(1 - index_ratio**2 * (1 - cosines**2), 0))
    bent: Array = index_ratio * directions + (after - index_ratio * cosines) * normals
    return bent


def leaving_sphere(origins: Array, directions: Array, radius: float) -> Array:
    """Where rays from inside a sphere around zero leave it."""
    along = -dot(origins, directions)
    reach = along + np.sqrt(np.maximum(radius**2 - dot(origins, origins) + along**2, 0))
    points: Array = origins + reach[..., None] * directions
    return points


@dataclass(frozen=True, eq=False)
class Lens:
    """A meniscus of two spheres, cut to a superellipse. It faces along its own -z."""

    vertex_mm: Array  # where the optical axis meets the front surface
    rig_from_lens: Array
    front_radius_mm: float
    back_radius_mm: float
    thickness_mm: float
    outline_mm: tuple[float, float, float, float]  # the middle and the half sizes, across the axis
    squareness: float  # 2 is an ellipse
    transmission: float = 0.9  # there and back

    @property
    def front_centre_mm(self) -> Array:
        return self.vertex_mm + self.front_radius_mm * self.rig_from_lens[:, 2]

    @property
    def back_centre_mm(self) -> Array:
        return self.vertex_mm + (self.thickness_mm + self.back_radius_mm) * self.rig_from_lens[:, 2]

    def moved(self, rotation: Array, shift_mm: Array) -> Self:
        return replace(
            self, vertex_mm=rotation @ self.vertex_mm + shift_mm, rig_from_lens=rotation @ self.rig_from_lens
        )

    def rim_mm(self, points: int) -> Array:
        turn = np.linspace(0, 2 * np.pi, points)
        circle = np.c_[np.cos(turn), np.sin(turn)]
        across = self.outline_mm[:2] + np.sign(circle) * np.abs(circle) ** (2 / self.squareness) * self.outline_mm[2:]
        sag = self.front_radius_mm - np.sqrt(self.front_radius_mm**2 - dot(across, across))
        rim: Array = self.vertex_mm + np.c_[across, sag] @ self.rig_from_lens.T
        return rim

    def aimed(self, inner_mm: Array, outer_mm: Array) -> tuple[Array, Array]:
        """The ray from points behind the lens to points before it: its first direction and its last.

        A ray that passes beside the lens is straight.
        """
        straight = first = unit(outer_mm - inner_mm)
        for _ in range(AIMING_STEPS):
            exit_mm, last = self._outwards(inner_mm, first)
            first = unit(first + unit(outer_mm - exit_mm) - last)
        across = (exit_mm - self.vertex_mm) @ self.rig_from_lens[:, :2]
        within = (np.abs((across - self.outline_mm[:2]) / self.outline_mm[2:]) ** self.squareness).sum(axis=-1) < 1
        within &= np.linalg.norm(inner_mm - self.back_centre_mm, axis=-1) < self.back_radius_mm
        within &= dot(straight, self.rig_from_lens[:, 2]) < 0
        return np.where(within[..., None], first, straight), np.where(within[..., None], last, straight)

    def apparent_mm(self, points_mm: Array, camera_mm: Array) -> Array:
        """Where the camera sees the points, at their true distance."""
        distances_mm = np.linalg.norm(points_mm - camera_mm, axis=-1, keepdims=True)
        points: Array = camera_mm - distances_mm * self.aimed(points_mm, camera_mm)[1]
        return points

    def _outwards(self, points_mm: Array, directions: Array) -> tuple[Array, Array]:
        surfaces = (self.back_centre_mm, self.back_radius_mm), (self.front_centre_mm, self.front_radius_mm)
        for (centre_mm, radius_mm), ratio in zip(surfaces, (1 / LENS_INDEX, LENS_INDEX), strict=True):
            outward = leaving_sphere(points_mm - centre_mm, directions, radius_mm)
            points_mm, directions = centre_mm + outward, unit(refracted(directions, unit(outward), ratio))
        return points_mm, directions
