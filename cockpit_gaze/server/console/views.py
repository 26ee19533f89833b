"""What each camera sees, small enough to send many times a second."""

import base64
from typing import Any

import cv2
import numpy as np

from cockpit_gaze.rig import Array, Camera, Rig
from cockpit_gaze.server.pipeline import Step

WIDTH_PX, JPEG_QUALITY = 480, 75


def camera_views(rig: Rig, step: Step) -> dict[str, Any]:
    """Landmarks are in shares of the picture, which is as the lens distorts it."""
    head = step.sample.head
    faces = {each.camera.name: each.face.landmarks_mm for each in head.sightings} if head else {}
    return {
        camera.name: {
            "jpeg": _thumbnail(step.frames.images[camera.name]),
            "landmarks": _in_picture(camera, faces[camera.name]) if camera.name in faces else [],
        }
        for camera in rig.cameras
        if camera.name in step.frames.images
    }


def _thumbnail(image: Array) -> str:
    scale = 1 / max(image.shape[1] // WIDTH_PX, 1)  # a whole factor has a quick path
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return base64.b64encode(cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].data).decode()


def _in_picture(camera: Camera, points_mm: Array) -> Any:
    view, still = camera.view, np.zeros(3)
    pixels, _ = cv2.projectPoints(view.to_view_mm(points_mm), still, still, view.matrix, np.array(view.distortion))
    return ((pixels[:, 0] + 0.5) / camera.size_px).round(4).tolist()
