"""The tables of an analysis, as data frames and as CSV files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import polars as pl

from cockpit_gaze.analysis.comparison import condition_differences, condition_means, participant_means
from cockpit_gaze.analysis.study import Study
from cockpit_gaze.files import write_whole
from cockpit_gaze.tables.cells import as_name

FORMAT_VERSION = 1
DECIMALS = 4
SESSIONS = pl.Schema(
    dict.fromkeys(("session", "participant", "condition", "seat", "status"), pl.String)
    | dict.fromkeys(("duration_s", "analysed_s", "data_loss", "first_time_s"), pl.Float64)
    | dict.fromkeys(("notes", "remarks", "path"), pl.String)
)
ANALYSED, EXCLUDED, FAILED = "analysed", "excluded", "not analysed"


@dataclass(frozen=True, eq=False)
class Tables:
    """Each is written as NAME.csv, and `docs/analysis-measures.md` gives its columns."""

    sessions: pl.DataFrame
    areas: pl.DataFrame
    phases: pl.DataFrame
    transitions: pl.DataFrame
    glances: pl.DataFrame
    fixations: pl.DataFrame
    events: pl.DataFrame
    variables: pl.DataFrame
    crews: pl.DataFrame
    participants: pl.DataFrame
    conditions: pl.DataFrame
    differences: pl.DataFrame

    @classmethod
    def of(cls, rows: Mapping[str, Sequence[pl.DataFrame]], study: Study) -> Self:
        """From each session's rows of each table. Names that differ only in letter case become one."""
        tables = {name: pl.concat(parts, how="vertical_relaxed") for name, parts in rows.items()}
        listed = {"participant": study.participants, "condition": study.conditions, "phase": study.phases, "event": []}
        for column, names in listed.items():
            having = [name for name, table in tables.items() if column in table.columns]
            spelt = [*names, *(each for name in having for each in tables[name][column].unique(maintain_order=True))]
            first = {each.casefold(): each for each in reversed(spelt) if each}
            if respelt := {each: first[each.casefold()] for each in spelt if each and first[each.casefold()] != each}:
                tables |= {name: tables[name].with_columns(pl.col(column).replace(respelt)) for name in having}
        # Scripts rely on these first columns, which do not start with the participant as those of the others do.
        fixed = "session", "phase", "from_area", "to_area", "count"
        tables["transitions"] = tables["transitions"].select(*fixed, pl.exclude(fixed))
        people = participant_means(*(tables[name] for name in ("sessions", "areas", "phases", "events", "variables")))
        differences = condition_differences(people, in_order(people["condition"], study.conditions))
        return cls(**tables, participants=people, conditions=condition_means(people), differences=differences)

    @staticmethod
    def paths(folder: Path) -> dict[str, Path]:
        return {field.name: folder / f"{field.name}.csv" for field in fields(Tables)}

    def write(self, folder: Path) -> None:
        """Even those without rows, so that none is left over from an earlier analysis."""
        for name, path in self.paths(folder).items():
            table = getattr(self, name).with_columns(format_version=FORMAT_VERSION)
            table = table.with_columns(_as_texts(column) for column in table if column.dtype == pl.String)
            write_whole(path, table.write_csv(float_precision=DECIMALS), private=True)


def in_order(names: pl.Series, listed: Sequence[str] = ()) -> list[str]:
    """Each name once: those that the study lists, and then the others as they come."""
    present = dict.fromkeys(names.drop_nulls().unique(maintain_order=True))
    return [name for name in dict.fromkeys([*listed, *present]) if name in present]


def _as_texts(column: pl.Series) -> pl.Series:
    """On one line, and safe to open in a spreadsheet."""
    return column.replace({text: as_name(" ".join(text.split())) for text in column.drop_nulls().unique()})
