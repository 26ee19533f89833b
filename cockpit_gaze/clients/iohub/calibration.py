"""Runs the service's calibration in a window of the experiment's, which stands in for the screen's target page."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any, Protocol

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.scene import message
from cockpit_gaze.clients import AsyncGazeClient, Calibration
from cockpit_gaze.clients.iohub.link import PluginSettings
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Screen
from cockpit_gaze.tasks import first_of

GRIDS = {"THREE_POINTS": 5, "FIVE_POINTS": 5, "NINE_POINTS": 9, "THIRTEEN_POINTS": 16}  # the service's next larger
OK, FAILED, ABORTED = "CALIBRATION_OK", "CALIBRATION_FAILED", "CALIBRATION_ABORTED"
PAUSE_S = 0.002  # between frames, for the service's messages


class TargetWindow(Protocol):
    def draw(self, scene: pb.Scene) -> None:
        """Returns once it is on the screen."""

    def keys(self) -> Sequence[str]:
        """The keys that were pressed since the last call, such as "space" and "escape"."""


def run_calibration(
    settings: PluginSettings, screen: Screen, layout: str | None, window: TargetWindow
) -> dict[str, Any]:
    """Calibrates and validates until the participant has seen a result, and gives the last, as plain values.

    A calibration that passes is saved under a new name and put to use. Otherwise the service's profile stays.
    """
    while True:
        try:
            result = asyncio.run(_calibrate(settings, screen, GRIDS.get(layout or "", 0), window))
        except GazeError as error:
            result = {"RESULT": FAILED, "message": str(error)}
        if result["RESULT"] == ABORTED:
            return result
        verdict = "The calibration is saved." if result["RESULT"] == OK else "The calibration failed."
        scene = message([screen], verdict, result["message"], "", "Press space to go on, or R to calibrate again.")
        while not (keys := {"space", "escape", "r"}.intersection(window.keys())):
            window.draw(scene)
        if "r" not in keys:
            return result


async def _calibrate(settings: PluginSettings, screen: Screen, points: int, window: TargetWindow) -> dict[str, Any]:
    shown = pb.DrawTargetsResponse()

    async def follow() -> None:
        nonlocal shown
        while True:
            shown = await page.change()

    async def draw() -> None:
        """Draws each scene and passes on the space key, until Esc is pressed."""
        drawn = None
        while "escape" not in (keys := window.keys()):
            if "space" in keys:
                await page.press("space")
            window.draw((current := shown).scene)
            if current is not drawn and current.HasField("scene"):
                await page.drawn((drawn := current).serial)
            await asyncio.sleep(PAUSE_S)

    client = AsyncGazeClient(settings.address, credentials=settings.credentials, seat=settings.seat, reconnect_s=0)
    async with client, client.target_page(screen.number) as page:
        await page.change()  # the service now has the page
        found: Calibration | None = await first_of(client.calibrate([screen.number], points), follow(), draw())
        if found is None:
            return {"RESULT": ABORTED}
        validation = found.validation
        result = {"grade": validation.grade, **asdict(validation.quality), "warnings": list(validation.warnings)}
        if validation.grade == "failed":
            return result | {"RESULT": FAILED, "message": validation.shortfall}
        await client.accept(found, name := _profile_name(settings.participant))
        return result | {"RESULT": OK, "message": f"It is {validation.grade}: {validation.quality}", "profile": name}


def _profile_name(participant: str) -> str:
    """A name with the time in it, so that it replaces nobody's profile."""
    plain = "".join(letter if letter.isalnum() else "_" for letter in participant[:40]) or "PsychoPy"
    return f"{plain} {datetime.now():%Y-%m-%d %H-%M-%S}"
