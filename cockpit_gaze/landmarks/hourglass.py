"""Facial landmarks from an hourglass network: the project's own, or face-alignment's (Bulat and Tzimiropoulos 2017)."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Array

IBUG_POINTS = [*range(36, 48), 27, 30, 31, 33, 35, 48, 51, 54, 57, 8, 1, 15]  # those of `face_model`, of FAN's 68
FACE_BOX = np.array([0.17, 0.17, 0.83, 0.92])  # what FAN's face detector would mark, in shares of the crop
MIN_SCORE = 0.4
LOGIT_PER_SCORE = 20.0  # gives FAN's scores about the range of the hourglass's logits


class Landmarks(NamedTuple):
    points_px: Array  # those of `face_model`, as x, y and relative depth
    logit: float  # that the crop holds a face


class Landmarker(Protocol):
    crop_px: int

    def locate(self, crop: Array) -> Landmarks | None:
        """None if the crop holds no face."""


@dataclass(frozen=True)
class HourglassSettings:
    crop_px: int = 96


class Hourglass:
    def __init__(self) -> None:
        self._network = Network(shipped("landmarks"))
        self.crop_px = HourglassSettings(**self._network.settings).crop_px

    def locate(self, crop: Array) -> Landmarks | None:
        landmarks_px, face_logit = self._network(crops=crop[None])
        return Landmarks(landmarks_px[0].astype(float), float(face_logit[0])) if face_logit[0] > 0 else None


class Fan:
    """face-alignment's pretrained network, which the paper uses."""

    crop_px = 256

    def __init__(self) -> None:
        with reported_as('landmarks = "fan" needs cockpit-gaze\'s "train" extra', ImportError):
            import face_alignment
            import torch
        try:
            self._network = face_alignment.FaceAlignment(
                face_alignment.LandmarksType.THREE_D,
                device="cuda" if torch.cuda.is_available() else "cpu",
                flip_input=False,
                face_detector="folder",  # loads nothing; our detector places the crop
                compile=False,
            )
        except OSError as error:
            raise GazeError(f'landmarks = "fan" could not download face-alignment\'s weights: {error}') from error

    def locate(self, crop: Array) -> Landmarks | None:
        points, scores, _ = self._network.get_landmarks_from_image(
            np.dstack([crop] * 3), [FACE_BOX * self.crop_px], return_landmark_score=True
        )
        if (score := float(scores[0][IBUG_POINTS].mean())) < MIN_SCORE:
            return None
        landmarks_px: Array = points[0][IBUG_POINTS] * (1, 1, -1.0)  # its depth grows towards the camera
        return Landmarks(landmarks_px, LOGIT_PER_SCORE * (score - MIN_SCORE))
