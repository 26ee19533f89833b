"""Pictures of a board that someone holds before a rig's cameras, or of a board or a screen in a mirror."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from cockpit_gaze.rig import Angles, Array, Screen, View
from cockpit_gaze.rig.geometry import UP, cross, unit
from cockpit_gaze.simulator.sensor import Sensor

INK, PAPER, ROOM, GLASS, LAMP = 0.03, 0.7, 0.12, 0.05, 30.0  # radiances, of which 1 saturates the sensor
LAMP_RADIUS_MM = 2.5
MIRROR_MM = 300.0, 200.0


@dataclass(frozen=True, eq=False)
class Plane:
    """A rectangle by its top-left corner, and its top and left sides."""

    corner_mm: Array
    sides_mm: Array

    @classmethod
    def facing(cls, middle_mm: Array, normal: Array, size_mm: Sequence[float], roll_deg: float) -> Self:
        right = unit(cross(UP, normal))
        sides = Angles(0, 0, roll_deg).rotation()[:2, :2] @ np.array([right, cross(right, normal)])
        sides_mm = sides * np.array(size_mm)[:, None]
        return cls(middle_mm - sides_mm.sum(axis=0) / 2, sides_mm)

    def mirror(self, points_mm: Array) -> Array:
        normal = unit(cross(*self.sides_mm))
        images: Array = points_mm - 2 * ((points_mm - self.corner_mm) @ normal)[..., None] * normal
        return images


class BoardCamera:
    def __init__(self, view: View, sensor: Sensor, rng: np.random.Generator) -> None:
        self.view, self._sensor, self._rng = view, sensor, rng
        self._distortion = np.array(view.distortion or (0.0,) * 5)
        pixels = np.mgrid[: view.size_px[1], : view.size_px[0]][::-1].reshape(2, -1).T.astype(np.float32)
        until = cv2.TERM_CRITERIA_COUNT, 12, 0.0
        slopes = cv2.undistortPoints(pixels[:, None], view.matrix, self._distortion, criteria=until)
        self._slopes = slopes.reshape(*view.size_px[::-1], 2)

    def picture(
        self, texture: Array, board: Plane, mirror: Plane | None = None, lamps_mm: Sequence[Array] = ()
    ) -> Array:
        if mirror is None:
            front = cross(*board.sides_mm) @ (board.corner_mm - self.view.position_mm) > 0
            return self._sensor.expose(self._warped(texture if front else 0 * texture + 255, board, ROOM), self._rng)
        corner_mm = mirror.mirror(board.corner_mm)
        radiance = self._warped(
            texture, Plane(corner_mm, mirror.mirror(board.corner_mm + board.sides_mm) - corner_mm), GLASS
        )
        for lamp_mm in lamps_mm:
            x, y, z = self.view.to_view_mm(mirror.mirror(lamp_mm))
            if z > 0 and abs(x) < z and abs(y) < z:
                spot = cv2.projectPoints(
                    np.array([[x, y, z]]), np.zeros(3), np.zeros(3), self.view.matrix, self._distortion
                )
                radius_px = LAMP_RADIUS_MM * self.view.focal_px[0] / z
                cv2.circle(
                    radiance,
                    np.round(16 * spot[0].ravel()).astype(int).tolist(),
                    round(16 * radius_px),
                    LAMP,
                    -1,
                    shift=4,
                )
        inside = cv2.inRange(self._shares(mirror, (1, 1), 0.0), (0.0, 0.0), (1.0, 1.0))
        return self._sensor.expose(np.where(inside, radiance, np.float32(ROOM)), self._rng)

    def screen_picture(self, smooth: Array, screen: Screen, mirror: Plane) -> Array:
        """Each pixel's ray is reflected, and followed to the screen, whose radiances `smooth` holds."""
        rays = unit(self._slopes.reshape(-1, 2) @ self.view.view_from_rig[:2] + self.view.view_from_rig[2])
        behind_mm = mirror.mirror(self.view.position_mm)
        pixels, _ = screen.intersect(behind_mm, mirror.mirror(self.view.position_mm + rays) - behind_mm)
        places = np.nan_to_num(pixels - 0.5, nan=-9).astype(np.float32)
        radiance = cv2.remap(smooth, places.reshape(self._slopes.shape), None, cv2.INTER_LINEAR, borderValue=GLASS)
        inside = cv2.inRange(self._shares(mirror, (1, 1), 0.0), (0.0, 0.0), (1.0, 1.0))
        return self._sensor.expose(np.where(inside, radiance, np.float32(ROOM)), self._rng)

    def _shares(self, plane: Plane, size: Sequence[float], offset: float) -> Array:
        """Where each pixel's ray meets the plane, whose sides count as `size`."""
        corner_mm = plane.corner_mm - offset * (plane.sides_mm / np.array(size)[:, None]).sum(axis=0)
        steps = plane.sides_mm / np.array(size)[:, None] @ self.view.view_from_rig.T
        homography = np.linalg.inv(np.column_stack([*steps, self.view.to_view_mm(corner_mm)]))
        return cv2.perspectiveTransform(self._slopes, homography)

    def _warped(self, texture: Array, plane: Plane, around: float) -> Array:
        """The texture is first shrunk and smoothed to suit its size in the picture, against aliasing."""
        distance_mm = np.linalg.norm(plane.corner_mm + plane.sides_mm.sum(axis=0) / 2 - self.view.position_mm)
        size = (
            np.round(2 * np.linalg.norm(plane.sides_mm, axis=1) * self.view.focal_px / distance_mm).astype(int).tolist()
        )
        radiance = INK + (PAPER - INK) / 255 * cv2.resize(texture, size, interpolation=cv2.INTER_AREA).astype(
            np.float32
        )
        smooth = cv2.GaussianBlur(radiance, (0, 0), 1.0)
        return cv2.remap(smooth, self._shares(plane, size, -0.5), None, cv2.INTER_LINEAR, borderValue=around)


