"""A recording's samples and markers as CSV or Parquet tables, which say whose they are."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import pyarrow
import pyarrow.parquet

from cockpit_gaze.api.sample import COLUMNS, FORMAT_VERSION, row_of
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing
from cockpit_gaze.outputs import Kind, check_outputs, markers_beside
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.tables import as_text, cell, seconds

# MERGED Whose recording an export holds, which every format carries.


@dataclass(frozen=True)
class Identity:
    """The fields are named as the exports' columns. What the recording was not told is None."""

    recording: str  # its folder's name
    recording_name: str | None
    participant: str | None

    @classmethod
    def of(cls, recorded: RecordedLog, participant: str | None = None) -> Self:
        """`participant` is for a recording that names nobody."""
        own, given = recorded.metadata.get("participant"), (participant or "").strip()
        if not given.isprintable():
            raise GazeError("--participant must be one plain line")
        if own and given and own.casefold() != given.casefold():
            raise GazeError(f"{recorded.folder}: is a recording of {own!r}, not of {given!r}; leave out --participant")
        return cls(recorded.folder.resolve().name, recorded.metadata.get("name") or None, own or given or None)


# MERGED Where an export goes: private files, which appear together when all are whole.


@contextmanager
def writing(recorded: RecordedLog, outputs: Mapping[Path, Kind], overwrite: bool) -> Iterator[list[Path]]:
    """A scratch file for each output."""
    check_outputs(outputs.items(), recorded.paths(), overwrite)
    with ExitStack() as stack:
        # The first output is entered last, so that it is the one that a full disk's message names.
        yield [stack.enter_context(replacing(path, private=True)) for path in reversed(list(outputs))][::-1]


# MERGED Samples in the columns that `track` writes, and markers in a second file. Each row says whose it is.


def export_csv(recorded: RecordedLog, identity: Identity, out: Path, overwrite: bool) -> list[Path]:
    outputs = {out: Kind.EXPORT, markers_beside(out): Kind.MARKERS}
    names = {column: _name(text) for column, text in vars(identity).items()}
    with writing(recorded, outputs, overwrite) as (samples, markers):
        with samples.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow((*COLUMNS, *names, "profile"))
            for each in recorded.samples():
                writer.writerow((*map(cell, row_of(each).values()), *names.values(), _name(each.profile)))
        with markers.open("w", newline="", encoding="utf-8") as file:
            # Quoted and first, the text stays in one cell even where a spreadsheet splits at semicolons.
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(("text", "time_s", "format_version", *names))
            for marker in recorded.markers():
                writer.writerow((as_text(marker.text), seconds(marker.time_ns), FORMAT_VERSION, *names.values()))
    return list(outputs)


def _name(text: str | None) -> str:
    """Further along a row, quotes do not stop a spreadsheet that splits at semicolons, so each part is made safe."""
    return ";".join(map(as_text, (text or "").split(";")))


# MERGED The CSV export's two tables, typed and unrounded.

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
