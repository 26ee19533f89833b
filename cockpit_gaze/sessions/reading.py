"""A session as data frames, from a recording or from the tables that `track` and `export` write."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

import polars as pl

from cockpit_gaze.api import Status
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import COLUMN_SOURCES, FORMAT_VERSION
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import PathName, as_path
from cockpit_gaze.outputs import markers_beside, variables_beside
from cockpit_gaze.rig import Rig
from cockpit_gaze.sessions.decoding import Sources, decode_columns
from cockpit_gaze.sessions.log import FILE_NAME, RecordedLog
from cockpit_gaze.sessions.rays import with_areas
from cockpit_gaze.sessions.variables import (
    GAP_SCHEMA,
    VARIABLE_SCHEMA,
    read_variable_table,
    variable_table,
    variables_and_gaps,
)
from cockpit_gaze.tables.reading import Columns, read_columns

BATCH_SAMPLES = 16_384  # decoded together; more would not fit the processor's cache
# The areas are found again, since the rig may have been edited after the recording.
STORED = {name: source for name, source in COLUMN_SOURCES.items() if name not in ("areas", "head_areas")}
DERIVED = "screen", "x_px", "y_px", "panel", "eye_in_head", "filtered"  # how their names start
REQUIRED_COLUMNS = ("time_s", "status", "gaze_yaw_deg", "gaze_pitch_deg")
LABELS = ("recording", "participant", "condition", "notes")  # of a session, and the columns that `export` adds
EMPTY_SHEET_BYTES = 5  # a spreadsheet saves one as a byte order mark and a line end
MARKER_SCHEMA = pl.Schema({"text": pl.String, "time_s": pl.Float64})

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Session:
    path: Path
    """The recording's folder, or the table's file."""
    samples: pl.DataFrame = field(default_factory=lambda: samples_frame([]))
    """The columns of `track`, with null for what was not measured."""
    markers: pl.DataFrame = field(default_factory=MARKER_SCHEMA.to_frame)
    """`text` and `time_s`, on the samples' clock and in the order of time."""
    rig: Rig | None = None
    """None for a table, which holds no rig."""
    warnings: tuple[str, ...] = ()
    """Where a file is cut short or damaged. What comes before that place is read."""
    recording: str = ""
    """The name of the recording's folder. Two seats that were recorded together have the same, and one clock."""
    participant: str = ""
    """Empty if it was not given, as are the next three."""
    condition: str = ""
    notes: str = ""
    seat: str = ""
    variables: pl.DataFrame = field(default_factory=VARIABLE_SCHEMA.to_frame)
    """`time_s`, and a simulator's variables. A row holds until the next, and a gap starts with a row of nulls."""
    variable_gaps: pl.DataFrame = field(default_factory=GAP_SCHEMA.to_frame)
    """`start_s`, `end_s` and `cause`."""


def read_session(path: PathName, *, seat: str | None = None, derived: bool = True) -> Session:
    """Reads a recording, or a CSV file of `track` or `export` with any markers and variables beside it.

    Of a recording with two seats, name the `seat` or give its own folder. Without `derived`, a recording's columns
    that follow from its rays are left null, which is quicker: pixels, panels, areas, eye in head and the filtered gaze.
    """
    session = load_session(as_path(path, "the session"), seat, derived)
    for warning in session.warnings:
        log.warning("%s", warning)
    return session


def load_session(path: Path, seat: str | None = None, derived: bool = True) -> Session:
    """As `read_session`, for a caller that reports the session's `warnings` itself."""
    try:
        if not path.exists():
            raise GazeError(f"{path}: there is no such file or folder")
        if path.suffix.lower() == ".parquet":
            raise GazeError(f"{path}: is Parquet, which `polars.read_parquet` opens; give a recording or a CSV file")
        is_recording = path.is_dir() or path.name == FILE_NAME
        return _read_recording(RecordedLog(path, seat), derived) if is_recording else _read_tables(path, seat)
    except OSError as error:
        raise GazeError(f"{error.filename or path}: cannot be read: {error.strerror}") from error


def samples_frame(messages: Iterable[pb.Sample]) -> pl.DataFrame:
    """The columns of `track`."""
    return _decoded([message.SerializeToString() for message in messages], COLUMN_SOURCES).drop("time_ns")


def sample_batches(chunks: Iterable[list[bytes]], sources: Sources) -> Iterator[pl.DataFrame]:
    """Serialised samples as one or more data frames. Beside the columns of `sources`, they have `time_ns`."""
    messages = chain.from_iterable(chunks)
    while len(batch := list(islice(messages, BATCH_SAMPLES))) == BATCH_SAMPLES:
        yield _decoded(batch, sources)
    yield _decoded(batch, sources)


def _decoded(messages: list[bytes], sources: Sources) -> pl.DataFrame:
    frame = decode_columns(messages, sources)
    # Polars would multiply by the reciprocal, which is not rounded as a marker's time is.
    times_s = pl.Series("time_s", frame["time_s"].to_numpy() / 1e9, nan_to_null=True)
    return frame.with_columns(times_s, format_version=pl.lit(FORMAT_VERSION, pl.Int64), time_ns="time_s")


