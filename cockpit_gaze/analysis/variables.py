"""A simulator's variables in each phase, and the gaps in them."""

import numpy as np
import polars as pl

from cockpit_gaze.analysis.measures import quality, ratio
from cockpit_gaze.analysis.preparation import PreparedSession
from cockpit_gaze.analysis.spans import Spans
from cockpit_gaze.rig import Array

SCHEMA = pl.Schema(
    {"phase": pl.String, "variable": pl.String}
    | dict.fromkeys(("mean", "sd", "min", "max", "missing_s"), pl.Float64)
    | {"gaps": pl.Int64, "gap_causes": pl.String, "quality": pl.String}
)


def variable_measures(session: PreparedSession, min_measured_share: float) -> pl.DataFrame:
    """A row for each phase and variable. A value counts for as long as it held, and a gap counts for nothing."""
    phases, variables, gaps = session.analysed, session.session.variables, session.session.variable_gaps
    steps, rows, pieces = _steps(session).intersect(phases.pieces)
    own, duration_s = phases.phase_of_piece[pieces], phases.time_s(phases.pieces)
    _, numbers, pieces = Spans(gaps["start_s"].to_numpy(), gaps["end_s"].to_numpy()).intersect(phases.pieces)
    gaps = gaps[numbers].with_columns(phases.named(phases.phase_of_piece[pieces]))
    gaps = gaps.group_by("phase").agg(
        gaps=pl.n_unique("start_s"), gap_causes=pl.col("cause").unique(maintain_order=True).str.join("|")
    )
    tables = [SCHEMA.to_frame().drop("gaps", "gap_causes")]
    series = variables.drop("time_s").get_columns()
    if len(variables) and not series:  # a simulator that never sent anything has gaps, though it has no variables
        series = [pl.Series("", [None] * len(variables))]
    for column in series:
        values = column.cast(pl.Float64).to_numpy()[rows]
        known = np.isfinite(values)
        values, at, weights_s = values[known], own[known], steps.lengths_s[known]
        known_s, lowest, highest = phases.total(at, weights_s), -phases.largest(at, -values), phases.largest(at, values)
        mean = ratio(phases.total(at, weights_s * values), known_s)
        deviations = values - mean[at]
        if column.name.endswith("_deg"):  # a heading that passes north has a circular mean
            sin, cos = (phases.total(at, weights_s * each(np.radians(values))) for each in (np.sin, np.cos))
            circular = np.degrees(np.arctan2(sin, cos))
            mean = np.where(highest - lowest > 180, np.where(lowest < 0, circular, circular % 360), mean)
            deviations = (values - mean[at] + 180) % 360 - 180
        columns = {
            "phase": pl.Series(phases.names, dtype=pl.String),
            "variable": pl.Series([column.name or None] * len(phases.names), dtype=pl.String),
            "mean": mean,
            "sd": np.sqrt(ratio(phases.total(at, weights_s * deviations**2), known_s)),
            "min": lowest,
            "max": highest,
            "missing_s": np.maximum(duration_s - known_s, 0),
            "quality": pl.Series(quality(known_s, duration_s, min_measured_share), dtype=pl.String),
        }
        tables.append(pl.DataFrame(columns, nan_to_null=True))
    table = pl.concat(tables).join(gaps, "phase", "left", maintain_order="left")
    table = table.sort(pl.col("phase").cast(pl.Enum(phases.names)), maintain_order=True)
    return table.with_columns(pl.col("gaps").fill_null(0)).select(SCHEMA.names()).cast(SCHEMA)


def trace(session: PreparedSession, variable: str, edges_s: Array) -> Array:
    """The variable at each of these times. It is NaN where a gap comes before the next, so that the shortest shows."""
    steps, values = _steps(session), session.session.variables[variable].to_numpy()
    next_s = np.append(edges_s[1:], edges_s[-1])
    has_gap = steps[np.isnan(values)].covered_s(edges_s, next_s) > 0
    return np.where(has_gap, np.nan, np.append(values, np.nan)[steps.index_at(np.minimum(edges_s, edges_s[-2]))])


def _steps(session: PreparedSession) -> Spans:
    time_s = session.session.variables["time_s"].to_numpy()
    return Spans(time_s, np.append(time_s[1:], np.maximum(time_s[-1:], session.end_s)))
