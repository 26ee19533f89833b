"""Fits models with scikit-learn. Settings are chosen by validation inside the rows that are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.examples import Examples
from cockpit_gaze.clients.driver_load.model import LoadModel, Member, Scaling, table_of
from cockpit_gaze.clients.driver_load.scorers import MAX_DEPTH, Kernel, Linear, Trees
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

INNER_FOLDS = 3
MIN_ROWS = 10  # of each class
MAX_ROWS = 20_000
MAX_SVM_ROWS = 3000  # its time grows with their square
MAX_TREE_ROWS = 2000  # drawn anew for each tree
USABLE_SHARE, NEEDED_SHARE = 0.25, 0.5  # of rows that have a feature

Fit = Callable[[Array, Flags], Linear | Kernel | Trees]


@dataclass(frozen=True)
class Recipe:
    label: Literal["cognition", "entropy"] = "cognition"
    learner: Literal["svm", "forest", "blend"] = "blend"
    features: Literal["paper", "extended"] = "extended"
    steering: bool = True

    def names(self, examples: Examples) -> list[str]:
        banned = ["steering_entropy"] * (self.label == "entropy") + ["steer", "yaw_rate"] * (not self.steering)
        offered = examples.features if self.features == "extended" else sorted(examples.paper_names)
        return [name for name in offered if not name.startswith(tuple(banned))]


def fit(examples: Examples, recipe: Recipe, simulated: bool = False) -> LoadModel:
    examples = examples.labelled(recipe.label)
    count = len(examples.time_s)
    positive = examples.source(recipe.label) > (examples.threshold(recipe.label) if count else 0)
    if min(positive.sum(), (~positive).sum()) < MIN_ROWS:
        raise GazeError(
            f"training on {recipe.label} has {positive.sum()} rows of high load and {(~positive).sum()} of low, and"
            f" needs {MIN_ROWS} of each; only rows of a moving car count, from the second minute of a drive"
        )
    examples, positive = examples.where(kept := _thinned(count, MAX_ROWS)), positive[kept]
    present = {name: np.mean(~np.isnan(examples.features[name])) for name in recipe.names(examples)}
    names = [
        name for name, share in present.items() if share >= USABLE_SHARE and np.nanstd(examples.features[name]) > 1e-6
    ]
    if not names:
        raise GazeError("no feature varies in these drives, so there is nothing to learn from")
    table = table_of(examples.features, names)
    scaling = Scaling(names=names, centres=np.nanmedian(table, 0).tolist(), spreads=np.nanstd(table, 0).tolist())
    rows, folds = scaling.rows(table), _inner_folds(examples, positive)
    if recipe.learner == "forest":
        members = [Member(scorer=_forest(rows, positive))]
    else:
        choices: dict[str, list[list[Fit]]] = {
            "svm": [[partial(_svm, cost) for cost in (1, 10, 100)]],
            "blend": [[partial(_logistic, cost) for cost in (0.001, 0.01, 0.1)], [_boosting]],
        }
        members = [_best(candidates, rows, positive, folds) for candidates in choices[recipe.learner]]
    inputs = [name for name, flags in examples.inputs.items() if flags.mean() >= USABLE_SHARE]
    return LoadModel.model_validate(
        {
            "label": recipe.label,
            "learner": recipe.learner,
            "simulated": simulated,
            "inputs": [name for name in inputs if recipe.steering or name != "steering"],
            "needs": [name for name in names if present[name] >= NEEDED_SHARE],
            "scaling": scaling,
            "members": members,
        }
    )


def _thinned(count: int, most: int) -> Any:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _inner_folds(examples: Examples, positive: Flags) -> list[Any]:
    """By driver where there are enough of them, else by interval, else by thirds of the time."""
    for groups in (examples.driver, examples.interval, np.arange(len(positive)) * INNER_FOLDS // len(positive)):
        if (count := len(set(groups))) > 1:
            folds = list(GroupKFold(min(count, INNER_FOLDS)).split(positive, groups=groups))
            if all(0 < positive[taught].mean() < 1 for taught, _ in folds):
                return folds
    return []


def _best(candidates: Sequence[Fit], rows: Array, positive: Flags, folds: list[Any]) -> Member:
    """The candidate with the least loss on held-out rows, whose scores there also give its sigmoid (Platt 1999)."""
    weights, trials = compute_sample_weight("balanced", positive), []
    for candidate in candidates if folds else candidates[:1]:
        scores = np.empty((len(rows), 1))
        for taught, held in folds or [(slice(None), slice(None))]:
            scores[held, 0] = candidate(rows[taught], positive[taught]).score(rows[held])
        link = LogisticRegression().fit(scores, positive, weights)
        trials.append((log_loss(positive, link.predict_proba(scores), sample_weight=weights), candidate, link))
    _, candidate, link = min(trials, key=lambda trial: trial[0])
    slope, intercept = float(link.coef_[0, 0]), float(link.intercept_[0])
    # Scores that told nothing of held-out rows give probabilities near a half.
    return Member(scorer=candidate(rows, positive), sigmoid=(slope, intercept) if slope > 0 else (0.01, 0))


def _logistic(cost: float, rows: Array, positive: Flags) -> Linear:
    fitted = LogisticRegression(C=cost, class_weight="balanced", max_iter=2000).fit(rows, positive)
    return Linear(weights=fitted.coef_[0].tolist(), intercept=fitted.intercept_[0])


def _svm(cost: float, rows: Array, positive: Flags) -> Kernel:
    kept = np.concatenate(
        [each[_thinned(len(each), MAX_SVM_ROWS // 2)] for each in map(np.flatnonzero, (positive, ~positive))]
    )
    gamma = 1 / rows.shape[1]
    fitted = SVC(C=cost, gamma=gamma, class_weight="balanced").fit(rows[kept], positive[kept])
    vectors, weights = fitted.support_vectors_.tolist(), fitted.dual_coef_[0].tolist()
    return Kernel(gamma=gamma, vectors=vectors, weights=weights, intercept=fitted.intercept_[0])


def _forest(rows: Array, positive: Flags) -> Trees:
    forest = RandomForestClassifier(
        500,
        max_depth=MAX_DEPTH,
        min_samples_leaf=5,
        max_samples=min(len(rows), MAX_TREE_ROWS),
        class_weight="balanced",
        random_state=0,
    ).fit(rows, positive)
    return _trees([each.tree_ for each in forest.estimators_], 1, 1 / len(forest.estimators_))


def _boosting(rows: Array, positive: Flags) -> Trees:
    boosted = GradientBoostingClassifier(
        n_estimators=300,
        learning_rate=0.03,
        max_depth=4,
        min_samples_leaf=20,
        max_features="sqrt",
        subsample=min(0.5, MAX_TREE_ROWS / len(rows)),
        init="zero",
        random_state=0,
    ).fit(rows, positive, compute_sample_weight("balanced", positive))
    return _trees([each.tree_ for each in boosted.estimators_[:, 0]], 0, boosted.learning_rate)


def _trees(trees: list[Any], column: int, weight: float) -> Trees:
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])

    def children(side: str) -> list[int]:
        own = (np.where(tree.children_left < 0, np.arange(tree.node_count), getattr(tree, side)) for tree in trees)
        return list(np.concatenate([each + root for each, root in zip(own, roots, strict=True)]).tolist())

    return Trees(
        roots=roots.tolist(),
        feature=np.concatenate([tree.feature.clip(0) for tree in trees]).tolist(),
        threshold=np.concatenate([tree.threshold for tree in trees]).tolist(),
        left=children("children_left"),
        right=children("children_right"),
        value=np.concatenate([tree.value[:, 0, column] * weight for tree in trees]).tolist(),
    )
