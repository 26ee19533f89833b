"""A recording's samples and markers as CSV or Parquet tables, which say whose they are."""

import io
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import polars as pl

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import COLUMNS, FORMAT_VERSION, row_of
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing
from cockpit_gaze.outputs import Kind, check_outputs, markers_beside, variables_beside
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.sessions.rays import with_areas
from cockpit_gaze.sessions.reading import BATCH_SAMPLES, MARKER_SCHEMA, samples_frame, session_of
from cockpit_gaze.sessions.variables import RecordedVariables
from cockpit_gaze.tables.cells import as_name, as_text, cell, seconds, table_writer


@dataclass(frozen=True)
class Identity:
    """Whose recording it is. The fields are named as the exports' columns, and what it was not told is None."""

    recording: str  # its folder's name
    recording_name: str | None
    participant: str | None
    condition: str | None = None

    @classmethod
    def of(cls, recorded: RecordedLog, participant: str | None = None) -> Self:
        """`participant` is for a recording that names nobody."""
        own, given = recorded.metadata.get("participant"), (participant or "").strip()
        if not given.isprintable():
            raise GazeError("--participant must be one plain line")
        if own and given and own.casefold() != given.casefold():
            raise GazeError(f"{recorded.folder}: is a recording of {own!r}, not of {given!r}; leave out --participant")
        name, condition = (recorded.metadata.get(key) or None for key in ("name", "condition"))
        return cls(recorded.recording, name, own or given or None, condition)


@contextmanager
def writing(recorded: RecordedLog, outputs: Mapping[Path, Kind], overwrite: bool) -> Iterator[list[Path]]:
    """A private scratch file for each output. They appear together, when all are whole."""
    check_outputs(outputs.items(), recorded.paths(), overwrite)
    with ExitStack() as stack:
        # The first output is entered last, so that it is the one that a full disk's message names.
        yield [stack.enter_context(replacing(path, private=True)) for path in reversed(list(outputs))][::-1]


def export_csv(recorded: RecordedLog, identity: Identity, out: Path, overwrite: bool) -> list[Path]:
    """Samples in the columns that `track` writes, markers in a second file, and any flight data in a third.

    Each sample also has the values that the variables had at its time.
    """
    variables = RecordedVariables(recorded)
    outputs = {out: Kind.EXPORT, markers_beside(out): Kind.MARKERS} | _variables_file(variables, out, Kind.VARIABLES)
    names = {column: as_name(text) for column, text in vars(identity).items()}
    with writing(recorded, outputs, overwrite) as (samples, markers, *flight):
        with table_writer(samples, (*COLUMNS, *names, "profile", "notes", *variables.names)) as writer:
            notes = as_name(" ".join(recorded.metadata.get("notes", "").split()))  # for the first row alone
            for each, row in _rows(recorded):
                labels = *names.values(), as_name(each.profile), notes
                writer.writerow((*map(cell, row.values()), *labels, *variables.cells_at(each.time_ns)))
                notes = ""
        with table_writer(markers, ("text", "time_s", "format_version", *names), quoted=True) as writer:
            for marker in recorded.markers():
                writer.writerow((as_text(marker.text), seconds(marker.time_ns), FORMAT_VERSION, *names.values()))
        for path in flight:
            with table_writer(path, ("time_s", "gap", *variables.names, "format_version")) as writer:
                for place, (time_ns, gap) in enumerate(variables.table.select("time_ns", "gap").iter_rows()):
                    writer.writerow((seconds(time_ns), gap, *variables.cells(place), FORMAT_VERSION))
    return list(outputs)


def _variables_file(variables: RecordedVariables, out: Path, kind: Kind) -> dict[Path, Kind]:
    """One that an earlier export left is emptied, or it would be read as this recording's."""
    path = variables_beside(out)
    return {path: kind} if len(variables.table) or path.exists() else {}


def _rows(recorded: RecordedLog) -> Iterator[tuple[pb.Sample, dict[str, Any]]]:
    """Each sample and its row, with the areas of the recording's rig as it is now."""
    rig, messages = recorded.rig(), recorded.samples()
    while batch := list(islice(messages, BATCH_SAMPLES)):
        areas = with_areas(samples_frame(batch), rig).select("areas", "head_areas").iter_rows(named=True)
        yield from ((each, row_of(each) | found) for each, found in zip(batch, areas, strict=True))


def export_parquet(recorded: RecordedLog, identity: Identity, out: Path, overwrite: bool) -> list[Path]:
    """The CSV export's tables, typed and unrounded, with `time_ns` too."""
    variables = RecordedVariables(recorded)
    names = {name: pl.lit(text, pl.String) for name, text in vars(identity).items()}
    paths = [out, markers_beside(out), *_variables_file(variables, out, Kind.PARQUET)]
    with writing(recorded, dict.fromkeys(paths, Kind.PARQUET), overwrite) as files:
        samples = session_of(recorded).samples
        messages = islice(recorded.samples(), len(samples))  # a recording that is running has grown meanwhile
        rows = [(each.time_ns, each.profile or None) for each in messages]
        times_ns, profiles = pl.DataFrame(rows, {"time_ns": pl.Int64, "profile": pl.String}, orient="row")
        notes = pl.lit(recorded.metadata.get("notes") or None, pl.String)
        samples = samples.with_columns(times_ns, **names, profile=profiles, notes=notes)
        samples = samples.join_asof(variables.table.drop("time_s", "gap"), on="time_ns", check_sortedness=False)
        marks = [(each.text, each.time_ns / 1e9, FORMAT_VERSION, each.time_ns) for each in recorded.markers()]
        schema = pl.Schema(MARKER_SCHEMA | {"format_version": pl.Int64(), "time_ns": pl.Int64()})
        markers = pl.DataFrame(marks, schema, orient="row").with_columns(**names)
        flight = variables.table.with_columns(format_version=pl.lit(FORMAT_VERSION, pl.Int64))
        for table, file in zip((samples, markers, flight), files, strict=False):
            table.write_parquet(content := io.BytesIO())  # Polars would report a full disk as an error of its own
            file.write_bytes(content.getbuffer())
    return paths
