"""Finds faces in a whole frame."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.landmarks.face_model import FACE_WIDTH_MM
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig.geometry import UP, Array
from cockpit_gaze.rig.view import View

MIN_LOGIT = -0.85  # lenient, since the landmark network checks each face
MAX_FACES = 4
SIDE_PX = (96, 384)
_QUARTER_TURN = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])


@dataclass(frozen=True)
class FaceDetectorSettings:
    face_px: float = 48.0  # the width at which the detector sees a face that is in the seat
    stride_px: int = 8


@dataclass(frozen=True, eq=False)
class FaceDetection:
    centre_mm: Array  # in the rig, as if the face were of average size
    up: Array
    logit: float


class FaceDetector:
    def __init__(self, eye_point_mm: Array) -> None:
        self._network, self._eye_point_mm = Network(shipped("face_detector")), eye_point_mm
        self._settings = FaceDetectorSettings(**self._network.settings)

    def find(self, image: Array, camera: View, quarter_turns: int = 0) -> list[FaceDetection]:
        """The faces that are upright in the rig, or would be after so many quarter turns of the picture."""
        view, stride = self._overview(camera, quarter_turns), self._settings.stride_px
        logits, *boxes = self._network(images=crop(image, camera, view)[None])[0][0]
        rows, columns = np.nonzero((logits > MIN_LOGIT) & (logits == cv2.dilate(logits, np.ones((3, 3)))))
        candidates, up = [], -view.view_from_rig[1] if quarter_turns else UP
        for row, column in sorted(zip(rows, columns, strict=True), key=lambda cell: -logits[cell])[:MAX_FACES]:
            *offset, log_width = (plane[row, column] for plane in boxes)
            width_px = self._settings.face_px * np.exp(log_width)
            centre_px = (np.array([column, row]) + 0.5) * stride - 0.5 + np.array(offset) * width_px
            centre_mm = view.position_mm + view.rays(centre_px) * view.focal_px[0] * FACE_WIDTH_MM / width_px
            candidates.append(FaceDetection(centre_mm, up, float(logits[row, column])))
        return candidates

    def _overview(self, camera: View, quarter_turns: int) -> View:
        """The whole frame, upright however the camera is mounted, at the scale that the network knows best."""
        view = replace(camera, distortion=())
        while -view.view_from_rig[1] @ UP < abs(view.view_from_rig[0] @ UP):
            view = _quarter_turned(view)
        for _ in range(quarter_turns):
            view = _quarter_turned(view)
        seated_px = FACE_WIDTH_MM * view.focal_px[0] / np.linalg.norm(view.position_mm - self._eye_point_mm)
        longer_px = max(view.size_px)
        zoom = float(np.clip(longer_px * self._settings.face_px / seated_px, *SIDE_PX)) / longer_px
        width, height = (32 * int(np.ceil(side * zoom / 32)) for side in view.size_px)
        return view.window((np.array(view.size_px) - 1) / 2, (width, height), zoom)


def _quarter_turned(view: View) -> View:
    """Its picture is turned anticlockwise."""
    (width, height), (x, y) = view.size_px, view.centre_px
    turned = _QUARTER_TURN @ view.view_from_rig
    return View((height, width), view.focal_px[::-1], np.array([y, width - 1 - x]), view.position_mm, turned)
