"""A two-sphere eye with a refracting cornea, and where a camera sees its pupil and glints."""

import math
from dataclasses import dataclass

from scipy.optimize import brentq

from cockpit_gaze.rig.geometry import Array, unit

CORNEA_INDEX = 1.336


@dataclass(frozen=True)
class Eyeball:
    radius_mm: float
    cornea_radius_mm: float
    iris_radius_mm: float

    @property
    def iris_depth_mm(self) -> float:
        """From the eyeball's centre to the plane where its two spheres meet."""
        return math.sqrt(self.radius_mm**2 - self.iris_radius_mm**2)

    @property
    def cornea_depth_mm(self) -> float:
        """From the eyeball's centre to the cornea's centre of curvature."""
        return self.iris_depth_mm - math.sqrt(self.cornea_radius_mm**2 - self.iris_radius_mm**2)


@dataclass(frozen=True, eq=False)
class Eye:
    """An eyeball in the rig. Its optical axis is its own -z."""

    ball: Eyeball
    centre_mm: Array
    rig_from_eye: Array
    pupil_radius_mm: float
    opening_mm: float

    @property
    def pupil_mm(self) -> Array:
        point: Array = self.centre_mm - self.rig_from_eye[:, 2] * self.ball.iris_depth_mm
        return point

    @property
    def cornea_mm(self) -> Array:
        point: Array = self.centre_mm - self.rig_from_eye[:, 2] * self.ball.cornea_depth_mm
        return point

    def pupil_seen_mm(self, camera_mm: Array) -> Array:
        """The point of the cornea through which the camera sees the pupil's centre."""
        return self._fermat_point(camera_mm, self.pupil_mm, CORNEA_INDEX)

    def glint_mm(self, camera_mm: Array, lamp_mm: Array) -> Array | None:
        """The point of the cornea that mirrors a lamp into the camera, if the cornea reaches that far."""
        point = self._fermat_point(camera_mm, lamp_mm, 1.0)
        return point if (self.pupil_mm - point) @ self.rig_from_eye[:, 2] > 0 else None

    def _fermat_point(self, camera_mm: Array, source_mm: Array, index: float) -> Array:
        """Where on the cornea's sphere the optical path from source to camera is stationary."""
        start, end = unit(camera_mm - self.cornea_mm), unit(source_mm - self.cornea_mm)

        def point(share: float) -> Array:
            return self.cornea_mm + self.ball.cornea_radius_mm * unit(start + share * (end - start))

        def slope(share: float) -> float:
            at = point(share)
            normal, pull = unit(at - self.cornea_mm), unit(camera_mm - at) + index * unit(source_mm - at)
            return float((pull - normal * (pull @ normal)) @ (end - start))

        return point(brentq(slope, 0, 1) if slope(0) * slope(1) < 0 else 0.0)
