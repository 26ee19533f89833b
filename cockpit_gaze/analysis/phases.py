"""A session's phases, from its markers, less the time that the study excludes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from cockpit_gaze.analysis.spans import Spans
from cockpit_gaze.events.glances import MIN_GLANCE_S, Indices
from cockpit_gaze.rig import Array

PHASE_MARKER = r"(?is)^\s*phase\s*:(.*)$"
WHOLE_SESSION = "all"  # the one phase of a session without phase markers
NO_PHASE = "(no phase)"  # before the first phase marker, and after one that names none


def phase_table(markers: pl.DataFrame, first_s: float, last_s: float) -> pl.DataFrame:
    """`phase`, `start_s` and `end_s` for each time that a phase ran. It may reach beyond the samples."""
    names = pl.col("text").str.extract(PHASE_MARKER).str.strip_chars().replace("", NO_PHASE)
    marked = markers.select(phase=names, start_s="time_s").drop_nulls()
    if marked.is_empty():
        return pl.DataFrame({"phase": [WHOLE_SESSION], "start_s": [first_s], "end_s": [last_s]})
    before = pl.DataFrame({"phase": [NO_PHASE], "start_s": [min(first_s, marked["start_s"][0])]})
    phases = pl.concat([before, marked]).with_columns(
        phase=pl.col("phase").first().over(pl.col("phase").str.to_lowercase()),
        end_s=pl.col("start_s").shift(-1).fill_null(pl.max_horizontal("start_s", last_s)),
    )
    within_s = pl.min_horizontal("end_s", last_s) - pl.max_horizontal("start_s", first_s)
    return phases.filter((pl.col("phase") != NO_PHASE) | (within_s >= MIN_GLANCE_S))


@dataclass(frozen=True, eq=False)
class Phases:
    """The time that is analysed, in pieces. A phase has several if it ran again, or if an exclusion cuts it."""

    names: tuple[str, ...]
    pieces: Spans
    phase_of_piece: Indices
    zero_s: Array
    """For each piece, the time at which its phase would have started, had its earlier runs come just before it."""

    @classmethod
    def of(cls, table: pl.DataFrame, analysed: Spans) -> Self:
        """From a `phase_table`."""
        names = tuple(table["phase"].unique(maintain_order=True))
        runs = Spans(table["start_s"].to_numpy(), table["end_s"].to_numpy())
        pieces, _, run_of_piece = analysed.intersect(runs)
        earlier_s = (pl.col("end_s") - pl.col("start_s")).cum_sum().over("phase")
        zero_s = table.select(pl.col("end_s") - earlier_s).to_series().to_numpy()
        phase_of_run = table["phase"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
        return cls(names, pieces, phase_of_run[run_of_piece], zero_s[run_of_piece])

    def cut(self, spans: Spans) -> tuple[Spans, Indices]:
        """What is left of the spans, and the phase of each part."""
        parts, _, pieces = spans.intersect(self.pieces)
        return parts, self.phase_of_piece[pieces]

    def at(self, times_s: Array) -> Indices:
        """The phase at each time, or -1 where it is not analysed."""
        return np.append(self.phase_of_piece, -1)[self.pieces.index_at(times_s)]

    def named(self, phases: Indices) -> pl.Series:
        return pl.Series("phase", self.names, pl.String).gather(phases)

    def total(self, phases: Indices, values: Array | None = None) -> Array:
        """For each phase, the sum of its values, or their number."""
        return np.bincount(phases, values, len(self.names))

    def time_s(self, spans: Spans) -> Array:
        """For each phase, how much of it the spans cover."""
        parts, phases = self.cut(spans)
        return self.total(phases, parts.lengths_s).astype(float)

    def largest(self, phases: Indices, values: Array) -> Array:
        """For each phase, the largest of its values, or NaN."""
        largest = np.full(len(self.names), np.nan)
        np.fmax.at(largest, phases, values)
        return largest
