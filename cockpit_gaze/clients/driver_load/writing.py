"""The CSV files that this client writes: signals, features, readings, and a drive as it is recorded."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from cockpit_gaze.api import Status
from cockpit_gaze.clients.driver_load.client import MEASURES, LoadReading
from cockpit_gaze.clients.driver_load.csv_logs import FORMAT_VERSION
from cockpit_gaze.clients.driver_load.drive import GAZE_RANGES, VEHICLE_RANGES, Drive, EyeState, TimeSeries
from cockpit_gaze.clients.driver_load.drive_file import NAME
from cockpit_gaze.clients.driver_load.windows import BLOCK_S
from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.files import GrowingFile, make_private_folder, write_whole
from cockpit_gaze.rig import Array
from cockpit_gaze.tables.cells import as_text, cell, table_writer

STATUSES = {EyeState.of(status).value: status for status in Status} | {EyeState.LOST.value: Status.NO_FACE}


def cells_of(values: Array) -> list[Any]:
    cells: list[Any] = np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
    return cells


def write_columns(path: Path, names: Sequence[str], parts: Iterable[Mapping[str, Array]]) -> int:
    count = 0
    with table_writer(path, [*map(as_text, names), "format_version"]) as writer:
        for part in parts:
            columns = [cells_of(part[name].round(6)) for name in names]
            writer.writerows(zip(*columns, [FORMAT_VERSION] * len(columns[0]), strict=True))
            count += len(columns[0])
    return count


def write_signals(drive: Drive, path: Path, rate_hz: float) -> int:
    """Writes the vehicle's signals on one grid, each at its latest value. Returns the number of rows."""
    names = [name for name in VEHICLE_RANGES if name in drive.signals or name in ("steering_deg", "speed_m_s")]
    first, end = math.ceil(drive.span_s[0] * rate_hz), math.floor(drive.span_s[1] * rate_hz) + 1
    size = math.ceil(BLOCK_S * rate_hz)
    times = (np.arange(start, min(start + size, end)) / rate_hz for start in range(first, end, size))
    parts = ({"time_s": time_s} | {name: drive.at(name, time_s) for name in names} for time_s in times)
    return write_columns(path, ["time_s", *names], parts)


def write_readings(readings: Iterable[LoadReading], path: Path) -> None:
    header = "time_s", "load", "reason", "attention", "alerts", *MEASURES, "entropy_samples", "signals"
    with table_writer(path, [*header, "format_version"]) as writer:
        for each in readings:
            words = each.load, each.reason, each.attention, "|".join(each.alerts)
            numbers = (cell(getattr(each, name)) for name in (*MEASURES, "entropy_samples"))
            writer.writerow([each.time_s, *words, *numbers, "|".join(each.signals), FORMAT_VERSION])


class DriveRecorder(AbstractContextManager["DriveRecorder"]):
    """Writes samples as they come, with every digit. The folder is a whole drive after each call, even a failed one."""

    def __init__(self, folder: Path, **settings: object) -> None:
        with reported_as(f"{folder}: cannot be written", OSError):
            make_private_folder(folder, exist_ok=True)
            if any(folder.iterdir()):
                raise GazeError(f"{folder}: is not empty; record each drive into a new folder")
        self._folder, self._files = folder, dict[str, GrowingFile]()
        self._settings: dict[str, object] = {"version": 1} | {key: value for key, value in settings.items() if value}

    def __exit__(self, *_: object) -> None:
        for file in self._files.values():
            file.close()

    def write(self, part: Drive) -> None:
        if vehicle := [part.signals[name] for name in VEHICLE_RANGES if name in part.signals]:
            time_s = np.unique(np.concatenate([series.time_s for series in vehicle]))
            self._append("csv", "vehicle.csv", time_s, {n: cells_of(_on(time_s, part, n)) for n in VEHICLE_RANGES})
        if gaze := [part.signals[name] for name in (*GAZE_RANGES, "eyes", "target") if name in part.signals]:
            time_s = np.unique(gaze[0].time_s)
            columns = {name: cells_of(_on(time_s, part, name)) for name in GAZE_RANGES}
            if "eyes" in part.signals:
                columns["status"] = [STATUSES[code] for code in _on(time_s, part, "eyes").astype(int).tolist()]
            codes = np.nan_to_num(_on(time_s, part, "target")).astype(int).tolist()
            columns["areas"] = [as_text(part.targets[code]) if code else "" for code in codes]
            if areas := [name for name in part.targets if name and "|" not in name]:
                self._settings["areas"] = areas
            self._append("gaze", "gaze.csv", time_s, columns)

    def _append(self, key: str, name: str, time_s: Array, columns: dict[str, list[Any]]) -> None:
        text, new = io.StringIO(), key not in self._files
        rows = zip(time_s.tolist(), *columns.values(), [FORMAT_VERSION] * len(time_s), strict=True)
        csv.writer(text).writerows([["time_s", *columns, "format_version"]] * new + list(rows))
        with reported_as(f"{self._folder / name}: cannot be written", OSError):
            if new:
                self._files[key] = GrowingFile(self._folder / name)
            self._files[key].append(text.getvalue().encode())
        if new:
            self._settings[key] = name
            write_whole(self._folder / NAME, tomlkit.dumps(self._settings | {"sync": "0=0"}))


def _on(time_s: Array, part: Drive, name: str) -> Array:
    """The signal in the rows that have its times."""
    values, series = np.full(len(time_s), np.nan), part.signals.get(name, TimeSeries(np.empty(0), np.empty(0)))
    values[np.searchsorted(time_s, series.time_s, "right") - 1] = series.values
    return values
