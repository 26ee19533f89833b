"""One simulated ride through the whole chain, in simulated time."""

from collections import Counter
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

STUCK_M, STUCK_STEPS = 0.1, round(STUCK_S / STEP_S)
OWN_STOPS = Stop.LOOK_DOWN, Stop.DISARMED, Stop.NO_ROOM  # the rider's own doing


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
    def stops(self) -> Counter[Stop]:
        """How often each cause stopped the chair or kept it from starting. The rider's own look down is none."""
        causes = [None, *(None if each.stop in OWN_STOPS else each.stop for each in self.moments)]
        return Counter(cause for before, cause in pairwise(causes) if cause and not before)

    @property
    def safety_stops(self) -> int:
        return self.stops.total()

    @property
    def held_by(self) -> Stop | None:
        """What mostly held the chair at the end of a ride that was not finished."""
        causes = Counter(each.stop for each in self.moments[-STUCK_STEPS:])
        return causes.most_common(1)[0][0] if self.outcome is Outcome.UNFINISHED else None

    @property
    def set_off(self) -> bool:
        return any(each.sent != STILL for each in self.moments)

    @property
    def description(self) -> str:
        causes = f" ({', '.join(self.stops)})" if self.stops else ""
        stops = f"{self.safety_stops} safety stop{'s' * (self.safety_stops != 1)}{causes}"
        ending = f"held by: {self.held_by.explained}" if self.held_by else f"rider's authority {self.authority:.0%}"
        return f"{self.outcome} after {self.moments[-1].time_s:.0f} s, {stops}, {ending}"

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
    stage.show_looks(chain)
    moments, sent, least_m = list[Moment](), STILL, world.clearance_m
    while not (moments and (least_m <= 0 or stage.finished or stage.late or _stuck(moments))):
        stage.step(sent, chain)
        if not chain.armed:
            chain.arm()
        chain.plan()
        verdict = chain.command()
        sent, stop = (verdict.velocity, chain.stop) if guarded else (chain.blend.velocity, None)
        seen = rider.leg, rider.activity, rider.attended_m
        moments.append(Moment(stage.time_s, world.pose, *seen, chain.stick, chain.blend, sent, stop))
        least_m = min(least_m, world.clearance_m)
    outcome = Outcome.COLLISION if least_m <= 0 else Outcome.GOAL if stage.finished else Outcome.UNFINISHED
    return Trial(moments, outcome, least_m, coach.finish(outcome) if coach else None)


def run_training(scenario: Scenario, planner: Planner, policy: Policy) -> Iterator[Trial]:
    """Trials until the stopping rule ends them; one, if it already has, or if the chair never sets off."""
    for number in range(policy.trials, MAX_TRIALS + 1):
        yield (trial := run_trial(scenario, number, (planner, policy)))
        if not (policy.learning and trial.set_off):
            return


def _stuck(moments: list[Moment]) -> bool:
    if len(moments) <= STUCK_STEPS:
        return False
    return abs(moments[-1].pose.position_m - moments[-STUCK_STEPS].pose.position_m) < STUCK_M
