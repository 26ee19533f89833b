"""Keeps one camera delivering: reads it on a thread of its own, and opens it again whenever it stops."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing

import numpy as np

from cockpit_gaze.capture.device import CameraDevice, CameraError, CameraInfo
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.capture.synchronisation import FrameCollector
from cockpit_gaze.rig import Array

TIMEOUT_S = 1.0
RETRY_S = 0.5
BUSY_S = 6.0  # twice the heartbeat time-out, after which a GigE camera gives up on a program that crashed
REPEATED = "frozen: it sends the same picture again; if that is black or white, check the light and the lens cap"


class Watchdog:
    """`opened` and `started` tell how the first attempt went. After that no fault ends it."""

    def __init__(self, name: str, open_device: Callable[[], CameraDevice], period_ns: int) -> None:
        self.opened: Future[CameraInfo] = Future()
        self.started: Future[None] = Future()
        self._name, self._open = name, open_device
        self._timeout_s = max(TIMEOUT_S, 3 * period_ns / 1e9)
        self._collector: Future[FrameCollector | None] = Future()
        self._stopping = threading.Event()
        self._last_image: Array | None = None
        self._incomplete = 0
        self._thread = threading.Thread(target=self._run, name=f"camera {name}", daemon=True)
        self._thread.start()

    def start(self, collector: FrameCollector) -> None:
        self._collector.set_result(collector)

    def stop(self) -> None:
        self._stopping.set()
        if not self._collector.done():
            self._collector.set_result(None)

    def join(self) -> None:
        """A thread that is stuck in a driver is left behind, and closes its camera if it ever returns."""
        self._thread.join(self._timeout_s + BUSY_S)

    def _run(self) -> None:
        try:
            with closing(self._open_when_free()) as device:
                self.opened.set_result(device.info)
                if (collector := self._collector.result()) is None:
                    return
                device.start()
                self.started.set_result(None)
                self._deliver(device, collector)
        except Exception as error:
            if not self.started.done():
                (self.started if self.opened.done() else self.opened).set_exception(error)
                return
        assert collector is not None
        while not self._stopping.wait(RETRY_S):
            try:
                with closing(self._open()) as device:
                    device.start()
                    self._deliver(device, collector)
            except Exception as error:
                collector.drop(self._name, _reason(error))

    def _open_when_free(self) -> CameraDevice:
        until_ns = now_ns() + BUSY_S * 1e9
        while True:
            try:
                return self._open()
            except CameraError as error:
                if error.kind != "busy" or now_ns() > until_ns or self._stopping.wait(RETRY_S):
                    raise

    def _deliver(self, device: CameraDevice, collector: FrameCollector) -> None:
        """Reports why it ends at once, since closing a camera that is gone can take seconds."""
        good_ns = now_ns()
        try:
            while not self._stopping.is_set():
                if (loss := self._pass_on_one(device, collector)) is None:
                    good_ns = now_ns()
                elif now_ns() - good_ns < self._timeout_s * 1e9:
                    collector.skip(self._name, loss)
                else:
                    collector.drop(self._name, loss)
                    return
        except Exception as error:  # drivers raise what they like, and the other cameras must go on
            collector.drop(self._name, _reason(error))

    def _pass_on_one(self, device: CameraDevice, collector: FrameCollector) -> str | None:
        """Returns why a picture was lost."""
        try:
            frame = device.read(self._timeout_s)
        except CameraError as error:
            if error.kind != "incomplete":
                raise
            self._incomplete += 1
            return f"{error.reason} ({self._incomplete} so far)"
        if frame is None:
            return None
        # A sensor's noise makes any two real exposures differ.
        if self._last_image is not None and np.array_equal(frame.image, self._last_image):
            return REPEATED
        self._last_image = frame.image
        collector.add(self._name, frame)
        return None


def _reason(error: Exception) -> str:
    if isinstance(error, CameraError):
        return error.reason
    return "failing: " + (" ".join(str(error).split()) or type(error).__name__)
