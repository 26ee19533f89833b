"""Frame sets from the devices that a rig names."""

import itertools
import time
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import replace

from cockpit_gaze.capture.feed import Feed, FrameSet, now_ns, take
from cockpit_gaze.capture.handover import Handover
from cockpit_gaze.capture.webcam import WebcamFeed
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import BaslerSource, Camera, Rig, WebcamSource


def live_frame_sets(rig: Rig) -> Generator[FrameSet]:
    """The newest frame set at each step. The cameras open at the first, and close with the generator."""
    with closing(Handover(_captured(rig), newest_only=True)) as newest:
        yield from newest


def _captured(rig: Rig) -> Generator[FrameSet]:
    # A webcam's exposure waits for its next frame, so it goes first and the triggered cameras follow it.
    cameras = sorted(rig.cameras, key=lambda camera: not isinstance(camera.source, WebcamSource))
    webcams = {camera.name for camera in cameras if isinstance(camera.source, WebcamSource)}
    with ExitStack() as stack:
        feeds = {camera.name: stack.enter_context(closing(_open(camera, rig))) for camera in cameras}
        due_ns = now_ns()
        for frames in stack.enter_context(closing(take(feeds, itertools.count()))):
            yield replace(frames, time_ns=frames.time_ns or now_ns())
            if not webcams & frames.images.keys():
                due_ns = max(due_ns + round(1e9 / rig.frame_rate_hz), now_ns())
                time.sleep(max(due_ns - now_ns(), 0) / 1e9)


def _open(camera: Camera, rig: Rig) -> Feed:
    if isinstance(camera.source, WebcamSource):
        return WebcamFeed(camera, camera.source, rig.frame_rate_hz)
    if isinstance(camera.source, BaslerSource):
        from cockpit_gaze.capture.basler import BaslerFeed

        return BaslerFeed(camera, camera.source)
    raise GazeError(
        f'the rig file gives camera "{camera.name}" no source; add one, such as source = {{kind = "webcam"}}'
    )
