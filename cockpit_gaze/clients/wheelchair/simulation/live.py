"""A page on which a person drives the simulated chair with their own gaze, through the chain of the real one."""

import asyncio
import cmath
import json
import math
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cockpit_gaze.clients import GazeClient
from cockpit_gaze.clients.wheelchair.chain import Chain
from cockpit_gaze.clients.wheelchair.driving import drive
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering
from cockpit_gaze.clients.wheelchair.motion import RELEASED, STILL, Pose, Velocity
from cockpit_gaze.clients.wheelchair.safety.stop_line import StopLine
from cockpit_gaze.clients.wheelchair.senses import Scan, Wheels, now_s
from cockpit_gaze.clients.wheelchair.sharing.coach import Coach, Outcome, new_policy
from cockpit_gaze.clients.wheelchair.sharing.localiser import Localiser
from cockpit_gaze.clients.wheelchair.sharing.planner import Planner
from cockpit_gaze.clients.wheelchair.simulation.stage import FINISH_M, Scenario
from cockpit_gaze.clients.wheelchair.simulation.viewport import Placement, Viewport
from cockpit_gaze.clients.wheelchair.simulation.world import World, cast
from cockpit_gaze.errors import GazeError
from cockpit_gaze.web import Site, Socket

MOVE_S, FRAME_S = 0.02, 0.05
FAREWELL_S = 0.5  # for the pages to hear why the ride has ended
HALF_VIEW = math.tan(math.radians(35))
VIEW_RAD = np.arctan(np.linspace(-HALF_VIEW, HALF_VIEW, 480))  # in even steps across a flat picture


class SimulatedBase:
    simulated = True

    def __init__(self, world: World) -> None:
        self._world, self._command = world, STILL

    def read(self) -> Wheels:
        time.sleep(MOVE_S)
        self._world.advance(self._command, MOVE_S)
        return self._world.wheels(now_s(), RELEASED)

    def send(self, velocity: Velocity) -> None:
        self._command = velocity


class SimulatedLaser:
    def __init__(self, world: World) -> None:
        self._world = world

    def read(self) -> list[Scan | None]:
        time.sleep(STEP_S)
        return [self._world.scan(now_s())]


class LiveView:
    """One ride follows another, each from the start and unarmed. With a planner, each is a trial of shared control."""

    def __init__(self, scenario: Scenario, client: GazeClient, planner: Planner | None, screen: int | None) -> None:
        self._scenario, self._client, self._rng = scenario, client, np.random.default_rng(scenario.seed)
        self._help = (planner, new_policy(planner, "visitor", simulated=True)) if planner else None
        self._viewport, self._stop_line = Viewport(client, screen), StopLine(scenario.chair)
        self._arrivals, self._just_arrived, self._failed = 0, False, False
        self._begin()

    async def serve(self, port: int, started: Callable[[str], object], tell: Callable[[str], object]) -> None:
        """Until it is cancelled, or a lasting fault ends the ride. Then the pages are told, and the fault is raised."""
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
            stop = self._chain.command().stop
            await asyncio.sleep(FAREWELL_S)
            raise GazeError(f"the chair has stopped: {stop} ({error})") from error
        finally:
            self._over.set()
            await site.stop()

    def _begin(self) -> None:
        chair, course = self._scenario.chair, self._scenario.course
        self._world, self._over = World(chair, course.floor, course.start, self._rng), threading.Event()
        help = (Coach(*self._help, self._rng), Localiser(course.floor, course.start)) if self._help else None
        self._chain = Chain(chair, GazeSteering(chair, self._scenario.model), now_s, help, self._stop_line)

    async def _ride(self) -> None:
        devices = SimulatedBase(self._world), SimulatedLaser(self._world)
        ride = partial(drive, self._chain, *devices, self._client, self._over.is_set, look_of=self._viewport.look_of)
        riding = asyncio.ensure_future(asyncio.to_thread(ride))
        while not (await asyncio.wait([riding], timeout=STEP_S))[0]:
            self._just_arrived &= not self._chain.armed
            if self._arrived:
                self._over.set()
        riding.result()
        self._just_arrived = self._arrived
        self._arrivals += self._arrived
        if self._chain.help:
            self._chain.help[0].finish(Outcome.GOAL if self._arrived else Outcome.UNFINISHED)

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
                    raise GazeError(f"The chair has stopped: {self._chain.stop}. The terminal says more.")
            listening.result()
        finally:
            listening.cancel()
            self._chain.disarm()
            self._viewport.placement = None

    async def _listen(self, socket: Socket) -> None:
        async for message in socket:
            match json.loads(message.data):
                case "arm":
                    self._chain.arm()
                case "restart":
                    self._over.set()
                case "show":
                    self._chain.forget_stop_line()
                case {"placement": placement}:
                    self._viewport.placement = Placement.model_validate(placement)
                case _:
                    self._chain.disarm()

    def _state(self) -> dict[str, Any]:
        chain, pose, course = self._chain, self._world.pose, self._scenario.course
        eyes, look = Pose(pose.placed(chain.chair.eyes_ahead_m), pose.heading_rad), chain.look
        ranges_m = np.minimum(cast(course.floor, eyes, VIEW_RAD), 99)
        met_m = eyes.placed(ranges_m * np.exp(1j * VIEW_RAD))
        return {
            "place": _pairs(pose.position_m),
            "heading": cmath.phase(cmath.rect(1, pose.heading_rad)),
            "depths": (ranges_m * np.cos(VIEW_RAD))[::-1].round(3).tolist(),
            "met": _pairs(met_m[::-1]),
            "goal": _pairs(eyes.local(course.goal_m)),
            "gaze": [look.gaze.yaw_deg, look.gaze.pitch_deg] if look and look.valid and look.gaze else None,
            "armed": chain.armed,
            "stop": chain.stop,
            "missing": self._stop_line.missing and self._stop_line.missing.name,
            "line": self._stop_line.gaze_deg,
            "placed": self._viewport.placement is not None,
            "arrived": self._just_arrived and not (chain.armed or self._failed),
            "speed": self._world.velocity.speed_m_s,
            "turn": math.degrees(self._world.velocity.left_rad_s),
            "weights": [chain.blend.speed_weight, chain.blend.turn_weight],
            "arrivals": self._arrivals,
        }


def _pairs(points_m: Any) -> Any:
    return np.stack([np.real(points_m), np.imag(points_m)], axis=-1).round(3).tolist()
