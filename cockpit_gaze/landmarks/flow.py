"""Carries a face from the frame in which the network saw it to a later one, for a sixth of the network's time."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from cockpit_gaze.capture.crop import Cropper
from cockpit_gaze.landmarks.face_model import Face
from cockpit_gaze.rig import Array, View
from cockpit_gaze.rig.geometry import rotation_between_deg

# In the head's frame, clear of eyes and jaw: forehead, brows, cheeks, nose and upper lip.
_HALF_MM = np.array([[14, 32, -21], [34, 22, -16], [34, -27, -12], [54, -24, 3], [17, -44, -22], [36, -50, -9]])
RIGID_MM = np.array(
    [*_HALF_MM, *_HALF_MM * [-1, 1, 1], [0, 2, -22], [0, -20, -33], [0, -37, -42], [0, -60, -32]], float
)
FLOW: Any = {
    "winSize": (9, 9),
    "maxLevel": 1,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
}
MAX_CHANGE = 0.15  # of the grey levels around a point, as a share of the crop's contrast
RESIDUAL_PX, MAX_RESIDUAL_PX, MIN_POINTS = 0.3, 1.0, 11
RESIDUAL_SHARE = 0.2  # of the flow, which is allowed too, since no face has the average shape and its shading moves
MAX_TURN_DEG = 4.0
_UNTURNED = np.zeros(3)


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A face, with the crop that it was found in. Each later frame is compared with this one, so nothing drifts."""

    face: Face
    view: View
    cropper: Cropper
    picture: Array

    def carried(self, image: Array, last: Face) -> Face | None:
        """None unless the same surface has moved a little, and as one. `last` is the face in the frame before."""
        (before_px, max_change), (last_px, jacobian) = self._reference, self._projected(last)
        after_px, found, change = cv2.calcOpticalFlowPyrLK(
            self.picture, self.cropper(image), before_px, last_px.astype(np.float32), **FLOW
        )
        flow_px, kept = after_px - last_px, (found * (change < max_change)).astype(float)
        rms_flow_px = cv2.norm((after_px - before_px) * kept) / math.sqrt(len(RIGID_MM))
        max_residual_px = min(RESIDUAL_PX + RESIDUAL_SHARE * rms_flow_px, MAX_RESIDUAL_PX)
        for _ in range(np.count_nonzero(kept) - MIN_POINTS + 1):
            rows = (jacobian * kept[..., None]).reshape(-1, 6)
            move = cv2.solve(rows, flow_px.reshape(-1, 1), flags=cv2.DECOMP_NORMAL)[1].ravel()
            residuals_px = kept[:, 0] * np.hypot(*(jacobian @ move - flow_px).T)
            if residuals_px[worst := residuals_px.argmax()] <= max_residual_px:
                return self._moved(last, *move.reshape(2, 3) @ self.view.view_from_rig)
            kept[worst] = 0
        return None

    @cached_property
    def _reference(self) -> tuple[Array, float]:
        """The points' pixels in this frame, and how much the patch around one may change."""
        contrast = float(cv2.meanStdDev(self.picture)[1][0, 0])
        return self._projected(self.face)[0].astype(np.float32), MAX_CHANGE * contrast

    def _projected(self, face: Face) -> tuple[Array, Array]:
        """The points' pixels, and their (points, 2, 6) Jacobian by a turn about the eyes and a shift, in the view."""
        view = self.view
        offsets_mm, eyes_mm = (
            RIGID_MM @ (view.view_from_rig @ face.rig_from_head).T,
            view.to_view_mm(face.eye_position_mm),
        )
        pixels, jacobian = cv2.projectPoints(offsets_mm, _UNTURNED, eyes_mm, view.matrix, None)
        return pixels[:, 0], jacobian.reshape(len(pixels), 2, -1)[..., :6]

    def _moved(self, face: Face, turn_rad: Array, shift_mm: Array) -> Face | None:
        turn, eyes_mm = cv2.Rodrigues(turn_rad)[0], face.eye_position_mm
        if rotation_between_deg(rig_from_head := turn @ face.rig_from_head, self.face.rig_from_head) > MAX_TURN_DEG:
            return None
        return Face(face.camera_mm, (face.landmarks_mm - eyes_mm) @ turn.T + (eyes_mm + shift_mm), rig_from_head)