def _read_recording(recorded: RecordedLog, derived: bool) -> Session:
    markers, variables = list[pb.Marker](), list[bytes]()

    def serialised_samples() -> Iterator[list[bytes]]:
        """It puts the other messages aside, so that the file is read only once."""
        for messages in recorded.serialised(pb.Sample, pb.Marker, pb.Variables):
            markers.extend(map(pb.Marker.FromString, messages[pb.Marker]))
            variables.extend(messages[pb.Variables])
            yield messages[pb.Sample]

    rig = recorded.rig()
    sources = {name: source for name, source in STORED.items() if derived or not name.startswith(DERIVED)}
    batches = (batch.drop("time_ns") for batch in sample_batches(serialised_samples(), sources))
    batches = (with_areas(batch, rig) if derived else batch for batch in batches)
    samples = pl.concat([samples_frame([]), *batches], how="diagonal", rechunk=True)
    labels = {name: recorded.metadata.get(name, "") for name in (*LABELS, "seat")} | {"recording": recorded.recording}
    fields = variables_and_gaps(variable_table(map(pb.Variables.FromString, variables)), samples)
    fields.update(labels)
    marks = _markers((each.text, each.time_ns / 1e9) for each in markers)
    return Session(recorded.folder, samples, marks, rig, (recorded.damage,) if recorded.damage else (), **fields)


def _markers(rows: Iterable[tuple[str, float]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), MARKER_SCHEMA, orient="row").sort("time_s", maintain_order=True)


def _read_tables(path: Path, seat: str | None) -> Session:
    schema = pl.Schema({**samples_frame([]).schema, **dict.fromkeys(LABELS, pl.String())})
    table, samples = _read_table(path, REQUIRED_COLUMNS, schema)
    samples = samples.with_columns(pl.col("status", "method").str.to_lowercase())
    if (samples["format_version"] > FORMAT_VERSION).any():
        version = samples.select(pl.max("format_version")).item()
        raise GazeError(f"{path}: has format version {version}, which needs a later cockpit-gaze")
    if (unknown := ~samples["status"].is_in(list(Status)).fill_null(False)).any():
        row = unknown.arg_true()[0]
        raise table.error(row, f"status is {table.texts['status'][row]!r}, but must be one of {', '.join(Status)}")
    tables, markers = [table], pl.DataFrame(schema=MARKER_SCHEMA)
    if (beside := markers_beside(path)).exists() and beside.stat().st_size > EMPTY_SHEET_BYTES:
        table, markers = _read_table(beside, MARKER_SCHEMA.names(), MARKER_SCHEMA, "text")
        if markers["time_s"].has_nulls():
            raise table.error(markers["time_s"].is_null().arg_true()[0], "the marker has no time_s")
        markers = markers.with_columns(pl.col("text").fill_null("").str.strip_prefix("'"))  # undoes `as_text`
        tables.append(table)
    variables = variable_table([])
    if variables_beside(path).exists():
        table, variables = read_variable_table(variables_beside(path))
        tables.append(table)
    warnings = tuple(f"{each.path}: is cut short; its last row is left out" for each in tables if each.cut_off)
    if seat and (samples := samples.filter(pl.col("seat").str.to_lowercase() == seat.lower())).is_empty():
        raise GazeError(f'{path}: has no samples of seat "{seat}"')
    fields = variables_and_gaps(variables, samples)
    fields.update({name: _label(path, samples[name]) for name in ("seat", *LABELS)})
    return Session(path, samples.drop(LABELS), _markers(markers.iter_rows()), None, warnings, **fields)


def _label(path: Path, column: pl.Series) -> str:
    """The column's one value, without the apostrophes that keep it text in a spreadsheet."""
    values = column.drop_nulls().unique(maintain_order=True).to_list()
    values = list({normalize("NFC", value).casefold(): value for value in reversed(values)}.values())[::-1]
    if len(values) > 1 and column.name != "notes":
        raise GazeError(f"{path}: mixes {column.name} {values[0]!r} with {values[1]!r}; give each a file of its own")
    return ";".join(part.removeprefix("'") for part in " ".join(values).split(";"))


def _read_table(
    path: Path, required: Iterable[str], schema: pl.Schema, free_text: str = ""
) -> tuple[Columns, pl.DataFrame]:
    """A column that the file lacks is null."""
    texts = [name for name, kind in schema.items() if kind == pl.String]
    table = read_columns(
        path, list(required), [name for name in schema if name not in required], texts, free_text=free_text
    )
    columns = []
    for name, kind in schema.items():
        if name in table.texts:
            column = pl.Series(name, table.texts[name], pl.String).replace("", None)
        elif name in table.numbers:
            column = pl.Series(name, table.numbers[name], nan_to_null=True)
            if kind.is_integer() and (odd := (column % 1 != 0) | (column.abs() > 2**53)).any():
                raise table.error(odd.arg_true()[0], f"{name} must be a whole number")
        else:
            column = pl.repeat(None, len(table.lines), dtype=kind, eager=True).alias(name)
        columns.append(column.cast(kind))
    return table, pl.DataFrame(columns)
