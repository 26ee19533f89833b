"""Fits models with scikit-learn. Settings are chosen by validation inside the rows that are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import GroupKFold
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from cockpit_gaze.clients.driver_load import model
from cockpit_gaze.clients.driver_load.dataset import LoadDataset
from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.model import SIGNALS, KernelModel, LinearModel, TreeEnsemble, signals_of
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

INNER_FOLDS = 3
MIN_ROWS = 10  # of each class
MAX_ROWS = 20_000
MAX_SVM_ROWS = 3000  # its time grows with their square
MAX_TREE_ROWS = 2000  # drawn anew for each tree
FOREST_TREES, BLEND_TREES, BOOSTED_TREES = 500, 200, 150
MIN_TREES, ROWS_PER_TREE = 50, 10  # in a blend. With few rows, chance in them outweighs chance in the trees
USABLE_SHARE, NEEDED_SHARE = 0.25, 0.95  # of rows that have a feature
# What each submodel after the first does without. A tracker loses the pupil first, and a car may send its speed alone.
LOST_SIGNALS = ({"pupil"}, {"steering", "pedals", "gear", "lane"}, {"gaze", "pupil"})
MIN_BALANCED_ACCURACY = 0.6  # on held-out rows, for such a submodel to be kept

Fit = Callable[[Array, Flags], LinearModel | KernelModel | TreeEnsemble]


@dataclass(frozen=True)
class LoadTrainingOptions:
    label: Literal["cognition", "entropy"] = "cognition"
    learner: Literal["svm", "forest", "blend"] = "blend"
    features: Literal["paper", "extended"] = "extended"
    steering: bool = True

    def names(self, dataset: LoadDataset) -> list[str]:
        banned = ("steering_entropy",) * (self.label == "entropy") + SIGNALS["steering"] * (not self.steering)
        offered = dataset.features if self.features == "extended" else sorted(dataset.paper_names)
        return [name for name in offered if not name.startswith(banned)]

    def candidates(self, rows: int) -> list[list[Fit]]:
        """For each member, the settings to choose from."""
        if self.learner == "svm":
            return [[partial(_svm, cost) for cost in (1, 10, 100)]]
        if self.learner == "forest":
            return [[partial(_forest, FOREST_TREES)]]
        trees = max(rows // ROWS_PER_TREE, MIN_TREES)
        return [
            [partial(_logistic, cost) for cost in (0.001, 0.01, 0.1)],
            [partial(_boosting, min(trees, BOOSTED_TREES))],
            [partial(_forest, min(trees, BLEND_TREES))],
        ]


def fit(dataset: LoadDataset, options: LoadTrainingOptions, simulated: bool = False) -> model.LoadModel:
    dataset = dataset.labelled(options.label)
    count = len(dataset.time_s)
    positive = dataset.source(options.label) > (dataset.threshold(options.label) if count else 0)
    if min(positive.sum(), (~positive).sum()) < MIN_ROWS:
        raise GazeError(
            f"training on {options.label} has {positive.sum()} rows of high load and {(~positive).sum()} of low, and"
            f" needs {MIN_ROWS} of each; only rows of a moving car count, from the second minute of a drive"
        )
    dataset, positive = dataset.where(kept := _subsample(count, MAX_ROWS)), positive[kept]
    offered = {name: dataset.features[name] for name in options.names(dataset)}
    usable = (name for name, values in offered.items() if np.mean(~np.isnan(values)) >= USABLE_SHARE)
    names = [name for name in usable if np.nanstd(offered[name]) > 1e-6]
    if not names:
        raise GazeError("no feature varies in these drives, so there is nothing to learn from")
    folds = _inner_folds(dataset, positive)
    submodels, tried = [_submodel(dataset, positive, names, options, folds)], [names]
    for lost in LOST_SIGNALS:
        if (rest := [name for name in names if lost.isdisjoint(signals_of([name]))]) and rest not in tried:
            tried.append(rest)
            reduced = _submodel(dataset, positive, rest, options, folds)
            submodels += [reduced] * ((reduced.balanced_accuracy or 0) >= MIN_BALANCED_ACCURACY)
    return model.LoadModel(label=options.label, learner=options.learner, simulated=simulated, submodels=submodels)


def _submodel(
    dataset: LoadDataset, positive: Flags, names: list[str], options: LoadTrainingOptions, folds: list[Any]
) -> model.Submodel:
    """Fits a submodel on every row. It is calibrated and scored on the rows that have its signals, as in use."""
    table, signals = model.feature_matrix(dataset.features, names), signals_of(names)
    inputs = [
        name for name, flags in dataset.inputs.items() if name in ("speed", *signals) and flags.mean() >= USABLE_SHARE
    ]
    measured = [~np.isnan(table[:, [name.startswith(SIGNALS[each]) for name in names]]).all(axis=1) for each in signals]
    own = np.all([*measured, *(dataset.inputs[name] for name in inputs)], axis=0)
    if not (enough := min(positive[own].sum(), (~positive[own]).sum()) >= MIN_ROWS):
        own[:] = True
    medians, deviations = np.nanmedian(table, 0).tolist(), np.nanstd(table, 0).tolist()
    scaling = model.FeatureScaling(names=names, centres=medians, spreads=deviations)
    rows = scaling.rows(table)
    chosen = (_select_by_cross_validation(each, rows, positive, own, folds) for each in options.candidates(len(rows)))
    fits, sigmoids, held_out = zip(*chosen, strict=True)
    weights = _stacking_weights(np.column_stack(held_out), positive[own])
    accuracy = balanced_accuracy_score(positive[own], weights @ np.array(held_out) >= 0.5)
    shares = np.mean(~np.isnan(table[own]), axis=0)
    needs = [name for name, share in zip(names, shares, strict=True) if share >= NEEDED_SHARE]
    members = [
        model.EnsembleMember(scorer=best(rows, positive), sigmoid=sigmoid, weight=weight)
        for best, sigmoid, weight in zip(fits, sigmoids, weights.tolist(), strict=True)
        if weight > 0
    ]
    fields = {"inputs": inputs, "needs": needs, "scaling": scaling, "members": members}
    return model.Submodel.model_validate(fields | {"balanced_accuracy": accuracy if enough and folds else None})


def _stacking_weights(probabilities: Array, positive: Flags) -> Array:
    """Weights that add up to 1, by non-negative least squares on (rows, members) probabilities (Breiman 1996)."""
    roots = np.sqrt(compute_sample_weight("balanced", positive))
    weights: Array = nnls(probabilities * roots[:, None], positive * roots)[0]
    return weights / float(weights.sum())


def _subsample(count: int, most: int) -> Any:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _inner_folds(dataset: LoadDataset, positive: Flags) -> list[Any]:
    """Cross-validation folds: by driver where there are enough, else by interval, else by thirds of the time."""
    for groups in (dataset.driver, dataset.interval, np.arange(len(positive)) * INNER_FOLDS // len(positive)):
        if (count := len(set(groups))) > 1:
            folds = list(GroupKFold(min(count, INNER_FOLDS)).split(positive, groups=groups))
            if all(0 < positive[train].mean() < 1 for train, _ in folds):
                return folds
    return []


def _select_by_cross_validation(
    candidates: Sequence[Fit], rows: Array, positive: Flags, own: Flags, folds: list[Any]
) -> tuple[Fit, tuple[float, float], Array]:
    """The candidate with the least loss on the `own` rows while they are held out.

    With it come the sigmoid that its scores there give (Platt 1999), and its probabilities there.
    """
    labels, trials = positive[own], []
    weights = compute_sample_weight("balanced", labels)
    for candidate in candidates if folds else candidates[:1]:
        scores = np.empty((len(rows), 1))
        for train, test in folds or [(slice(None), slice(None))]:
            scores[test, 0] = candidate(rows[train], positive[train]).score(rows[test])
        link = LogisticRegression().fit(scores[own], labels, weights)
        # Scores that told nothing of held-out rows give probabilities near a half.
        sigmoid = (float(link.coef_[0, 0]), float(link.intercept_[0])) if link.coef_[0, 0] > 0 else (0.01, 0.0)
        probability = expit(sigmoid[0] * scores[own, 0] + sigmoid[1])
        trials.append((log_loss(labels, probability, sample_weight=weights), candidate, sigmoid, probability))
    return min(trials, key=lambda trial: trial[0])[1:]


def _logistic(cost: float, rows: Array, positive: Flags) -> LinearModel:
    fitted = LogisticRegression(C=cost, class_weight="balanced", max_iter=2000).fit(rows, positive)
    return LinearModel(weights=fitted.coef_[0].tolist(), intercept=fitted.intercept_[0])


def _svm(cost: float, rows: Array, positive: Flags) -> KernelModel:
    kept = np.concatenate(
        [each[_subsample(len(each), MAX_SVM_ROWS // 2)] for each in map(np.flatnonzero, (positive, ~positive))]
    )
    gamma = 1 / rows.shape[1]
    fitted = SVC(C=cost, gamma=gamma, class_weight="balanced").fit(rows[kept], positive[kept])
    vectors, weights = fitted.support_vectors_.tolist(), fitted.dual_coef_[0].tolist()
    return KernelModel(gamma=gamma, vectors=vectors, weights=weights, intercept=fitted.intercept_[0])


def _forest(trees: int, rows: Array, positive: Flags) -> TreeEnsemble:
    forest = RandomForestClassifier(
        trees,
        max_depth=model.MAX_DEPTH,
        min_samples_leaf=5,
        max_samples=min(len(rows), MAX_TREE_ROWS),
        class_weight="balanced",
        random_state=0,
    ).fit(rows, positive)
    return _trees([each.tree_ for each in forest.estimators_], 1, 1 / len(forest.estimators_))


def _boosting(trees: int, rows: Array, positive: Flags) -> TreeEnsemble:
    boosted = GradientBoostingClassifier(
        n_estimators=trees,
        learning_rate=9 / trees,
        max_depth=4,
        min_samples_leaf=20,
        max_features="sqrt",
        subsample=min(0.5, MAX_TREE_ROWS / len(rows)),
        init="zero",
        random_state=0,
    ).fit(rows, positive, compute_sample_weight("balanced", positive))
    return _trees([each.tree_ for each in boosted.estimators_[:, 0]], 0, boosted.learning_rate)


def _trees(trees: list[Any], column: int, weight: float) -> TreeEnsemble:
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])

    def children(side: str) -> list[int]:
        own = (np.where(tree.children_left < 0, np.arange(tree.node_count), getattr(tree, side)) for tree in trees)
        return list(np.concatenate([each + root for each, root in zip(own, roots, strict=True)]).tolist())

    return TreeEnsemble(
        roots=roots.tolist(),
        feature=np.concatenate([tree.feature.clip(0) for tree in trees]).tolist(),
        threshold=np.concatenate([tree.threshold for tree in trees]).tolist(),
        left=children("children_left"),
        right=children("children_right"),
        value=np.concatenate([tree.value[:, 0, column] * weight for tree in trees]).tolist(),
    )
