"""Scores a recipe on intervals or drivers that it has not seen."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.examples import Examples
from cockpit_gaze.clients.driver_load.learners import Recipe, fit
from cockpit_gaze.clients.driver_load.model import LoadModel
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

HEADER = ("rows", "accuracy", "recall", "precision", "balanced", "majority")


@dataclass(frozen=True)
class Scores:
    """None where there was nothing to take a share of."""

    rows: int
    accuracy: float | None
    recall: float | None
    precision: float | None
    balanced_accuracy: float | None
    majority: float | None
    """The accuracy of always giving the commoner answer."""

    @classmethod
    def of(cls, truth: Flags, said: Flags) -> Self:
        recall, specificity, common = _share(said[truth]), _share(~said[~truth]), _share(truth)
        balanced = None if recall is None or specificity is None else (recall + specificity) / 2
        majority = None if common is None else max(common, 1 - common)
        return cls(len(truth), _share(truth == said), recall, _share(truth[said]), balanced, majority)

    def cells(self) -> list[str]:
        rows, *shares = vars(self).values()
        return [str(rows), *("-" if share is None else f"{share:.3f}" for share in shares)]


@dataclass(frozen=True)
class Validation:
    """Each row's probability comes from a model that was not taught on its group."""

    examples: Examples
    groups: Any
    truth: Flags
    probability: Array
    """NaN where the monitor would have said unknown, for want of a signal."""
    signals: Any
    """Those that gave each answer, joined by commas."""
    models: dict[str, LoadModel]
    """By the group that it was not taught on."""

    @property
    def answered(self) -> Flags:
        return ~np.isnan(self.probability)

    def scores(self, kept: Any = slice(None)) -> Scores:
        """Of the rows among those that were answered."""
        truth, probability = self.truth[kept], self.probability[kept]
        answered = self.answered[kept]
        return Scores.of(truth[answered], probability[answered] >= 0.5)


def validate(
    examples: Examples,
    recipe: Recipe,
    leave: Literal["interval", "driver"],
    folds: int | None = None,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> Validation:
    """Leaves out one group at a time or, with `folds`, deals the groups into that many."""
    examples = examples.labelled(recipe.label)
    groups = getattr(examples, leave)
    names = np.unique(groups)
    if len(names) < 2:
        raise GazeError(
            f"leaving one {leave} out needs two with the label {recipe.label}, but there are {len(names)}; add drives."
            " An interval is a stretch between stops, and a drive's file names its driver"
        )
    count = min(folds or len(names), len(names))
    truth, probability = np.zeros(len(groups), bool), np.zeros(len(groups))
    signals, models = np.full(len(groups), "", object), dict[str, LoadModel]()
    for left_out in progress([names[first::count] for first in range(count)]):
        held = np.isin(groups, left_out)
        taught, tested = examples.where(examples.apart_from(held)), examples.where(held)
        try:
            model = fit(taught, recipe)
        except GazeError as error:
            raise GazeError(f"without {', '.join(left_out)}: {error}") from error
        truth[held] = tested.source(recipe.label) > taught.threshold(recipe.label)
        decisions = model.decide(tested.features, tested.inputs)
        probability[held], signals[held] = decisions.probability, [", ".join(each) for each in decisions.signals]
        models |= dict.fromkeys(left_out.tolist(), model)
    return Validation(examples, groups, truth, probability, signals, models)


def _share(flags: Flags) -> float | None:
    return float(flags.mean()) if len(flags) else None
