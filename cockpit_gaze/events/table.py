"""From the CSV file that `track` writes to a CSV file of events."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl

from cockpit_gaze.api import Status
from cockpit_gaze.api.sample import Event, Movement
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events.detector import EventDetector
from cockpit_gaze.events.velocity import MAX_GAP_NS
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.sessions.rays import EYE_COLUMNS, unit_vectors
from cockpit_gaze.tables.cells import NO_NUMBER, cell, seconds, table_writer
from cockpit_gaze.tables.parsing import LINE, Table

FORMAT_VERSION = 1
GAZE_COLUMNS = ("time_s", "status", "gaze_yaw_deg", "gaze_pitch_deg")
# fmt: off
COLUMNS = (
    "movement", "start_s", "end_s", "duration_s", "gaze_yaw_deg", "gaze_pitch_deg", "amplitude_deg",
    "peak_speed_deg_s", "format_version",
)
# fmt: on

log = logging.getLogger(__name__)


def events_in(path: Path, rig: Rig | None = None) -> Iterator[Event]:
    """A `rig` gives the distance of what each gaze hits."""
    detector = EventDetector()
    last_ns, usable, unordered_lines, seat_mm = None, False, [], None
    for piece in Table(path, GAZE_COLUMNS, (*EYE_COLUMNS, "seat")):
        times_ns, statuses = _times_ns(path, piece), _statuses(path, piece)
        is_ok = statuses == Status.OK.value
        seen = piece.filter(is_ok)
        eyes_mm, directions = _rays(path, seen)
        distances_mm = (
            rig.surfaces.intersect_all(eyes_mm, directions).distance_mm if rig else np.full(len(seen), np.nan)
        )
        if "seat" in seen.columns and (is_seated := (seen["seat"] != "").to_numpy()).any():
            seat_mm = eyes_mm[is_seated][0] if seat_mm is None else seat_mm
            eyes_mm[is_seated] -= seat_mm  # a named seat is not at the rig's origin
        rays = zip(directions, eyes_mm, pl.Series(distances_mm, nan_to_null=True), strict=True)
        closed = statuses == Status.EYES_CLOSED.value
        for line, time_ns, has_gaze, is_closed in zip(piece[LINE], times_ns, is_ok, closed, strict=True):
            if last_ns is not None:
                usable = usable or 0 < time_ns - last_ns <= MAX_GAP_NS
                if time_ns <= last_ns:
                    unordered_lines.append(line)
            last_ns = time_ns
            direction, eye_position_mm, distance_mm = next(rays) if has_gaze else (None, None, None)
            yield from detector.step(time_ns, direction, is_closed, eye_position_mm, distance_mm)
    if not usable:
        raise GazeError(
            f"{path}: no row follows another within {MAX_GAP_NS / 1e9} s; events need samples in the order of time,"
            " at 10 Hz or more, with time_s in seconds"
        )
    if unordered_lines:
        log.warning(
            "%s: line %d: time_s does not rise (%d such in all); repeats are skipped, and a step back starts afresh",
            path,
            unordered_lines[0],
            len(unordered_lines),
        )
    yield from detector.finish()


def write_events(events: Iterable[Event], path: Path) -> Counter[Movement]:
    """Returns how many there were of each movement. If the events end in an error, nothing is written."""
    counts: Counter[Movement] = Counter()
    with table_writer(path, COLUMNS) as writer:
        for event in events:
            writer.writerow(_cells(event))
            counts[event.movement] += 1
    return counts


def _times_ns(path: Path, piece: pl.DataFrame) -> list[int]:
    if (lines := piece[LINE].filter(piece["time_s"].str.to_lowercase().is_in(NO_NUMBER))).len():
        raise GazeError(
            f"{path}: line {lines[0]}: time_s is empty, but events need times; stills have none, so track a video or"
            " add a frames.csv"
        )
    _numbers(path, piece, "time_s", 0, 9e9, "seconds, from 0 to 9e9")
    # A float would lose the nanoseconds of a clock's time.
    return [round(Decimal(text).scaleb(9)) for text in _plain(piece["time_s"])]


def _statuses(path: Path, piece: pl.DataFrame) -> pl.Series:
    statuses = piece["status"].str.to_lowercase()
    _check(path, piece, "status", statuses.is_in([each.value for each in Status]), f"one of {', '.join(Status)}")
    return statuses


def _rays(path: Path, piece: pl.DataFrame) -> tuple[Array, Array]:
    """The (N, 3) origins and directions."""

    def within(column: str, limit: int, unit: str) -> Array:
        return _numbers(path, piece, column, -limit, limit, f"{unit}, from -{limit} to {limit}")

    gaze_deg = within("gaze_yaw_deg", 180, "degrees"), within("gaze_pitch_deg", 90, "degrees")
    eye_mm = [
        within(each, 999, "millimetres") if each in piece.columns else np.zeros(len(piece)) for each in EYE_COLUMNS
    ]
    return np.column_stack(eye_mm), unit_vectors(np.column_stack(gaze_deg))


def _numbers(path: Path, piece: pl.DataFrame, column: str, lowest: float, highest: float, must_be: str) -> Array:
    values = _plain(piece[column]).cast(float, strict=False)
    _check(path, piece, column, values.is_finite(), "a number")
    _check(path, piece, column, values.is_between(lowest, highest), must_be)
    return values.to_numpy()


def _plain(texts: pl.Series) -> pl.Series:
    """No angle or position runs to thousands, so the comma in 33,925 can only mark decimals."""
    return texts.str.replace_many({",": ".", "\N{MINUS SIGN}": "-"})


def _check(path: Path, piece: pl.DataFrame, column: str, is_valid: pl.Series, must_be: str) -> None:
    if len(wrong := piece.filter(~is_valid.fill_null(False))):
        raise GazeError(f"{path}: line {wrong[LINE][0]}: {column} is {wrong[column][0]!r}, but must be {must_be}")


def _cells(event: Event) -> list[object]:
    times_ns = event.start_ns, event.end_ns, event.end_ns - event.start_ns
    gaze = (event.gaze.yaw_deg, event.gaze.pitch_deg) if event.gaze else (None, None)
    return [
        event.movement,
        *map(seconds, times_ns),
        *map(cell, (*gaze, event.amplitude_deg, event.peak_speed_deg_s)),
        FORMAT_VERSION,
    ]
