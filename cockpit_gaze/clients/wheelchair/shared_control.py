"""Shared control: Sarsa learns, place by place, how to weigh the rider's command against the planner's.

Equations and tables are those of the shared-control paper.
"""

import bisect
import math
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import Self

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Pose, Velocity, wrapped
from cockpit_gaze.clients.wheelchair.localisation import PoseSource, ScanLocaliser
from cockpit_gaze.clients.wheelchair.planning import GOAL_WITHIN_M, Planner
from cockpit_gaze.clients.wheelchair.safety.obstacles import ObstacleMap
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing
from cockpit_gaze.rig import Array

SPEED_CHANGE, TURN_CHANGE = -0.1, -0.02  # P1, for each metre or radian a second
PARTICIPATION = -0.2  # P2, for all of a weight that is not the rider's
GOAL_REWARD, COLLISION_REWARD, SAFETY_STOP_REWARD = 10.0, -100.0, -2.0

FORMAT_VERSION = 1
WEIGHTS = np.array([0, 0.25, 0.5, 0.75, 1])  # the rider's
CELL_M = 0.2
HEADING_CLASSES_DEG = (15, 45)
DISCOUNT, RATE, TEMPERATURE = 0.8, 0.05, 0.015
KERNEL_CELLS, KERNEL_SIGMA, KERNEL_HEADING_DECAY = 2, 1.0, 0.3
KNOWN_STEPS = 0.5
SETTLED_TRIALS, MAX_TRIALS = 3, 15
MAX_NEW_SHARE, MAX_WEIGHT_CHANGE = 0.05, 0.1  # of a settled trial, as means over its steps

PolicyState = tuple[int, int, int]  # the cell across and up, and the class of the heading

FixedWeights = tuple[float, float]


def step_rewards(progress_m: Array, speeds_m_s: Array, turns_rad_s: Array, last: Velocity, weights: Array) -> Array:
    """Equation 5's predicted, current and participation parts, in metres. The task's is added when a trial ends."""
    comfort = SPEED_CHANGE * abs(speeds_m_s - last.speed_m_s) + TURN_CHANGE * abs(turns_rad_s - last.left_rad_s)
    rewards: Array = progress_m + comfort + PARTICIPATION * (1 - weights)
    return rewards


@dataclass(frozen=True)
class PolicyChange:
    """What one trial changed, as means over its steps."""

    new_share: float
    weight_change: float


