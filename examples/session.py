"""Records a short trial with markers: python examples/session.py [HOST:PORT]

Start the service with `--record DIR --standby`.
"""

import asyncio
import sys
from contextlib import aclosing

from cockpit_gaze.clients import AsyncGazeClient

SAMPLES = 10


async def main() -> None:
    async with AsyncGazeClient(*sys.argv[1:]) as client:
        clock = await client.clock_offset()
        print(f"The server's clock is {clock.offset_ns / 1e6:+.2f} ms from ours, spread {clock.spread_ns / 1e6:.2f} ms")
        await client.start_recording("example trial")
        await client.mark("trial starts")
        async with aclosing(client.gaze(rate_hz=10)) as samples:
            for _ in range(SAMPLES):
                sample = await anext(samples)
                if sample.gap:
                    print("Lost:", sample.gap)
                if not sample.stale:
                    print(sample.status, sample.point, sample.areas)
        await client.mark("trial ends")
        recording = await client.stop_recording()
        print(f"{recording.folder}: {recording.samples} samples, {recording.markers} markers")


asyncio.run(main())
