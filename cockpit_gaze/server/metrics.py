"""The service's status as Prometheus metrics. They hold no gaze, names of people or markers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.errors import GazeError

PREFIX = "cockpit_gaze_"


class _StatusCollector(Collector):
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
