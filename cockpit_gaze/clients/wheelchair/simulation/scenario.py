"""A simulated rider in a simulated world, and what the sensors report of them, in simulated time."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair, Pose, Velocity
from cockpit_gaze.clients.wheelchair.driving import RideSampler, SensorListener
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.intention.rides import Ride
from cockpit_gaze.clients.wheelchair.simulation.gaze import GazeSimulator
from cockpit_gaze.clients.wheelchair.simulation.rider import (
    TICK_S,
    Ability,
    Activity,
    Rider,
    RiderTraits,
)
from cockpit_gaze.clients.wheelchair.simulation.world import Course, World, poster_course

TICKS = round(STEP_S / TICK_S)
PATIENCE = 4  # times the course's length at full speed
STUCK_S = 20.0
FINISH_M = 0.5
DWELL_S = 0.7  # one who drives by dwell starts each turn so much sooner
START_ERROR_M, START_ERROR_RAD = 0.04, 0.04  # between where the chair stands and where it is said to

SHOWN = [each for each in (Activity.TRAVEL, Activity.REST, Activity.TRAVEL) for _ in range(round(3 / TICK_S))]


class InputDevice(StrEnum):
    JOYSTICK = auto()
    GAZE = auto()


@dataclass(frozen=True)
class Scenario:
    chair: Chair
    course: Course
    seed: int  # draws the rider
    ability: Ability = Ability.NORMAL
    input: InputDevice = InputDevice.JOYSTICK
    model: IntentionModel | None = None

    @property
    def by_gaze(self) -> bool:
        return self.input is InputDevice.GAZE


class Simulation:
    """The world, and the rider in it."""

    def __init__(self, scenario: Scenario, number: int, with_eyes: bool) -> None:
        self._scenario, course = scenario, scenario.course
        world_rng, rider_rng, eyes_rng, self.rng = np.random.default_rng([scenario.seed, number, 5]).spawn(4)
        aside_m, turn_rad = world_rng.normal(0, (START_ERROR_M, START_ERROR_RAD)).tolist()
        start = Pose(course.start.placed(1j * aside_m), course.start.heading_rad + turn_rad)
        self.world = World(scenario.chair, course.floor, start, world_rng)
        traits, dwelling = RiderTraits.drawn(scenario.seed), scenario.by_gaze and scenario.model is None
        early_m = DWELL_S * scenario.chair.max_speed_m_s * dwelling
        self.rider = Rider(replace(traits, turn_before_m=traits.turn_before_m + early_m), course, rider_rng)
        self._eyes = GazeSimulator(scenario.seed, eyes_rng, dwelling) if with_eyes else None
        self.time_s = 0.0

    @property
    def late(self) -> bool:
        return self.time_s > STUCK_S + PATIENCE * self._scenario.course.length_m / self._scenario.chair.max_speed_m_s

    @property
    def finished(self) -> bool:
        return abs(self.world.pose.position_m - self._scenario.course.goal_m) < FINISH_M

    def show_looks(self, listener: SensorListener) -> None:
        """The rider looks ahead, down and ahead again before time begins, as one must to set the stop line."""
        if self._eyes:
            # With random numbers of its own, so that a ride draws the same whether or not looks are shown before it.
            eyes = GazeSimulator(self._scenario.seed, self.rng.spawn(1)[0], dwelling=False)
            for tick, activity in enumerate(SHOWN, 1 - len(SHOWN)):
                self.time_s = tick * TICK_S
                listener.on_gaze(eyes.shown(activity, self.time_s))

    def step(self, command: Velocity, listener: SensorListener) -> None:
        for _ in range(TICKS):
            self.time_s += TICK_S
            self.world.advance(command, TICK_S)
            self.rider.tick(pose := self.world.pose)
            if self._eyes:
                eyes = pose.shifted(self._scenario.chair.eyes_ahead_m)
                listener.on_gaze(self._eyes.sample(self.rider, eyes, self.time_s))
        listener.on_wheels(self.world.wheels(self.time_s, self.rider.stick))
        listener.on_scan(self.world.scan(self.time_s))


def simulated_name(seed: int) -> str:
    return f"simulated-{seed}"


def simulated_ride(chair: Chair, seed: int) -> Ride:
    """A rider drives a poster course by joystick, as real ones do for `collect`."""
    simulation, sampler = Simulation(Scenario(chair, poster_course(seed), seed), 0, with_eyes=True), RideSampler(chair)
    steps = []
    while not (simulation.finished or simulation.late):
        simulation.step(chair.velocity(simulation.rider.stick), sampler)
        steps.append(sampler.step(simulation.time_s))
    return Ride(simulated_name(seed), True, [step for step in steps if step])