def waved(views: Sequence[View], size_mm: Sequence[float], rng: np.random.Generator) -> Iterator[Plane]:
    """A board near the seat, in a random part of each camera's picture in turn, and turned roughly towards it."""
    while True:
        for view in views:
            reach_mm = rng.uniform(0.65, 1.05) * np.linalg.norm(view.position_mm)
            middle_mm = view.position_mm + reach_mm * view.rays(rng.uniform(0.12, 0.88, 2) * view.size_px)
            towards = Angles.of_direction(view.position_mm - middle_mm)
            yaw_deg, pitch_deg, roll_deg = rng.uniform(-30, 30, 3)
            normal = Angles(towards.yaw_deg / 2 + yaw_deg, towards.pitch_deg + pitch_deg).direction()
            yield Plane.facing(middle_mm, normal, size_mm, roll_deg)


def mirrors(view: View, target_mm: Array, rng: np.random.Generator) -> Plane:
    """A mirror near the seat, which shows the target to a camera."""
    reach_mm = rng.uniform(0.7, 1.05) * np.linalg.norm(view.position_mm)
    middle_mm = view.position_mm + reach_mm * view.rays(rng.uniform(0.15, 0.85, 2) * view.size_px)
    normal = unit(unit(view.position_mm - middle_mm) + unit(target_mm - middle_mm))
    return Plane.facing(middle_mm, normal, MIRROR_MM, rng.uniform(-15, 15))


def on_screen(screen: Screen, size_mm: Sequence[float] | None = None, thickness_mm: float = 0.0) -> Plane:
    """A flat screen's or panel's whole face, or a sheet in its top-left corner."""
    whole, sides = Plane(screen.shape.top_left_mm, screen.shape.sides_mm), unit(screen.shape.sides_mm)
    if size_mm is None:
        return whole
    return replace(
        whole, corner_mm=whole.corner_mm - thickness_mm * cross(*sides), sides_mm=sides * np.array(size_mm)[:, None]
    )
