"""Scores a kind of model on intervals or drivers that it has not seen."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.metrics import accuracy_score, precision_recall_fscore_support
from sklearn.model_selection import PredefinedSplit

from cockpit_gaze.clients.driver_load.dataset import LoadDataset
from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.learners import LoadTrainingOptions, fit
from cockpit_gaze.clients.driver_load.model import LoadModel
from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.rig import Array

HEADER = ("rows", "accuracy", "recall", "precision", "balanced", "majority")


@dataclass(frozen=True)
class ClassificationScores:
    """How well high load was told from low. A score is None where its denominator is zero."""

    rows: int
    accuracy: float | None
    recall: float | None
    precision: float | None
    balanced_accuracy: float | None
    majority: float | None
    """The accuracy of always giving the commoner answer."""

    @classmethod
    def of(cls, labels: Flags, predicted: Flags) -> Self:
        if not len(labels):
            return cls(0, None, None, None, None, None)
        precision, recall, _, support = precision_recall_fscore_support(
            labels, predicted, labels=[False, True], zero_division=np.nan
        )
        shares = accuracy_score(labels, predicted), recall[1], precision[1], recall.mean(), support.max() / len(labels)
        return cls(len(labels), *(None if np.isnan(share) else float(share) for share in shares))

    def cells(self) -> list[str]:
        rows, *shares = vars(self).values()
        return [str(rows), *("-" if share is None else f"{share:.3f}" for share in shares)]


@dataclass(frozen=True)
class LoadValidation:
    """Each row's probability comes from a model that was not trained on its group."""

    groups: Any
    labels: Flags
    probability: Array
    """NaN where the monitor would have said unknown, for want of a signal."""
    signals: Any
    """Those that gave each answer, joined by commas."""
    models: dict[str, LoadModel]
    """By the group that it was not trained on."""

    @property
    def answered(self) -> Flags:
        return ~np.isnan(self.probability)

    def scores(self, kept: Any = slice(None)) -> ClassificationScores:
        """The scores on those of the `kept` rows that the model answered."""
        labels, probability = self.labels[kept], self.probability[kept]
        answered = self.answered[kept]
        return ClassificationScores.of(labels[answered], probability[answered] >= 0.5)


def validate(
    dataset: LoadDataset,
    options: LoadTrainingOptions,
    leave: str,
    folds: int | None = None,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> LoadValidation:
    """Leaves out one "driver" or "interval" at a time or, with `folds`, assigns the groups in turn to that many."""
    dataset = dataset.labelled(options.label)
    groups = getattr(dataset, leave)
    names = np.unique(groups)
    if len(names) < 2:
        raise GazeError(
            f"leaving one {leave} out needs two with the label {options.label}, but there are {len(names)}; add drives."
            " An interval is a stretch between stops, and a drive's file names its driver"
        )
    splits = PredefinedSplit(np.searchsorted(names, groups) % (folds or len(names))).split()
    labels, probability = np.zeros(len(groups), bool), np.zeros(len(groups))
    signals, models = np.full(len(groups), "", object), dict[str, LoadModel]()
    for _, rows in progress(list(splits)):
        test = np.isin(groups, left_out := np.unique(groups[rows]))
        train, test_rows = dataset.where(dataset.independent_of(test)), dataset.where(test)
        with reported_as(f"without {', '.join(left_out)}", GazeError):
            model = fit(train, options)
        labels[test] = test_rows.source(options.label) > train.threshold(options.label)
        predictions = model.predict(test_rows.features, test_rows.inputs)
        probability[test], signals[test] = predictions.probability, [", ".join(each) for each in predictions.signals]
        models |= dict.fromkeys(left_out.tolist(), model)
    return LoadValidation(groups, labels, probability, signals, models)
