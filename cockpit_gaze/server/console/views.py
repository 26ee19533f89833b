"""What each camera sees, small enough to send many times a second."""

import base64
from typing import Any

import cv2
import numpy as np

from cockpit_gaze.calibration.obstruction import obstructions
from cockpit_gaze.rig import Array, Camera, Rig
from cockpit_gaze.server.pipeline import Step

WIDTH_PX, JPEG_QUALITY = 480, 75
CHECK_PERIOD_NS = 1_000_000_000  # for covered cameras


class CameraViews:
    """For one page. Without pictures, it tells only how each camera is used."""

    def __init__(self, rig: Rig, with_pictures: bool) -> None:
        self._rig, self._with_pictures = rig, with_pictures
        self._obstructions: dict[str, str] = {}
        self._checked_ns = 0

    def of(self, step: Step) -> dict[str, Any]:
        """Landmarks are in shares of the picture, which is as the lens distorts it."""
        head, images = step.sample.head, step.frames.images
        faces = {each.camera.name: each.face.landmarks_mm for each in head.sightings} if head else {}
        if step.message.published_ns - self._checked_ns > CHECK_PERIOD_NS:
            self._checked_ns, self._obstructions = step.message.published_ns, obstructions(self._rig, images, head)
        views = {}
        for camera in self._rig.cameras:
            if (name := camera.name) in images:
                view = {"used": name in faces, "obstruction": None if name in faces else self._obstructions.get(name)}
                views[name] = view | (_picture(camera, images[name], faces.get(name)) if self._with_pictures else {})
        return views


def _picture(camera: Camera, image: Array, landmarks_mm: Array | None) -> dict[str, Any]:
    return {"jpeg": _thumbnail(image), "landmarks": [] if landmarks_mm is None else _in_picture(camera, landmarks_mm)}


def _thumbnail(image: Array) -> str:
    scale = 1 / max(image.shape[1] // WIDTH_PX, 1)  # a whole factor has a quick path
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return base64.b64encode(cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].data).decode()


def _in_picture(camera: Camera, points_mm: Array) -> Any:
    view, still = camera.view, np.zeros(3)
    pixels, _ = cv2.projectPoints(view.to_view_mm(points_mm), still, still, view.matrix, np.array(view.distortion))
    return ((pixels[:, 0] + 0.5) / camera.size_px).round(4).tolist()
