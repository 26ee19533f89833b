"""What operators can see of a running service: its statistics, health, Prometheus metrics and JSON logs."""

import asyncio
import json
import logging
import os
import socket
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, NamedTuple

from grpc_health.v1.health_pb2 import HealthCheckResponse
from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from cockpit_gaze.api import TrackerWarning
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.api.wire import SERVICE
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig

WINDOW = 60  # samples
STALL_S, STALL_PERIODS = 2.0, 3  # without a sample for the longer of these, the pipeline hangs
PERIOD_S = 0.25
PREFIX = "cockpit_gaze_"
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}

log = logging.getLogger(__name__)


class _SampleTiming(NamedTuple):
    exposed_ns: int
    published_ns: int
    skew_ns: int | None
    warnings: Sequence[TrackerWarning]


class Statistics:
    def __init__(self, rig: Rig) -> None:
        self.samples = self.dropped_frame_sets = 0
        self._cameras, self._version = [camera.name for camera in rig.cameras], version("cockpit-gaze")
        self._stall_ns = 1e9 * max(STALL_S, STALL_PERIODS / rig.frame_rate_hz)
        self._missed: Counter[str] = Counter()
        self._delivering: set[str] = set()
        self._faults: Mapping[str, str] = {}
        self._recent: deque[_SampleTiming] = deque(maxlen=WINDOW)
        self._alive_ns: int | None = None
        self._stopped = self._playback = False
        self._lock = threading.Lock()

    def start(self, now_ns: int) -> None:
        self._alive_ns = now_ns

    def stop(self) -> None:
        self._stopped = True

    def count(
        self, frames: FrameSet, exposed_ns: int, published_ns: int, warnings: Sequence[TrackerWarning] = ()
    ) -> None:
        with self._lock:
            self.samples += 1
            self._playback |= not frames.live
            self.dropped_frame_sets += frames.dropped_before
            self._delivering, self._faults = set(frames.images), frames.faults
            self._missed.update(name for name in self._cameras if name not in frames.images)
            self._recent.append(_SampleTiming(exposed_ns, published_ns, frames.skew_ns, warnings))
            self._alive_ns = published_ns

    def state(self, now_ns: int) -> pb.PipelineState:
        if self._stopped:
            return pb.PIPELINE_STATE_STOPPED
        if self._alive_ns is None:
            return pb.PIPELINE_STATE_WAITING
        return pb.PIPELINE_STATE_STALLED if now_ns - self._alive_ns > self._stall_ns else pb.PIPELINE_STATE_RUNNING

    def message(self, now_ns: int) -> pb.GetStatusResponse:
        state = self.state(now_ns)
        running = state == pb.PIPELINE_STATE_RUNNING
        with self._lock:
            recent = list(self._recent) if running else []
            message = pb.GetStatusResponse(
                version=self._version, state=state, samples=self.samples, dropped_frame_sets=self.dropped_frame_sets
            )
            message.playback = self._playback
            for name in self._cameras:
                message.cameras.add(
                    name=name,
                    delivering=running and name in self._delivering,
                    missed_frames=self._missed[name],
                    fault=self._faults.get(name),
                )
        if recent:
            message.latency_ms = sum(each.published_ns - each.exposed_ns for each in recent) / len(recent) / 1e6
            if span_ns := recent[-1].published_ns - recent[0].published_ns:
                message.rate_hz = 1e9 * (len(recent) - 1) / span_ns
        if skews_ns := [each.skew_ns for each in recent if each.skew_ns is not None]:
            message.skew_ms = max(skews_ns) / 1e6
        for warning in {(each.cause, each.camera): each for timing in recent for each in timing.warnings}.values():
            message.warnings.add(**vars(warning))
        return message


async def report_health(health: Any, serving: bool) -> None:
    for name in ("", SERVICE.full_name):
        await health.set(name, HealthCheckResponse.SERVING if serving else HealthCheckResponse.NOT_SERVING)


