"""An eye with an aspheric, toric cornea, perhaps behind a lens, and where a camera sees its pupil and glints."""

import math
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.rig.geometry import Array, unit
from cockpit_gaze.simulator.optics import Lens, leaving_sphere, refracted

CORNEA_INDEX = 1.336
PUPIL_STEPS, GLINT_STEPS = 9, 4


@dataclass(frozen=True)
class Eyeball:
    """With the defaults, the cornea is a sphere and the iris lies in the plane of the limbus."""

    radius_mm: float
    cornea_radius_mm: float  # at the apex, the mean of the two meridians
    iris_radius_mm: float
    asphericity: float = 0.0  # the conic constant Q; real corneas have about -0.26
    toricity_mm: float = 0.0  # the horizontal radius less the vertical one
    iris_recess_mm: float = 0.0

    @property
    def iris_depth_mm(self) -> float:
        """From the eyeball's centre to the plane of the limbus."""
        return math.sqrt(self.radius_mm**2 - self.iris_radius_mm**2)

    @property
    def cornea_depth_mm(self) -> float:
        """From the eyeball's centre to the centre of curvature of the cornea's apex."""
        return self.iris_depth_mm - math.sqrt(self.cornea_radius_mm**2 - self.iris_radius_mm**2)

    @property
    def ellipsoid_mm(self) -> tuple[Array, Array]:
        """The cornea's centre and semi-axes, in the eye's frame."""
        long_mm = self.cornea_radius_mm / (1 + self.asphericity)
        across_mm = np.sqrt(long_mm * (self.cornea_radius_mm + np.array([0.5, -0.5]) * self.toricity_mm))
        return np.array([0, 0, long_mm - self.cornea_radius_mm - self.cornea_depth_mm]), np.r_[across_mm, long_mm]


@dataclass(frozen=True, eq=False)
class Eye:
    """An eyeball in the rig. Its optical axis is its own -z."""

    ball: Eyeball
    centre_mm: Array
    rig_from_eye: Array
    pupil_radius_mm: float
    opening_mm: float
    pupil_offset_mm: tuple[float, float] = (0.0, 0.0)  # from the axis, to the right and up
    lens: Lens | None = None
    lid_clearance_mm: float = 4.0  # from the pupil's centre up to the upper lid

    @property
    def limbus_mm(self) -> Array:
        return self._in_rig(np.array([0, 0, -self.ball.iris_depth_mm]))

    @property
    def pupil_mm(self) -> Array:
        return self._in_rig(self._own_pupil_mm)

    @property
    def cornea_mm(self) -> Array:
        return self._in_rig(np.array([0, 0, -self.ball.cornea_depth_mm]))

    def apparent_mm(self, points_mm: Array, camera_mm: Array) -> Array:
        """Where the camera sees points that are behind this eye's lens, if it has one."""
        return self.lens.apparent_mm(points_mm, camera_mm) if self.lens else points_mm

    def pupil_seen_mm(self, camera_mm: Array) -> Array:
        """Where the camera sees the point of the cornea behind which it sees the pupil's centre."""
        centre_mm, axes_mm = self.ball.ellipsoid_mm
        inner = outer = unit(camera_mm - self.pupil_mm) @ self.rig_from_eye
        for step in range(PUPIL_STEPS):
            on_sphere = leaving_sphere((self._own_pupil_mm - centre_mm) / axes_mm, unit(inner / axes_mm), 1)
            point_mm = centre_mm + axes_mm * on_sphere
            outer = self._towards(point_mm, camera_mm) if step % 3 == 0 else outer
            inner = -refracted(-outer, unit(on_sphere / axes_mm), 1 / CORNEA_INDEX)
        return self.apparent_mm(self._in_rig(point_mm), camera_mm)

    def glints_mm(self, camera_mm: Array, lamps_mm: Array) -> Array:
        """Where the camera sees the (lamps, 3) mirrored in the cornea; NaN where the cornea does not reach that far."""
        centre_mm, axes_mm = self.ball.ellipsoid_mm
        ends_mm = np.stack(np.broadcast_arrays(camera_mm, lamps_mm))
        points_mm = np.broadcast_to(self._own_pupil_mm, lamps_mm.shape)
        for _ in range(GLINT_STEPS):
            points_mm = centre_mm + axes_mm * unit(axes_mm * self._towards(points_mm, ends_mm).sum(axis=0))
        on_cornea = np.linalg.norm(points_mm, axis=-1, keepdims=True) > self.ball.radius_mm
        return np.where(on_cornea, self.apparent_mm(self._in_rig(points_mm), camera_mm), np.nan)

    @property
    def _own_pupil_mm(self) -> Array:
        return np.array([*self.pupil_offset_mm, self.ball.iris_recess_mm - self.ball.iris_depth_mm])

    def _in_rig(self, own_mm: Array) -> Array:
        points: Array = self.centre_mm + own_mm @ self.rig_from_eye.T
        return points

    def _towards(self, own_mm: Array, far_mm: Array) -> Array:
        """In the eye's frame, the directions in which light leaves its points for far ones."""
        near_mm = self._in_rig(own_mm)
        directions: Array = self.lens.aimed(near_mm, far_mm)[0] if self.lens else unit(far_mm - near_mm)
        return directions @ self.rig_from_eye
