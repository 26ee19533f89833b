"""A session's flight data: the variables that a simulator sent, and the gaps in them."""

from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.rig import Array
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.tables.parsing import Table
from cockpit_gaze.tables.reading import Columns, read_columns

VARIABLE_SCHEMA = pl.Schema({"time_s": pl.Float64})
GAP_SCHEMA = pl.Schema({"start_s": pl.Float64, "end_s": pl.Float64, "cause": pl.String})
OWN_COLUMNS = ("time_s", "time_ns", "gap", "format_version")  # of a table of variables


def variable_table(messages: Iterable[pb.Variables]) -> pl.DataFrame:
    """`time_s`, `time_ns`, `gap` and a column for each variable, in the order of time."""
    groups: dict[tuple[str, str], tuple[array[int], array[float]]] = {}
    for message in messages:
        times_ns, values = groups.setdefault((message.names, message.gap), (array("q"), array("d")))
        times_ns.append(message.time_ns)
        values.extend(message.values)
    parts = [pl.DataFrame(schema={"time_s": pl.Float64, "time_ns": pl.Int64, "gap": pl.String})]
    for (names, gap), (times_ns, values) in groups.items():
        columns = dict(zip(names.split(), np.reshape(values, (len(times_ns), -1)).T, strict=True))
        own = {"time_s": np.divide(times_ns, 1e9), "time_ns": np.array(times_ns), "gap": gap or None}
        parts.append(pl.DataFrame(own | columns, schema_overrides={"gap": pl.String}))
    return pl.concat(parts, how="diagonal").sort("time_ns", maintain_order=True)


def read_variable_table(path: Path) -> tuple[Columns, pl.DataFrame]:
    """From a CSV file of `time_s`, any `gap`, and variables. A column with no number, as of remarks, is left out."""
    with_text: set[str] = set()

    def note_text(column: str, _: str) -> float:
        with_text.add(column)
        return np.nan

    columns = next(iter(Table(path, ["time_s"], None))).columns
    table = read_columns(path, ["time_s"], None, ["gap"], {name: partial(note_text, name) for name in columns[1:]})
    if with_text:  # again, since text among numbers is an error
        only_text = [name for name in with_text if np.isnan(table.numbers[name]).all()]
        table = read_columns(path, ["time_s"], None, ["gap", *only_text])
    if (untimed := np.isnan(table.numbers["time_s"])).any():
        raise table.error(untimed.argmax(), "the row has no time_s")
    gaps = pl.Series(table.texts.get("gap", [""] * len(untimed)), dtype=pl.String).str.to_lowercase().replace("", None)
    frame = pl.DataFrame(table.numbers, nan_to_null=True).with_columns(gap=gaps)
    return table, frame.sort("time_s", maintain_order=True)


def variables_and_gaps(table: pl.DataFrame, samples: pl.DataFrame) -> dict[str, Any]:
    """The two fields of `Session`. A gap that never ends lasts until the last sample."""
    end_s = pl.col("time_s").shift(-1).fill_null(pl.max_horizontal("time_s", samples.select(pl.max("time_s")).item()))
    gaps = table.select(start_s="time_s", end_s=end_s, cause="gap").drop_nulls("cause")
    return {"variables": table.select("time_s", pl.exclude(OWN_COLUMNS)), "variable_gaps": gaps}


class RecordedVariables:
    """A recording's variables as the cells of an export."""

    def __init__(self, recorded: RecordedLog) -> None:
        self.table = variable_table(recorded.messages(pb.Variables))
        self.names = self.table.drop(OWN_COLUMNS, strict=False).columns

    def cells(self, rows: Array) -> Iterator[pl.Series]:
        """Each variable in these rows, with ten digits, which a latitude needs. The row -1 has no values."""
        for name in self.names:
            values = self.table[name].gather(pl.Series(rows).replace(-1, None)).fill_nan(None)
            texts = {value: f"{value:.10g}" for value in values.drop_nulls().unique()}
            yield values.replace_strict(texts, default=None, return_dtype=pl.String)

    def cells_at(self, times_ns: pl.Series) -> Iterator[pl.Series]:
        """The values that held at these times."""
        return self.cells(np.searchsorted(self.table["time_ns"].to_numpy(), times_ns.to_numpy(), "right") - 1)
