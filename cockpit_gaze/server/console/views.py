"""What a console page is shown of a tracked frame set: each camera's view, and the look on the displays."""

from typing import Any

import numpy as np

from cockpit_gaze.api.sample import row_of
from cockpit_gaze.capture.crop import raw_pixels
from cockpit_gaze.rig import Array, Camera, Rig
from cockpit_gaze.server.pipeline import PipelineStep
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.web.cockpit import Look, jpeg

THUMBNAIL_WIDTH_PX = 480
CHECK_PERIOD_NS = 1_000_000_000  # for covered cameras


def look_of(seat: int, rig: Rig, step: PipelineStep) -> Look:
    """On a screen it is the filtered gaze, which is steadier to watch."""
    row = row_of(step.message)
    if row["filtered_screen"]:
        row |= {column: row[f"filtered_{column}"] for column in ("screen", "x_px", "y_px")}
    return Look.of(seat, rig, row)


class CameraViews:
    """What each camera sees, small enough to send many times a second. Without pictures, only how each is used."""

    def __init__(self, tracker: TrackingPipeline, with_pictures: bool) -> None:
        self._tracker, self._with_pictures = tracker, with_pictures
        self._obstructions: dict[str, str] = {}
        self._checked_ns = 0

    def of(self, step: PipelineStep) -> dict[str, Any]:
        """Landmarks are in shares of the picture, which is as the lens distorts it."""
        head, images = step.sample.head, step.frames.images
        faces = {each.camera.name: each.face.landmarks_mm for each in head.observations} if head else {}
        if step.message.published_ns - self._checked_ns > CHECK_PERIOD_NS:
            self._checked_ns, self._obstructions = step.message.published_ns, self._tracker.obstructions(images, head)
        views = {}
        for camera in self._tracker.rig.cameras:
            if (name := camera.name) in images:
                view = {"used": name in faces, "obstruction": None if name in faces else self._obstructions.get(name)}
                views[name] = view | (_picture(camera, images[name], faces.get(name)) if self._with_pictures else {})
        return views


def _picture(camera: Camera, image: Array, landmarks_mm: Array | None) -> dict[str, Any]:
    shares = [] if landmarks_mm is None else (raw_pixels(camera.view, landmarks_mm) + 0.5) / camera.size_px
    return {"jpeg": jpeg(image, THUMBNAIL_WIDTH_PX), "landmarks": np.round(shares, 4).tolist()}
