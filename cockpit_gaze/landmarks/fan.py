"""Landmarks from face-alignment's pretrained network (Bulat and Tzimiropoulos 2017), as in the paper."""

import numpy as np

from cockpit_gaze.errors import GazeError
from cockpit_gaze.landmarks.hourglass import Landmarks
from cockpit_gaze.rig import Array

IBUG_POINTS = [*range(36, 48), 27, 30, 31, 33, 35, 48, 51, 54, 57, 8, 1, 15]  # those of `face_model`, of 68
FACE_BOX = np.array([0.17, 0.17, 0.83, 0.92])  # what a face detector would mark, in shares of the crop
MIN_SCORE = 0.4
LOGIT_PER_SCORE = 20.0  # gives its scores about the range of the hourglass's logits


class Fan:
    crop_px = 256

    def __init__(self) -> None:
        try:
            import face_alignment
            import torch
        except ImportError as error:
            raise GazeError(f'landmarks = "fan" needs cockpit-gaze\'s "train" extra: {error}') from error
        try:
            self._network = face_alignment.FaceAlignment(
                face_alignment.LandmarksType.THREE_D,
                device="cuda" if torch.cuda.is_available() else "cpu",
                flip_input=False,
                face_detector="folder",  # loads nothing; our finder places the crop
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