class Policy:
    """What has been learned of one rider on one route. `values` is (x, y, heading class, speed or turn, weight)."""

    def __init__(self, cells: tuple[int, int], route: str) -> None:
        self.route, self.trials, self.settled_trials = route, 0, 0
        self.values = np.zeros((*cells, len(HEADING_CLASSES_DEG) + 1, 2, len(WEIGHTS)))
        self.steps = np.zeros(self.values.shape[:3])  # of experience
        self._before = self.values.copy(), self.steps.copy()
        near = np.exp(-0.5 * (np.arange(-KERNEL_CELLS, KERNEL_CELLS + 1) / KERNEL_SIGMA) ** 2)
        self._kernel = np.outer(near, near)[..., None]

    @classmethod
    def new(cls, planner: Planner, rider: str, simulated: bool) -> Self:
        goal_m, chair, floor = planner.cost_to_go.goal_m, "simulated" if simulated else "real", planner.floor
        route = f'"{rider}" on a {chair} chair to ({goal_m.real:.1f}, {goal_m.imag:.1f}) of map {floor.fingerprint}'
        return cls(floor.cells(CELL_M), route)

    @property
    def converged(self) -> bool:
        return self.settled_trials >= SETTLED_TRIALS

    @property
    def learning(self) -> bool:
        return not self.converged and self.trials < MAX_TRIALS

    def probabilities(self, state: PolicyState) -> Array:
        """Equation 7, for each table."""
        odds = np.exp((self.values[state] - self.values[state].max(axis=1, keepdims=True)) / TEMPERATURE)
        probabilities: Array = odds / odds.sum(axis=1, keepdims=True)
        return probabilities

    def choose(self, state: PolicyState, rng: np.random.Generator) -> Array:
        """An index into `WEIGHTS` for each table. Once learning has stopped, the best."""
        if not self.learning:
            return _best(self.values[state])
        choices: Array = (self.probabilities(state).cumsum(axis=1)[:, :-1] < rng.random((2, 1))).sum(axis=1)
        return choices

    def learn(
        self, state: PolicyState, actions: Array, rewards: Array, following: tuple[PolicyState, Array] | None
    ) -> None:
        """Equation 6. `rewards` has one for every action, and `following` is None at the end of a trial."""
        if not self.learning:
            return
        targets = rewards + (DISCOUNT * self.values[following[0]][(0, 1), following[1], None] if following else 0)
        self._update(state, actions, targets)

    def _update(self, state: PolicyState, actions: Array, targets: Array) -> None:
        """Unlike the paper's update, it teaches every action, and the states around."""
        across, up, heading = state
        near = np.s_[across - KERNEL_CELLS : across + KERNEL_CELLS + 1, up - KERNEL_CELLS : up + KERNEL_CELLS + 1]
        shares = self._kernel * KERNEL_HEADING_DECAY ** np.abs(np.arange(self.steps.shape[2]) - heading)
        self.steps[near] += shares
        rates = shares * np.maximum(RATE, 1 / self.steps[near])  # a plain mean, until the paper's rate is the higher
        self.values[near] += rates[..., None, None] * (targets - self.values[near])

    def end_trial(self, states: list[PolicyState], succeeded: bool) -> PolicyChange:
        (values, steps), visited = self._before, tuple(np.transpose(states))
        changes = np.abs(WEIGHTS[_best(self.values[visited])] - WEIGHTS[_best(values[visited])])
        change = PolicyChange(float((steps[visited] < KNOWN_STEPS).mean()), float(changes.mean()))
        if self.learning:
            settled = succeeded and change.new_share <= MAX_NEW_SHARE and change.weight_change <= MAX_WEIGHT_CHANGE
            self.trials, self.settled_trials = self.trials + 1, self.settled_trials + 1 if settled else 0
        self._before = self.values.copy(), self.steps.copy()
        return change

    def save(self, path: Path) -> None:
        counts = [self.trials, self.settled_trials]
        with replacing(path, private=True) as scratch, scratch.open("wb") as file:
            np.savez_compressed(
                file, version=FORMAT_VERSION, route=self.route, values=self.values, steps=self.steps, counts=counts
            )

    def resume(self, path: Path) -> None:
        """Takes over what the file has learned, if there is a file."""
        if not path.exists():
            return
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                if stored["version"] != FORMAT_VERSION:
                    raise GazeError(f"{path}: was made by a later release; upgrade cockpit-gaze")
                if stored["route"] != self.route:
                    raise GazeError(f"{path}: was learned for {stored['route']}, not {self.route}; name another file")
                self.values = np.asarray_chkfinite(stored["values"], float).reshape(self.values.shape)
                self.steps = np.asarray_chkfinite(stored["steps"], float).reshape(self.steps.shape)
                self.trials, self.settled_trials = map(int, stored["counts"])
        except GazeError:
            raise
        except Exception as error:  # zipfile, zlib and NumPy's parser of headers each fail in ways of their own
            raise GazeError(f"{path}: is not a policy, or is damaged; name another file") from error
        self._before = self.values.copy(), self.steps.copy()


def _best(values: Array) -> Array:
    """A tie goes to the rider."""
    best: Array = len(WEIGHTS) - 1 - values[..., ::-1].argmax(axis=-1)
    return best


class TrialResult(StrEnum):
    GOAL = auto()
    COLLISION = auto()
    UNFINISHED = auto()


@dataclass(frozen=True)
class BlendedCommand:
    velocity: Velocity
    speed_weight: float = 1.0  # the rider's, as the next is
    turn_weight: float = 1.0
    reward: float = 0.0


