"""Macro F1, the plain threshold that a model must beat, and permutation importance."""

from collections.abc import Callable

import numpy as np

from cockpit_gaze.clients.wheelchair.intention.features import COLUMNS, EYE_YAW
from cockpit_gaze.clients.wheelchair.intention.labels import Intention
from cockpit_gaze.clients.wheelchair.intention.rides import Examples
from cockpit_gaze.rig import Array

EYE_PITCH = COLUMNS.index("eye_pitch_deg")


def class_scores(labels: Array, estimates: Array) -> Array:
    """Rows of precision, recall and F1, with a column for each intention. What is undefined is NaN."""
    count = len(Intention)
    confusion = np.bincount(labels * count + estimates, minlength=count**2).reshape(count, count)
    hits, estimated, true = np.diag(confusion), confusion.sum(axis=0), confusion.sum(axis=1)
    with np.errstate(invalid="ignore"):
        return np.array([hits / estimated, hits / true, 2 * hits / (estimated + true)])


def macro_f1(labels: Array, estimates: Array) -> float:
    return float(np.nanmean(class_scores(labels, estimates)[2]))


def thresholded(examples: Examples, turn_deg: float, stop_pitch_deg: float = -20.0) -> Array:
    """A turn beyond a yaw, and a stop on a look down."""
    yaw_deg, pitch_deg = examples.windows[:, -1, EYE_YAW], examples.windows[:, -1, EYE_PITCH]
    cases = [pitch_deg <= stop_pitch_deg, yaw_deg < -turn_deg, yaw_deg > turn_deg]
    return np.select(cases, [Intention.STOP, Intention.LEFT, Intention.RIGHT], Intention.FORWARD)


def best_threshold_deg(examples: Examples) -> int:
    return max(range(1, 46), key=lambda turn_deg: macro_f1(examples.labels, thresholded(examples, turn_deg)))


def cross_entropy(probabilities: Array, labels: Array) -> float:
    return float(-np.log(np.maximum(probabilities[np.arange(len(labels)), labels], 1e-9)).mean())


def importances(probabilities: Callable[[Array], Array], examples: Examples) -> dict[str, float]:
    """How far the cross-entropy rises when one feature is shuffled among the windows, the largest first."""
    rng, baseline, rises = np.random.default_rng(0), cross_entropy(probabilities(examples.windows), examples.labels), {}
    for number, column in enumerate(COLUMNS):
        shuffled = examples.windows.copy()
        shuffled[..., number] = rng.permutation(shuffled[..., number])
        rises[column] = cross_entropy(probabilities(shuffled), examples.labels) - baseline
    return dict(sorted(rises.items(), key=lambda item: -item[1]))
