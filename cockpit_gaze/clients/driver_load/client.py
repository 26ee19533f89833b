"""Subscribes to `load monitor`."""

import time
from collections.abc import Generator
from os import PathLike
from typing import Any, Self

import grpc

from cockpit_gaze.api import LOAD_PORT
from cockpit_gaze.api import load_pb2 as pb
from cockpit_gaze.api.load_pb2_grpc import LoadServiceStub
from cockpit_gaze.clients.driver_load.reading import Reading
from cockpit_gaze.clients.sdk.connection import PASSING_CODES, Connection

PATIENCE_S, RETRY_PAUSE_S = 2.0, 0.5


class LoadClient(Connection):
    """While the monitor is away, readings say unknown. A wrong token raises `ServiceError`."""

    _channels = grpc

    def __init__(
        self, address: str = f"127.0.0.1:{LOAD_PORT}", *, credentials: str | PathLike[str] | None = None
    ) -> None:
        super().__init__(address, credentials=credentials)
        self._stub: Any = LoadServiceStub(self._channel)  # type: ignore[no-untyped-call]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._channel.close()

    def now(self) -> Reading:
        try:
            return Reading.of(self._stub.GetLoad(pb.GetLoadRequest(), PATIENCE_S, self._metadata).reading)
        except grpc.RpcError as error:
            return self._away(error)

    def readings(self) -> Generator[Reading]:
        """Ten a second, for ever. They queue up for a slow reader, who should ask `now` instead."""
        while not self._closed:
            call = self._stub.StreamLoad(pb.StreamLoadRequest(), metadata=self._metadata)
            try:
                yield from (Reading.of(message.reading) for message in call)
            except grpc.RpcError as error:
                yield self._away(error)
            finally:
                call.cancel()
            time.sleep(RETRY_PAUSE_S)

    def _away(self, error: Any) -> Reading:
        if error.code() not in PASSING_CODES or "handshake" in (error.details() or "").lower():
            raise self._error(error) from error
        return Reading(time.time(), reason=f"no monitor at {self.address}")
