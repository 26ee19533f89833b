"""A two-way call ends even if its last request comes while the server is writing."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import grpc
import pytest

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.server.service import GazeService
from cockpit_gaze.tracking import TrackingPipeline
from tests.service import running

SCENE, WRONG_SCENE = pb.PresentRequest(scene={}), pb.PresentRequest(scene={"background": "red"})


def during_the_first_write(method):
    """All that follows the first request is there as soon as the first write has begun."""

    async def racing(service, requests, context):
        (first, *rest), writing = [each async for each in requests], asyncio.Event()

        async def held_back():
            yield first
            await writing.wait()
            for each in rest:
                yield each

        async def write(response):
            writing.set()
            await asyncio.sleep(0)
            await context.write(response)

        await method(
            service, held_back(), SimpleNamespace(write=write, invocation_metadata=context.invocation_metadata)
        )

    return racing


@pytest.mark.parametrize(
    ("method", "requests", "code"),
    [
        ("Present", [SCENE], grpc.StatusCode.OK),
        ("Present", [SCENE, WRONG_SCENE], grpc.StatusCode.INVALID_ARGUMENT),
        ("DrawTargets", [pb.DrawTargetsRequest(screen=1)], grpc.StatusCode.OK),
    ],
)
def test_the_client_hears_how_it_ended(rig, monkeypatch, method, requests, code):
    monkeypatch.setattr(GazeService, method, during_the_first_write(getattr(GazeService, method)))
    with running(TrackingPipeline(rig)) as (server, _), grpc.insecure_channel(server.address) as channel:
        server.open_console(0)
        for _ in range(5):  # the write may yet win the race
            call = getattr(GazeServiceStub(channel), method)(iter(requests), timeout=30)
            with suppress(grpc.RpcError):
                list(call)
            assert call.code() == code
