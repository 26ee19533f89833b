"""A recording's samples and markers as CSV or Parquet tables, which say whose they are."""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import COLUMNS, FORMAT_VERSION
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing
from cockpit_gaze.outputs import Kind, check_outputs, markers_beside, variables_beside
from cockpit_gaze.sessions.decoding import Sources
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.sessions.rays import with_areas
from cockpit_gaze.sessions.reading import BATCH_SAMPLES, MARKER_SCHEMA, STORED, sample_batches
from cockpit_gaze.sessions.variables import RecordedVariables
from cockpit_gaze.tables.cells import as_name, as_text, seconds, table_writer

_PROFILE: Any = pb.Sample.DESCRIPTOR.fields_by_name["profile"]
SOURCES: Sources = {**STORED, "profile": (_PROFILE, None)}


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
    names = {column: as_name(text) or None for column, text in vars(identity).items()}
    notes = as_name(" ".join(recorded.metadata.get("notes", "").split())) or None

    def sample_cells() -> Iterator[pl.DataFrame]:
        for number, batch in enumerate(_samples(recorded)):
            profiles = {name: as_name(name) or None for name in batch["profile"].drop_nulls().unique()}
            is_first_row = (pl.int_range(pl.len()) == 0) & (number == 0)
            yield batch.with_columns(time_s=as_seconds(pl.col("time_ns"))).select(
                *COLUMNS,
                *_constants(names),
                pl.col("profile").replace(profiles),
                pl.when(is_first_row).then(pl.lit(notes, pl.String)).alias("notes"),
                *variables.cells_at(batch["time_ns"]),
            )

    def variable_cells() -> Iterator[pl.DataFrame]:
        for start in range(0, len(variables.table) or 1, BATCH_SAMPLES):
            batch = variables.table.slice(start, BATCH_SAMPLES)
            cells = variables.cells(start + np.arange(len(batch)))
            yield batch.select(as_seconds(pl.col("time_ns")), "gap", *cells, format_version=FORMAT_VERSION)

    with writing(recorded, outputs, overwrite) as (samples, markers, *flight):
        _write_csv(samples, sample_cells())
        with table_writer(markers, ("text", "time_s", "format_version", *names), quoted=True) as writer:
            for marker in recorded.markers():
                writer.writerow((as_text(marker.text), seconds(marker.time_ns), FORMAT_VERSION, *names.values()))
        for path in flight:
            _write_csv(path, variable_cells())
    return list(outputs)


def as_seconds(times_ns: pl.Expr) -> pl.Expr:
    """The column `time_s`, as text that keeps every nanosecond."""
    sign = pl.when(times_ns < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    whole, fraction = times_ns.abs() // 10**9, times_ns.abs() % 10**9
    return pl.format("{}{}.{}", sign, whole, fraction.cast(pl.String).str.zfill(9)).alias("time_s")


def _write_csv(path: Path, batches: Iterable[pl.DataFrame]) -> None:
    """Spelt as by `table_writer`. Python writes the bytes, so that a full disk is an error that it recognises."""
    with path.open("wb") as file:
        for number, batch in enumerate(batches):
            file.write(batch.write_csv(include_header=not number, float_precision=3, line_terminator="\r\n").encode())


def _constants(texts: Mapping[str, str | None]) -> list[pl.Expr]:
    return [pl.lit(text, pl.String).alias(name) for name, text in texts.items()]


def _variables_file(variables: RecordedVariables, out: Path, kind: Kind) -> dict[Path, Kind]:
    """One that an earlier export left is emptied, or it would be read as this recording's."""
    path = variables_beside(out)
    return {path: kind} if len(variables.table) or path.exists() else {}


def _samples(recorded: RecordedLog) -> Iterator[pl.DataFrame]:
    """In batches, with `time_ns`, `profile`, and the areas of the recording's rig as it is now."""
    rig = recorded.rig()
    return (with_areas(batch, rig) for batch in sample_batches(recorded.serialised_samples(), SOURCES))


def export_parquet(recorded: RecordedLog, identity: Identity, out: Path, overwrite: bool) -> list[Path]:
    """The CSV export's tables, typed and unrounded, with `time_ns` too."""
    variables = RecordedVariables(recorded)
    names = _constants(vars(identity))
    paths = [out, markers_beside(out), *_variables_file(variables, out, Kind.PARQUET)]
    with writing(recorded, dict.fromkeys(paths, Kind.PARQUET), overwrite) as files:
        notes = _constants({"notes": recorded.metadata.get("notes") or None})
        samples = pl.concat(_samples(recorded)).select(*COLUMNS, "time_ns", *names, "profile", *notes)
        samples = samples.join_asof(variables.table.drop("time_s", "gap"), on="time_ns", check_sortedness=False)
        marks = [(each.text, each.time_ns / 1e9, FORMAT_VERSION, each.time_ns) for each in recorded.markers()]
        schema = pl.Schema(MARKER_SCHEMA | {"format_version": pl.Int64(), "time_ns": pl.Int64()})
        markers = pl.DataFrame(marks, schema, orient="row").with_columns(names)
        flight = variables.table.with_columns(format_version=pl.lit(FORMAT_VERSION, pl.Int64))
        for table, file in zip((samples, markers, flight), files, strict=False):
            table.write_parquet(content := io.BytesIO())  # Polars would report a full disk as an error of its own
            file.write_bytes(content.getbuffer())
    return paths
