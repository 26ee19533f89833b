"""What has been learned of one rider on one route: Sarsa's two tables, the Boltzmann choice, and the stopping rule."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing
from cockpit_gaze.rig import Array

FORMAT_VERSION = 1
WEIGHTS = np.array([0, 0.25, 0.5, 0.75, 1])  # the rider's
CELL_M = 0.2
HEADING_CLASSES_DEG = (15, 45)
DISCOUNT, RATE, TEMPERATURE = 0.8, 0.05, 0.015
SPREAD_CELLS, SPREAD_SIGMA, SPREAD_TO_HEADING = 2, 1.0, 0.3
KNOWN_STEPS = 0.5
SETTLED_TRIALS, MAX_TRIALS = 3, 15
MAX_NEW_SHARE, MAX_WEIGHT_CHANGE = 0.05, 0.1  # of a settled trial, as means over its steps

State = tuple[int, int, int]  # the cell across and up, and the class of the heading


@dataclass(frozen=True)
class Lesson:
    """What one trial changed, as means over its steps."""

    new_share: float
    weight_change: float


class Policy:
    """With `plain`, a step teaches only its own state and action, at a fixed rate, as in the paper."""

    def __init__(self, cells: tuple[int, int], route: str, plain: bool = False) -> None:
        self.route, self.plain, self.trials, self.settled_trials = route, plain, 0, 0
        self.values = np.zeros((*cells, len(HEADING_CLASSES_DEG) + 1, 2, len(WEIGHTS)))  # speed's, then turning's
        self.steps = np.zeros(self.values.shape[:3])  # of experience
        self._before = self.values.copy(), self.steps.copy()
        near = np.exp(-0.5 * (np.arange(-SPREAD_CELLS, SPREAD_CELLS + 1) / SPREAD_SIGMA) ** 2)
        self._spread = np.outer(near, near)[..., None]

    @property
    def converged(self) -> bool:
        return self.settled_trials >= SETTLED_TRIALS

    @property
    def learning(self) -> bool:
        return not self.converged and self.trials < MAX_TRIALS

    def chances(self, state: State) -> Array:
        """Equation 7, for each table."""
        odds = np.exp((self.values[state] - self.values[state].max(axis=1, keepdims=True)) / TEMPERATURE)
        chances: Array = odds / odds.sum(axis=1, keepdims=True)
        return chances

    def choose(self, state: State, rng: np.random.Generator) -> Array:
        """An index into `WEIGHTS` for each table. Once learning has stopped, the best."""
        if not self.learning:
            return _best(self.values[state])
        choices: Array = (self.chances(state).cumsum(axis=1)[:, :-1] < rng.random((2, 1))).sum(axis=1)
        return choices

    def learn(self, state: State, actions: Array, rewards: Array, following: tuple[State, Array] | None) -> None:
        """Equation 6. `rewards` has one for every action, and `following` is None at the end of a trial."""
        if not self.learning:
            return
        targets = rewards + (DISCOUNT * self.values[following[0]][(0, 1), following[1], None] if following else 0)
        if self.plain:
            taken = (0, 1), actions
            self.values[state][taken] += RATE * (targets[taken] - self.values[state][taken])
            self.steps[state] += 1
            return
        across, up, heading = state
        near = np.s_[across - SPREAD_CELLS : across + SPREAD_CELLS + 1, up - SPREAD_CELLS : up + SPREAD_CELLS + 1]
        shares = self._spread * SPREAD_TO_HEADING ** np.abs(np.arange(self.steps.shape[2]) - heading)
        self.steps[near] += shares
        rates = shares * np.maximum(RATE, 1 / self.steps[near])  # a plain mean, until the paper's rate is the higher
        self.values[near] += rates[..., None, None] * (targets - self.values[near])

    def end_trial(self, states: list[State], succeeded: bool) -> Lesson:
        (values, steps), visited = self._before, tuple(np.transpose(states))
        change = np.abs(WEIGHTS[_best(self.values[visited])] - WEIGHTS[_best(values[visited])]).mean()
        lesson = Lesson(float((steps[visited] < KNOWN_STEPS).mean()), float(change))
        if self.learning:
            settled = succeeded and lesson.new_share <= MAX_NEW_SHARE and lesson.weight_change <= MAX_WEIGHT_CHANGE
            self.trials, self.settled_trials = self.trials + 1, self.settled_trials + 1 if settled else 0
        self._before = self.values.copy(), self.steps.copy()
        return lesson

    def save(self, path: Path) -> None:
        counts = [self.trials, self.settled_trials]
        with replacing(path, private=True) as scratch, scratch.open("wb") as file:
            np.savez_compressed(
                file, version=FORMAT_VERSION, route=self.route, values=self.values, steps=self.steps, counts=counts
            )

    def resume(self, path: Path) -> None:
        """From the file, if there is one."""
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
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise GazeError(f"{path}: is not a policy, or is damaged; name another file") from error
        self._before = self.values.copy(), self.steps.copy()


def _best(values: Array) -> Array:
    """A tie goes to the rider."""
    best: Array = len(WEIGHTS) - 1 - values[..., ::-1].argmax(axis=-1)
    return best
