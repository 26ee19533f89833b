"""The hybrid's inputs: crops from a camera turned to face the eyes (Zhang, Sugano and Bulling 2018)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.landmarks.face_model import EYE_CORNERS, Face
from cockpit_gaze.rig.geometry import Array, cross
from cockpit_gaze.rig.view import View

_FRONTAL_FROM_VIEW = np.diag([-1.0, -1.0, 1.0])


@dataclass(frozen=True)
class CropSettings:
    face_px: int = 224
    face_mm: float = 160.0
    face_drop_mm: float = 30.0  # from the eyes down to the crop's centre
    eye_width_px: int = 80
    eye_height_px: int = 48
    eye_mm: float = 38.0


@dataclass(frozen=True, eq=False)
class Normalised:
    """Three windows on one view, which looks at the point between the eyes and holds the eyes level."""

    face: View
    eyes: tuple[View, View]  # right, left

    @classmethod
    def of(cls, face: Face, settings: CropSettings) -> Self:
        up = cross(face.eye_position_mm - face.camera_mm, face.rig_from_head[:, 0])
        size_px, px_per_mm = (settings.face_px, settings.face_px), settings.face_px / settings.face_mm
        view = View.aimed(face.camera_mm, face.eye_position_mm, size_px, settings.face_mm, up=up)
        eye_px, zoom = (settings.eye_width_px, settings.eye_height_px), settings.eye_width_px / settings.eye_mm
        centres_px = view.project(face.landmarks_mm[EYE_CORNERS].mean(axis=1))
        right, left = (view.window(centre, eye_px, zoom / px_per_mm) for centre in centres_px)
        lowered_px = view.centre_px + np.array([0, settings.face_drop_mm * px_per_mm])
        return cls(view.window(lowered_px, size_px, 1.0), (right, left))

    @property
    def frontal_from_rig(self) -> Array:
        """Into the frame of a head that faces the camera squarely, in which the hybrid gives its angles."""
        rotation: Array = _FRONTAL_FROM_VIEW @ self.face.view_from_rig
        return rotation

    def eye_crops(self, image: Array, camera: View) -> Array:
        """The left eye is mirrored, so that both look like right eyes."""
        right, left = (crop(image, camera, view) for view in self.eyes)
        return np.stack([right, left[:, ::-1]])

    def crops(self, image: Array, camera: View) -> dict[str, Array]:
        """By the names of the hybrid's inputs."""
        return {"faces": crop(image, camera, self.face), "eyes": self.eye_crops(image, camera)}

    def eye_points_px(self, points_mm: Array) -> Array:
        """Several points for each eye, in that eye's crop."""
        points_px = np.array([view.project(own) for view, own in zip(self.eyes, points_mm, strict=True)])
        points_px[1, :, 0] = self.eyes[1].size_px[0] - 1 - points_px[1, :, 0]
        return points_px

    def eye_points_mm(self, points_px: Array, face: Face) -> Array:
        """A point of each eye's crop, in the rig at the depth of that eye."""
        (right, left), (x, y) = self.eyes, points_px[1]
        rays = np.array([right.rays(points_px[0]), left.rays(np.array([left.size_px[0] - 1 - x, y]))])
        points: Array = face.camera_mm + rays * self.face.to_view_mm(face.eyeballs_mm)[:, 2:]
        return points
