"""Simulated trials through the whole control pipeline, what the papers measure of one, and a rider's series."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import STILL, Joystick, Pose, Velocity
from cockpit_gaze.clients.wheelchair.control import ControlPipeline
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering, Steering
from cockpit_gaze.clients.wheelchair.planning import Planner
from cockpit_gaze.clients.wheelchair.shared_control import (
    MAX_TRIALS,
    BlendedCommand,
    FixedWeights,
    Policy,
    PolicyChange,
    SharedController,
    TrialResult,
)
from cockpit_gaze.clients.wheelchair.simulation.rider import (
    Ability,
    Activity,
    ImpairedSteering,
)
from cockpit_gaze.clients.wheelchair.simulation.scenario import STUCK_S, InputDevice, Scenario, Simulation
from cockpit_gaze.clients.wheelchair.state import StopReason

STUCK_M, STUCK_STEPS = 0.1, round(STUCK_S / STEP_S)
OWN_STOPS = StopReason.LOOK_DOWN, StopReason.DISARMED, StopReason.NO_ROOM  # the rider's own doing

TURNING_RAD_S = 0.14  # about where a joystick's label becomes a turn

FORMAT_VERSION = 1
COMPARED = MAX_TRIALS + 1  # the number of a trial that no training has


@dataclass(frozen=True)
class TrialStep:
    time_s: float
    pose: Pose
    leg: int
    activity: Activity
    attended_m: complex
    stick: Joystick
    blend: BlendedCommand
    sent: Velocity
    stop: StopReason | None


@dataclass(frozen=True)
class SimulatedTrial:
    steps: list[TrialStep]
    result: TrialResult
    least_clearance_m: float
    policy_change: PolicyChange | None

    @property
    def stops(self) -> Counter[StopReason]:
        """How often each cause stopped the chair or kept it from starting. The rider's own look down is none."""
        causes = [None, *(None if each.stop in OWN_STOPS else each.stop for each in self.steps)]
        return Counter(cause for before, cause in pairwise(causes) if cause and not before)

    @property
    def safety_stops(self) -> int:
        return self.stops.total()

    @property
    def held_by(self) -> StopReason | None:
        """What mostly held the chair at the end of a ride that was not finished."""
        causes = Counter(each.stop for each in self.steps[-STUCK_STEPS:])
        return causes.most_common(1)[0][0] if self.result is TrialResult.UNFINISHED else None

    @property
    def set_off(self) -> bool:
        return any(each.sent != STILL for each in self.steps)

    @property
    def description(self) -> str:
        causes = f" ({', '.join(self.stops)})" if self.stops else ""
        stops = f"{self.safety_stops} safety stop{'s' * (self.safety_stops != 1)}{causes}"
        ending = f"held by: {self.held_by.explained}" if self.held_by else f"rider's authority {self.authority:.0%}"
        return f"{self.result} after {self.steps[-1].time_s:.0f} s, {stops}, {ending}"

    @property
    def weights(self) -> tuple[float, float]:
        """The rider's on speed and on turning, as means over the time in which there was a command to share."""
        shared = [each.blend for each in self.steps if each.blend != BlendedCommand(STILL)] or [BlendedCommand(STILL)]
        speed, turn = np.mean([(blend.speed_weight, blend.turn_weight) for blend in shared], axis=0).tolist()
        return speed, turn

    @property
    def authority(self) -> float:
        return sum(self.weights) / 2


def run_trial(
    scenario: Scenario, number: int, shared: tuple[Planner, Policy | FixedWeights] | None = None, *, safety: bool = True
) -> SimulatedTrial:
    """Simulates one ride. Without the safety layer, what is planned is sent, as in the papers."""
    chair, simulation = scenario.chair, Simulation(scenario, number, scenario.by_gaze)
    world, rider = simulation.world, simulation.rider
    steering = GazeSteering(chair, scenario.model) if scenario.by_gaze else Steering()
    controller = SharedController(*shared, scenario.course.start, simulation.rng) if shared else None
    pipeline = ControlPipeline(
        chair, ImpairedSteering(steering, scenario.ability), lambda: simulation.time_s, controller
    )
    simulation.show_looks(pipeline)
    steps, sent, least_m = list[TrialStep](), STILL, world.clearance_m
    while not (steps and (least_m <= 0 or simulation.finished or simulation.late or _stuck(steps))):
        simulation.step(sent, pipeline)
        if not pipeline.armed:
            pipeline.arm()
        pipeline.plan()
        decision = pipeline.command()
        sent, stop = (decision.velocity, pipeline.stop) if safety else (pipeline.blend.velocity, None)
        seen = rider.leg, rider.activity, rider.attended_m
        steps.append(TrialStep(simulation.time_s, world.pose, *seen, pipeline.stick, pipeline.blend, sent, stop))
        least_m = min(least_m, world.clearance_m)
    ending = TrialResult.GOAL if simulation.finished else TrialResult.UNFINISHED
    result = TrialResult.COLLISION if least_m <= 0 else ending
    return SimulatedTrial(steps, result, least_m, controller.finish(result) if controller else None)


