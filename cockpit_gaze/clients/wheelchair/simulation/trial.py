"""One simulated ride through the whole chain, in simulated time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cockpit_gaze.clients.wheelchair.chain import Chain
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering, JoystickSteering
from cockpit_gaze.clients.wheelchair.motion import STILL, Pose, Stick, Velocity
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.sharing.coach import Blend, Coach, Fixed, Outcome
from cockpit_gaze.clients.wheelchair.sharing.localiser import Localiser
from cockpit_gaze.clients.wheelchair.sharing.planner import Planner
from cockpit_gaze.clients.wheelchair.sharing.policy import MAX_TRIALS, Lesson, Policy
from cockpit_gaze.clients.wheelchair.simulation.impairment import Impaired
from cockpit_gaze.clients.wheelchair.simulation.rider import Activity
from cockpit_gaze.clients.wheelchair.simulation.stage import STUCK_S, Input, Scenario, Stage

STUCK_M = 0.1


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


def run_trial(
    scenario: Scenario, number: int, help: tuple[Planner, Policy | Fixed] | None = None, guarded: bool = True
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