class SharedController:
    """Runs one trial, as in table 3. In place of a policy it takes the rider's fixed weights on speed and turning."""

    def __init__(
        self, planner: Planner, policy: Policy | FixedWeights, start: Pose | PoseSource, rng: np.random.Generator
    ) -> None:
        """From a start pose, the chair is localised by its laser."""
        self.planner, self._policy, self._rng, self.arrived = planner, policy, rng, False
        self._poses = ScanLocaliser(planner.floor, start) if isinstance(start, Pose) else start
        self._pending: tuple[PolicyState, Array, Array] | None = None  # the last step's state, actions and rewards
        self._states: list[PolicyState] = []
        self._stopped = False

    def locate(self, odometry: Pose, obstacles: ObstacleMap, now_s: float) -> Pose | None:
        """The chair's pose on the map, or None while it is not known. It also notes an arrival at the goal."""
        pose = self._poses.locate(odometry, obstacles, now_s)
        self.arrived |= pose is not None and abs(pose.position_m - self.planner.cost_to_go.goal_m) < GOAL_WITHIN_M
        return pose

    def blend(self, pose: Pose, local_m: Array, present: Velocity, rider: Velocity) -> BlendedCommand:
        """The planner never asks for more speed than the rider does."""
        unmapped_m = self.planner.unmapped_m(pose, local_m)
        planned = self.planner.command(pose, unmapped_m, present, rider.speed_m_s)

        def blended(speed_weights: Array | float, turn_weights: Array | float) -> Array:
            """Equation 3."""
            speeds_m_s = speed_weights * rider.speed_m_s + (1 - speed_weights) * planned.speed_m_s
            return np.array([speeds_m_s, turn_weights * rider.left_rad_s + (1 - turn_weights) * planned.left_rad_s])

        if not isinstance(self._policy, Policy):
            return BlendedCommand(Velocity(*blended(*self._policy).tolist()), *self._policy)
        state = self._state(pose, self._policy)
        actions = self._policy.choose(state, self._rng)
        if self._pending:
            self._policy.learn(*self._pending, (state, actions))
        # The reward is a prediction, so it can be had for every weight of one axis, beside the other's chosen one.
        speed_weight, turn_weight = WEIGHTS[actions].tolist()
        same = np.ones_like(WEIGHTS)
        speeds_m_s, turns_rad_s = blended(np.r_[WEIGHTS, speed_weight * same], np.r_[turn_weight * same, WEIGHTS])
        progress_m = self.planner.progress_m(pose, unmapped_m, speeds_m_s, turns_rad_s)
        rewards = step_rewards(progress_m, speeds_m_s, turns_rad_s, present, np.tile(WEIGHTS, 2)).reshape(2, -1)
        self._pending = state, actions, rewards
        self._states.append(state)
        velocity = Velocity(*blended(speed_weight, turn_weight).tolist())
        return BlendedCommand(velocity, speed_weight, turn_weight, float(rewards[(0, 1), actions].mean()))

    def penalise_stop(self) -> None:
        """The safety layer has stopped the last blend short of an obstacle."""
        self._stopped = True
        self._add_reward(SAFETY_STOP_REWARD)

    def finish(self, result: TrialResult) -> PolicyChange | None:
        if not (isinstance(self._policy, Policy) and self._pending):
            return None
        state, actions, rewards = self._pending
        self._add_reward(COLLISION_REWARD * (result is TrialResult.COLLISION))
        self._policy.learn(state, actions, rewards + GOAL_REWARD * (result is TrialResult.GOAL), None)
        self._pending = None
        return self._policy.end_trial(self._states, result is TrialResult.GOAL and not self._stopped)

    def _add_reward(self, amount: float) -> None:
        if self._pending:
            _, actions, rewards = self._pending
            rewards[(0, 1), actions] += amount

    def _state(self, pose: Pose, policy: Policy) -> PolicyState:
        cell = self.planner.floor.origin.local(pose.position_m) / CELL_M
        across, up = np.clip(
            [cell.real, cell.imag], KERNEL_CELLS, np.subtract(policy.steps.shape[:2], KERNEL_CELLS + 1)
        )
        error_rad = wrapped(pose.heading_rad - self.planner.cost_to_go.planned_heading_rad(pose.position_m))
        return int(across), int(up), bisect.bisect(HEADING_CLASSES_DEG, abs(math.degrees(error_rad)))
