"""Serves a tracker's samples over gRPC, with health checks and reflection."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from cockpit_gaze.api import gaze_pb2, gaze_pb2_grpc
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.server.broadcast import MAX_SUBSCRIBERS, Broadcast
from cockpit_gaze.server.service import GazeService
from cockpit_gaze.server.statistics import Statistics
from cockpit_gaze.tracking import Tracker

HOST = "127.0.0.1"  # gaze is personal data, and the service has no authentication
SERVICE = gaze_pb2.DESCRIPTOR.services_by_name["GazeService"].full_name
MAX_CALLS = 2 * MAX_SUBSCRIBERS
MAX_REQUEST_BYTES = 64_000
GRACE_S = 2.0


class Server:
    """Listens from the moment that it is made. Port 0 takes a free one."""

    def __init__(self, tracker: Tracker, port: int) -> None:
        self._tracker, self._broadcast, self._statistics = tracker, Broadcast(), Statistics(tracker)
        self._service, self._health = GazeService(self._broadcast, self._statistics), health.HealthServicer()
        # With port reuse, a second server would silently take half of the first one's clients.
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_REQUEST_BYTES)]
        self._grpc = grpc.server(ThreadPoolExecutor(MAX_CALLS), options=options, maximum_concurrent_rpcs=MAX_CALLS)
        gaze_pb2_grpc.add_GazeServiceServicer_to_server(self._service, self._grpc)  # type: ignore[no-untyped-call]
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._grpc)
        reflection.enable_server_reflection([SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], self._grpc)
        self._health.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
        try:
            self.address = f"{HOST}:{self._grpc.add_insecure_port(f'{HOST}:{port}')}"
        except RuntimeError as error:
            raise GazeError(
                f"port {port} is in use or not allowed; stop what uses it, or pass another --port"
            ) from error
        self._grpc.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._health.enter_graceful_shutdown()
        self._broadcast.close()
        self._grpc.stop(GRACE_S).wait()

    def wait_for_client(self, timeout_s: float) -> bool:
        return self._broadcast.subscribed.wait(timeout_s)

    def run(self, frame_sets: Iterable[FrameSet]) -> None:
        """Tracks and publishes until the frame sets end. Clients are told of an error before it is raised."""
        try:
            for frames in frame_sets:
                self._broadcast.publish(self._tracker.track(frames))
                self._statistics.count(frames, now_ns())
        except Exception as error:
            self._service.failure = f"the tracker stopped: {str(error) or type(error).__name__}"
            raise
        finally:
            self._health.enter_graceful_shutdown()
            self._broadcast.close()
