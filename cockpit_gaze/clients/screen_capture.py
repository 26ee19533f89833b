"""Sends the picture of one of this computer's displays into the service's recordings."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager

import av
import mss
import numpy as np

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.clients import AsyncGazeClient, ServiceError, now_ns
from cockpit_gaze.clients.sdk.connection import PASSING_CODES
from cockpit_gaze.clients.sdk.two_way import TwoWayCall
from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.tasks import first_of
from cockpit_gaze.video import VideoEncoder

QUANTISER = 26  # small text stays legible
PART_BYTES = 60_000  # a request may have 64 kB
REPEAT_NS = 250_000_000  # a picture that stands still is sent this often, so that a kill loses under a second
RETRY_S = 1.0
ASPECT_TOLERANCE = 0.05

Region = tuple[int, int, int, int]  # x, y, width and height

log = logging.getLogger(__name__)


class DisplayGrabber(AbstractContextManager["DisplayGrabber"]):
    """A monitor, counted from 1, or a region of it. Monitor 0 is the whole desktop. Use it from one thread."""

    def __init__(self, monitor: int | None = None, region_px: Region | None = None) -> None:
        if os.environ.get("XDG_SESSION_TYPE") == "wayland":
            raise GazeError("Wayland would give a black picture; log in with X11, or use another recorder's video")
        try:
            self._desktop = mss.MSS()
            monitors = self._desktop.monitors
        except mss.ScreenShotError as error:
            raise GazeError(f"the display cannot be read: {error}; run this on the display's own desktop") from error
        if monitor is None and len(monitors) <= 2:
            monitor = len(monitors) - 1
        if monitor is None or not 0 <= monitor < len(monitors):
            listed = ("{}: {width}×{height} at {left},{top}".format(n, **each) for n, each in enumerate(monitors))
            raise GazeError(f"pass one of these as --monitor, where 0 is the whole desktop: {'; '.join(listed)}")
        whole = monitors[monitor]
        x, y, width, height = region_px or (0, 0, whole["width"], whole["height"])
        if not (0 <= x < x + width - 1 < whole["width"] and 0 <= y < y + height - 1 < whole["height"]):
            raise GazeError(f"--region must lie within the monitor, which is {whole['width']}×{whole['height']}")
        self.size_px = width, height
        self._box = {"left": whole["left"] + x, "top": whole["top"] + y, "width": width, "height": height}

    def __exit__(self, *_: object) -> None:
        self._desktop.close()

    def grab(self) -> tuple[mss.ScreenShot, int]:
        """The picture, and the time at which it was taken."""
        before_ns = now_ns()
        with reported_as("the display cannot be read", mss.ScreenShotError):
            return self._desktop.grab(self._box), (before_ns + now_ns()) // 2


class ScreenRecorder(AsyncGazeClient):
    """Sends a display's picture to the service. It reads the display only while the service records."""

    async def record(
        self, screen: int, display: DisplayGrabber, rate_hz: float, max_width_px: int, tell: Callable[[str], object]
    ) -> None:
        """Serves one recording after another until it is cancelled, and waits for a service that has gone away."""
        (shown,) = (await self.rig()).screens_numbered([screen])
        (width, height), scale = display.size_px, min(max_width_px / display.size_px[0], 1)
        if not shown.has_aspect_of(width, height, ASPECT_TOLERANCE):
            log.warning(
                "the picture is %d×%d, but screen %d is %d×%d; check --monitor", width, height, screen, *shown.size_px
            )
        size_px = max(round(width * scale) // 2, 1) * 2, max(round(height * scale) // 2, 1) * 2  # H.264 needs even ones
        opening = pb.RecordScreenRequest(display={"screen": screen, "width_px": size_px[0], "height_px": size_px[1]})
        has_recorded, outage = False, None
        tell(f"Screen {screen} is ready, and is recorded whenever the service records. Ctrl-C ends.")
        while True:
            try:
                with TwoWayCall(self._stub.RecordScreen(metadata=self._metadata), self._error) as call:
                    await call.write(opening)
                    if started := await call.read():
                        has_recorded, outage = True, None
                        tell(f"Recording screen {screen} into {started.folder}")
                        await first_of(self._send(call, display, size_px, rate_hz), call.read())
                        continue
            except ServiceError as error:
                if not (has_recorded or error.code in PASSING_CODES):
                    raise
                if outage != (outage := str(error)):
                    log.warning("%s; trying again", error)
            await asyncio.sleep(RETRY_S)  # the service is stopping, or has gone

    async def _send(self, call: TwoWayCall, display: DisplayGrabber, size_px: tuple[int, int], rate_hz: float) -> None:
        """A slow computer or network lowers the rate, but leaves each frame its true time."""
        encoder, sent, sent_ns = VideoEncoder(size_px, "yuv420p", QUANTISER), None, 0
        await self.clock_offset()  # the service may have started again
        due_ns = now_ns()
        while True:
            picture, time_ns = display.grab()
            if picture.raw != sent or time_ns - sent_ns > REPEAT_NS:
                sent, sent_ns = picture.raw, time_ns
                h264, key_frame = encoder.encode(av.VideoFrame.from_numpy_buffer(np.asarray(picture), "bgra"))
                fields = {"time_ns": await self._server_ns(time_ns), "key_frame": key_frame}
                for start in range(0, len(h264), PART_BYTES):
                    part = {"h264": h264[start : start + PART_BYTES], "continues": start + PART_BYTES < len(h264)}
                    await call.write(pb.RecordScreenRequest(frame=fields | part))
            due_ns = max(due_ns + round(1e9 / rate_hz), now_ns())
            await asyncio.sleep((due_ns - now_ns()) / 1e9)
