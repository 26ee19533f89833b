"""A real server on loopback, read through the SDK."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.clients import AsyncGazeClient, GazeClient, ServiceError, Status
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.server import Server
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import EXAMPLES


@pytest.fixture
def server(rig, profile):
    with Server(TrackingPipeline(rig, profile), port=0) as server:
        yield server


@pytest.fixture
def client(server):
    with GazeClient(server.address, reconnect_s=0) as client:
        yield client


def collect(server, client, frame_sets, *readers, waiting=0):
    """Runs the frame sets once every reader has subscribed, and returns what each read."""
    with ThreadPoolExecutor(len(readers)) as pool:
        results = [pool.submit(reader) for reader in readers]
        while client.status().clients < len(readers) + waiting:
            assert not any(result.done() for result in results)
        server.run(frame_sets)
        return [result.result() for result in results]


@pytest.fixture(scope="module")
def streams(rig, profile, flight):
    """The flight as the gaze stream gives it, as the angle stream does, and as that does at 2 Hz."""
    with Server(TrackingPipeline(rig, profile), port=0) as server, GazeClient(server.address, reconnect_s=0) as client:
        opened = client.gaze(), client.angles(), client.angles(rate_hz=2)
        return collect(server, client, flight, *(partial(list, stream) for stream in opened))


def test_head_and_eye_in_head_compose_to_the_gaze(streams):
    seen = [sample for sample in streams[1] if sample.status is Status.OK]
    assert len(seen) > 60
    assert max(abs(sample.head.yaw_deg) for sample in seen) > 20
    assert max(abs(sample.eye_in_head.yaw_deg) for sample in seen) > 10
    for sample in seen:
        assert (
            angle_between_deg(sample.head.rotation() @ sample.eye_in_head.direction(), sample.gaze.direction()) < 1e-6
        )


def test_both_streams_get_every_sample_and_the_ray_meets_the_pixel(streams, flight, rig):
    gazes, angles, _ = streams
    assert [(sample.frame, sample.time_ns) for sample in gazes] == [(each.number, each.time_ns) for each in flight]
    assert [(sample.sequence, sample.gap) for sample in gazes] == [(n + 1, None) for n in range(len(flight))]
    assert [sample.gaze for sample in gazes] == [sample.gaze for sample in angles]
    first = gazes[0]
    point = rig.surfaces.intersect(np.array(first.eye_position_mm), first.gaze.direction()).point
    assert vars(first.point) == pytest.approx(vars(point))


def test_a_slower_stream_has_fewer_samples_but_every_event(streams):
    every, _, few = streams
    assert 5 <= len(few) <= 7
    assert not any(sample.gap for sample in few)
    events = [event for sample in every for event in sample.events]
    assert len(events) > 3
    assert [event for sample in few for event in sample.events] == events


def test_the_rig_and_its_areas_reach_the_client(rig, profile, flight):
    areas = [
        {"name": "left screen", "screen": 1, "top_left_px": (0, 0), "size_px": (1920, 1080)},
        {
            "name": "roof",
            "top_left_mm": (0, 900, -500),
            "top_right_mm": (99, 900, -500),
            "bottom_left_mm": (0, 800, -500),
        },
    ]
    rig = Rig.model_validate(rig.model_dump() | {"areas": areas})
    with Server(TrackingPipeline(rig, profile), port=0) as server, GazeClient(server.address) as client:
        assert client.rig().model_dump() == rig.model_dump()
        with grpc.insecure_channel(server.address) as channel:
            plain = GazeServiceStub(channel).GetRig(pb.GetRigRequest())
        ((sample,),) = collect(server, client, flight[:1], lambda: list(client.gaze()))
    assert (plain.areas[0].on_screen.width_px, plain.areas[1].in_cockpit.top_right.x_mm) == (1920, 99)
    assert [screen.name for screen in plain.screens] == ["left", "centre", "right"]
    assert (sample.areas, sample.head_areas) == (("left screen",), ("left screen",))


def test_curved_screens_shaped_areas_and_a_position_on_a_panel_reach_the_client(rig, profile, flight):
    cylinder, dome = (Rig.load(EXAMPLES / f"{name}.toml") for name in ("cylinder", "collimated"))
    glass = rig.screens[0].model_dump(exclude={"number", "size_px"}) | {"transparent": True}
    screens = [cylinder.screens[0], dome.screens[0].model_copy(update={"number": 2})]
    curved = Rig.model_validate(dict(rig) | {"screens": screens, "areas": [glass, *cylinder.areas]})
    with Server(TrackingPipeline(curved, profile), port=0) as server, GazeClient(server.address) as client:
        assert client.rig() == curved
        with grpc.insecure_channel(server.address) as channel:
            plain = GazeServiceStub(channel).GetRig(pb.GetRigRequest())
        ((sample,),) = collect(server, client, flight[:1], lambda: list(client.gaze()))
    shapes = [(pb.SCREEN_SHAPE_CYLINDER, False), (pb.SCREEN_SHAPE_DOME, True)]
    assert [(screen.shape, screen.collimated) for screen in plain.screens] == shapes
    assert min(point.z_mm for point in plain.screens[0].outline) == pytest.approx(-2500, abs=1)
    dial, runway = plain.areas[2], plain.areas[4]
    assert (dial.outline.panel, max(dial.outline.x), dial.groups) == ("instrument panel", 495, ["flight instruments"])
    assert (runway.outline.screen, runway.outline.y, plain.areas[0].transparent) == (1, [1100, 1100, 1700, 1700], True)
    ray = np.array(sample.eye_position_mm), sample.gaze.direction()
    expected_mm = rig.screens[0].intersect(*ray)[0] / (1920, 1080) * (527, 296)
    assert (sample.point.screen, sample.panel_point.panel) == (1, "left")
    assert (sample.panel_point.x_mm, sample.panel_point.y_mm) == pytest.approx(expected_mm, abs=0.1)


def test_what_was_not_measured_is_none(server, client, flight):
    frame_sets = [flight[38], replace(flight[39], images={})]
    gazes, angles = collect(server, client, frame_sets, lambda: list(client.gaze()), lambda: list(client.angles()))
    assert [sample.status for sample in gazes] == [Status.EYES_CLOSED, Status.NO_FRAMES]
    assert (gazes[0].gaze, gazes[0].point, gazes[0].uncertainty_deg, angles[0].eye_in_head) == (None,) * 4
    assert angles[0].head.yaw_deg < -10
    assert (gazes[1].eye_position_mm, gazes[1].camera, angles[1].head, angles[1].eye_opening_mm) == (None,) * 4


def test_the_async_client_reads_what_the_blocking_one_does(server, client, flight):
    async def read(method):
        async with AsyncGazeClient(server.address) as other:
            assert (await other.status()).calibrated
            return [sample async for sample in getattr(other, method)()]

    async def read_both():
        return await asyncio.gather(read("gaze"), read("angles"))

    readers = lambda: list(client.gaze()), lambda: list(client.angles())
    with ThreadPoolExecutor(1) as pool:
        awaited = pool.submit(asyncio.run, read_both())
        while client.status().clients < 2:
            assert not awaited.done()
        blocking = collect(server, client, flight[:5], *readers, waiting=2)
    assert len(blocking[0]) == 5
    for ours, theirs in zip(chain(*awaited.result()), chain(*blocking), strict=True):
        assert replace(ours, local_time_ns=0, age_s=0) == replace(theirs, local_time_ns=0, age_s=0)


def test_a_dead_pipeline_tells_its_clients_and_the_health_check(server, client, flight):
    def failing():
        yield flight[0]
        raise GazeError("left/1.jpg: is damaged")

    with grpc.insecure_channel(server.address) as channel, ThreadPoolExecutor(1) as pool:
        request = health_pb2.HealthCheckRequest(service="cockpit_gaze.v1.GazeService")
        check = health_pb2_grpc.HealthStub(channel).Check
        assert check(request).status == health_pb2.HealthCheckResponse.SERVING
        reading = pool.submit(list, client.gaze())
        assert server.wait_for_client(30)
        with pytest.raises(GazeError):
            server.run(failing())
        with pytest.raises(ServiceError, match=r"the tracker stopped: left/1\.jpg: is damaged"):
            reading.result()
        assert check(request).status == health_pb2.HealthCheckResponse.NOT_SERVING


def test_reflection_describes_the_service(server):
    with grpc.insecure_channel(server.address) as channel:
        described = ProtoReflectionDescriptorDatabase(channel).FindFileContainingSymbol("cockpit_gaze.v1.GazeService")
    assert [method.name for method in described.service[0].method][:2] == ["StreamGaze", "StreamAngles"]


def test_it_listens_on_loopback_and_will_not_share_its_port(server, rig):
    host, port = server.address.split(":")
    assert host == "127.0.0.1"
    with pytest.raises(GazeError, match=f"port {port} is in use"):
        Server(TrackingPipeline(rig), int(port))


def test_a_client_of_a_stopped_server_is_told_what_to_do(rig):
    with Server(TrackingPipeline(rig), port=0) as server:
        pass
    with GazeClient(server.address) as client, pytest.raises(ServiceError, match="start one with `cockpit-gaze serve`"):
        next(client.gaze())