async def watch(statistics: Statistics, health: Any) -> None:
    """Tells the health check, the log and systemd whether samples still come."""
    stalled = False
    while (state := statistics.state(now_ns())) != pb.PIPELINE_STATE_STOPPED:
        if stalled != (state == pb.PIPELINE_STATE_STALLED):
            if stalled := not stalled:
                log.warning("the pipeline has stalled: no samples come", extra={"event": "pipeline_stalled"})
            else:
                log.warning("the pipeline runs again", extra={"event": "pipeline_resumed"})
            await report_health(health, serving=not stalled)
        if not stalled:
            _notify_systemd(b"WATCHDOG=1")
        await asyncio.sleep(PERIOD_S)


def _notify_systemd(message: bytes) -> None:
    """As sd_notify(3) does, where a leading @ is the abstract namespace."""
    if sys.platform == "linux" and (address := os.environ.get("NOTIFY_SOCKET")):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message, "\0" + address[1:] if address.startswith("@") else address)


class _StatusCollector(Collector):
    """The service's status as Prometheus metrics. They hold no gaze, names of people or markers."""

    def __init__(self, status: Callable[[], pb.GetStatusResponse]) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        recording = status.recording
        for name, meaning, count in (
            ("samples", "Frame sets tracked", status.samples),
            ("dropped_frame_sets", "Frame sets replaced before they were tracked", status.dropped_frame_sets),
            ("dropped_samples", "Samples that streams lost by falling behind", status.dropped_samples),
            ("recording_skipped_frame_sets", "Pictures that came too fast to store", recording.skipped_frame_sets),
        ):
            yield CounterMetricFamily(PREFIX + name, meaning, count)
        for name, meaning, value, known in (
            ("running", "Whether samples come", status.state == pb.PIPELINE_STATE_RUNNING, True),
            ("clients", "Open streams", status.clients, True),
            ("recording", "Whether a recording runs", recording.active, True),
            ("recording_failed", "Whether the last recording ended by an error", recording.HasField("error"), True),
            ("rate_hertz", "Samples a second", status.rate_hz, status.HasField("rate_hz")),
            ("latency_seconds", "From exposure to sample", status.latency_ms / 1000, status.HasField("latency_ms")),
            ("skew_seconds", "The widest spread of exposures", status.skew_ms / 1000, status.HasField("skew_ms")),
        ):
            if known:
                yield GaugeMetricFamily(PREFIX + name, meaning, value)
        if status.HasField("flight_data"):
            flight = status.flight_data
            yield GaugeMetricFamily(PREFIX + "flight_data_coming", "Whether the simulator's data come", not flight.gap)
            yield CounterMetricFamily(PREFIX + "flight_data_gaps", "Gaps in the simulator's data", flight.gaps)
            yield CounterMetricFamily(
                PREFIX + "unreadable_datagrams", "From the simulator", flight.unreadable_datagrams
            )
        yield from _of_cameras(status)


def _of_cameras(status: pb.GetStatusResponse) -> tuple[Metric, ...]:
    delivering = GaugeMetricFamily(PREFIX + "camera_delivering", "Whether it gives pictures", labels=["camera"])
    missed = CounterMetricFamily(PREFIX + "camera_missed_frames", "Frame sets without it", labels=["camera"])
    faults = GaugeMetricFamily(PREFIX + "camera_fault", "Present while it has a fault", labels=["camera", "kind"])
    for camera in status.cameras:
        delivering.add_metric([camera.name], camera.delivering)
        missed.add_metric([camera.name], camera.missed_frames)
        if camera.fault:
            faults.add_metric([camera.name, camera.fault.partition(":")[0]], 1)
    return delivering, missed, faults


@contextmanager
def serving_metrics(status: Callable[[], pb.GetStatusResponse], port: int) -> Iterator[str]:
    """Gives their address, which is always on loopback: they have neither TLS nor a token."""
    registry = CollectorRegistry()
    registry.register(_StatusCollector(status))
    ProcessCollector(registry=registry)
    try:
        server, thread = start_http_server(port, LOOPBACK, registry)
    except OSError as error:
        raise GazeError(f"port {port} is in use or not allowed; pass another --metrics-port") from error
    try:
        yield f"http://{LOOPBACK}:{server.server_port}/metrics"
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        extras = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        return json.dumps(extras | entry, default=str)
