"""The CSV files that this client writes: signals, features and readings."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cockpit_gaze.clients.driver_load.csv_logs import FORMAT_VERSION
from cockpit_gaze.clients.driver_load.drive import VEHICLE_RANGES, Drive
from cockpit_gaze.clients.driver_load.reading import MEASURES, Reading
from cockpit_gaze.clients.driver_load.windows import BLOCK_S
from cockpit_gaze.rig import Array
from cockpit_gaze.tables import as_text, cell, table_writer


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
    """All on one grid, each at its latest value. Returns the number of rows."""
    names = [name for name in VEHICLE_RANGES if name in drive.signals or name in ("steering_deg", "speed_m_s")]
    first, end = math.ceil(drive.span_s[0] * rate_hz), math.floor(drive.span_s[1] * rate_hz) + 1
    size = math.ceil(BLOCK_S * rate_hz)
    times = (np.arange(start, min(start + size, end)) / rate_hz for start in range(first, end, size))
    parts = ({"time_s": time_s} | {name: drive.at(name, time_s) for name in names} for time_s in times)
    return write_columns(path, ["time_s", *names], parts)


def write_readings(readings: Iterable[Reading], path: Path) -> None:
    header = (
        "time_s",
        "load",
        "reason",
        "attention",
        "alerts",
        *MEASURES,
        "entropy_samples",
        "signals",
        "format_version",
    )
    with table_writer(path, header) as writer:
        for each in readings:
            words = each.load, each.reason, each.attention, "|".join(each.alerts)
            numbers = (cell(getattr(each, name)) for name in (*MEASURES, "entropy_samples"))
            writer.writerow([each.time_s, *words, *numbers, "|".join(each.signals), FORMAT_VERSION])
