"""From the CSV file that `track` writes to a CSV file of events."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np

from cockpit_gaze.api import Status
from cockpit_gaze.api.sample import Event, Movement
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events.detector import EventDetector
from cockpit_gaze.events.velocity import MAX_GAP_NS
from cockpit_gaze.rig import Angles, Array, Rig
from cockpit_gaze.tables.cells import cell, seconds, table_writer
from cockpit_gaze.tables.reading import Row, read_table

FORMAT_VERSION = 1
GAZE_COLUMNS = ("time_s", "status", "gaze_yaw_deg", "gaze_pitch_deg")
EYE_COLUMNS = ("eye_x_mm", "eye_y_mm", "eye_z_mm")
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
    for row in read_table(path, GAZE_COLUMNS, (*EYE_COLUMNS, "seat")):
        time_ns, status = _time_ns(row), _status(row)
        if last_ns is not None:
            usable = usable or 0 < time_ns - last_ns <= MAX_GAP_NS
            if time_ns <= last_ns:
                unordered_lines.append(row.line)
        last_ns = time_ns
        direction, eye_position_mm = _ray(row) if status is Status.OK else (None, None)
        distance_mm = None
        if rig and direction is not None and eye_position_mm is not None:
            distance_mm = rig.surfaces.intersect(eye_position_mm, direction).distance_mm
        if eye_position_mm is not None and row.cells.get("seat"):  # a named seat is not at the rig's origin
            seat_mm = eye_position_mm if seat_mm is None else seat_mm
            eye_position_mm = eye_position_mm - seat_mm
        yield from detector.step(time_ns, direction, status is Status.EYES_CLOSED, eye_position_mm, distance_mm)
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


def _time_ns(row: Row) -> int:
    text = row.cells["time_s"]
    if row.lacks("time_s"):
        raise row.error(
            "time_s is empty, but events need times; stills have none, so track a video or add a frames.csv"
        )
    if not 0 <= row.number("time_s") < 9e9:
        raise row.error(f"time_s is {text!r}, but must be seconds, from 0 to 9e9")
    return round(Decimal(text.replace(",", ".")).scaleb(9))  # a float would lose the nanoseconds of a clock's time


def _status(row: Row) -> Status:
    try:
        return Status(row.cells["status"].casefold())
    except ValueError:
        raise row.error(f"status is {row.cells['status']!r}, but must be one of {', '.join(Status)}") from None


def _ray(row: Row) -> tuple[Array, Array]:
    gaze = Angles(_within(row, "gaze_yaw_deg", 180, "degrees"), _within(row, "gaze_pitch_deg", 90, "degrees"))
    eye_mm = [_within(row, column, 999, "millimetres") if column in row.cells else 0.0 for column in EYE_COLUMNS]
    return gaze.direction(), np.array(eye_mm)


def _within(row: Row, column: str, limit: int, unit: str) -> float:
    # No value runs to thousands, so the comma in 33,925 can only mark decimals.
    dotted = replace(row, cells={column: row.cells[column].replace(",", ".")}) if "," in row.cells[column] else row
    if abs(value := dotted.number(column)) > limit:
        raise row.error(f"{column} is {row.cells[column]!r}, but must be {unit}, from -{limit} to {limit}")
    return value


def _cells(event: Event) -> list[object]:
    times_ns = event.start_ns, event.end_ns, event.end_ns - event.start_ns
    gaze = (event.gaze.yaw_deg, event.gaze.pitch_deg) if event.gaze else (None, None)
    return [
        event.movement,
        *map(seconds, times_ns),
        *map(cell, (*gaze, event.amplitude_deg, event.peak_speed_deg_s)),
        FORMAT_VERSION,
    ]
