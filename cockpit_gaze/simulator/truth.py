"""The exact truth of a rendered frame."""

import cv2
import numpy as np

from cockpit_gaze.rig import Array, Rig, ScreenPoint, View
from cockpit_gaze.simulator.posing import PilotPose, PosedPilot


def target_row(frame: int, target: ScreenPoint, pose: PilotPose) -> dict[str, float]:
    """A row of `targets.csv`."""
    eye = {f"eye_{axis}_mm": value for axis, value in zip("xyz", pose.eye_position_mm.tolist(), strict=True)}
    head = {f"head_{name}": float(value) for name, value in vars(pose.head).items()}
    return (
        {"frame": frame}
        | vars(target)
        | {name: round(v, 2) for name, v in (eye | head).items()}
        | {"blink": pose.blink, "pupil_diameter_mm": round(2 * pose.pupil_radius_mm, 2)}
    )


def feature_truth(figure: PosedPilot, rig: Rig, lamps_mm: Array) -> dict[str, Array]:
    """Pixels by camera, then by eye (right, left), then by lamp. A glint that falls off the cornea is NaN."""
    landmarks, pupils, glints = [], [], []
    for camera in (camera.view for camera in rig.cameras):
        landmarks.append(_pixels(camera, figure.landmarks_seen_mm(camera.position_mm)))
        pupils.append(_pixels(camera, np.array([eye.pupil_seen_mm(camera.position_mm) for eye in figure.eyes])))
        points_mm = np.concatenate([eye.glints_mm(camera.position_mm, lamps_mm) for eye in figure.eyes])
        glints.append(_pixels(camera, points_mm).reshape(2, -1, 2))
    return {
        "gaze": figure.gaze,
        "openings_mm": np.array([eye.opening_mm for eye in figure.eyes]),
        "landmarks_mm": figure.landmarks_mm,
        "landmarks_px": np.array(landmarks),
        "pupils_px": np.array(pupils),
        "glints_px": np.array(glints),
    }


def _pixels(camera: View, points_mm: Array) -> Array:
    distortion = np.array(camera.distortion or (0.0,) * 4)
    return cv2.projectPoints(camera.to_view_mm(points_mm), np.zeros(3), np.zeros(3), camera.matrix, distortion)[0][:, 0]
