"""Reads a simulator's or a tracker's CSV file: by a map, or by the columns that this package writes."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import numpy as np

from cockpit_gaze.api import Status
from cockpit_gaze.clients.driver_load.drive import (
    GAZE_RANGES,
    MAX_TARGETS,
    VEHICLE_RANGES,
    Drive,
    EyeState,
    SignalMap,
    TimeSeries,
    check_signals,
    target_name,
)
from cockpit_gaze.clients.driver_load.times import across_midnight, clock_seconds
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array
from cockpit_gaze.tables.cells import ABSENT, column_name
from cockpit_gaze.tables.reading import Columns, read_columns
from cockpit_gaze.telemetry.maps import SignalSource

FORMAT_VERSION = 1
ANGLES = ("gaze_yaw_deg", "gaze_pitch_deg")


def _parse_boolean(text: str) -> float:
    if (word := text.casefold()) in ("true", "false"):
        return float(word == "true")
    raise ValueError("a number, true or false; or give its `words` in a map")


READERS = {"time_s": clock_seconds} | dict.fromkeys(("brake", "eyes_closed", "gaze_valid"), _parse_boolean)


def read_vehicle_csv(path: Path, signal_map: SignalMap | None = None) -> Drive:
    """Reads a vehicle's log. An empty cell is no sample, so each column may have its own rate."""
    table, time_s, values = _read(path, signal_map, VEHICLE_RANGES)
    if not values:
        raise GazeError(f"{path}: has no column such as steering_deg or speed_m_s; name its columns in a map")
    signals = {name: TimeSeries(time_s, column).where(~np.isnan(column)) for name, column in values.items()}
    return _drive(table, signal_map, signals)


def read_gaze_csv(path: Path, signal_map: SignalMap | None = None, areas: Iterable[str] = ()) -> Drive:
    """Reads a gaze log, in which an empty cell is a lost sample. `areas` are all the rig's, looked at or not."""
    label = (signal_map.target and column_name(signal_map.target)) if signal_map else "areas"
    texts = [label] * bool(label) if signal_map else ["status", "areas"]
    table, time_s, values = _read(path, signal_map, [*GAZE_RANGES, "eyes_closed", "gaze_valid"], filter(None, texts))
    has_angles = set(ANGLES) <= values.keys()
    if not (has_angles or label in table.texts):
        raise GazeError(f"{path}: has neither {' and '.join(ANGLES)} nor a column of targets; name them in a map")
    seen = ~np.isnan(values[ANGLES[0]] + values[ANGLES[1]]) if has_angles else np.ones(len(time_s), bool)
    seen &= values.pop("gaze_valid", np.ones(1)) > 0.5
    if "eyes_closed" in values:
        closed = values.pop("eyes_closed") > 0.5
        values["eyes"] = np.where(closed, EyeState.CLOSED, np.where(seen, EyeState.OPEN, EyeState.LOST)).astype(float)
    elif not signal_map and "status" in table.texts:
        values["eyes"] = _encode(table, "status", lambda text: EyeState.of(Status(text.casefold())), ", ".join(Status))
    seen &= values.get("eyes", EyeState.OPEN) == EyeState.OPEN
    targets = {name: code for code, name in enumerate(dict.fromkeys(["", *map(target_name, areas)]))}
    if label in table.texts and (len(targets) > 1 or any(table.texts[label])):
        values["target"] = _encode(table, label, lambda text: targets.setdefault(_target(text), len(targets)))
        seen &= has_angles | (values["target"] > 0)
        for name in ANGLES * has_angles:  # a tracker's code for "invalid" is no glance at nothing
            values["target"][np.abs(values[name]) > GAZE_RANGES[name][1]] = np.nan
        if len(targets) > MAX_TARGETS:
            raise GazeError(f"{path}: {label} has over {MAX_TARGETS} different values; it should name areas or things")
    for name in values.keys() & {*ANGLES, "pupil_diameter_mm", "target"}:
        values[name] = np.where(seen, values[name], np.nan)
    return _drive(
        table, signal_map, {name: TimeSeries(time_s, column) for name, column in values.items()}, tuple(targets)
    )


def _target(text: str) -> str:
    return "" if text.casefold() in ABSENT else target_name(text)


def _read(
    path: Path, signal_map: SignalMap | None, wanted: Collection[str], texts: Iterable[str] = ()
) -> tuple[Columns, Array, dict[str, Array]]:
    given = (signal_map or SignalMap.plain()).signals
    sources = {"time_s": SignalMap.plain().signals["time_s"]}
    sources |= {name: choices for name, choices in given.items() if name in ("time_s", *wanted)}
    every = [source for choices in sources.values() for source in choices]
    labels = list(texts)
    required = [
        choices[0] for name, choices in sources.items() if len(choices) == 1 and (signal_map or name == "time_s")
    ]
    table = read_columns(
        path,
        list(dict.fromkeys([*_columns(*required), *(labels if signal_map else [])])),
        [*_columns(*every), *labels, "format_version"],
        [*labels, *_columns(*(source for source in every if source.words))],
        {column: READERS[name] for name in READERS.keys() & sources.keys() for column in _columns(*sources[name])},
    )
    if not signal_map and (table.numbers.get("format_version", np.zeros(1)) > FORMAT_VERSION).any():
        raise GazeError(f"{path}: its format version is not one that this release reads; upgrade cockpit-gaze")
    values = {}
    for name, choices in sources.items():
        source = next((each for each in choices if {*_columns(each)} <= {*table.numbers, *table.texts}), None)
        if source:
            values[name] = source.value(name, [_numbers(table, column, source) for column in _columns(source)])
        elif signal_map:
            raise GazeError(f"{path}: has none of the columns for {name}: {', '.join(_columns(*choices))}")
    time_s = values.pop("time_s")
    if np.isnan(time_s).any():
        raise table.error(np.isnan(time_s).argmax(), "has no time")
    return table, across_midnight(time_s), values


def _columns(*sources: SignalSource) -> list[str]:
    return [column_name(part) for source in sources for part in source.parts]


def _numbers(table: Columns, column: str, source: SignalSource) -> Array:
    if column in table.numbers:
        return table.numbers[column]
    return _encode(table, column, source.number, f"a number or one of {', '.join(source.words)}")


def _encode(table: Columns, column: str, code: Callable[[str], float], allowed: str = "") -> Array:
    texts, codes = table.texts[column], {}
    for text in dict.fromkeys(texts):
        try:
            codes[text] = code(text)
        except ValueError:
            raise table.error(texts.index(text), f"{column} is {text!r}, but must be {allowed}") from None
    return np.fromiter(map(codes.__getitem__, texts), float, len(texts))


def _drive(
    table: Columns, signal_map: SignalMap | None, signals: dict[str, TimeSeries], targets: tuple[str, ...] = ()
) -> Drive:
    notes = [f"{table.path}: 1 line is cut off, and left out"] * table.cut_off
    notes += [f"{table.path}: the last line has no end, so its last value may be cut off"] * table.open_ended
    if signal_map and (empty := [name for name, series in signals.items() if np.isnan(series.values).all()]):
        notes.append(f"{table.path}: no row gave {', '.join(empty)}")
    return Drive(check_signals(table.path, signals, notes), targets, tuple(notes))
