"""Serves readings over gRPC, under the same rules of access as the gaze."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Self

from cockpit_gaze.api import load_pb2 as pb
from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.api.listening import bound_server
from cockpit_gaze.api.load_pb2_grpc import add_LoadServiceServicer_to_server
from cockpit_gaze.clients.driver_load.feeds import clock_s
from cockpit_gaze.clients.driver_load.reading import Reading

STALE_S = 1.0
MAX_CALLS, MAX_REQUEST_BYTES = 256, 1024
SERVICE = pb.DESCRIPTOR.services_by_name["LoadService"]


class LoadServer:
    """Listens from the moment that it is made, on a thread of its own. Port 0 takes a free one."""

    def __init__(self, port: int, host: str = LOOPBACK, credentials: Path | None = None) -> None:
        self._newest, self._published_s = pb.Reading(), -STALE_S * 2 + time.monotonic()
        self._changed, self._stop, started = asyncio.Event(), asyncio.Event(), Future[str]()
        serving = self._serve(host, port, credentials, started)
        self._thread = threading.Thread(target=asyncio.run, args=(serving,), name="grpc", daemon=True)
        self._thread.start()
        self.address = started.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def publish(self, reading: Reading) -> None:
        self._newest, self._published_s = reading.message(), time.monotonic()
        self._loop.call_soon_threadsafe(self._wake)

    async def GetLoad(self, *_: object) -> pb.GetLoadResponse:  # noqa: N802
        return pb.GetLoadResponse(reading=self._current())

    async def StreamLoad(self, *_: object) -> AsyncIterator[pb.StreamLoadResponse]:  # noqa: N802
        while not self._stop.is_set():
            changed = self._changed
            yield pb.StreamLoadResponse(reading=self._current())
            with suppress(TimeoutError):
                async with asyncio.timeout(STALE_S / 2):
                    await changed.wait()

    def _current(self) -> pb.Reading:
        fresh = time.monotonic() - self._published_s < STALE_S
        return self._newest if fresh else Reading(clock_s(), reason="no recent reading").message()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _serve(self, host: str, port: int, credentials: Path | None, started: Future[str]) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            server, address = bound_server(host, port, credentials, [SERVICE.full_name], MAX_CALLS, MAX_REQUEST_BYTES)
            add_LoadServiceServicer_to_server(self, server)  # type: ignore[no-untyped-call]
            await server.start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(address)
        await self._stop.wait()
        self._wake()
        await server.stop(STALE_S)
