"""`Present`: a client's own scenes on the pages, and the pictures that it asks for."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable

import cv2

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import OWNER_TOKEN_NEEDED
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder.frames import BufferedFrames, FrameRingBuffer
from cockpit_gaze.rig import Rig
from cockpit_gaze.server import limits
from cockpit_gaze.server.limits import OverloadError, RequestError, TokenError
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.targets.displays import Displays
from cockpit_gaze.tasks import first_of

MAX_REQUESTS_PER_S = 250
MAX_LENGTH_PX = 32768
COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


async def present(
    pipeline: Pipeline,
    displays: Displays,
    requests: AsyncIterator[pb.PresentRequest],
    write: Callable[[pb.PresentResponse], Awaitable[None]],
    has_token: bool,
) -> None:
    recent, limiter = FrameRingBuffer(), limits.RateLimiter(MAX_REQUESTS_PER_S, lead=MAX_REQUESTS_PER_S)
    writing = asyncio.Lock()  # gRPC takes one message at a time

    async def obey() -> None:
        async for request in requests:
            if not limiter.admits(now_ns()):
                raise OverloadError(f"the limit is {MAX_REQUESTS_PER_S} scenes and captures a second")
            if request.HasField("capture_ns"):
                if not has_token:
                    raise TokenError(OWNER_TOKEN_NEEDED)
                capture = await asyncio.to_thread(
                    _capture, recent, limits.checked_time_ns(request.capture_ns, now_ns())
                )
                async with writing:  # not through the queue, where a client that does not read would pile up pictures
                    await write(pb.PresentResponse(time_ns=now_ns(), capture=capture))
            else:
                displays.show(_checked(pipeline.rig, request.scene))
        await writing.acquire()  # a write that is cancelled halfway would keep the call from ending

    async def report(events: asyncio.Queue[pb.PresentResponse]) -> None:
        while event := await events.get():
            async with writing:
                await write(event)

    with (
        displays.reserved("a client shows its scenes") as events,
        pipeline.watched(lambda step: recent.add(BufferedFrames(step.message, step.frames, step.profile))),
    ):
        await first_of(obey(), report(events))


def _checked(rig: Rig, scene: pb.Scene) -> pb.Scene:
    for colour in (scene.background or "#000000", *(circle.colour for circle in scene.circles)):
        if not COLOUR.fullmatch(colour):
            raise RequestError(f"the colour {colour[:16]!r} must be written as #rrggbb")
    parts = [(each.centre, each.radius_px) for each in scene.circles]
    for centre, length_px in parts + [(each.centre, each.size_px) for each in scene.captions]:
        limits.checked_point(rig, centre)
        if not 0 < length_px <= MAX_LENGTH_PX:
            raise RequestError(f"a radius or size is {length_px:g} px, but must be over 0 and up to {MAX_LENGTH_PX}")
    return scene


def _capture(recent: FrameRingBuffer, time_ns: int) -> pb.Capture:
    try:
        moment = recent.nearest(time_ns)
    except GazeError:
        return pb.Capture()
    profile_json = moment.profile.without_snapshots().model_dump_json() if moment.profile else None
    capture = pb.Capture(sample=moment.sample, profile_json=profile_json)
    for camera, image in moment.frames.images.items():
        exposed_ns = moment.frames.times_ns.get(camera, moment.time_ns)
        capture.pictures.add(camera=camera, time_ns=exposed_ns, png=cv2.imencode(".png", image)[1].tobytes())
    return capture
