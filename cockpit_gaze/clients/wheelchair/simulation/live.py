"""A page on which a person drives the simulated chair with their own gaze, through the real chair's pipeline."""

import asyncio
import cmath
import json
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cockpit_gaze.clients import GazeClient, Newest, Sample
from cockpit_gaze.clients.wheelchair.chair import RELEASED, STILL, Velocity
from cockpit_gaze.clients.wheelchair.control import ControlPipeline
from cockpit_gaze.clients.wheelchair.driving import drive
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering
from cockpit_gaze.clients.wheelchair.planning import Planner
from cockpit_gaze.clients.wheelchair.safety.gaze import StopLine
from cockpit_gaze.clients.wheelchair.shared_control import Policy, SharedController, TrialResult
from cockpit_gaze.clients.wheelchair.simulation.scenario import FINISH_M, Scenario
from cockpit_gaze.clients.wheelchair.simulation.world import World, ray_cast
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample, LaserScan, WheelState, now_s
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.screen import Screen
from cockpit_gaze.web.site import Site, Socket

# For a rig without screens: one that spans 30°, straight ahead.
LAPTOP_MM = {"top_left_mm": (-160, 90, -600), "top_right_mm": (160, 90, -600), "bottom_left_mm": (-160, -90, -600)}
LAPTOP = Screen.model_validate({"number": 1, "size_px": (16, 9), **LAPTOP_MM})
EYES_HZ = 10
Positive = Annotated[float, Field(gt=0)]

MOVE_S, FRAME_S = 0.02, 0.05
FAREWELL_S = 0.5  # for the pages to hear why the ride has ended
HALF_VIEW = math.tan(math.radians(35))
VIEW_RAD = np.arctan(np.linspace(-HALF_VIEW, HALF_VIEW, 480))  # in even steps across a flat picture


class ViewportPlacement(Document):
    """The picture's vanishing point and focal length, in shares of its screen's width and height."""

    ahead: tuple[float, float]
    focal: tuple[Positive, Positive]


class Viewport:
    """Turns gaze at a screen into a direction in the page's picture, which spans more than the screen does."""

    def __init__(self, client: GazeClient, screen: int | None) -> None:
        """Without a screen's number, it is the one that is most nearly ahead."""
        rig = client.rig()
        self.screen = rig.screens_numbered([screen])[0] if screen else rig.centre_screen if rig.screens else None
        self.placement: ViewportPlacement | None = None
        self._samples = Newest(client.gaze(EYES_HZ)) if self.screen else None  # `angles` lacks the eyes' position
        self._eyes_mm = rig.eye_point_mm

    def convert(self, sample: Sample) -> EyeHeadSample:
        """The sample with its gaze in the picture, once a page is open. It is filtered, since jitter is magnified."""
        if self._samples and (latest := self._samples.get()) and latest.eye_position_mm:
            self._eyes_mm = np.array(latest.eye_position_mm)
        plain, gaze, placement = EyeHeadSample.of(sample), sample.filtered_gaze or sample.gaze, self.placement
        if not (gaze and placement):
            return replace(plain, gaze=None)
        screen = self.screen or LAPTOP
        pixel, _ = screen.intersect(self._eyes_mm, gaze.direction())
        if np.isnan(pixel).any():
            return replace(plain, gaze=None)
        right, down = (pixel / screen.size_px - placement.ahead) / placement.focal
        return replace(plain, gaze=Angles(math.degrees(math.atan(right)), -math.degrees(math.atan(down))))


class SimulatedBase:
    simulated = True

    def __init__(self, world: World) -> None:
        self._world, self._command = world, STILL

    def read(self) -> WheelState:
        time.sleep(MOVE_S)
        self._world.advance(self._command, MOVE_S)
        return self._world.wheels(now_s(), RELEASED)

    def send(self, velocity: Velocity) -> None:
        self._command = velocity


class SimulatedLaser:
    def __init__(self, world: World) -> None:
        self._world = world

    def read(self) -> list[LaserScan | None]:
        time.sleep(STEP_S)
        return [self._world.scan(now_s())]


