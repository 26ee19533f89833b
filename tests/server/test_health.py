"""What the service says of its cameras, its pipeline and its clients."""

import socket
import sys
from urllib.request import ProxyHandler, build_opener

import grpc
import pytest
from grpc._cython import cygrpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.clients import GazeClient, now_ns
from cockpit_gaze.server import monitoring
from cockpit_gaze.server.broadcast import Subscription
from cockpit_gaze.server.monitoring import serving_metrics
from cockpit_gaze.tracking import TrackingPipeline
from tests.service import PATIENCE_S, SMALL_WINDOW, blank, running, until

Health = health_pb2.HealthCheckResponse


def test_faults_skew_and_drops_show_in_the_status_and_the_metrics(rig, flight, monkeypatch):
    monkeypatch.setattr(monitoring, "STALL_S", PATIENCE_S)
    images = {name: flight[0].images[name] for name in ("left", "centre")}
    more = {"times_ns": {"left": 0, "centre": 2_000_000}, "faults": {"right": "unplugged: check its cable"}}
    with running(TrackingPipeline(rig)) as (server, feed), GazeClient(server.address) as client:
        assert (client.status().rate_hz, client.status().latency_ms, client.status().skew_ms) == (None,) * 3
        feed(blank(), FrameSet(4, now_ns(), images, dropped_before=3, **more))
        status = client.status()
        with serving_metrics(server.status, 0) as url, build_opener(ProxyHandler({})).open(url) as page:
            families = list(text_string_to_metric_families(page.read().decode()))
    assert (status.state, status.samples, status.dropped_frame_sets, status.skew_ms) == ("running", 2, 3, 2)
    assert vars(status.cameras["left"]) == {"delivering": True, "missed_frames": 1, "fault": None}
    assert vars(status.cameras["right"]) == {"delivering": False, "missed_frames": 2, "fault": more["faults"]["right"]}
    metrics = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert metrics["cockpit_gaze_camera_fault", "right", "unplugged"] == 1
    assert metrics["cockpit_gaze_camera_delivering", "right"] == 0
    assert (metrics["cockpit_gaze_skew_seconds",], metrics["cockpit_gaze_samples_total",]) == (0.002, 2)
    assert url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("service", ["", "cockpit_gaze.v1.GazeService"])
def test_a_hung_pipeline_is_not_serving_until_samples_come_again(rig, service, monkeypatch):
    monkeypatch.setattr(monitoring, "STALL_S", 0.5)
    with running(TrackingPipeline(rig)) as (server, feed), grpc.insecure_channel(server.address) as channel:

        def health():
            return health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service)).status

        feed(blank(), blank())
        until(lambda: server.status().state == pb.PIPELINE_STATE_STALLED and health() == Health.NOT_SERVING)
        assert not server.status().HasField("rate_hz")
        until(lambda: feed(blank()) or health() == Health.SERVING)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's sockets")
def test_systemd_hears_that_samples_come(rig, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")  # a free name in the abstract namespace
        listener.settimeout(PATIENCE_S)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + listener.getsockname()[1:].decode())
        with running(TrackingPipeline(rig)):
            assert listener.recv(100) == b"WATCHDOG=1"


def test_a_client_that_stops_reading_holds_up_nobody_and_is_told_what_it_lost(rig):
    with (
        running(TrackingPipeline(rig)) as (server, feed),
        grpc.insecure_channel(server.address, SMALL_WINDOW) as stalling,
        grpc.insecure_channel(server.address) as reading,
    ):
        stalled, keen = (GazeServiceStub(each).StreamGaze(pb.StreamGazeRequest()) for each in (stalling, reading))
        until(lambda: server.status().clients == 2)
        sent = 0
        while not server.status().dropped_samples:
            feed(*(blank() for _ in range(100)))
            assert [next(keen).sequence for _ in range(100)] == list(range(sent + 1, sent + 101))
            sent += 100
            assert sent < 20_000
        received = [next(stalled)]
        while received[-1].sequence < sent:
            received.append(next(stalled))
        assert 0 < received[-1].dropped_samples == sent - len(received)


def test_a_write_that_fails_because_the_client_has_gone_is_not_logged_as_a_fault(rig, caplog, monkeypatch):
    def lost_race(_):
        """What gRPC raises when it sees the failed write before the hang-up, which a test cannot arrange."""
        raise cygrpc.ExecuteBatchError

    monkeypatch.setattr(Subscription, "take", lost_race)
    with running(TrackingPipeline(rig)) as (server, _), grpc.insecure_channel(server.address) as channel:
        stream = GazeServiceStub(channel).StreamGaze(pb.StreamGazeRequest())
        stream.initial_metadata()
        until(lambda: not server.status().clients)
        stream.cancel()
    assert not [record for record in caplog.records if record.name.startswith("grpc")]
