"""Blocking and asyncio clients of the gaze service."""

from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import contextmanager
from typing import Any, Self

import grpc

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.clients.samples import AngleSample, GazeSample, ServiceStatus
from cockpit_gaze.errors import GazeError

STATUS_TIMEOUT_S = 5.0
# gRPC would otherwise send even a loopback call to the proxy that http_proxy names.
_OPTIONS = [("grpc.enable_http_proxy", 0)]


class ServiceError(GazeError):
    """The service could not be reached, or it ended a call with an error."""


class _Client:
    def __init__(self, address: str, channel: Any) -> None:
        self.address, self._channel = address, channel
        self._stub: Any = GazeServiceStub(channel)  # type: ignore[no-untyped-call]

    @contextmanager
    def _calling(self, call: Any) -> Iterator[Any]:
        try:
            yield call
        except grpc.RpcError as error:
            cause = error.details() or error.code().name
            if "failed to connect" in cause:
                cause = "no gaze service answers; start one with `cockpit-gaze serve`"
            raise ServiceError(f"{self.address}: {cause}") from error
        finally:
            call.cancel()


class GazeClient(_Client):
    """A stream yields every sample from its first step on, and ends when a played recording does."""

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        super().__init__(address, grpc.insecure_channel(address, _OPTIONS))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def gaze(self) -> Generator[GazeSample]:
        with self._calling(self._stub.StreamGaze(pb.StreamGazeRequest())) as messages:
            yield from map(GazeSample.of, messages)

    def angles(self) -> Generator[AngleSample]:
        with self._calling(self._stub.StreamAngles(pb.StreamAnglesRequest())) as messages:
            yield from map(AngleSample.of, messages)

    def status(self) -> ServiceStatus:
        with self._calling(self._stub.GetStatus.future(pb.GetStatusRequest(), timeout=STATUS_TIMEOUT_S)) as call:
            return ServiceStatus.of(call.result())


class AsyncGazeClient(_Client):
    """`GazeClient` for asyncio. Make it inside the running loop."""

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        super().__init__(address, grpc.aio.insecure_channel(address, _OPTIONS))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    async def gaze(self) -> AsyncGenerator[GazeSample]:
        with self._calling(self._stub.StreamGaze(pb.StreamGazeRequest())) as messages:
            async for message in messages:
                yield GazeSample.of(message)

    async def angles(self) -> AsyncGenerator[AngleSample]:
        with self._calling(self._stub.StreamAngles(pb.StreamAnglesRequest())) as messages:
            async for message in messages:
                yield AngleSample.of(message)

    async def status(self) -> ServiceStatus:
        with self._calling(self._stub.GetStatus(pb.GetStatusRequest(), timeout=STATUS_TIMEOUT_S)) as call:
            return ServiceStatus.of(await call)
