"""Turns a person's gaze at their screen into a direction in the picture that the live page shows there.

The picture spans more than the screen does from the seat, so the two directions differ.
"""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from cockpit_gaze.clients import AngleSample, GazeClient, Newest
from cockpit_gaze.clients.wheelchair.senses import Look
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.screen import Panel, most_ahead

# For a rig without screens: one that spans 30°, straight ahead.
LAPTOP = Panel(top_left_mm=(-160, 90, -600), top_right_mm=(160, 90, -600), bottom_left_mm=(-160, -90, -600))
EYES_HZ = 10
Positive = Annotated[float, Field(gt=0)]


class Placement(Document):
    """Of the picture on its screen, as the page reports it: in shares of the screen's width and height."""

    ahead: tuple[float, float]
    focal: tuple[Positive, Positive]


class Viewport:
    def __init__(self, client: GazeClient, screen: int | None) -> None:
        """Without a screen's number, it is the one that is most nearly ahead."""
        screens = {each.number: each for each in client.rig().screens}
        if screen is not None and screen not in screens:
            raise GazeError(f"the service's rig has no screen {screen}; it has {list(screens) or 'none'}")
        self.screen = screens[screen or most_ahead(screens.values()).number] if screens else None
        self.placement: Placement | None = None
        self._samples = Newest(client.gaze(EYES_HZ)) if screens else None  # `angles` lacks the eyes' position
        self._eyes_mm = np.zeros(3)

    def look_of(self, sample: AngleSample) -> Look:
        """It has no gaze until a page is open. The gaze is the filtered one, since the picture magnifies jitter."""
        if self._samples and (latest := self._samples.get()) and latest.eye_position_mm:
            self._eyes_mm = np.array(latest.eye_position_mm)
        look, gaze, placement = Look.of(sample), sample.filtered_gaze or sample.gaze, self.placement
        if not (gaze and placement and (met := (self.screen or LAPTOP).meet(self._eyes_mm, gaze.direction()))):
            return replace(look, gaze=None)
        right, down = (met[0] - placement.ahead) / placement.focal
        return replace(look, gaze=Angles(math.degrees(math.atan(right)), -math.degrees(math.atan(down))))
