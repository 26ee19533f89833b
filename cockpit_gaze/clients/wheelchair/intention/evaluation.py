"""Scores an intention model: folds, F1, a threshold as its baseline, and permutation importance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self

import numpy as np
from sklearn.metrics import f1_score, precision_recall_fscore_support
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.intention.features import COLUMNS, EYE_YAW, STRIDE
from cockpit_gaze.clients.wheelchair.intention.model import Intention, IntentionModel
from cockpit_gaze.clients.wheelchair.intention.rides import LabelledWindows, Ride
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

FOLDS, TIME_BLOCKS = 5, 9
MIN_BLOCK = 50

EYE_PITCH = COLUMNS.index("eye_pitch_deg")


class SplitBy(StrEnum):
    RIDER = auto()
    TIME = auto()


def folds(examples: LabelledWindows, validation: SplitBy) -> list[tuple[Array, Array]]:
    """The indices of each fold's two parts. The first fold learns from the most."""
    if validation is SplitBy.RIDER:
        names, riders = np.unique(examples.riders, return_inverse=True)
        if len(names) < 2:
            raise GazeError("validation by rider needs two riders or more; record another, or use --validation time")
        return list(PredefinedSplit(riders % FOLDS).split())
    # The paper's: of nine blocks, each of the last five is validated on what came before. We leave a window between.
    block, gap = len(examples.labels) // TIME_BLOCKS, STRIDE * examples.windows.shape[1]
    if block < MIN_BLOCK:
        raise GazeError(f"the rides have {len(examples.labels)} steps, and need {MIN_BLOCK * TIME_BLOCKS}; record more")
    return list(TimeSeriesSplit(FOLDS, test_size=block, gap=gap).split(np.arange(block * TIME_BLOCKS)))[::-1]


def macro_f1(labels: Array, estimates: Array) -> float:
    return float(f1_score(labels, estimates, average="macro"))


def thresholded(examples: LabelledWindows, turn_deg: float) -> Array:
    """A turn beyond a yaw, and a stop on a look down."""
    yaw_deg, pitch_deg = examples.windows[:, -1, EYE_YAW], examples.windows[:, -1, EYE_PITCH]
    cases = [pitch_deg <= Chair().stop_pitch_deg, yaw_deg < -turn_deg, yaw_deg > turn_deg]
    return np.select(cases, [Intention.STOP, Intention.LEFT, Intention.RIGHT], Intention.FORWARD)


def cross_entropy(probabilities: Array, labels: Array) -> float:
    return float(-np.log(np.maximum(probabilities[np.arange(len(labels)), labels], 1e-9)).mean())


@dataclass(frozen=True)
class IntentionScores:
    """A model's scores on some rides, beside those of the threshold on eye yaw that fits these rides best."""

    examples: LabelledWindows
    estimates: Array
    by_intention: Array  # (intentions, 3): precision, recall and F1, or NaN where one is undefined
    f1: float
    threshold_deg: int
    threshold_f1: float

    @classmethod
    def of(cls, model: IntentionModel, rides: Sequence[Ride]) -> Self:
        examples = LabelledWindows.of(rides, model.settings.window_samples)
        labels, estimates = examples.labels, model.probabilities(examples.windows).argmax(axis=1)
        scores = precision_recall_fscore_support(labels, estimates, labels=list(Intention), zero_division=np.nan)
        baselines = {turn_deg: macro_f1(labels, thresholded(examples, turn_deg)) for turn_deg in range(1, 46)}
        baseline = max(baselines.items(), key=lambda item: item[1])
        return cls(examples, estimates, np.transpose(scores[:3]), macro_f1(labels, estimates), *baseline)


def importances(probabilities: Callable[[Array], Array], examples: LabelledWindows) -> dict[str, float]:
    """How far the cross-entropy rises when one feature is shuffled among the windows, the largest first."""
    rng, baseline, rises = np.random.default_rng(0), cross_entropy(probabilities(examples.windows), examples.labels), {}
    for number, column in enumerate(COLUMNS):
        shuffled = examples.windows.copy()
        shuffled[..., number] = rng.permutation(shuffled[..., number])
        rises[column] = cross_entropy(probabilities(shuffled), examples.labels) - baseline
    return dict(sorted(rises.items(), key=lambda item: -item[1]))
