"""The three kinds of fitted function, as plain numbers. Each checks that its indices fit."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cockpit_gaze.clients.driver_load.drive import Indices
from cockpit_gaze.documents import Document
from cockpit_gaze.rig import Array

MAX_TREES, MAX_DEPTH, MAX_VECTORS = 2000, 32, 20_000

Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Index = Annotated[int, Field(ge=0, le=10**8)]


class Linear(Document):
    kind: Literal["linear"] = "linear"
    weights: list[Number]
    intercept: Number

    def fits(self, width: int) -> bool:
        return len(self.weights) == width

    def score(self, rows: Array) -> Array:
        return np.asarray(rows @ np.array(self.weights) + self.intercept)


class Kernel(Document):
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


class Trees(Document):
    """The nodes of all trees in one list. A leaf is its own child. The score is the sum of the leaves' values."""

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
