"""What the console is shown of a camera, and what it is told of a wrong message."""

import asyncio
from dataclasses import replace

import aiohttp
import numpy as np

from cockpit_gaze.server import Server
from cockpit_gaze.server.console.console import CameraViews
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.profiles import Profiles
from cockpit_gaze.tracking import TrackingPipeline


def test_the_landmarks_of_a_mirrored_camera_lie_on_its_mirrored_picture(rig, stills):
    def landmarks(mirrored):
        camera = type(rig.cameras[1]).model_validate(dict(rig.cameras[1]) | {"mirrored": mirrored})
        tracker = TrackingPipeline(type(rig).model_validate(dict(rig) | {"cameras": [camera]}))
        frames = replace(stills[13], images={"centre": camera.view.unmirrored(stills[13].images["centre"])})
        step = Pipeline(Profiles(tracker, None), None, ()).track(frames)
        return np.array(CameraViews(tracker, with_pictures=True).of(step)["centre"]["landmarks"])

    np.testing.assert_allclose(landmarks(True), landmarks(False) * (-1, 1) + (1, 0), atol=0.002)


def test_a_page_that_sends_nonsense_is_told_to_load_again(rig):
    async def closing_words(url, talk):
        async with aiohttp.ClientSession() as web, web.ws_connect(f"{url}/socket/{talk}", origin=url) as socket:
            for text in ("", "nonsense"):
                await socket.send_str(text)
            while (message := await socket.receive()).type is aiohttp.WSMsgType.TEXT:
                pass
            return message.extra

    with Server(TrackingPipeline(rig), port=0) as server:
        url = server.open_console(0).partition("/?")[0]
        for talk in ("console", "screen?number=1"):
            assert asyncio.run(closing_words(url, talk)) == "The page sent something unexpected. Load it again."