def _stuck(steps: list[TrialStep]) -> bool:
    return len(steps) > STUCK_STEPS and abs(steps[-1].pose.position_m - steps[-STUCK_STEPS].pose.position_m) < STUCK_M


def turn_delays_s(steps: Sequence[TrialStep], corners_m: Sequence[complex]) -> list[float]:
    """From the rider's choice of each new leg until the chair is sent a turn that way, or else until the leg ends."""
    legs_m, delays_s = np.diff(corners_m), []
    for leg, group in groupby(steps, lambda step: step.leg):
        if leg:
            along, left = list(group), np.sign((legs_m[leg] / legs_m[leg - 1]).imag)
            turning = next((each for each in along if left * each.sent.left_rad_s >= TURNING_RAD_S), along[-1])
            delays_s.append(turning.time_s - along[0].time_s)
    return delays_s


def poster_turns_deg(steps: Sequence[TrialStep]) -> list[float]:
    """The furthest that the chair turned towards each poster while it was read."""
    turns_deg = []
    for activity, group in groupby(steps, lambda step: step.activity):
        if activity is Activity.READ:
            first, *_ = reading = list(group)
            left = math.copysign(1, first.pose.bearing_rad(first.attended_m))
            turn_rad = max(left * (each.pose.heading_rad - first.pose.heading_rad) for each in reading)
            turns_deg.append(math.degrees(turn_rad))
    return turns_deg


def variation_per_s(steps: Sequence[TrialStep]) -> tuple[float, float]:
    """The shared-control paper's equation 8, for speed and for turning. It tells active riders from passive ones."""
    changes = [(b.stick.front - a.stick.front, b.stick.right - a.stick.right) for a, b in pairwise(steps)]
    front, right = (np.abs(changes or [(0, 0)]).mean(axis=0) / STEP_S).tolist()
    return front, right


class TrainingRun:
    """A simulated rider's training with shared control, and the other ways of driving that it is compared with."""

    def __init__(self, scenario: Scenario, planner: Planner, policy: Policy | None = None) -> None:
        self.scenario, self.planner, self.trials = scenario, planner, list[SimulatedTrial]()
        rider = f"{scenario.ability} {scenario.seed}, by {scenario.input}"
        self.policy = policy or Policy.new(planner, rider, simulated=True)

    def train(self) -> Iterator[SimulatedTrial]:
        """Trials until the stopping rule ends them; one, if it already has, or if the chair never sets off."""
        for number in range(self.policy.trials, MAX_TRIALS + 1):
            self.trials.append(trial := run_trial(self.scenario, number, (self.planner, self.policy)))
            yield trial
            if not (self.policy.learning and trial.set_off):
                return

    def summary(self) -> dict[str, Any]:
        scenario, last = self.scenario, self.trials[-1]
        return {
            "format_version": FORMAT_VERSION,
            "simulated": True,
            "rider": scenario.ability,
            "input": scenario.input,
            "seed": scenario.seed,
            "trials": len(self.trials),
            "converged": self.policy.converged,
            "collisions": sum(trial.result is TrialResult.COLLISION for trial in self.trials),
            "reached_goal": last.result is TrialResult.GOAL,
            "safety_stops": last.safety_stops,
            "stops": {str(stop): count for stop, count in last.stops.items()},
            "held_by": last.held_by and last.held_by.explained,
            "rider_authority": round(last.authority, 4),
            "speed_authority": round(last.weights[0], 4),
            "turn_authority": round(last.weights[1], 4),
            "duration_s": round(last.steps[-1].time_s, 1),
            "least_clearance_m": round(min(trial.least_clearance_m for trial in self.trials), 3),
        }

    def comparisons(self) -> dict[str, SimulatedTrial]:
        scenario = self.scenario
        full_stick = replace(scenario, ability=Ability.NORMAL, input=InputDevice.JOYSTICK)  # it only sets the pace
        return {
            "Rider alone, no safety layer": run_trial(scenario, COMPARED, safety=False),
            "Rider alone": run_trial(scenario, COMPARED),
            "Fixed blend, half each": run_trial(scenario, COMPARED, (self.planner, (0.5, 0.5))),
            "Fixed blend, a quarter of turning": run_trial(scenario, COMPARED, (self.planner, (1.0, 0.25))),
            "Planner alone": run_trial(full_stick, COMPARED, (self.planner, (0.0, 0.0))),
            "Learned, last trial": self.trials[-1],
        }

    def gaze_methods(self) -> dict[str, SimulatedTrial]:
        """A trial by dwell alone and one with the intention model, both without the planner."""
        dwelling = replace(self.scenario, model=None)
        return {"Dwell alone": run_trial(dwelling, COMPARED), "Intention and dwell": run_trial(self.scenario, COMPARED)}
