"""Blends the rider's command with the planner's, by weights that it learns: the shared-control paper's table 3."""

import bisect
import math
from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

from cockpit_gaze.clients.wheelchair.motion import Pose, Velocity, wrapped
from cockpit_gaze.clients.wheelchair.sharing import reward
from cockpit_gaze.clients.wheelchair.sharing.cost_to_go import GOAL_WITHIN_M
from cockpit_gaze.clients.wheelchair.sharing.planner import Planner
from cockpit_gaze.clients.wheelchair.sharing.policy import (
    CELL_M,
    HEADING_CLASSES_DEG,
    SPREAD_CELLS,
    WEIGHTS,
    Lesson,
    Policy,
    State,
)
from cockpit_gaze.rig import Array

Fixed = tuple[float, float]


class Outcome(StrEnum):
    GOAL = auto()
    COLLISION = auto()
    UNFINISHED = auto()


@dataclass(frozen=True)
class Blend:
    velocity: Velocity
    speed_weight: float = 1.0
    """The rider's, as the next is."""
    turn_weight: float = 1.0
    reward: float = 0.0


def new_policy(planner: Planner, rider: str, simulated: bool, plain: bool = False) -> Policy:
    goal_m, chair = planner.cost_to_go.goal_m, "simulated" if simulated else "real"
    route = f'"{rider}" on a {chair} chair to ({goal_m.real:.1f}, {goal_m.imag:.1f}) of map {planner.floor.fingerprint}'
    return Policy(planner.floor.cells(CELL_M), route, plain)


class Coach:
    """For one trial. In place of a policy it takes fixed weights for the rider, on speed and on turning."""

    def __init__(self, planner: Planner, policy: Policy | Fixed, rng: np.random.Generator) -> None:
        self.planner, self._policy, self._rng = planner, policy, rng
        self._pending: tuple[State, Array, Array] | None = None  # the last step's state, actions and rewards
        self._states: list[State] = []
        self._stopped = False

    def arrived(self, pose: Pose) -> bool:
        return abs(pose.position_m - self.planner.cost_to_go.goal_m) < GOAL_WITHIN_M

    def blend(self, pose: Pose, local_m: Array, present: Velocity, rider: Velocity) -> Blend:
        """The planner never asks for more speed than the rider does."""
        unmapped_m = self.planner.unmapped_m(pose, local_m)
        planned = self.planner.command(pose, unmapped_m, present, rider.speed_m_s)

        def blended(speed_weights: Array | float, turn_weights: Array | float) -> Array:
            """Equation 3."""
            speeds_m_s = speed_weights * rider.speed_m_s + (1 - speed_weights) * planned.speed_m_s
            return np.array([speeds_m_s, turn_weights * rider.left_rad_s + (1 - turn_weights) * planned.left_rad_s])

        if not isinstance(self._policy, Policy):
            return Blend(Velocity(*blended(*self._policy).tolist()), *self._policy)
        state = self._state(pose, self._policy)
        actions = self._policy.choose(state, self._rng)
        if self._pending:
            self._policy.learn(*self._pending, (state, actions))
        # The reward is a prediction, so it can be had for every weight of one axis, beside the other's chosen one.
        speed_weight, turn_weight = WEIGHTS[actions].tolist()
        same = np.ones_like(WEIGHTS)
        speeds_m_s, turns_rad_s = blended(
            np.append(WEIGHTS, speed_weight * same), np.append(turn_weight * same, WEIGHTS)
        )
        progress_m = self.planner.progress_m(pose, unmapped_m, speeds_m_s, turns_rad_s)
        rewards = reward.step_rewards(progress_m, speeds_m_s, turns_rad_s, present, np.tile(WEIGHTS, 2)).reshape(2, -1)
        self._pending = state, actions, rewards
        self._states.append(state)
        velocity = Velocity(*blended(speed_weight, turn_weight).tolist())
        return Blend(velocity, speed_weight, turn_weight, float(rewards[(0, 1), actions].mean()))

    def blame(self) -> None:
        """The safety layer has stopped the last blend short of an obstacle."""
        self._stopped = True
        self._charge(reward.SAFETY_STOP)

    def finish(self, outcome: Outcome) -> Lesson | None:
        if not (isinstance(self._policy, Policy) and self._pending):
            return None
        state, actions, rewards = self._pending
        self._charge(reward.COLLISION * (outcome is Outcome.COLLISION))
        self._policy.learn(state, actions, rewards + reward.GOAL * (outcome is Outcome.GOAL), None)
        self._pending = None
        return self._policy.end_trial(self._states, outcome is Outcome.GOAL and not self._stopped)

    def _charge(self, amount: float) -> None:
        if self._pending:
            _, actions, rewards = self._pending
            rewards[(0, 1), actions] += amount

    def _state(self, pose: Pose, policy: Policy) -> State:
        cell = self.planner.floor.origin.local(pose.position_m) / CELL_M
        across, up = np.clip(
            [cell.real, cell.imag], SPREAD_CELLS, np.subtract(policy.steps.shape[:2], SPREAD_CELLS + 1)
        )
        error_rad = wrapped(pose.heading_rad - self.planner.cost_to_go.planned_heading_rad(pose.position_m))
        return int(across), int(up), bisect.bisect(HEADING_CLASSES_DEG, abs(math.degrees(error_rad)))
