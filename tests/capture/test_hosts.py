"""What differs between Linux, Windows and macOS, against fakes that follow OpenCV's and CPython's sources."""
# ruff: noqa: N802

import math
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from cockpit_gaze.capture import live_frame_sets, synchronisation, webcam
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from tests.recordings import EXAMPLES

RIG = Rig.load(EXAMPLES / "laptop.toml")
PERIOD_NS, DECODING_NS, TICK_NS = 16_666_667, 3_000_000, 15_625_000


class Clock:
    def __init__(self):
        self.ns = 0

    def __call__(self):
        return self.ns

    def sleep(self, seconds):
        self.ns += round(seconds * 1e9)


class Capture:
    """A webcam that gives 60 pictures a second in MJPG, and 10 without."""

    def __init__(self, back_end, clock):
        self.back_end, self.clock = back_end, clock
        self.compressed, self.rate_hz, self.buffers, self.arrived_ns = False, 10, 4, None

    def isOpened(self):
        return True

    def set(self, key, value):
        if key == cv2.CAP_PROP_FOURCC:
            self.compressed = value == cv2.VideoWriter.fourcc(*"MJPG")
        elif key == cv2.CAP_PROP_BUFFERSIZE:
            self.buffers = value
        elif key == cv2.CAP_PROP_FPS and self.back_end == "Video4Linux":
            self.rate_hz = int(value) if self.compressed else 10
        elif key == cv2.CAP_PROP_FPS:
            self.rate_hz, self.compressed = value, False

    def wait(self):
        self.clock.ns = self.arrived_ns = (self.clock.ns // PERIOD_NS + 1) * PERIOD_NS

    def grab(self):
        if self.back_end == "Video4Linux":
            self.wait()
        return True

    def retrieve(self):
        if self.back_end == "Video4Linux":
            self.clock.ns += DECODING_NS
        else:
            self.wait()
        return True, np.zeros((720, 1280, 3), np.uint8)

    def release(self):
        pass


@pytest.mark.parametrize("back_end", ["Video4Linux", "DirectShow"])
def test_a_webcam_reaches_its_rate_and_a_picture_is_timed_by_its_arrival(monkeypatch, back_end):
    capture = Capture(back_end, Clock())
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: capture)
    monkeypatch.setattr(webcam, "now_ns", capture.clock)
    device = webcam.Webcam(RIG.cameras[0], RIG.cameras[0].source, PERIOD_NS)
    device.start()
    assert (capture.compressed, capture.rate_hz, capture.buffers) == (True, 60, 4)
    assert device.read(1).time_ns == capture.arrived_ns


@pytest.mark.parametrize("allowed", [True, False])
def test_macos_is_asked_from_the_main_thread_and_its_user_is_waited_for(monkeypatch, allowed):
    def opened(_):
        prompts.append(threading.current_thread() is threading.main_thread())
        capture = Capture("Video4Linux", Clock())
        capture.isOpened = lambda: allowed and sum(prompts) > 2
        capture.wait = lambda: time.sleep(0.01)
        return capture

    prompts = []
    monkeypatch.setattr(cv2, "VideoCapture", opened)
    monkeypatch.setattr(webcam, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(webcam, "PERMISSION_RETRY_S", 0)
    with closing(live_frame_sets(RIG)) as source:
        if allowed:
            assert next(source)
        else:
            with pytest.raises(GazeError, match="Privacy & Security"):
                next(source)


def test_a_trigger_is_on_time_although_windows_rounds_waits_up(monkeypatch):
    class Coarse(threading.Condition):
        def wait(self, seconds):
            clock.ns += math.ceil(seconds * 1e9 / TICK_NS) * TICK_NS

    clock = Clock()
    monkeypatch.setattr(synchronisation, "now_ns", clock)
    monkeypatch.setattr(synchronisation, "time", clock)
    monkeypatch.setattr(synchronisation, "threading", SimpleNamespace(Condition=Coarse))
    monkeypatch.setattr(synchronisation, "WAIT_TICK_NS", synchronisation.WINDOWS_TICK_NS)
    for due_ns in (5_000_000, PERIOD_NS, 2 * PERIOD_NS):
        clock.ns = 0
        assert synchronisation.FrameCollector(["left"], 10**9).take(due_ns) is None
        assert clock.ns == due_ns
