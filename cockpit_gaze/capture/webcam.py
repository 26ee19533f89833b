"""Webcams through OpenCV. This driver has not been tested on hardware."""

import logging
import sys
import threading
import time
from pathlib import Path

import cv2

from cockpit_gaze.capture.device import CameraError, CameraFrame, CameraInfo
from cockpit_gaze.capture.feed import checked, now_ns
from cockpit_gaze.files import for_opencv
from cockpit_gaze.rig import Camera, Rig, WebcamSource

MJPG = cv2.VideoWriter.fourcc(*"MJPG")  # without compression, USB 2 carries 1280×720 only ten times a second
BUFFERS = 4  # OpenCV's default on Linux. Asking for one, to lower the latency, can halve the rate
PERMISSION_TRIES, PERMISSION_RETRY_S = 15, 2.0
MAC_PERMISSION = "allow this program under System Settings > Privacy & Security > Camera"

log = logging.getLogger(__name__)


class Webcam:
    """A webcam runs free, so a frame's time is when the driver handed it over."""

    def __init__(self, camera: Camera, source: WebcamSource, period_ns: int) -> None:
        self.info = CameraInfo(f"webcam {source.device}")
        self._camera, self._label, self._period_ns = camera, self.info.model, period_ns
        self._is_file = isinstance(source.device, Path) and source.device.is_file()
        self._read_ns = 0
        self._capture = cv2.VideoCapture(source.device if isinstance(source.device, int) else for_opencv(source.device))
        try:
            if not self._capture.isOpened():
                cause = f'cannot be opened for camera "{camera.name}"; is it plugged in and free?'
                remedy = f" If so, {MAC_PERMISSION}" if sys.platform == "darwin" else ""
                raise CameraError(self._label, "unplugged", cause + remedy)
            # Video4Linux limits size and rate to what the present format carries, so the format comes first.
            # DirectShow forgets the format when the rate is set, so it comes last too.
            self._capture.set(cv2.CAP_PROP_FOURCC, MJPG)
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.size_px[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.size_px[1])
            self._capture.set(cv2.CAP_PROP_FPS, round(1e9 / period_ns))  # Video4Linux would cut 59.999 to 59
            self._capture.set(cv2.CAP_PROP_FOURCC, MJPG)
            self.read(0)  # only a picture shows which size the driver chose
        except BaseException:
            self.close()
            raise

    def start(self) -> None:
        for _ in range(0 if self._is_file else BUFFERS):  # their pictures have waited for the other cameras to open
            self._capture.grab()

    def read(self, timeout_s: float) -> CameraFrame:
        """OpenCV keeps a time-out of its own."""
        if self._is_file:
            time.sleep(max(self._read_ns + self._period_ns - now_ns(), 0) / 1e9)
        asked_ns = now_ns()
        if not self._capture.grab():
            raise CameraError(self._label, "unplugged", "gives no picture; is it plugged in and free?")
        grabbed_ns = now_ns()
        decoded, image = self._capture.retrieve()
        retrieved_ns = now_ns()
        # The longer call is the one that waited for the picture: `grab` on most systems, `retrieve` with DirectShow.
        waited_in_grab = self._is_file or grabbed_ns - asked_ns >= retrieved_ns - grabbed_ns
        self._read_ns = grabbed_ns if waited_in_grab else retrieved_ns
        if not decoded:
            raise CameraError(self._label, "incomplete", "a picture could not be decoded")
        return CameraFrame(checked(image, self._camera, self._label), self._read_ns, self._period_ns)

    def close(self) -> None:
        self._capture.release()


def ask_for_permission(rig: Rig) -> None:
    """macOS shows its prompt only from the main thread, and no camera opens until the user has answered."""
    devices = [each.source.device for each in rig.cameras if isinstance(each.source, WebcamSource)]
    index = next((device for device in devices if isinstance(device, int)), None)
    if index is None or sys.platform != "darwin" or threading.current_thread() is not threading.main_thread():
        return
    for attempt in range(PERMISSION_TRIES):
        capture = cv2.VideoCapture(index)
        opened = capture.isOpened()
        capture.release()
        if opened:
            return
        if attempt == 0:
            log.warning("webcam %d does not open yet; answer macOS's question, or %s", index, MAC_PERMISSION)
        time.sleep(PERMISSION_RETRY_S)
