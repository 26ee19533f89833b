"""One simulated ride through the whole chain, in simulated time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from itertools import pairwise

import numpy as np

from cockpit_gaze.clients.wheelchair.chain import Chain
from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.collecting import Collector
from cockpit_gaze.clients.wheelchair.feeds import Listener
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.intention.rides import Ride
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering, JoystickSteering
from cockpit_gaze.clients.wheelchair.motion import STILL, Pose, Stick, Velocity
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.sharing.coach import Blend, Coach, Outcome
from cockpit_gaze.clients.wheelchair.sharing.localiser import Localiser
from cockpit_gaze.clients.wheelchair.sharing.planner import Planner
from cockpit_gaze.clients.wheelchair.sharing.policy import MAX_TRIALS, Lesson, Policy
from cockpit_gaze.clients.wheelchair.simulation.courses import Course, poster_course
from cockpit_gaze.clients.wheelchair.simulation.eyes import Eyes
from cockpit_gaze.clients.wheelchair.simulation.impairment import Ability, Impaired
from cockpit_gaze.clients.wheelchair.simulation.rider import TICK_S, Activity, Habits, Rider
from cockpit_gaze.clients.wheelchair.simulation.world import World

TICKS = round(STEP_S / TICK_S)
PATIENCE = 4  # times the course's length at full speed
STUCK_S, STUCK_M = 20.0, 0.1
FINISH_M = 0.5
DWELL_S = 0.7  # one who drives by dwell starts each turn so much sooner
START_ERROR_M, START_ERROR_RAD = 0.04, 0.04  # between where the chair stands and where it is said to


class Input(StrEnum):
    JOYSTICK = auto()
    GAZE = auto()


@dataclass(frozen=True)
class Scenario:
    chair: Chair
    course: Course
    seed: int
    """Draws the rider."""
    ability: Ability = Ability.NORMAL
    input: Input = Input.JOYSTICK
    model: IntentionModel | None = None


@dataclass(frozen=True)
class Moment:
    time_s: float
    pose: Pose
    leg: int
    activity: Activity
    attended_m: complex
    stick: Stick
    blend: Blend
    sent: Velocity
    stop: Stop | None


@dataclass(frozen=True)
class Trial:
    moments: list[Moment]
    outcome: Outcome
    least_clearance_m: float
    lesson: Lesson | None

    @property
    def safety_stops(self) -> int:
        """Those that broke into driving, but for the rider's own look down."""
        stops = pairwise(moment.stop for moment in self.moments)
        return sum(before is None and stop not in (None, Stop.LOOK_DOWN) for before, stop in stops)

    @property
    def weights(self) -> tuple[float, float]:
        """The rider's on speed and on turning, as means over the time in which there was a command to share."""
        shared = [each.blend for each in self.moments if each.blend != Blend(STILL)] or [Blend(STILL)]
        speed, turn = np.mean([(blend.speed_weight, blend.turn_weight) for blend in shared], axis=0).tolist()
        return speed, turn

    @property
    def authority(self) -> float:
        return sum(self.weights) / 2


class Stage:
    """The world, and the rider in it."""

    def __init__(self, scenario: Scenario, number: int, with_eyes: bool) -> None:
        self._scenario, course = scenario, scenario.course
        world_rng, rider_rng, eyes_rng, self.rng = np.random.default_rng([scenario.seed, number, 5]).spawn(4)
        aside_m, turn_rad = world_rng.normal(0, (START_ERROR_M, START_ERROR_RAD)).tolist()
        start = Pose(course.start.placed(1j * aside_m), course.start.heading_rad + turn_rad)
        self.world = World(scenario.chair, course.floor, start, world_rng)
        habits, dwelling = Habits.drawn(scenario.seed), scenario.input is Input.GAZE and scenario.model is None
        early_m = DWELL_S * scenario.chair.max_speed_m_s * dwelling
        self.rider = Rider(replace(habits, turn_before_m=habits.turn_before_m + early_m), course, rider_rng)
        self._eyes = Eyes(scenario.seed, eyes_rng, dwelling) if with_eyes else None
        self.time_s = 0.0

    @property
    def late(self) -> bool:
        return self.time_s > STUCK_S + PATIENCE * self._scenario.course.length_m / self._scenario.chair.max_speed_m_s

    @property
    def finished(self) -> bool:
        return abs(self.world.pose.position_m - self._scenario.course.goal_m) < FINISH_M

    def step(self, command: Velocity, listener: Listener) -> None:
        for _ in range(TICKS):
            self.time_s += TICK_S
            self.world.advance(command, TICK_S)
            self.rider.tick(pose := self.world.pose)
            if self._eyes:
                eyes = Pose(pose.placed(self._scenario.chair.eyes_ahead_m), pose.heading_rad)
                listener.see_look(self._eyes.look(self.rider, eyes, self.time_s))
        listener.see_wheels(self.world.wheels(self.time_s, self.rider.stick))
        listener.see_scan(self.world.scan(self.time_s))


def run_trial(
    scenario: Scenario, number: int, help: tuple[Planner, Policy | float] | None = None, guarded: bool = True
) -> Trial:
    """Without the guard, what is planned is sent, as in the papers."""
    chair, course, by_gaze = scenario.chair, scenario.course, scenario.input is Input.GAZE
    stage = Stage(scenario, number, by_gaze)
    world, rider = stage.world, stage.rider
    steering = Impaired(GazeSteering(chair, scenario.model) if by_gaze else JoystickSteering(), scenario.ability)
    coach = Coach(*help, stage.rng) if help else None
    chain = Chain(
        chair, steering, lambda: stage.time_s, (coach, Localiser(course.floor, course.start)) if coach else None
    )
    moments, sent, least_m = list[Moment](), STILL, world.clearance_m
    while not (moments and (least_m <= 0 or stage.finished or stage.late or _stuck(moments))):
        stage.step(sent, chain)
        if not chain.armed:
            chain.arm()
        chain.plan()
        verdict = chain.command()
        sent, stop = (verdict.velocity, verdict.stop) if guarded else (chain.blend.velocity, None)
        seen = rider.leg, rider.activity, rider.attended_m
        moments.append(Moment(stage.time_s, world.pose, *seen, chain.stick, chain.blend, sent, stop))
        least_m = min(least_m, world.clearance_m)
    outcome = Outcome.COLLISION if least_m <= 0 else Outcome.GOAL if stage.finished else Outcome.UNFINISHED
    return Trial(moments, outcome, least_m, coach.finish(outcome) if coach else None)


def run_training(scenario: Scenario, planner: Planner, policy: Policy) -> Iterator[Trial]:
    """Trials until the stopping rule ends them; one, if it already has."""
    for number in range(policy.trials, MAX_TRIALS + 1):
        yield run_trial(scenario, number, (planner, policy))
        if not policy.learning:
            return


def _stuck(moments: list[Moment]) -> bool:
    steps = round(STUCK_S / STEP_S)
    return len(moments) > steps and abs(moments[-1].pose.position_m - moments[-steps].pose.position_m) < STUCK_M


def simulated_ride(chair: Chair, seed: int) -> Ride:
    """A rider drives a poster course by joystick, as real ones do for `collect`."""
    stage, collector = Stage(Scenario(chair, poster_course(seed), seed), 0, with_eyes=True), Collector(chair)
    steps = []
    while not (stage.finished or stage.late):
        stage.step(chair.velocity(stage.rider.stick), collector)
        steps.append(collector.step(stage.time_s))
    return Ride(f"simulated-{seed}", True, [step for step in steps if step])
