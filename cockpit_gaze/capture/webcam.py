"""Webcams through OpenCV."""

import cv2

from cockpit_gaze.capture.feed import checked, now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera, WebcamSource


class WebcamFeed:
    """A webcam runs free, so a frame's time is when the driver handed it over."""

    def __init__(self, camera: Camera, source: WebcamSource, frame_rate_hz: float) -> None:
        self._camera, self._label, self._grabbed = camera, f"webcam {source.device}", False
        self._capture = cv2.VideoCapture(source.device if isinstance(source.device, int) else str(source.device))
        if not self._capture.isOpened():
            raise GazeError(f'{self._label}: cannot be opened for camera "{camera.name}"; is it plugged in and free?')
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.size_px[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.size_px[1])
        self._capture.set(cv2.CAP_PROP_FPS, frame_rate_hz)
        self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)

    def prepare(self) -> None:
        pass

    def expose(self, frame: int) -> int | None:
        self._grabbed = self._capture.grab()
        return now_ns() if self._grabbed else None

    def read(self) -> Array | None:
        image = self._capture.retrieve()[1] if self._grabbed else None
        return None if image is None else checked(image, self._camera, self._label)

    def close(self) -> None:
        self._capture.release()
