"""The average face, and the fit of it to landmarks that gives a head's pose."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cockpit_gaze.rig.geometry import Array, angle_between_deg, cross, nearest_rotation, unit
from cockpit_gaze.rig.view import View

# Medians over the simulator's heads: x, y, z in the head's frame, and the point's weight in a rigid fit.
_TABLE = np.array(
    [
        [45.7, -0.5, -5.0, 2.0],  # right eye: outer corner
        [36.7, 2.9, -12.1, 0.5],  # right eye: upper lid
        [27.5, 3.0, -11.9, 0.5],  # right eye: upper lid
        [18.5, -2.1, -7.9, 2.0],  # right eye: inner corner
        [27.5, -5.1, -11.3, 1.0],  # right eye: lower lid
        [36.7, -5.3, -11.4, 1.0],  # right eye: lower lid
        [-18.5, -2.1, -7.9, 2.0],  # left eye: inner corner
        [-27.5, 3.0, -11.9, 0.5],  # left eye: upper lid
        [-36.7, 2.9, -12.1, 0.5],  # left eye: upper lid
        [-45.7, -0.5, -5.0, 2.0],  # left eye: outer corner
        [-36.7, -5.3, -11.4, 1.0],  # left eye: lower lid
        [-27.5, -5.1, -11.3, 1.0],  # left eye: lower lid
        [0.0, 2.3, -22.3, 1.0],  # bridge of the nose
        [0.0, -36.9, -42.9, 1.0],  # tip of the nose
        [17.5, -45.4, -21.7, 1.0],  # right nostril
        [0.0, -51.2, -31.1, 1.0],  # base of the nose
        [-17.5, -45.4, -21.7, 1.0],  # left nostril
        [24.4, -72.9, -15.3, 0.5],  # right corner of the mouth
        [0.0, -63.9, -32.2, 1.0],  # upper lip
        [-24.4, -72.9, -15.3, 0.5],  # left corner of the mouth
        [0.0, -81.6, -29.2, 0.3],  # lower lip
        [0.0, -115.4, -11.4, 0.3],  # chin
        [72.4, -12.7, 51.7, 0.4],  # right cheek
        [-72.4, -12.7, 51.7, 0.4],  # left cheek
    ]
)
AVERAGE_FACE_MM = _TABLE[:, :3]
MIRRORED = [9, 8, 7, 6, 11, 10, 3, 2, 1, 0, 5, 4, 12, 13, 16, 15, 14, 19, 18, 17, 20, 21, 23, 22]
EYE_CORNERS = np.array([[0, 3], [6, 9]])  # right, left
EYEBALLS_MM = np.array([[32.0, 0.0, 0.0], [-32.0, 0.0, 0.0]])
IRIS_DEPTH_MM = 10.5  # from an eyeball's centre

FACE_CENTRE_MM = np.array([0.0, -38.0, 5.0])
FACE_WIDTH_MM = 200.0  # the side of a square that holds the face in any pose

_EYE_MIDDLES = np.eye(len(_TABLE))[EYE_CORNERS].mean(axis=1)
_EYEBALLS_FROM_MIDDLES_MM = EYEBALLS_MM - _EYE_MIDDLES @ AVERAGE_FACE_MM
_WEIGHTS = _TABLE[:, 3] / _TABLE[:, 3].sum()
_CENTRED_MM = AVERAGE_FACE_MM - _WEIGHTS @ AVERAGE_FACE_MM
_VARIANCE_MM2 = _WEIGHTS @ (_CENTRED_MM**2).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Face:
    """A face as one camera sees it, in the rig's frame.

    One camera cannot tell size from distance, so the face stands where one of average size would.
    """

    camera_mm: Array
    landmarks_mm: Array
    rig_from_head: Array

    @property
    def eye_middles_mm(self) -> Array:
        """Halfway between each eye's corners."""
        points: Array = _EYE_MIDDLES @ self.landmarks_mm
        return points

    @cached_property
    def eyeballs_mm(self) -> Array:
        points: Array = self.eye_middles_mm + _EYEBALLS_FROM_MIDDLES_MM @ self.rig_from_head.T
        return points

    @cached_property
    def eye_position_mm(self) -> Array:
        """Halfway between the eyeballs' centres."""
        point: Array = (self.eyeballs_mm[0] + self.eyeballs_mm[1]) / 2
        return point

    @property
    def centre_mm(self) -> Array:
        point: Array = self.eye_position_mm + self.rig_from_head @ FACE_CENTRE_MM
        return point

    @cached_property
    def turn_deg(self) -> float:
        return turn_deg(self.rig_from_head, self.eye_position_mm, self.camera_mm)

    @property
    def shape_mm(self) -> Array:
        """Its landmarks as seen from the front, at the average size."""
        points: Array = (self.landmarks_mm - self.eye_position_mm) @ self.rig_from_head[:, :2]
        return points

    def mirrored(self, camera: View) -> "Face":
        """As it would be if the camera's picture were flipped from left to right."""
        middle = camera.rays(np.array([(camera.size_px[0] - 1) / 2, camera.centre_px[1]]))
        normal = unit(cross(camera.view_from_rig[1], middle))
        mirror = np.eye(3) - 2 * np.outer(normal, normal)
        landmarks_mm = self.camera_mm + (self.landmarks_mm[MIRRORED] - self.camera_mm) @ mirror
        return Face(self.camera_mm, landmarks_mm, mirror @ self.rig_from_head * [-1, 1, 1])


def turn_deg(rig_from_head: Array, eye_position_mm: Array, camera_mm: Array) -> float:
    """How far a head is turned away from a camera."""
    return angle_between_deg(-rig_from_head[:, 2], camera_mm - eye_position_mm)


def fit_face(view: View, landmarks_px: Array) -> Face:
    """The similarity fit (Umeyama 1991) to landmarks given as x, y and relative depth in the view's pixels."""
    depths = view.focal_px[0] + landmarks_px[:, 2] - landmarks_px[:, 2].mean()
    points = view.rays(landmarks_px[:, :2]) * depths[:, None]
    covariance = (_WEIGHTS[:, None] * points).T @ _CENTRED_MM
    rig_from_head = nearest_rotation(covariance)
    px_per_mm = (rig_from_head * covariance).sum() / _VARIANCE_MM2
    return Face(view.position_mm, view.position_mm + points / px_per_mm, rig_from_head)


def landmarks_in(view: View, landmarks_mm: Array) -> Array:
    """The inverse of `fit_face`'s first step: x, y and relative depth in the view's pixels."""
    depths = view.to_view_mm(landmarks_mm)[:, 2]
    return np.column_stack([view.project(landmarks_mm), (depths / depths.mean() - 1) * view.focal_px[0]])
