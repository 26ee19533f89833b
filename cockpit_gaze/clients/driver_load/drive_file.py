"""A drive's file: which logs belong together, and how their clocks stand."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from cockpit_gaze.clients.driver_load.csv_logs import read_gaze_csv, read_vehicle_csv
from cockpit_gaze.clients.driver_load.drive import BUILT_IN, MAX_TARGETS, Drive, SignalMap, TimeSeries
from cockpit_gaze.clients.driver_load.times import DAY_S
from cockpit_gaze.documents import Document, RelativePath, beside_the_file, read_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.telemetry.maps import listed

NAME = "drive.toml"
MAX_DRIFT = 0.01
File = RelativePath | None


class DriveFile(Document):
    version: Literal[1] = 1
    """The version of the file's format."""
    driver: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The driver's name, which ties their drives together."""
    gaze: File = None
    """A CSV file of `track` or `export`, or another tracker's."""
    gaze_map: File = None
    """The signal map for another tracker's file."""
    can: File = None
    """A CAN log. It needs `dbc` and `vehicle`."""
    dbc: File = None
    """The DBC file that describes the CAN frames."""
    channel: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The bus to read, in a CAN log of several."""
    csv: File = None
    """A simulator's log, in place of `can`."""
    vehicle: str | None = None
    """`toyota`, or the file of a signal map."""
    sync: Annotated[list[str], BeforeValidator(listed)] = Field(default=[])
    """Moments on both clocks, as `GAZE_S=VEHICLE_S`, or `start` if the logs began together."""
    areas: list[str] = Field(default=[], max_length=MAX_TARGETS)
    """The names of the rig's areas. A log shows only those that were looked at."""
    road: Annotated[list[str], BeforeValidator(listed)] = Field(default=[])
    """The areas that count as the road."""
    baseline: File = None
    """The driver's baseline, from `load baseline`."""
    cognition: File = None
    """An interval file that says when the load was high."""
    tasks: File = None
    """An interval file of the tasks that the NHTSA criteria judge."""
    simulated: bool = False
    """Whether reports say that the drive is simulated."""

    @field_validator("vehicle")
    @classmethod
    def _is_built_in_or_beside(cls, name: str, info: ValidationInfo) -> str:
        return name if not name or name.casefold() in BUILT_IN else str(beside_the_file(Path(name), info))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a drive's file, or the folder that holds it as drive.toml."""
        return read_toml(path / NAME if path.is_dir() else path, cls)

    @property
    def paths(self) -> list[Path]:
        return [value for _, value in self if isinstance(value, Path)] + [*map(Path, filter(None, [self.vehicle]))]

    def read(self) -> Drive:
        """Reads the logs onto the vehicle's clock, if there is a vehicle log. It warns of what was left out."""
        vehicle = self._read_vehicle()
        gaze_map = SignalMap.load(self.gaze_map) if self.gaze_map else None
        gaze = read_gaze_csv(self.gaze, gaze_map, self.areas) if self.gaze else None
        if not (drive := align_clocks(gaze, vehicle, self.sync) if gaze and vehicle else gaze or vehicle):
            raise GazeError("a drive needs a log: give gaze, can or csv")
        for note in drive.notes:
            logging.getLogger(__name__).warning("%s", note)
        return drive

    def _read_vehicle(self) -> Drive | None:
        signal_map = SignalMap.load(self.vehicle) if self.vehicle else None
        if not self.can:
            return read_vehicle_csv(self.csv, signal_map) if self.csv else None
        if self.csv or not (self.dbc and signal_map):
            raise GazeError(f"{self.can}: a CAN log needs --dbc and --vehicle (toyota, or a map), and no --csv")
        from cockpit_gaze.clients.driver_load.can_sources import read_can_log  # python-can is slow to import

        return read_can_log(self.can, self.dbc, signal_map, self.channel)


def files_of(drives: Iterable[Path]) -> list[Path]:
    """The drives' own files, and all that they name."""
    return [each for path in drives for each in (path / NAME if path.is_dir() else path, *DriveFile.load(path).paths)]


def align_clocks(gaze: Drive, vehicle: Drive, sync: Sequence[str]) -> Drive:
    """`sync` has moments as GAZE_S=VEHICLE_S, or "start". One gives the offset, and more give the drift too."""
    notes = [*vehicle.notes, *gaze.notes]
    if sync:
        pairs = np.array([_pair(text, gaze, vehicle) for text in sync])
        gaze_s, vehicle_s = (pairs - pairs.mean(axis=0)).T
        rate = gaze_s @ vehicle_s / (gaze_s @ gaze_s) if gaze_s.any() else 1.0
        if np.abs(vehicle_s - gaze_s).max() > MAX_DRIFT * np.abs(gaze_s).max():
            raise GazeError(
                f"sync: one of these moments is wrong, since they give a clock drift of over {MAX_DRIFT:.0%}"
            )
        offset_s = pairs[:, 1].mean() - rate * pairs[:, 0].mean()
        gaze = _retimed(gaze, rate, offset_s)
    elif days := _starts_after_midnight(gaze, vehicle) - _starts_after_midnight(vehicle, gaze):
        gaze = _retimed(gaze, 1, days * DAY_S)
    (gaze_from_s, gaze_to_s), (from_s, to_s) = gaze.span_s, vehicle.span_s
    if gaze_to_s <= from_s or gaze_from_s >= to_s:
        raise GazeError(
            f"the gaze runs from {gaze_from_s:.1f} to {gaze_to_s:.1f} s and the vehicle from {from_s:.1f} to"
            f" {to_s:.1f} s, so their clocks differ; give one moment on both as --sync GAZE_S=VEHICLE_S,"
            " or --sync start if they began together"
        )
    if not sync:
        notes.append("no sync is given, so the gaze and the vehicle are taken to be on one clock")
    return Drive({**vehicle.signals, **gaze.signals}, gaze.targets, tuple(notes))


def _retimed(drive: Drive, rate: float, offset_s: float) -> Drive:
    moved = {name: TimeSeries(each.time_s * rate + offset_s, each.values) for name, each in drive.signals.items()}
    return replace(drive, signals=moved)


def _starts_after_midnight(log: Drive, other: Drive) -> bool:
    """Whether both have times of day, and only the other began before midnight."""
    (from_s, to_s), (other_from_s, other_to_s) = log.span_s, other.span_s
    return to_s < other_from_s < DAY_S <= from_s + DAY_S < other_to_s


def _pair(text: str, gaze: Drive, vehicle: Drive) -> tuple[float, float]:
    if text.strip().casefold() == "start":
        return gaze.span_s[0], vehicle.span_s[0]
    try:
        gaze_s, vehicle_s = map(float, text.split("="))
        if abs(gaze_s) + abs(vehicle_s) < 1e11:
            return gaze_s, vehicle_s
    except ValueError:
        pass
    raise GazeError(f"sync is {text!r}, but must be start, or seconds on both clocks as 12.5=46420.1")