class LiveView:
    """One ride follows another, each from the start and unarmed. With a planner, each is a trial of shared control."""

    def __init__(self, scenario: Scenario, client: GazeClient, planner: Planner | None, screen: int | None) -> None:
        self._scenario, self._client, self._rng = scenario, client, np.random.default_rng(scenario.seed)
        self._shared = (planner, Policy.new(planner, "visitor", simulated=True)) if planner else None
        self._viewport, self._stop_line = Viewport(client, screen), StopLine(scenario.chair)
        self._arrivals, self._just_arrived, self._failed = 0, False, False
        self._begin()

    async def serve(self, port: int, started: Callable[[str], object], tell: Callable[[str], object]) -> None:
        """Serves the page until it is cancelled. A lasting fault is told to the pages, and then raised."""
        site = Site(Path(__file__).with_name("pages"), {"chair": self._talk})
        address = await site.start(port)
        try:
            started(address)
            while True:
                await self._ride()
                if self._just_arrived:
                    tell("The goal is reached.")
                self._begin()
        except GazeError as error:
            self._failed, self._world.velocity = True, STILL
            stop = self._pipeline.command().stop
            await asyncio.sleep(FAREWELL_S)
            raise GazeError(f"the chair has stopped: {stop} ({error})") from error
        finally:
            self._over.set()
            await site.stop()

    def _begin(self) -> None:
        chair, course = self._scenario.chair, self._scenario.course
        self._world, self._over = World(chair, course.floor, course.start, self._rng), threading.Event()
        controller = SharedController(*self._shared, course.start, self._rng) if self._shared else None
        steering = GazeSteering(chair, self._scenario.model)
        self._pipeline = ControlPipeline(chair, steering, now_s, controller, self._stop_line)

    async def _ride(self) -> None:
        devices = SimulatedBase(self._world), SimulatedLaser(self._world)
        ride = partial(drive, self._pipeline, *devices, self._client, self._over.is_set, convert=self._viewport.convert)
        riding = asyncio.ensure_future(asyncio.to_thread(ride))
        while not (await asyncio.wait([riding], timeout=STEP_S))[0]:
            self._just_arrived &= not self._pipeline.armed
            if self._arrived:
                self._over.set()
        riding.result()
        self._just_arrived = self._arrived
        self._arrivals += self._arrived
        if self._pipeline.controller:
            self._pipeline.controller.finish(TrialResult.GOAL if self._arrived else TrialResult.UNFINISHED)

    @property
    def _arrived(self) -> bool:
        return abs(self._world.pose.position_m - self._scenario.course.goal_m) < FINISH_M

    async def _talk(self, socket: Socket, _: Mapping[str, str]) -> None:
        course, chair, screen = self._scenario.course, self._scenario.chair, self._viewport.screen
        places = {"walls": course.floor.walls_m, "posters": course.posters_m, "goal": course.goal_m}
        sizes = {"front": chair.front_m, "rear": chair.rear_m, "width": chair.width_m, "halfView": HALF_VIEW}
        shown = {name: _pairs(each) for name, each in places.items()} | sizes | {"screen": screen and screen.number}
        await socket.send_json({"course": shown})
        listening = asyncio.ensure_future(self._listen(socket))
        try:
            while not (await asyncio.wait([listening], timeout=FRAME_S))[0]:
                await socket.send_json(self._state())
                if self._failed:
                    raise GazeError(f"The chair has stopped: {self._pipeline.stop}. The terminal says more.")
            listening.result()
        finally:
            listening.cancel()
            self._pipeline.disarm()
            self._viewport.placement = None

    async def _listen(self, socket: Socket) -> None:
        async for message in socket:
            match json.loads(message.data):
                case "arm":
                    self._pipeline.arm()
                case "restart":
                    self._over.set()
                case "show":
                    self._pipeline.forget_stop_line()
                case {"placement": placement}:
                    self._viewport.placement = ViewportPlacement.model_validate(placement)
                case _:
                    self._pipeline.disarm()

    def _state(self) -> dict[str, Any]:
        pipeline, pose, course = self._pipeline, self._world.pose, self._scenario.course
        eyes, sample = pose.shifted(pipeline.chair.eyes_ahead_m), pipeline.sample
        ranges_m = np.minimum(ray_cast(course.floor.walls_m, eyes, VIEW_RAD), 99)
        met_m = eyes.placed(ranges_m * np.exp(1j * VIEW_RAD))
        return {
            "place": _pairs(pose.position_m),
            "heading": cmath.phase(cmath.rect(1, pose.heading_rad)),
            "depths": (ranges_m * np.cos(VIEW_RAD))[::-1].round(3).tolist(),
            "met": _pairs(met_m[::-1]),
            "goal": _pairs(eyes.local(course.goal_m)),
            "gaze": [sample.gaze.yaw_deg, sample.gaze.pitch_deg] if sample and sample.valid and sample.gaze else None,
            "armed": pipeline.armed,
            "stop": pipeline.stop,
            "missing": self._stop_line.missing and self._stop_line.missing.name,
            "line": self._stop_line.gaze_deg,
            "placed": self._viewport.placement is not None,
            "arrived": self._just_arrived and not (pipeline.armed or self._failed),
            "speed": self._world.velocity.speed_m_s,
            "turn": math.degrees(self._world.velocity.left_rad_s),
            "weights": [pipeline.blend.speed_weight, pipeline.blend.turn_weight],
            "arrivals": self._arrivals,
        }


def _pairs(points_m: Any) -> Any:
    return np.stack([np.real(points_m), np.imag(points_m)], axis=-1).round(3).tolist()
