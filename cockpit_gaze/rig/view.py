"""The geometry of one picture, whether a real camera's frame or a crop that looks at a part of it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cockpit_gaze.rig.geometry import UP, Array, cross


@dataclass(frozen=True, eq=False)
class View:
    """A camera in OpenCV's convention. `project` and `rays` are those of its undistorted, unmirrored picture."""

    size_px: tuple[int, int]
    focal_px: Array
    centre_px: Array
    position_mm: Array
    view_from_rig: Array
    distortion: tuple[float, ...] = ()
    mirrored: bool = False  # the camera swaps left and right in the pictures that it gives

    @classmethod
    def aimed(
        cls,
        position_mm: Array,
        target_mm: Array,
        size_px: tuple[int, int],
        width_mm: float,
        *,
        up: Array = UP,
    ) -> Self:
        """A view centred on the target, `width_mm` wide at the target's distance."""
        offset = target_mm - position_mm
        distance = math.hypot(*offset.tolist())
        forward = offset / distance
        right = cross(forward, up)
        right /= math.hypot(*right.tolist())
        (width, height), focal = size_px, distance * size_px[0] / width_mm
        centre_px, rotation = (
            np.array([(width - 1) / 2, (height - 1) / 2]),
            np.array([right, cross(forward, right), forward]),
        )
        return cls(size_px, np.array([focal, focal]), centre_px, position_mm, rotation)

    @property
    def matrix(self) -> Array:
        (fx, fy), (cx, cy) = self.focal_px.tolist(), self.centre_px.tolist()
        return np.array([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]])

    @property
    def raw_matrix(self) -> Array:
        """Into the pixels of the pictures as the camera gives them."""
        return (
            np.array([[-1, 0, self.size_px[0] - 1], [0, 1, 0], [0, 0, 1]]) @ self.matrix
            if self.mirrored
            else self.matrix
        )

    def unmirrored(self, image: Array) -> Array:
        return np.ascontiguousarray(image[:, ::-1]) if self.mirrored else image

    def to_view_mm(self, points_mm: Array) -> Array:
        points: Array = (points_mm - self.position_mm) @ self.view_from_rig.T
        return points

    def project(self, points_mm: Array) -> Array:
        points = self.to_view_mm(points_mm)
        return points[..., :2] / points[..., 2:] * self.focal_px + self.centre_px

    def rays(self, pixels: Array) -> Array:
        """Rig-frame steps towards the pixels, each one millimetre deep."""
        normalised = (pixels - self.centre_px) / self.focal_px
        steps: Array = normalised @ self.view_from_rig[:2] + self.view_from_rig[2]
        return steps

    def sees(self, point_mm: Array) -> bool:
        if self.to_view_mm(point_mm)[2] <= 0:
            return False
        x, y = self.project(point_mm)
        return bool(0 <= x < self.size_px[0] and 0 <= y < self.size_px[1])

    def window(self, centre_px: Array, size_px: tuple[int, int], zoom: float) -> Self:
        """The part of this view around a pixel, magnified."""
        centre = (self.centre_px - centre_px) * zoom + (np.array(size_px) - 1) / 2
        return replace(self, size_px=size_px, focal_px=self.focal_px * zoom, centre_px=centre)

    def zoomed(self, zoom: float) -> Self:
        size = round(self.size_px[0] * zoom), round(self.size_px[1] * zoom)
        return self.window((np.array(self.size_px) - 1) / 2, size, zoom)
