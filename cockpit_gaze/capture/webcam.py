"""Webcams through OpenCV. This driver has not met hardware."""

import time
from pathlib import Path

import cv2

from cockpit_gaze.capture.device import CameraError, Facts, Shot
from cockpit_gaze.capture.feed import checked, now_ns
from cockpit_gaze.files import for_opencv
from cockpit_gaze.rig import Camera, WebcamSource


class Webcam:
    """A webcam runs free, so a frame's time is when the driver handed it over."""

    def __init__(self, camera: Camera, source: WebcamSource, period_ns: int) -> None:
        self.facts = Facts(f"webcam {source.device}")
        self._camera, self._label, self._period_ns = camera, self.facts.model, period_ns
        self._is_file = isinstance(source.device, Path) and source.device.is_file()
        self._read_ns = 0
        self._capture = cv2.VideoCapture(source.device if isinstance(source.device, int) else for_opencv(source.device))
        try:
            if not self._capture.isOpened():
                cause = f'cannot be opened for camera "{camera.name}"; is it plugged in and free?'
                raise CameraError(self._label, "unplugged", cause)
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.size_px[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.size_px[1])
            self._capture.set(cv2.CAP_PROP_FPS, 1e9 / period_ns)
            self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
            self.read(0)  # only a picture shows which size the driver chose
        except BaseException:
            self.close()
            raise

    def start(self) -> None:
        self._capture.grab()  # the picture in the buffer has waited for the other cameras to open

    def read(self, timeout_s: float) -> Shot:
        """OpenCV keeps a time-out of its own."""
        if self._is_file:
            time.sleep(max(self._read_ns + self._period_ns - now_ns(), 0) / 1e9)
        if not self._capture.grab():
            raise CameraError(self._label, "unplugged", "gives no picture; is it plugged in and free?")
        self._read_ns = now_ns()
        decoded, image = self._capture.retrieve()
        if not decoded:
            raise CameraError(self._label, "incomplete", "a picture could not be decoded")
        return Shot(checked(image, self._camera, self._label), self._read_ns, self._period_ns)

    def close(self) -> None:
        self._capture.release()
