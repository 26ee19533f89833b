"""Rides: features and the joystick at every step, as CSV, and the labelled windows that they give."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Joystick
from cockpit_gaze.clients.wheelchair.intention.features import COLUMNS, STEP_S
from cockpit_gaze.clients.wheelchair.intention.model import label_of, windows_of
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import GrowingFile, listed
from cockpit_gaze.rig import Array
from cockpit_gaze.tables.cells import as_text, cell, table_writer
from cockpit_gaze.tables.reading import Row, read_table

FORMAT_VERSION = 1
HEADER = ("time_s", *COLUMNS, "joystick_front", "joystick_right", "rider", "source", "format_version")
SOURCES = ("real", "simulated")
BREAK_S = 3 * STEP_S
MAX_STEPS = 2_000_000  # 55 hours
SYNC_STEPS = 20  # the most that a power cut can take


@dataclass(frozen=True)
class RideStep:
    time_s: float
    features: Array
    stick: Joystick

    def cells(self, rider: str, simulated: bool) -> list[object]:
        numbers = (self.time_s, *self.features.tolist(), self.stick.front, self.stick.right)
        cells = ("" if math.isnan(number) else cell(number) for number in numbers)
        return [*cells, as_text(rider), SOURCES[simulated], FORMAT_VERSION]


@dataclass(frozen=True)
class Ride:
    rider: str
    simulated: bool
    steps: Sequence[RideStep]

    def write(self, path: Path) -> None:
        with table_writer(path, HEADER) as writer:
            writer.writerows(step.cells(self.rider, self.simulated) for step in self.steps)

    @classmethod
    def read(cls, path: Path) -> Self:
        steps, riders, simulated = list[RideStep](), set(), False
        for row in read_table(path, HEADER):
            if row.count("format_version") != FORMAT_VERSION:
                raise row.error("its format version is not one that this release reads; upgrade cockpit-gaze")
            if (source := row.cells["source"].casefold()) not in SOURCES:
                raise row.error(f"source is {source!r}, but must be real or simulated")
            steps.append(_step(row))
            if len(steps) > 1 and steps[-1].time_s <= steps[-2].time_s:
                raise row.error("time_s does not rise; keep one ride in a file, in its order")
            riders.add(row.cells["rider"].removeprefix("'").casefold())
            simulated |= source == "simulated"
        if len(riders) != 1 or "" in riders:
            raise GazeError(f"{path}: has no rows, or its rows do not all name the same rider")
        return cls(riders.pop(), simulated, steps)


class RideWriter:
    """Writes a real ride step by step, so that its file is whole whenever the program ends.

    The first step replaces whatever is at the path.
    """

    def __init__(self, path: Path, rider: str) -> None:
        self.steps, self._path, self._rider = 0, path, rider
        self._file: GrowingFile | None = None

    def add(self, step: RideStep) -> None:
        rows: list[Sequence[object]] = [] if self.steps else [HEADER]
        csv.writer(text := io.StringIO()).writerows([*rows, step.cells(self._rider, simulated=False)])
        try:
            self._file = self._file or self._created()
            self._file.append(text.getvalue().encode())
            self.steps += 1
            if self.steps % SYNC_STEPS == 0:
                self._file.sync()
        except OSError as error:
            kept = f"; its first {self.steps} steps are kept" if self.steps else ""
            raise GazeError(f"{self._path}: cannot be written: {error.strerror}{kept}") from error

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _created(self) -> GrowingFile:
        target = self._path.resolve()  # so that a link stays a link
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        return GrowingFile(target)


def _step(row: Row) -> RideStep:
    features = [math.nan if "depth" in name and row.lacks(name) else row.number(name) for name in COLUMNS]
    stick = Joystick(row.number("joystick_front"), row.number("joystick_right"))
    if max(abs(stick.front), abs(stick.right)) > 1 or any(abs(value) > 1e6 for value in features):
        raise row.error("a value is out of range; the joystick runs from -1 to 1")
    return RideStep(row.number("time_s"), np.array(features, np.float32), stick)


def read_rides(places: Iterable[Path]) -> list[Ride]:
    """Files, and the CSV files in folders."""
    rides, steps = [], 0
    for place in places:
        paths = listed(place, {".csv"}) if place.is_dir() else [place]
        if not paths:
            raise GazeError(f"{place}: holds no CSV files; record rides with `cockpit-gaze wheelchair collect`")
        for path in paths:
            rides.append(Ride.read(path))
            if (steps := steps + len(rides[-1].steps)) > MAX_STEPS:
                raise GazeError(f"{path}: takes the rides past the limit of {MAX_STEPS:,} rows")
    return rides


@dataclass(frozen=True)
class LabelledWindows:
    """Windows of features with their intentions, in the order of the rides and of time."""

    windows: Array  # (windows, samples, features)
    labels: Array
    riders: Array

    @classmethod
    def of(cls, rides: Sequence[Ride], samples: int) -> Self:
        """No window reaches across a break."""
        windows, labels, riders = [], list[int](), []
        for ride in rides:
            breaks = (np.flatnonzero(np.diff([step.time_s for step in ride.steps]) > BREAK_S) + 1).tolist()
            for first, end in zip([0, *breaks], [*breaks, len(ride.steps)], strict=True):
                steps = ride.steps[first:end]
                if known := {n: label for n, step in enumerate(steps) if (label := label_of(step.stick)) is not None}:
                    windows.append(windows_of(np.array([step.features for step in steps]), list(known), samples))
                    labels += known.values()
                    riders += [ride.rider] * len(known)
        if not labels:
            raise GazeError("the rides have no labelled steps (reversing has no label); record more rides")
        return cls(np.concatenate(windows), np.array(labels, np.int64), np.array(riders))

    def only(self, chosen: Array) -> "LabelledWindows":
        return LabelledWindows(self.windows[chosen], self.labels[chosen], self.riders[chosen])
