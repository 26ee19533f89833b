"""The time in which both, one or neither of two seats looked at each area."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from cockpit_gaze.analysis.measures import quality, ratio
from cockpit_gaze.analysis.phases import Phases
from cockpit_gaze.analysis.preparation import PreparedSession
from cockpit_gaze.analysis.spans import Spans


@dataclass(frozen=True, eq=False)
class SeatGaze:
    """What is kept of a seat's session until the other seat's has been read."""

    seat: str
    participant: str | None
    phases: Phases
    measured: Spans
    dwell: dict[str, Spans]
    groups: tuple[str, ...]

    @classmethod
    def of(cls, session: PreparedSession) -> Self:
        dwell = {name: each.dwell for name, each in session.attention.items()}
        seat = session.session.seat
        return cls(seat, session.participant, session.analysed, session.measured, dwell, tuple(session.groups))


def crew_table(first: SeatGaze, second: SeatGaze, min_measured_share: float) -> pl.DataFrame:
    """Only time in which both gazes were measured is counted: one who was not seen may have been looking."""
    phases, together = first.phases, first.measured & second.measured & second.phases.pieces
    measured_s, duration_s = phases.time_s(together), phases.time_s(second.phases.pieces)
    names = [name for name in first.dwell if name in second.dwell]
    looks = [(first.dwell[name] & together, second.dwell[name] & together) for name in names]
    times_s = np.array([[phases.time_s(each) for each in (a & b, a - b, b - a)] for a, b in looks])
    both_s, first_s, second_s = times_s.reshape(len(names), 3, len(phases.names)).transpose(1, 2, 0).reshape(3, -1)
    rows, areas = np.indices((len(phases.names), len(names))).reshape(2, -1)
    neither_s = np.maximum(measured_s[rows] - both_s - first_s - second_s, 0)
    measures = {"both_s": both_s, "one_s": first_s + second_s, "neither_s": neither_s}
    measures |= {f"{name[:-2]}_share": ratio(each, measured_s[rows]) for name, each in measures.items()}
    measures |= {"only_first_s": first_s, "only_second_s": second_s}
    return pl.DataFrame([phases.named(rows), pl.Series("area", names, pl.String).gather(areas)]).with_columns(
        *pl.DataFrame(measures, nan_to_null=True).select(pl.when(pl.Series(measured_s[rows] > 0)).then(pl.all())),
        kind=pl.when(pl.col("area").is_in(first.groups)).then(pl.lit("group")).otherwise(pl.lit("area")),
        measured_s=measured_s[rows],
        unknown_s=np.maximum(duration_s - measured_s, 0)[rows],
        quality=pl.Series(quality(measured_s, duration_s, min_measured_share)[rows], dtype=pl.String),
        first_seat=pl.lit(first.seat),
        second_seat=pl.lit(second.seat),
        first_participant=pl.lit(first.participant, pl.String),
        second_participant=pl.lit(second.participant, pl.String),
    )
