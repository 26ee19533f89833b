"""A head in the rig, from the faces that one or two cameras see."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from cockpit_gaze.landmarks.face_model import FACE_CENTRE_MM, Face
from cockpit_gaze.landmarks.flow import Keyframe
from cockpit_gaze.landmarks.seat import off_seat_mm
from cockpit_gaze.rig.camera import Camera
from cockpit_gaze.rig.geometry import Array, angle_between_deg, dot

MIN_PARALLAX_DEG = 8.0
MAX_DISPUTE_DEG = 35.0
MAX_RESIDUAL_MM = 20.0  # of each ray from the triangulated point; beyond it the cameras see different people
SIZES = (0.75, 1.3)  # of adults' heads, relative to the average


@dataclass(frozen=True, eq=False)
class FaceObservation:
    camera: Camera
    face: Face
    eye_point_mm: Array  # the design eye point of the seat that the camera watches
    keyframe: Keyframe | None = None  # what the network last saw
    logit: float = 0.0  # the landmark network's confidence,
    detector_logit: float = 0.0  # and the detector's, if it took part

    @property
    def carried(self) -> bool:
        """Whether optical flow gave its landmarks, and not the network."""
        return self.keyframe is not None and self.face is not self.keyframe.face

    @property
    def off_seat_mm(self) -> float:
        return off_seat_mm(self.face.eye_position_mm, self.face.camera_mm, self.eye_point_mm)

    def agrees_with(self, other: Self) -> bool:
        """Views that disagree on where the head points show a wrong rig, such as one with two cameras swapped."""
        return angle_between_deg(self.face.rig_from_head[:, 2], other.face.rig_from_head[:, 2]) < MAX_DISPUTE_DEG


@dataclass(frozen=True, eq=False)
class Head:
    observations: tuple[FaceObservation, ...]  # the frontal view first
    eye_position_mm: Array
    rig_from_head: Array
    size: float  # relative to the average head; two views measure it
    disputed_by: Camera | None = None  # one that contradicts the only observation

    @classmethod
    def from_one(cls, observation: FaceObservation, size: float) -> Self:
        face = observation.face
        position_mm = face.camera_mm + size * (face.eye_position_mm - face.camera_mm)
        return cls((observation,), position_mm, face.rig_from_head, size)

    @classmethod
    def from_two(cls, first: FaceObservation, second: FaceObservation, size: float) -> Self | None:
        """None unless both cameras see the same head. `size` stands if they are too close together to measure it."""
        faces = first.face, second.face
        origins_mm = np.array([face.camera_mm for face in faces])
        offsets_mm = np.array([face.eye_position_mm for face in faces]) - origins_mm
        ranges_mm = np.sqrt(dot(offsets_mm, offsets_mm))
        directions = offsets_mm / ranges_mm[:, None]
        (x, y), cosine = (directions @ (origins_mm[1] - origins_mm[0])).tolist(), float(directions[0] @ directions[1])
        if cosine > math.cos(math.radians(MIN_PARALLAX_DEG)):
            position_mm = (origins_mm + size * offsets_mm).mean(axis=0)
        else:  # halfway between the two rays, where they are nearest
            reaches_mm = np.array([x - cosine * y, cosine * x - y]) / (1 - cosine**2)
            position_mm = (origins_mm[0] + origins_mm[1] + reaches_mm @ directions) / 2
        reaches_mm = dot(position_mm - origins_mm, directions)
        sizes = (reaches_mm / ranges_mm).tolist()
        residual_mm = math.dist(origins_mm[0] + reaches_mm[0] * directions[0], position_mm)
        if residual_mm > MAX_RESIDUAL_MM or min(sizes) < SIZES[0] or max(sizes) > SIZES[1]:
            return None
        own, other = (math.cos(math.radians(face.turn_deg)) ** 2 + 1e-6 for face in faces)
        between_rad = cv2.Rodrigues(faces[1].rig_from_head @ faces[0].rig_from_head.T)[0]
        rotation = cv2.Rodrigues(other / (own + other) * between_rad)[0] @ faces[0].rig_from_head
        return cls((first, second), position_mm, rotation, (own * sizes[0] + other * sizes[1]) / (own + other))

    def scale(self, face: Face) -> float:
        """By how much one view's face must grow about its camera, to be where this head is."""
        return math.dist(self.eye_position_mm, face.camera_mm) / math.dist(face.eye_position_mm, face.camera_mm)

    def placed(self, face: Face, points_mm: Array) -> Array:
        """Points of one view's face, moved along their lines of sight to where this head is."""
        moved: Array = face.camera_mm + self.scale(face) * (points_mm - face.camera_mm)
        return moved

    @property
    def camera_names(self) -> list[str]:
        return [each.camera.name for each in self.observations]

    @cached_property
    def eyeballs_mm(self) -> Array:
        """(views, eyes, 3): their centres as each view sees them."""
        return np.array([self.placed(each.face, each.face.eyeballs_mm) for each in self.observations])

    @property
    def centre_mm(self) -> Array:
        point: Array = self.eye_position_mm + self.size * (self.rig_from_head @ FACE_CENTRE_MM)
        return point
