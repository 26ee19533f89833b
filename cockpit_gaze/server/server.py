"""Serves a tracker's samples over gRPC, with health checks and reflection."""

import asyncio
import gc
import threading
from collections.abc import Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from grpc_health.v1 import health, health_pb2_grpc

from cockpit_gaze.api import CONSOLE_PORT
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import LOOPBACK, new_token, shared_with_owner
from cockpit_gaze.api.listening import bound_server
from cockpit_gaze.api.wire import SERVICE
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.server import limits, monitoring
from cockpit_gaze.server.broadcast import EncodedSample
from cockpit_gaze.server.console.console import Console
from cockpit_gaze.server.pipeline import Pipeline, PipelineStep
from cockpit_gaze.server.profiles import Profiles
from cockpit_gaze.server.service import Crew
from cockpit_gaze.tracking import TrackingPipeline

GRACE_S = 2.0
STOPPING = "the server was stopped"
Result = TypeVar("Result")


class Server(AbstractContextManager["Server"]):
    """Listens from the moment that it is made. Port 0 takes a free one.

    All clients share one event loop on a thread of its own: a thread for each would spend its time on the GIL.
    """

    def __init__(
        self,
        tracker: TrackingPipeline | Sequence[Pipeline],
        port: int,
        *,
        host: str = LOOPBACK,
        credentials: Path | None = None,
        playback: bool = False,
    ) -> None:
        """It serves one tracker as it is, or a pipeline for each seat, which brings profiles, recorder and outputs."""
        pipelines = tracker if isinstance(tracker, Sequence) else [Pipeline(Profiles(tracker, None), None, ())]
        self._host, self._credentials, self._recorder = host, credentials, pipelines[0].recorder
        self._console: Console | None = None
        self._token, self._cleanup = None if credentials else new_token(), ExitStack()
        self._crew = Crew(pipelines, playback, self._token)
        self._services = self._crew.services
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(limits.MAX_SLOW_CALLS, "call"))
        self._thread = threading.Thread(target=self._loop.run_forever, name="grpc", daemon=True)
        self._thread.start()
        try:
            self.address = self._on_loop(self._listen(host, port, credentials))
        except BaseException:
            self._stop_loop()
            raise

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        self._on_loop(self._end_samples(STOPPING))
        self._on_loop(self._stop_listening())
        self._stop_loop()

    def status(self) -> pb.GetStatusResponse:
        """That of the first seat, with the cameras of all."""
        status, *others = (each.status() for each in self._services)
        for other in others:
            listed = {camera.name for camera in status.cameras}
            status.cameras.extend(camera for camera in other.cameras if camera.name not in listed)
            status.clients += other.clients
            status.dropped_samples += other.dropped_samples
        return status

    def open_console(self, port: int | None, rig_file: Path | None = None) -> str:
        """Serves the console and the target pages on the same host, under the same rules.

        None is the usual port or, if a second server has that, a free one. Returns the console's address. That holds
        the owner's token, but never the lasting one of the credentials. Areas that are drawn are saved in `rig_file`.
        """
        if port is None:
            with suppress(GazeError):
                return self.open_console(CONSOLE_PORT, rig_file)
        console = Console(self._crew, self._credentials, rig_file)
        url = self._on_loop(console.site.start(port or 0, self._host))
        self._console, self._crew.displays.served = console, True
        if self._token is None:
            return url
        self._cleanup.enter_context(shared_with_owner(self._token, self.address))
        return f"{url}?token={self._token}"

    def wait_for_client(self, timeout_s: float) -> bool:
        return self._crew.subscribed.wait(timeout_s)

    def run(self, frame_sets: Iterable[FrameSet]) -> None:
        """Tracks and publishes until the frame sets end. Clients are told of an error before it is raised."""
        failure: str | None = STOPPING
        first, *others = (each.pipeline for each in self._services)
        for pipeline in (first, *others):
            pipeline.statistics.start(now_ns())
        gc.freeze()  # a full collection of all that was imported would stop the tracker for a tenth of a second
        try:
            with ThreadPoolExecutor(len(self._services), "seat") as pool:
                for frames in frame_sets:
                    beside = [pool.submit(pipeline.track, frames) for pipeline in others]
                    self._publish([first.track(frames), *(each.result() for each in beside)])
            failure = None
        except Exception as error:
            failure = f"the tracker stopped: {str(error) or type(error).__name__}"
            raise
        finally:
            gc.unfreeze()
            if self._loop.is_running():
                self._on_loop(self._end_samples(failure))

    def _publish(self, steps: Sequence[PipelineStep]) -> None:
        if self._recorder:  # first, so that a sample which a client has seen is in the recording that it then stops
            with self._recorder.lock:
                for step in steps:
                    self._recorder.add_sample(step.message, step.frames, step.profile)
        for service, step in zip(self._services, steps, strict=True):
            self._loop.call_soon_threadsafe(service.broadcast.publish, EncodedSample(step.message))
            service.pipeline.pass_on(step)

    async def _listen(self, host: str, port: int, credentials: Path | None) -> str:
        self._grpc, address = bound_server(host, port, credentials, [SERVICE.full_name, health.SERVICE_NAME])
        self._grpc.add_generic_rpc_handlers([self._crew.handler()])
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._grpc)
        await monitoring.report_health(self._health, serving=True)
        await self._grpc.start()
        self._watchdog = asyncio.create_task(monitoring.watch(self._services[0].pipeline.statistics, self._health))
        return address

    async def _end_samples(self, failure: str | None) -> None:
        for service in self._services:
            service.pipeline.statistics.stop()
        await self._health.enter_graceful_shutdown()
        for service in self._services:
            service.broadcast.close(failure)

    async def _stop_listening(self) -> None:
        self._watchdog.cancel()
        if self._console:
            await self._console.close()
        await self._grpc.stop(GRACE_S)
        if calls := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(calls, timeout=GRACE_S)
        await self._loop.shutdown_default_executor()

    def _on_loop(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _stop_loop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
