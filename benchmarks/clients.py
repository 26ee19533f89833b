"""Streams the demo's rendered flight at 30 Hz to 1 client, and then to 100 beside one that never reads.

python -m benchmarks.clients

Run it from the checkout, on an idle machine. The server tracks in a process of its own. The readers are the SDK's
asyncio clients, each with its own connection, and share this process, so the last of them waits for the other 99.
Exits with 1 if a limit is missed.
"""

import asyncio
import sys
from contextlib import aclosing

import grpc
import numpy as np

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.clients import AsyncGazeClient, now_ns
from tests.recordings import DEMO
from tests.service import SMALL_WINDOW, serving

MIN_RATE_HZ = 29  # a busy machine slows the playback, which would make the task easier
SETTLING_SAMPLES = 60  # for every reader to connect


async def read(address: str, wanted: range) -> list[float]:
    """The milliseconds from the finished sample to this reader, for each wanted sample that came."""
    delays_ms = []
    async with AsyncGazeClient(address, reconnect_s=0) as client, aclosing(client.gaze()) as samples:
        async for sample in samples:
            if sample.sequence >= wanted.stop:
                break
            if sample.sequence in wanted:
                delays_ms.append((now_ns() - sample.published_ns) / 1e6)  # one machine, so one clock
    return delays_ms


async def measure(address: str, title: str, readers: int, samples: int, limit_ms: float) -> bool:
    async with AsyncGazeClient(address) as client:
        before, start_ns = await client.status(), now_ns()
        wanted = range(before.samples + SETTLING_SAMPLES, before.samples + SETTLING_SAMPLES + samples)
        delays_ms = np.concatenate(await asyncio.gather(*(read(address, wanted) for _ in range(readers))))
        after, end_ns = await client.status(), now_ns()
    missed, (median_ms, tail_ms) = readers * samples - len(delays_ms), np.percentile(delays_ms, (50, 99))
    rate_hz = 1e9 * (after.samples - before.samples) / (end_ns - start_ns)
    print(
        f"{title}: {samples} samples at {rate_hz:.1f} Hz,"
        f" {missed} missed by readers, {after.dropped_samples} dropped by the server; median {median_ms:.2f} ms,"
        f" 99th percentile {tail_ms:.2f} ms (limit {limit_ms:g}), most {delays_ms.max():.2f} ms"
    )
    return not missed and tail_ms < limit_ms and rate_hz >= MIN_RATE_HZ


async def main() -> bool:
    with serving("--recording", DEMO / "flight", "--loop") as (_, address):
        alone = await measure(address, "1 client", 1, 450, limit_ms=10)
        async with grpc.aio.insecure_channel(address, SMALL_WINDOW) as channel:
            stalled = GazeServiceStub(channel).StreamGaze(pb.StreamGazeRequest())
            await stalled.initial_metadata()
            # Longer than the server's backlog, so that the stalled stream overflows.
            crowded = await measure(address, "100 clients and one that never reads", 100, 810, limit_ms=30)
    return alone and crowded


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
