"""The CSV export's two tables, typed and unrounded."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from cockpit_gaze.export.destination import writing
from cockpit_gaze.export.identity import Identity
from cockpit_gaze.outputs import Kind, markers_beside
from cockpit_gaze.recorder import RecordedLog
from cockpit_gaze.tracking.table import COLUMNS, FORMAT_VERSION, row_of

ROWS_PER_GROUP = 20_000


def export_parquet(recorded: RecordedLog, identity: Identity, out: Path, overwrite: bool) -> list[Path]:
    paths, names = [out, markers_beside(out)], vars(identity)
    with writing(recorded, dict.fromkeys(paths, Kind.PARQUET), overwrite) as (samples, markers):
        rows = (
            row_of(each) | _times(each.time_ns) | names | {"profile": each.profile or None}
            for each in recorded.samples()
        )
        _write(rows, (*COLUMNS, "time_ns", *names, "profile"), samples)
        rows = (
            {"text": each.text, "format_version": FORMAT_VERSION} | _times(each.time_ns) | names
            for each in recorded.markers()
        )
        _write(rows, ("text", "time_s", "format_version", "time_ns", *names), markers)
    return paths


def _times(time_ns: int) -> dict[str, Any]:
    return {"time_s": time_ns / 1e9, "time_ns": time_ns}


def _write(rows: Iterable[dict[str, Any]], columns: Sequence[str], path: Path) -> None:
    schema, rows = pyarrow.schema((column, _type(column)) for column in columns), iter(rows)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while group := list(islice(rows, ROWS_PER_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))


def _type(column: str) -> Any:
    if column.endswith(("_s", "_px", "_deg", "_mm")):
        return pyarrow.float64()
    return pyarrow.int64() if column.endswith(("frame", "screen", "_ns", "_version")) else pyarrow.string()
