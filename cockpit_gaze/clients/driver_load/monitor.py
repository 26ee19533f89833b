"""The live monitor: a reading at each tick, served over gRPC under the same access rules as the gaze."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import numpy as np

from cockpit_gaze.api import load_pb2 as pb
from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.api.listening import bound_server
from cockpit_gaze.api.load_pb2_grpc import add_LoadServiceServicer_to_server
from cockpit_gaze.clients.driver_load.assessment import LoadEstimator
from cockpit_gaze.clients.driver_load.client import LoadReading
from cockpit_gaze.clients.driver_load.drive import Drive, TimeSeries, drop_missing_vehicle_values, within_range
from cockpit_gaze.clients.driver_load.feeds import SignalFeed, clock_s
from cockpit_gaze.clients.driver_load.windows import HISTORY_S, TICK_HZ
from cockpit_gaze.errors import GazeError

DELAY_S = 0.2  # for the samples of a moment to arrive
KEPT_S = HISTORY_S + 10
MAX_CATCH_UP_S = 60
STALE_S = 1.0
MAX_CALLS, MAX_REQUEST_BYTES = 256, 1024
SERVICE = pb.DESCRIPTOR.services_by_name["LoadService"]

log = logging.getLogger(__name__)


class LoadMonitor:
    """Gathers live signals, and assesses each tick. `step` is given the time, and `run` takes it from the clock."""

    def __init__(
        self, estimator: LoadEstimator, delay_s: float = DELAY_S, record: Callable[[Drive], None] | None = None
    ):
        self._estimator, self._delay_s, self._record = estimator, delay_s, record
        self._signals: dict[str, TimeSeries] = {}
        self._tick: int | None = None
        self._late = self._out_of_range = 0
        self.recording_fault: str | None = None
        """Why the recording ended early. The driver still needs the alerts, so the monitor goes on."""

    def run(self, feeds: Sequence[SignalFeed]) -> Iterator[list[LoadReading]]:
        """Yields one reading at a time, or several after the machine was held up."""
        while True:
            now_s, arrived = clock_s(), [part for feed in feeds for part in feed.take()]
            if readings := self.step(now_s, arrived, max((feed.targets for feed in feeds), key=len)):
                yield readings
            time.sleep(-(clock_s() - self._delay_s) % (1 / TICK_HZ))

    def step(
        self, now_s: float, arrived: Sequence[Mapping[str, TimeSeries]], targets: tuple[str, ...]
    ) -> list[LoadReading]:
        new = {}
        for name in {name for part in arrived for name, series in part.items() if len(series.time_s)}:
            came = TimeSeries.joined([part[name] for part in arrived if name in part])
            kept = within_range(name, came)
            self._out_of_range += int(np.sum(np.isnan(kept.values) & ~np.isnan(came.values)))
            if not len((kept := drop_missing_vehicle_values(name, kept)).time_s):
                continue
            new[name] = kept
            self._late += int(np.sum(came.time_s <= (self._tick or 0) / TICK_HZ))
            self._signals[name] = (
                TimeSeries.joined([self._signals[name], new[name]]) if name in self._signals else new[name]
            )
        if self._record and not self.recording_fault:
            try:
                self._record(Drive(new, targets))
            except (GazeError, OSError) as error:
                self.recording_fault = f"{error}; the recording ends there"
                log.warning("%s, and the monitor goes on", self.recording_fault)
        tick = math.floor((now_s - self._delay_s) * TICK_HZ)
        first = tick if self._tick is None else max(self._tick + 1, tick - MAX_CATCH_UP_S * TICK_HZ)
        if first > tick:
            return []
        self._tick, readings = tick, self._estimator.readings(Drive(self._signals, targets), np.arange(first, tick + 1))
        self._signals = {
            name: each.where(each.time_s > tick / TICK_HZ - KEPT_S) for name, each in self._signals.items()
        }
        return readings

    def notes(self) -> list[str]:
        late = f"{self._late:,} values came after their moment was judged, and served only later ones; raise --delay"
        out_of_range = (
            f"{self._out_of_range:,} values were out of range, and count as not measured; check the map's units"
        )
        return [late] * bool(self._late) + [out_of_range] * bool(self._out_of_range)


class LoadServer(AbstractContextManager["LoadServer"]):
    """Listens from the moment that it is made, on a thread of its own. Port 0 takes a free one."""

    def __init__(self, port: int, host: str = LOOPBACK, credentials: Path | None = None) -> None:
        self._newest, self._published_s = pb.Reading(), -math.inf
        self._changed, self._stop, started = asyncio.Event(), asyncio.Event(), Future[str]()
        serving = self._serve(host, port, credentials, started)
        self._thread = threading.Thread(target=asyncio.run, args=(serving,), name="grpc", daemon=True)
        self._thread.start()
        self.address = started.result()

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def publish(self, reading: LoadReading) -> None:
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
        return self._newest if fresh else LoadReading(clock_s(), reason="no recent reading").message()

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
