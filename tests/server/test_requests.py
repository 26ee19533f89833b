"""Markers, profiles and the clock, and requests that must be refused."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.clients import GazeClient, ScreenPoint, ServiceError, now_ns
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.server import ProfileStore, Server, limits
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.tracking import TrackingPipeline
from tests.service import running, until

Code = grpc.StatusCode


@pytest.fixture(scope="module")
def client(rig):
    with Server(TrackingPipeline(rig), port=0) as server, GazeClient(server.address) as client:
        yield client


def test_on_one_machine_the_clock_offset_is_zero_within_its_stated_error(client):
    clock = client.clock_offset()
    assert abs(clock.offset_ns) <= clock.round_trip_ns / 2 + 1
    assert clock.spread_ns > 0


@pytest.mark.parametrize(
    ("call", "code", "cause"),
    [
        (lambda client: client.mark(""), Code.INVALID_ARGUMENT, "is empty"),
        (lambda client: client.mark("a\nb"), Code.INVALID_ARGUMENT, "one plain line"),
        (lambda client: client.mark("é" * 2049), Code.INVALID_ARGUMENT, "the limit is 4096"),
        (lambda client: client.mark("x" * 70_000), Code.RESOURCE_EXHAUSTED, "64000"),
        (lambda client: client.mark("x", 1_800_000_000 * 10**9), Code.INVALID_ARGUMENT, "GetClock"),
        (lambda client: next(client.gaze(-1)), Code.INVALID_ARGUMENT, "max_rate_hz is -1"),
        (lambda client: next(client.angles(math.nan)), Code.INVALID_ARGUMENT, "max_rate_hz is nan"),
        (lambda client: client.store_target(ScreenPoint(9, 0, 0)), Code.INVALID_ARGUMENT, "no screen 9"),
        (lambda client: client.store_target(ScreenPoint(1, math.nan, 0)), Code.INVALID_ARGUMENT, "outside screen 1"),
        (lambda client: client.start_recording(), Code.FAILED_PRECONDITION, "--record DIR"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, call, code, cause):
    with pytest.raises(ServiceError, match=cause) as caught:
        call(client)
    assert caught.value.code is code


def test_a_marker_says_when_no_recording_took_it(client):
    assert client.mark("take-off") is False


def test_markers_past_the_limit_are_refused(rig, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MARKERS_PER_S", 0.001)
    with Server(TrackingPipeline(rig), port=0) as server, GazeClient(server.address) as client:
        client.mark("first")
        with pytest.raises(ServiceError, match="markers a second") as caught:
            client.mark("second")
    assert caught.value.code is Code.RESOURCE_EXHAUSTED


@given(st.lists(st.integers(0, 300_000_000), max_size=200))
def test_a_pace_never_admits_more_than_its_rate_and_lead(steps_ns):
    limiter, time_ns, admitted = limits.RateLimiter(10, lead=5), 0, 0
    for step_ns in steps_ns:
        time_ns += step_ns
        admitted += limiter.admits(time_ns)
        assert admitted <= 10 * time_ns / 1e9 + 6


def test_a_client_changes_the_profile_by_name_and_never_by_path(rig, profile, flight, tmp_path):
    profile.save(tmp_path / "people/ada.json")
    profile.save(tmp_path / "outside.json")
    (tmp_path / "people/broken.json").write_text("{")
    store = ProfileStore(partial(load_pipeline, rig), tmp_path / "people")
    with (
        running(store.load(None), store=store) as (server, feed),
        ThreadPoolExecutor(1) as pool,
        GazeClient(server.address) as client,
    ):
        samples = client.gaze()
        first = pool.submit(next, samples)
        until(lambda: client.status().clients)
        feed(flight[0])
        assert client.profiles() == ["ada", "broken"]
        client.set_profile("ada")
        feed(flight[0])
        assert first.result().point != next(samples).point == TrackingPipeline(rig, profile).track(flight[0]).gaze.point
        for name in ("../outside", str(tmp_path / "outside"), "ada.json", "broken"):
            with pytest.raises(ServiceError, match=r"no profile|cannot be parsed"):
                client.set_profile(name)
        assert (client.status().profile, client.status().calibrated) == ("ada", True)
        client.set_profile(None)
        assert (client.status().profile, client.status().calibrated) == (None, False)


def test_a_recordings_name_and_markers_are_kept_but_never_name_a_file(rig, tmp_path):
    recorder = Recorder(tmp_path / "in/side", rig)
    with running(TrackingPipeline(rig), recorder=recorder) as (server, _), GazeClient(server.address) as client:
        started = client.start_recording("../../flight")
        with pytest.raises(ServiceError, match="is running; stop it first"):
            client.start_recording()
        seen_ns = now_ns() - 5 * 10**9
        assert client.mark("now")
        clock = client.clock_offset()
        assert client.mark("earlier", seen_ns)
        stopped = client.stop_recording()
        assert not client.mark("too late")
    assert (started.active, stopped.active, stopped.markers) == (True, False, 2)
    assert not list(tmp_path.rglob("*flight*"))
    recorded = RecordedLog(tmp_path / "in/side" / stopped.folder)
    assert recorded.metadata["name"] == "../../flight"
    assert [marker.text for marker in recorded.markers()] == ["earlier", "now"]
    assert recorded.markers()[0].time_ns == seen_ns + clock.offset_ns


def test_a_closed_client_says_so(client):
    with GazeClient(client.address) as own:
        assert own.mark("a time that was computed as a float", float(now_ns())) is False
    with pytest.raises(ServiceError, match="this client has been closed"):
        own.status()
