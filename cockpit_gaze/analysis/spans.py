"""Stretches of time, and the set operations from which the measures are made."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.events.glances import Flags, Indices, runs
from cockpit_gaze.rig import Array


def index_ranges(starts: Indices, counts: Indices) -> tuple[Indices, Indices]:
    """Ranges of indices laid end to end: the number of each one's range, and the indices."""
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) + (starts + counts - counts.cumsum())[owners]


@dataclass(frozen=True, eq=False)
class Spans:
    """They are in the order of time and do not overlap, though they may touch. An end is exclusive."""

    starts_s: Array
    ends_s: Array

    @classmethod
    def of_steps(cls, flags: Flags, edges_s: Array) -> Self:
        """The runs of true among N steps, which lie between N + 1 edges."""
        starts, ends = runs(flags)
        return cls(edges_s[starts], edges_s[ends])

    @classmethod
    def covering(cls, pairs: Iterable[tuple[float, float]]) -> Self:
        """The union of starts and ends that may overlap, in any order."""
        starts_s, ends_s = np.sort(np.array(list(pairs), float).reshape(-1, 2), axis=0).T
        apart = np.flatnonzero(starts_s[1:] > ends_s[:-1])
        return cls(np.append(starts_s[:1], starts_s[apart + 1]), np.append(ends_s[apart], ends_s[-1:]))

    def __len__(self) -> int:
        return len(self.starts_s)

    def __getitem__(self, which: Array) -> "Spans":
        return Spans(self.starts_s[which], self.ends_s[which])

    def __invert__(self) -> "Spans":
        return Spans(np.append(-np.inf, self.ends_s), np.append(self.starts_s, np.inf))

    def __and__(self, other: "Spans") -> "Spans":
        return self.intersect(other)[0]

    def __sub__(self, other: "Spans") -> "Spans":
        return self & ~other

    @property
    def lengths_s(self) -> Array:
        return self.ends_s - self.starts_s

    def intersect(self, other: "Spans") -> tuple["Spans", Indices, Indices]:
        """The pieces that lie in both, and for each piece the index of its span here and in `other`."""
        firsts = np.searchsorted(self.ends_s, other.starts_s, "right")
        counts = np.maximum(np.searchsorted(self.starts_s, other.ends_s) - firsts, 0)
        others, own = index_ranges(firsts, counts)
        pieces = Spans(
            np.maximum(self.starts_s[own], other.starts_s[others]), np.minimum(self.ends_s[own], other.ends_s[others])
        )
        kept = pieces.lengths_s > 0
        return pieces[kept], own[kept], others[kept]

    def covered_s(self, starts_s: Array, ends_s: Array) -> Array:
        """How much they cover of each of these stretches, which may overlap one another."""
        edges_s = np.column_stack([self.starts_s, self.ends_s]).ravel()
        if not len(edges_s):
            return np.zeros(np.shape(starts_s))
        before_s = np.append(0, self.lengths_s.cumsum()).repeat(2)[1:-1]
        covered_s: Array = np.interp(ends_s, edges_s, before_s) - np.interp(starts_s, edges_s, before_s)
        return covered_s

    def index_at(self, times_s: Array) -> Indices:
        """The span that holds each time, or -1."""
        places = np.searchsorted(self.starts_s, times_s, "right") - 1
        return np.where(times_s < np.append(self.ends_s, -np.inf)[places], places, -1)
