"""Conditions compared, with confidence intervals over participants, and the two seats of a crew compared.

A participant's sessions in one condition are averaged first, since they are not independent of one another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from cockpit_gaze.analysis.measures import OK, measure_columns, quality, ratio
from cockpit_gaze.analysis.phases import Phases
from cockpit_gaze.analysis.preparation import PreparedSession
from cockpit_gaze.analysis.spans import Spans

CONFIDENCE = 0.95
AREA_MEASURES = (
    *("dwell_s", "dwell_share", "glances", "glances_per_min", "mean_glance_s", "longest_glance_s"),
    *("longest_unattended_s", "first_look_s", "mean_fixation_s"),
)
PHASE_MEASURES = ("blinks_per_min", "pupil_mean_mm", "mean_fixation_s")
ENTROPIES = ("stationary_entropy_bits", "transition_entropy_bits")
CELL = ("seat", "phase", "event", "area", "measure")  # what one value of a participant is about


def participant_means(
    sessions: pl.DataFrame, areas: pl.DataFrame, phases: pl.DataFrame, events: pl.DataFrame, variables: pl.DataFrame
) -> pl.DataFrame:
    """A value for each participant, condition and cell. What rests on too little data is left out.

    A session that names nobody counts as a participant of its own. Angles are left out, since they may be circular.
    """
    has_enough = pl.col("quality") == OK
    parts = [
        areas.filter(has_enough).unpivot(AREA_MEASURES, index=["session", "phase", "area"]),
        phases.filter(has_enough).unpivot(PHASE_MEASURES, index=["session", "phase"]),
        phases.filter(pl.col("entropy_quality") == OK).unpivot(ENTROPIES, index=["session", "phase"]),
        phases.unpivot(["data_loss"], index=["session", "phase"]),
        events.filter(has_enough).unpivot(["first_look_s"], index=["session", "phase", "event", "area"]),
        variables.filter(has_enough, ~pl.col("variable").str.ends_with("_deg")).select(
            "session", "phase", variable="mean of " + pl.col("variable"), value="mean"
        ),
    ]
    people = sessions.select("session", "condition", "seat", participant=pl.coalesce("participant", "session"))
    values = pl.concat(parts, how="diagonal_relaxed").rename({"variable": "measure"}).drop_nulls("value")
    values = values.join(people, "session", maintain_order="left")
    return values.group_by("participant", "condition", *CELL, maintain_order=True).agg(pl.mean("value"))


def condition_means(participants: pl.DataFrame) -> pl.DataFrame:
    """Student's interval for each cell's mean. It needs two participants."""
    cells = participants.group_by("condition", *CELL, maintain_order=True).agg(
        participants=pl.len().cast(pl.Int64), mean=pl.mean("value"), sd=pl.std("value")
    )
    count = pl.col("participants")
    return _with_interval(cells, "mean", pl.col("sd") / count.sqrt(), count - 1)


def condition_differences(participants: pl.DataFrame, conditions: Sequence[str]) -> pl.DataFrame:
    """Each later condition less the first.

    It is paired if most of the smaller group took part in both. Otherwise it is Welch's interval, over those who took
    part in only one.
    """
    baseline, key = conditions[0] if conditions else "", ["participant", *CELL]
    before = participants.filter(pl.col("condition") == baseline).select(*key, before="value")
    pairs = [
        participants.filter(pl.col("condition") == each)
        .select(*key, after="value")
        .join(before, key, "full", coalesce=True, nulls_equal=True, maintain_order="left_right")
        .with_columns(condition=pl.lit(each))
        for each in conditions[1:]
    ]
    none = before.clear().with_columns(after=pl.col("before"), condition=pl.lit(""))
    change = pl.col("after") - pl.col("before")
    a, b = (pl.col(side).filter(change.is_null()) for side in ("after", "before"))
    paired = 2 * change.count() > pl.min_horizontal(pl.count("after"), pl.count("before"))
    variance_a, variance_b = a.var() / a.count(), b.var() / b.count()
    welch = (variance_a + variance_b) ** 2 / (variance_a**2 / (a.count() - 1.0) + variance_b**2 / (b.count() - 1.0))

    def either(if_paired: pl.Expr, otherwise: pl.Expr) -> pl.Expr:
        return pl.when(paired).then(if_paired).otherwise(otherwise)

    cells = (
        pl.concat([none, *pairs], how="diagonal")
        .group_by("condition", *CELL, maintain_order=True)
        .agg(
            paired=paired,
            participants=either(change.count(), a.count() + b.count()).cast(pl.Int64),
            difference=either(change.mean(), a.mean() - b.mean()),
            error=either(change.var() / change.count(), variance_a + variance_b).sqrt(),
            freedom=either(change.count() - 1.0, welch.fill_nan(1.0)),
        )
        .drop_nulls("difference")
    )
    cells = _with_interval(cells, "difference", pl.col("error"), pl.col("freedom"))
    return cells.select("condition", pl.lit(baseline).alias("baseline"), pl.exclude("condition", "error", "freedom"))


def _with_interval(cells: pl.DataFrame, centre: str, standard_error: pl.Expr, freedom: pl.Expr) -> pl.DataFrame:
    degrees = cells.select(freedom.cast(pl.Float64)).to_series().to_numpy()
    factors = np.full(len(cells), np.nan)
    if (degrees > 0).any():
        from scipy.special import stdtrit  # slow to load, and one session does not need it

        factors[degrees > 0] = stdtrit(degrees[degrees > 0], (1 + CONFIDENCE) / 2)
    margin = standard_error * pl.Series(factors, nan_to_null=True)
    return cells.with_columns(ci_low=pl.col(centre) - margin, ci_high=pl.col(centre) + margin)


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
    """The time in which both, one or neither of two seats looked at each area.

    Only time in which both gazes were measured is counted: one who was not seen may have been looking.
    """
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
        *measure_columns(measures, measured_s[rows]),
        kind=pl.when(pl.col("area").is_in(first.groups)).then(pl.lit("group")).otherwise(pl.lit("area")),
        measured_s=measured_s[rows],
        unknown_s=np.maximum(duration_s - measured_s, 0)[rows],
        quality=pl.Series(quality(measured_s, duration_s, min_measured_share)[rows], dtype=pl.String),
        first_seat=pl.lit(first.seat),
        second_seat=pl.lit(second.seat),
        first_participant=pl.lit(first.participant, pl.String),
        second_participant=pl.lit(second.participant, pl.String),
    )
