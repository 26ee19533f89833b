"""Carries a face from the frame in which the network saw it to a later one, for a quarter of the network's time."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from cockpit_gaze.capture.crop import Cropper
from cockpit_gaze.landmarks.face_model import Face
from cockpit_gaze.rig import Array, View

# In the head's frame, clear of eyes and jaw: forehead, brows, cheeks, nose and upper lip.
_HALF_MM = np.array([[14, 32, -21], [34, 22, -16], [34, -27, -12], [54, -24, 3], [17, -44, -22], [36, -50, -9]])
RIGID_MM = np.array(
    [*_HALF_MM, *_HALF_MM * [-1, 1, 1], [0, 2, -22], [0, -20, -33], [0, -37, -42], [0, -60, -32]], float
)
FLOW: Any = {"winSize": (9, 9), "maxLevel": 1, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)}
MAX_CHANGE = 0.15  # of the grey levels around a point, as a share of the crop's contrast
MAX_RESIDUAL_PX, MIN_POINTS = 0.3, 11
MAX_TURN_DEG = 4.0
_SKEW = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(
    3, 9
)  # b @ (a @ _SKEW).reshape(3, 3) is the cross product a × b


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A face, with the crop that it was found in. Each later frame is compared with this one, so nothing drifts."""

    face: Face
    view: View
    cropper: Cropper
    picture: Array

    @cached_property
    def _rigid(self) -> tuple[Array, Array, float]:
        """The points' pixels, their Jacobian by a turn about the eyes and a shift, and how much a patch may change."""
        view, offsets_mm = self.view, RIGID_MM @ self.face.rig_from_head.T
        points = view.to_view_mm(self.face.eye_position_mm + offsets_mm)[..., None]
        by_shift = (view.view_from_rig[:2] - points[:, :2] / points[:, 2:] * view.view_from_rig[2]) / points[:, 2:]
        jacobian = view.focal_px[0] * np.concatenate(
            [by_shift @ (offsets_mm @ _SKEW).reshape(-1, 3, 3), by_shift], axis=2
        )
        pixels = view.project(self.face.eye_position_mm + offsets_mm).astype(np.float32)
        return pixels, jacobian, MAX_CHANGE * float(cv2.meanStdDev(self.picture)[1][0, 0])

    def carried(self, image: Array) -> Face | None:
        """None unless the same surface has moved a little, and as one."""
        face, (before_px, jacobian, max_change) = self.face, self._rigid
        picture = self.cropper(image)
        after_px, found, change = cv2.calcOpticalFlowPyrLK(self.picture, picture, before_px, before_px.copy(), **FLOW)
        flow_px, kept = (after_px - before_px).astype(float), ((found > 0) & (change < max_change)).ravel()
        for _ in range(np.count_nonzero(kept) - MIN_POINTS + 1):
            rows = jacobian[kept].reshape(-1, 6)
            move = cv2.solve(rows, flow_px[kept].reshape(-1, 1), flags=cv2.DECOMP_NORMAL)[1].ravel()
            residuals_px = kept * np.hypot(*(jacobian @ move - flow_px).T)
            if residuals_px[worst := residuals_px.argmax()] > MAX_RESIDUAL_PX:
                kept[worst] = False
            elif math.degrees(math.hypot(*move[:3])) > MAX_TURN_DEG:
                break
            else:
                turn, eyes_mm = cv2.Rodrigues(move[:3])[0], face.eye_position_mm
                landmarks_mm = (face.landmarks_mm - eyes_mm) @ turn.T + (eyes_mm + move[3:])
                return Face(face.camera_mm, landmarks_mm, turn @ face.rig_from_head)
        return None
