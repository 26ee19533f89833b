"""`RecordScreen`: takes the picture of one display into a recording."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.server.limits import OverloadError, RateLimiter, RequestError, checked_time_ns
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.tasks import first_of
from cockpit_gaze.video import EncodedFrame

MAX_SIDE_PX, MAX_FRAME_BYTES, MAX_FRAMES_PER_S = 8192, 32_000_000, 250
POLL_S = 0.02


async def record_screen(
    recorder: Recorder,
    pipeline: Pipeline,
    requests: AsyncIterator[pb.RecordScreenRequest],
    write: Callable[[pb.RecordScreenResponse], Awaitable[None]],
    is_stopping: Callable[[], bool],
) -> None:
    """Ends with the recording, or once the service `is_stopping`."""
    display = (await anext(requests, pb.RecordScreenRequest())).display
    if pipeline.rig.screen(display.screen) is None:
        raise RequestError(f"the rig has no screen {display.screen}")
    if not all(0 < side_px <= MAX_SIDE_PX for side_px in (display.width_px, display.height_px)):
        raise RequestError(f"the picture is {display.width_px}×{display.height_px}, and the limit is {MAX_SIDE_PX} px")
    await _until(lambda: recorder.running or is_stopping())
    if (recording := recorder.running) is None or is_stopping():
        return

    def store(frame: EncodedFrame, time_ns: int) -> None:
        size_px = display.width_px, display.height_px
        recording.screens.add(display.screen, size_px, frame, pipeline.clock.sample_time_ns(time_ns))

    recording.screens.reserve(display.screen)
    try:
        await write(pb.RecordScreenResponse(folder=recording.folder.name))
        await first_of(_receive(requests, store), _until(lambda: recording.ended.is_set() or is_stopping()))
    finally:  # it goes on even if the call is cancelled
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, recording.screens.finish, display.screen))


async def _receive(requests: AsyncIterator[pb.RecordScreenRequest], store: Callable[[EncodedFrame, int], None]) -> None:
    limiter, h264, started = RateLimiter(MAX_FRAMES_PER_S, lead=10 * MAX_FRAMES_PER_S), bytearray(), False
    async for request in requests:
        part = request.frame
        h264 += part.h264
        if len(h264) > MAX_FRAME_BYTES:
            raise RequestError(f"a frame is larger than the limit of {MAX_FRAME_BYTES // 1_000_000} MB")
        if part.continues:
            continue
        if not limiter.admits(now_ns()):
            raise OverloadError(f"the limit is {MAX_FRAMES_PER_S} frames a second")
        if not (h264.startswith((b"\0\0\1", b"\0\0\0\1")) and (started or part.key_frame)):
            raise RequestError("frames must be H.264 in Annex B format, and the first must be a key frame")
        frame, h264, started = EncodedFrame(bytes(h264), part.key_frame), bytearray(), True
        await asyncio.to_thread(store, frame, checked_time_ns(part.time_ns, now_ns()))


async def _until(condition: Callable[[], object]) -> None:
    while not condition():
        await asyncio.sleep(POLL_S)
