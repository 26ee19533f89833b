"""Both clients against a server that goes away."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import pytest

from cockpit_gaze.clients import AsyncGazeClient, GazeClient, Newest, ServiceError
from cockpit_gaze.tracking import TrackingPipeline
from tests.service import PATIENCE_S, blank, running, until


def blocking(address, received, reconnect_s):
    with GazeClient(address, reconnect_s=reconnect_s) as client:
        for sample in client.gaze():
            received.append(sample)
            if len(received) == 3:
                return


def asynchronous(address, received, reconnect_s):
    async def read():
        async with AsyncGazeClient(address, reconnect_s=reconnect_s) as client, aclosing(client.gaze()) as samples:
            async for sample in samples:
                received.append(sample)
                if len(received) == 3:
                    return

    asyncio.run(read())


@pytest.mark.parametrize("read", [blocking, asynchronous])
def test_a_stream_outlives_a_restart_and_reports_the_gap(rig, read):
    received = []
    with ThreadPoolExecutor(1) as pool:
        with running(TrackingPipeline(rig)) as (server, feed):
            reading = pool.submit(read, server.address, received, PATIENCE_S)
            assert server.wait_for_client(PATIENCE_S)
            feed(blank())
            until(lambda: received)
        with running(TrackingPipeline(rig), int(server.address.split(":")[1])) as (server, feed):
            assert server.wait_for_client(PATIENCE_S)
            feed(blank(), blank())
            reading.result()
    first, gap, last = (sample.gap for sample in received)
    assert (first, gap.reconnected, gap.samples, last) == (None, True, None, None)
    assert gap.duration_s > 0


@pytest.mark.parametrize("read", [blocking, asynchronous])
def test_a_stream_gives_up_with_the_first_cause(rig, read):
    with ThreadPoolExecutor(1) as pool:
        with running(TrackingPipeline(rig)) as (server, _):
            reading = pool.submit(read, server.address, [], 0.3)
            assert server.wait_for_client(PATIENCE_S)
        with pytest.raises(ServiceError, match=r"the server was stopped; it was not back within 0\.3 s"):
            reading.result()


def test_closing_a_client_ends_its_streams(rig):
    async def read_and_close(address):
        client = AsyncGazeClient(address, reconnect_s=math.inf)
        reading = asyncio.ensure_future(anext(client.gaze(), None))
        while not (await client.status()).clients:
            pass
        await client.close()
        return await reading

    with running(TrackingPipeline(rig)) as (server, _), ThreadPoolExecutor(1) as pool:
        assert asyncio.run(read_and_close(server.address)) is None
        until(lambda: not server.status().clients)
        with GazeClient(server.address, reconnect_s=math.inf) as client:
            reading = pool.submit(list, client.gaze())
            until(lambda: client.status().clients)
        assert reading.result() == []


def test_the_newest_sample_expires_when_no_other_follows(rig):
    with running(TrackingPipeline(rig)) as (server, feed), GazeClient(server.address) as client:
        newest = Newest(client.gaze())
        assert server.wait_for_client(PATIENCE_S)
        assert newest.get(math.inf) is None
        feed(blank(0), blank(1))
        until(lambda: (sample := newest.get(math.inf)) and sample.frame == 1)
        until(lambda: newest.get() is None)
