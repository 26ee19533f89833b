"""The calls in which both sides stream: a client's own scenes, and a target page that a client draws."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, cast

import grpc

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.errors import GazeError


class TwoWayCall(AbstractContextManager["TwoWayCall"]):
    """A call of `grpc.aio`, which is cancelled at the end of the block. `explain` turns gRPC's errors into ours."""

    def __init__(self, call: Any, explain: Callable[[Any], GazeError]) -> None:
        self._call, self._explain = call, explain

    def __exit__(self, *_: object) -> None:
        self._call.cancel()

    async def write(self, request: object) -> None:
        with suppress(grpc.RpcError, asyncio.InvalidStateError):  # the call has ended, and the next read says why
            await self._call.write(request)

    async def read(self) -> Any:
        """The next response, or None if the service has ended the call without an error."""
        try:
            response = await self._call.read()
        except grpc.RpcError as error:
            raise self._explain(error) from error
        return None if response is grpc.aio.EOF else response


class TargetPage:
    """A screen's target page that the caller draws. `DrawTargets` in `gaze.proto` describes the messages."""

    def __init__(self, call: TwoWayCall) -> None:
        self._call = call

    async def change(self) -> pb.DrawTargetsResponse:
        """What to draw next. Do not cancel the wait unless you leave the page."""
        return cast(pb.DrawTargetsResponse, await _response(self._call))

    async def drawn(self, serial: int) -> None:
        """Reports that the change with this serial number is on the display."""
        await self._call.write(pb.DrawTargetsRequest(drawn=serial))

    async def press(self, key: str) -> None:
        """Passes on a key that the person has pressed, such as "space"."""
        await self._call.write(pb.DrawTargetsRequest(key=key))


class Presentation:
    """The use of the target pages: scenes go out, and keys and pictures come back.

    It speaks in the messages of `gaze.proto`, whose times are the server's.
    """

    def __init__(self, call: TwoWayCall) -> None:
        self._call, self._scenes = call, 0

    async def show(self, scene: pb.Scene) -> None:
        """Sends a scene to the pages. `event` tells when it is shown."""
        self._scenes += 1
        await self._call.write(pb.PresentRequest(scene=scene))

    async def event(self) -> pb.PresentResponse:
        """The next capture, or event of the latest scene. Do not cancel the wait unless you leave the presentation."""
        while (response := await _response(self._call)).scene != self._scenes and not response.HasField("capture"):
            pass
        return cast(pb.PresentResponse, response)

    async def ask_for_capture(self, time_ns: int) -> None:
        """Asks for the pictures and the sample of a moment in the last 2 s. They come as an event."""
        await self._call.write(pb.PresentRequest(capture_ns=time_ns))


async def _response(call: TwoWayCall) -> Any:
    if (response := await call.read()) is None:
        raise GazeError("the service ended the presentation")
    return response
