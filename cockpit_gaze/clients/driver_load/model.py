"""A trained model as plain numbers. Reading one runs no code, and every index in it is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator
from scipy.special import expit

from cockpit_gaze.clients.driver_load.drive import Flags, Indices
from cockpit_gaze.clients.driver_load.features import TARGET
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text, write_whole
from cockpit_gaze.rig import Array

MAX_TREES, MAX_DEPTH, MAX_VECTORS = 2000, 32, 20_000

Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Index = Annotated[int, Field(ge=0, le=10**8)]
MAX_BYTES = 200_000_000
MAX_FEATURES = 5000
CLIP = 4.0  # standard deviations, so that one wild value does not decide
# How the names of each signal's features begin.
SIGNALS = {
    "speed": ("speed", "acceleration"),
    "steering": ("steer", "yaw_rate"),
    "pedals": ("accelerator", "brak", "coast"),
    "gear": ("gear",),
    "lane": ("lane",),
    "gaze": ("gaze", "road_centre", "off_road", "target", "blinks", "eyes_shut"),
    "pupil": ("pupil",),
}


class LinearModel(Document):
    kind: Literal["linear"] = "linear"
    weights: list[Number]
    intercept: Number

    def fits(self, width: int) -> bool:
        return len(self.weights) == width

    def score(self, rows: Array) -> Array:
        return np.asarray(rows @ np.array(self.weights) + self.intercept)


class KernelModel(Document):
    """A support vector machine with a radial basis."""

    kind: Literal["kernel"] = "kernel"
    gamma: Number = Field(gt=0)
    vectors: list[list[Number]] = Field(min_length=1, max_length=MAX_VECTORS)
    weights: list[Number]
    intercept: Number

    def fits(self, width: int) -> bool:
        return len(self.weights) == len(self.vectors) and all(len(vector) == width for vector in self.vectors)

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        vectors = np.array(self.vectors)
        return vectors, (vectors**2).sum(axis=1), np.array(self.weights)

    def score(self, rows: Array) -> Array:
        vectors, squares, weights = self._arrays
        distances = (rows**2).sum(axis=1)[:, None] - 2 * rows @ vectors.T + squares
        score: Array = np.exp(-self.gamma * np.maximum(distances, 0)) @ weights + self.intercept
        return score


class TreeEnsemble(Document):
    """The nodes of all trees in one list. A leaf is its own child. The score is the sum of the leaves' values.

    ONNX Runtime scores them twice as fast, but building its graph takes longer than this takes for hours of driving.
    """

    kind: Literal["trees"] = "trees"
    roots: list[Index] = Field(min_length=1, max_length=MAX_TREES)
    feature: list[Index]
    threshold: list[Number]
    left: list[Index]
    right: list[Index]
    value: list[Number]

    def fits(self, width: int) -> bool:
        sizes = {len(each) for each in (self.feature, self.threshold, self.left, self.right, self.value)}
        return (
            len(sizes) == 1 and max(self.roots + self.left + self.right) < len(self.value) and max(self.feature) < width
        )

    @cached_property
    def _arrays(self) -> tuple[Indices, Array, Indices, Array]:
        children = np.column_stack([self.left, self.right]).ravel()
        return np.array(self.feature), np.array(self.threshold), children, np.array(self.value)

    def score(self, rows: Array) -> Array:
        feature, threshold, children, value = self._arrays
        flat = rows.astype(np.float32).ravel()  # as the thresholds were chosen
        nodes = np.tile(self.roots, len(rows))
        starts, going = np.repeat(np.arange(len(rows)) * rows.shape[1], len(self.roots)), np.arange(len(nodes))
        for _ in range(MAX_DEPTH):
            at = nodes[going]
            nodes[going] = below = children[2 * at + (flat[starts[going] + feature[at]] > threshold[at])]
            if not len(going := going[below != at]):
                break
        score: Array = value[nodes].reshape(len(rows), len(self.roots)).sum(axis=1)
        return score


class EnsembleMember(Document):
    scorer: LinearModel | KernelModel | TreeEnsemble = Field(discriminator="kind")
    sigmoid: tuple[Number, Number] | None = None
    """The slope and the intercept from score to probability. None if the score is one already."""
    weight: Number = Field(default=1, gt=0)

    def probability(self, rows: Array) -> Array:
        score = self.scorer.score(rows)
        return expit(self.sigmoid[0] * score + self.sigmoid[1]) if self.sigmoid else np.clip(score, 0, 1)


class FeatureScaling(Document):
    names: list[str] = Field(min_length=1, max_length=MAX_FEATURES)
    centres: list[Number]
    """Medians."""
    spreads: list[Annotated[Number, Field(ge=1e-9)]]
    """Standard deviations."""

    def rows(self, table: Array) -> Array:
        """Standardised. A missing value becomes the median."""
        return np.nan_to_num(np.clip((table - self.centres) / self.spreads, -CLIP, CLIP))


class Submodel(Document):
    """Predicts from one set of signals."""

    inputs: list[Literal["speed", "steering", "gaze"]] = Field(min_length=1, max_length=3)
    needs: list[str] = Field(max_length=MAX_FEATURES)
    """Features that training seldom did without. Without one of them, or of `inputs`, it gives no answer."""
    scaling: FeatureScaling
    members: list[EnsembleMember] = Field(min_length=1, max_length=8)
    balanced_accuracy: float | None = Field(default=None, ge=0, le=1)
    """On rows that were held out in training. Its settings were chosen on the same rows, so it is a little high."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        width = len(self.scaling.names)
        scaled = len(self.scaling.centres) == len(self.scaling.spreads) == width
        fitting = all(member.scorer.fits(width) for member in self.members)
        if not (scaled and fitting and {*self.needs} <= {*self.scaling.names}):
            raise ValueError("its parts do not fit together")
        return self

    @cached_property
    def signals(self) -> tuple[str, ...]:
        return signals_of(self.scaling.names)

    def gaps(self, features: Mapping[str, Array], inputs: Mapping[str, Flags]) -> dict[str, Flags]:
        """By the name of each thing that it needs: the rows that lack it."""
        needs = self.needs or self.scaling.names
        missing = dict(zip(needs, np.isnan(feature_matrix(features, needs)).T, strict=True))
        return {name: ~inputs[name] for name in self.inputs} | missing

    def probability(self, table: Array) -> Array:
        """The probability of high load for (rows, features), in the order of `scaling.names`."""
        parts = np.array_split(self.scaling.rows(table), len(table) // 200 + 1)
        weights = [member.weight for member in self.members]
        return np.concatenate(
            [np.average([member.probability(part) for member in self.members], 0, weights) for part in parts]
        )


@dataclass(frozen=True)
class LoadPredictions:
    """A model's answers, one for each row."""

    probability: Array
    """Of high load, were high and low equally common. NaN where there is no answer."""
    signals: list[tuple[str, ...]]
    """Those that gave the answer."""
    missing: list[str]
    """Where there is none: an input or a feature that would give one."""


class LoadModel(Document):
    version: Literal[2] = 2
    label: Literal["cognition", "entropy"]
    learner: str = Field(pattern=r"^[a-z]{1,20}$")
    simulated: bool
    """Whether it was trained on any simulated drive."""
    submodels: list[Submodel] = Field(min_length=1, max_length=8)
    """The first that has its signals answers."""

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, fields: Any) -> Any:
        """Version 1 had the fields of its one submodel at the top."""
        if not (isinstance(fields, dict) and fields.get("version", 1) == 1 and "submodels" not in fields):
            return fields
        own = {key: value for key, value in fields.items() if key not in Submodel.model_fields}
        return own | {"version": 2, "submodels": [{key: fields[key] for key in fields.keys() - own.keys()}]}

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(read_text(path, MAX_BYTES))
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]
            if fault["loc"] == ("version",):
                raise GazeError(f"{path}: its format version is not one that this release reads; upgrade") from error
            cause = " ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
            raise GazeError(f"{path}: is not a model from `load train`: {cause[:200]}") from error

    def save(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(), private=True)

    def predict(self, features: Mapping[str, Array], inputs: Mapping[str, Flags]) -> LoadPredictions:
        count = len(inputs["speed"])
        probability, signals, missing = np.full(count, np.nan), [tuple[str, ...]()] * count, [""] * count
        for submodel in self.submodels:
            if not (unanswered := np.isnan(probability)).any():
                break
            gaps = submodel.gaps(features, inputs)
            names, table = list(gaps), np.column_stack(list(gaps.values()))
            if (own := unanswered & ~table.any(axis=1)).any():
                probability[own] = submodel.probability(feature_matrix(features, submodel.scaling.names)[own])
            for row in np.flatnonzero(unanswered).tolist():
                if own[row]:
                    signals[row], missing[row] = submodel.signals, ""
                else:
                    missing[row] = missing[row] or names[table[row].argmax()]
        return LoadPredictions(probability, signals, missing)


def signals_of(features: Sequence[str]) -> tuple[str, ...]:
    return tuple(signal for signal, starts in SIGNALS.items() if any(name.startswith(starts) for name in features))


def feature_matrix(features: Mapping[str, Array], names: Sequence[str]) -> Array:
    """A target that a drive does not know is one that was never looked at."""
    absent = np.full(len(next(iter(features.values()))), np.nan)
    unseen = 0 * features.get("target_duration_s", absent)
    columns = [features.get(name, unseen if name.startswith(TARGET) else absent) for name in names]
    return np.array(columns).reshape(len(names), len(absent)).T
