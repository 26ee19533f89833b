"""A page on which a person drives the simulated chair with their own gaze, through the chain of the real one."""

import asyncio
import cmath
import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from cockpit_gaze.clients import GazeClient
from cockpit_gaze.clients.wheelchair.chain import Chain
from cockpit_gaze.clients.wheelchair.driving import drive
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering
from cockpit_gaze.clients.wheelchair.motion import RELEASED, STILL, Pose, Velocity
from cockpit_gaze.clients.wheelchair.senses import Scan, Wheels, now_s
from cockpit_gaze.clients.wheelchair.sharing.coach import Coach, Outcome, new_policy
from cockpit_gaze.clients.wheelchair.sharing.localiser import Localiser
from cockpit_gaze.clients.wheelchair.sharing.planner import Planner
from cockpit_gaze.clients.wheelchair.simulation.stage import FINISH_M, Scenario
from cockpit_gaze.clients.wheelchair.simulation.world import World, cast
from cockpit_gaze.web import Site, Socket

MOVE_S, FRAME_S = 0.02, 0.05
VIEW_RAD = np.arctan(np.linspace(-1, 1, 480))  # 90°, in even steps across a flat picture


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

    def __init__(self, scenario: Scenario, client: GazeClient, planner: Planner | None) -> None:
        self._scenario, self._client, self._rng = scenario, client, np.random.default_rng(scenario.seed)
        self._help = (planner, new_policy(planner, "visitor", simulated=True)) if planner else None
        self._arrivals = 0
        self._begin()

    async def serve(self, port: int, started: Callable[[str], object]) -> None:
        site = Site(Path(__file__).with_name("pages"), {"chair": self._talk})
        address = await site.start(port)
        try:
            started(address)
            while True:
                await self._ride()
                self._begin()
        finally:
            self._over.set()
            await site.stop()

    def _begin(self) -> None:
        chair, course = self._scenario.chair, self._scenario.course
        self._world, self._over = World(chair, course.floor, course.start, self._rng), threading.Event()
        help = (Coach(*self._help, self._rng), Localiser(course.floor, course.start)) if self._help else None
        self._chain = Chain(chair, GazeSteering(chair, self._scenario.model), now_s, help)

    async def _ride(self) -> None:
        devices = SimulatedBase(self._world), SimulatedLaser(self._world)
        riding = asyncio.ensure_future(asyncio.to_thread(drive, self._chain, *devices, self._client, self._over.is_set))
        while not (await asyncio.wait([riding], timeout=STEP_S))[0]:
            if self._arrived:
                self._over.set()
        riding.result()
        self._arrivals += self._arrived
        if self._chain.help:
            self._chain.help[0].finish(Outcome.GOAL if self._arrived else Outcome.UNFINISHED)

    @property
    def _arrived(self) -> bool:
        return abs(self._world.pose.position_m - self._scenario.course.goal_m) < FINISH_M

    async def _talk(self, socket: Socket, _: Mapping[str, str]) -> None:
        course, chair = self._scenario.course, self._scenario.chair
        places = {"walls": course.floor.walls_m, "posters": course.posters_m, "goal": course.goal_m}
        sizes = {"front": chair.front_m, "rear": chair.rear_m, "width": chair.width_m, "stop": chair.stop_pitch_deg}
        await socket.send_json({"course": {name: _pairs(each) for name, each in places.items()} | sizes})
        showing = asyncio.ensure_future(self._show(socket))
        try:
            async for message in socket:
                if message.data == '"arm"':
                    self._chain.arm()
                elif message.data == '"restart"':
                    self._over.set()
                else:
                    self._chain.disarm()
        finally:
            self._chain.disarm()
            showing.cancel()

    async def _show(self, socket: Socket) -> None:
        with suppress(ConnectionError):
            while True:
                await socket.send_json(self._state())
                await asyncio.sleep(FRAME_S)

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
            "stop": chain.verdict.stop,
            "speed": self._world.velocity.speed_m_s,
            "turn": math.degrees(self._world.velocity.left_rad_s),
            "weights": [chain.blend.speed_weight, chain.blend.turn_weight],
            "arrivals": self._arrivals,
        }


def _pairs(points_m: Any) -> Any:
    return np.stack([np.real(points_m), np.imag(points_m)], axis=-1).round(3).tolist()
