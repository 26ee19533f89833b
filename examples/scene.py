"""Shows a red circle on the first screen's target page, and times the key that answers it."""

import asyncio
import sys

from cockpit_gaze.api import gaze_pb2, scene
from cockpit_gaze.clients import AsyncGazeClient


async def main(*address: str) -> None:
    async with AsyncGazeClient(*address) as client:
        screen = (await client.rig()).screens[0]
        with client.present() as pages:
            await pages.show(gaze_pb2.Scene(circles=[scene.target(scene.middle(screen), radius_px=40)]))
            while not (shown := await pages.event()).shown:
                print(shown.hindered)
            while not (answer := await pages.event()).key:
                pass
            print(f"{answer.key} after {(answer.time_ns - shown.time_ns) / 1e6:.0f} ms")


asyncio.run(main(*sys.argv[1:]))
