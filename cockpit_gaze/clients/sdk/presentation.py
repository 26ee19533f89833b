"""The use of the target pages: scenes go out, and keys and pictures come back."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import grpc

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.errors import GazeError


class Presentation:
    """From `AsyncGazeClient.present`. It speaks in the messages of `gaze.proto`, whose times are the server's."""

    def __init__(self, call: Any, error: Callable[[Any], GazeError]) -> None:
        self._call, self._error, self._scenes = call, error, 0

    async def show(self, scene: pb.Scene) -> None:
        """`event` tells when it is shown."""
        self._scenes += 1
        await self._write(pb.PresentRequest(scene=scene))

    async def event(self) -> pb.PresentResponse:
        """The next capture, or event of the latest scene. Do not cancel the wait unless you leave the presentation."""
        while (response := await self._read()).scene != self._scenes and not response.HasField("capture"):
            pass
        return response

    async def ask_for_capture(self, time_ns: int) -> None:
        """It comes as an event."""
        await self._write(pb.PresentRequest(capture_ns=time_ns))

    async def _write(self, request: pb.PresentRequest) -> None:
        with suppress(grpc.RpcError, asyncio.InvalidStateError):  # the call has ended, and `event` says why
            await self._call.write(request)

    async def _read(self) -> pb.PresentResponse:
        try:
            response = await self._call.read()
        except grpc.RpcError as error:
            raise self._error(error) from error
        if response is grpc.aio.EOF:
            raise GazeError("the service ended the presentation")
        return cast(pb.PresentResponse, response)
