"""A video of the tracked pictures, with the landmarks and the gaze drawn on them."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture.crop import raw_pixels
from cockpit_gaze.landmarks.face_model import IRIS_DEPTH_MM
from cockpit_gaze.outputs import OVERLAY_TAG
from cockpit_gaze.rig import Angles, Array, View
from cockpit_gaze.tracking import TrackingResult
from cockpit_gaze.video import mp4_writer

MAX_SIDE_PX, MIN_SIDE_PX = 1920, 480
PHOTO_SIZE_PX = 1280, 960  # into which photos of any size are fitted
CAMERAS_PER_ROW = 3
STILL_S = 0.5
GAZE_MM = 100.0  # the length of the drawn rays
LANDMARK_RGB, GAZE_RGB = (80, 255, 80), (255, 60, 60)


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    message: pb.Sample
    result: TrackingResult
    views: Mapping[str, View]
    """Of every camera's whole picture, in the frame of reference of `result`."""
    pictures: Mapping[str, Array]
    """Grey or RGB."""
    file: str | None = None
    """The name of a loose photo."""


@contextmanager
def overlay_writer(path: Path) -> Iterator[Callable[[TrackedFrame], None]]:
    """Adds frames to a private MP4 file, which appears once it is whole. A video keeps its times."""
    with mp4_writer(path, OVERLAY_TAG) as write:
        start_ns, stills = None, count()

        def add(frame: TrackedFrame) -> None:
            nonlocal start_ns
            if (time_ns := frame.result.time_ns) is None:
                write(drawn(frame), STILL_S * next(stills))
            else:
                start_ns = time_ns if start_ns is None else start_ns
                write(drawn(frame), (time_ns - start_ns) / 1e9)

        yield add


def drawn(frame: TrackedFrame) -> Array:
    """The cameras side by side, in RGB, with a caption. The sides are even, as H.264 needs."""
    columns, rows = min(len(frame.views), CAMERAS_PER_ROW), math.ceil(len(frame.views) / CAMERAS_PER_ROW)
    cell_px = np.array(PHOTO_SIZE_PX) if frame.file else np.max([view.size_px for view in frame.views.values()], axis=0)
    longer_px = (cell_px * (columns, rows)).max()
    width, height = (
        np.maximum(cell_px * np.clip(longer_px, MIN_SIDE_PX, MAX_SIDE_PX) / longer_px // 2, 1).astype(int) * 2
    )
    canvas = np.zeros((rows * height, columns * width, 3), np.uint8)
    for place, (name, view) in enumerate(frame.views.items()):
        if (picture := frame.pictures.get(name)) is not None:
            zoom = min(width / view.size_px[0], height / view.size_px[1])
            size_px = np.maximum(np.multiply(view.size_px, zoom).round(), 1).astype(int)
            cell = cv2.resize(picture, size_px.tolist(), interpolation=cv2.INTER_AREA)
            cell = cv2.cvtColor(cell, cv2.COLOR_GRAY2RGB) if cell.ndim == 2 else cell
            _draw_face(cell, frame.result, name, view, zoom)
            left, top = (
                np.array([place % columns, place // columns]) * (width, height) + ((width, height) - size_px) // 2
            )
            canvas[top : top + size_px[1], left : left + size_px[0]] = cell
    _draw_caption(canvas, frame)
    return canvas


def _draw_face(picture: Array, result: TrackingResult, camera: str, view: View, zoom: float) -> None:
    def pixels(points_mm: Array) -> list[list[int]]:
        return list(((raw_pixels(view, points_mm) + 0.5) * zoom).clip(-1e5, 1e5).astype(int).tolist())

    for face in (each.face for each in (result.head.observations if result.head else ()) if each.camera.name == camera):
        line_px = max(round(math.dist(*pixels(face.eyeballs_mm)) / 50), 1)
        for point_px in pixels(face.landmarks_mm):
            cv2.circle(picture, point_px, line_px, LANDMARK_RGB, cv2.FILLED, cv2.LINE_AA)
        if result.gaze:
            ray_px = np.diff(pixels(face.eye_position_mm + np.outer([0, GAZE_MM], result.gaze.direction)), axis=0)[0]
            for start_px in pixels(face.eyeballs_mm + IRIS_DEPTH_MM * result.gaze.direction):
                end_px = (start_px + ray_px).tolist()
                cv2.arrowedLine(picture, start_px, end_px, GAZE_RGB, line_px + 1, cv2.LINE_AA, tipLength=0.2)


def _draw_caption(picture: Array, frame: TrackedFrame) -> None:
    text = f"{frame.file or frame.result.frame}  {frame.result.status}"
    if frame.result.gaze:
        gaze = Angles.of_direction(frame.result.gaze.direction)
        text += f"  yaw {gaze.yaw_deg:+z.0f}  pitch {gaze.pitch_deg:+z.0f}"
    scale = max(picture.shape[1] / 1600, 0.45)
    (width_px, height_px), below_px = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    picture[: height_px + below_px + 12, : width_px + 12] = 0
    cv2.putText(picture, text, (6, height_px + 6), cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), 1, cv2.LINE_AA)
