"""Rows of features with their labels, and their cross-validation groups, from a set of drives."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cockpit_gaze.clients.driver_load.drive import Flags, driver_key
from cockpit_gaze.clients.driver_load.drive_file import DriveFile
from cockpit_gaze.clients.driver_load.extraction import DriveFeatures, DriverBaseline, LoadFeatureExtractor
from cockpit_gaze.clients.driver_load.model import feature_matrix
from cockpit_gaze.clients.driver_load.times import LabelledInterval, read_intervals, within
from cockpit_gaze.clients.driver_load.windows import CONTEXT_S, TICK_HZ
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events.glances import runs
from cockpit_gaze.rig import Array

ENTROPY = "steering_entropy_10s"


@dataclass(frozen=True)
class LoadDataset:
    """The rows that a model learns from or is scored on. Each array has a value for each row."""

    features: dict[str, Array]
    inputs: dict[str, Flags]
    paper_names: frozenset[str]
    time_s: Array
    cognition: Array
    """1 or 0, and NaN for a drive that has no interval file."""
    driver: NDArray[np.str_]
    drive: NDArray[np.str_]
    interval: NDArray[np.str_]
    """The stretch between two stops."""

    @classmethod
    def of(cls, features: DriveFeatures, cognition: Sequence[LabelledInterval] | None, driver: str, drive: str) -> Self:
        """Stops are left out, and so are the first minute and times of unknown speed."""
        time_s = features.ticks / TICK_HZ
        usable = features.warmed_up & features.inputs["speed"] & ~features.stopped
        stops = np.searchsorted(runs(features.stopped)[0], np.arange(len(time_s)), "right")
        numbers = np.searchsorted(np.unique(stops[usable]), stops) + 1
        return cls(
            features.values,
            features.inputs,
            frozenset(features.paper),
            time_s,
            np.full(len(time_s), np.nan) if cognition is None else within(cognition, time_s).astype(float),
            np.full(len(time_s), driver),
            np.full(len(time_s), drive),
            np.array([f"{drive} #{number}" for number in numbers]),
        ).where(usable)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = list(dict.fromkeys(name for part in parts for name in part.features))
        table = np.concatenate([feature_matrix(part.features, names) for part in parts])
        return cls(
            dict(zip(names, table.T, strict=True)),
            {name: np.concatenate([part.inputs[name] for part in parts]) for name in parts[0].inputs},
            frozenset().union(*(part.paper_names for part in parts)),
            *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)[3:]),
        )

    def where(self, kept: Any) -> Self:
        return type(self)(
            {name: values[kept] for name, values in self.features.items()},
            {name: flags[kept] for name, flags in self.inputs.items()},
            self.paper_names,
            *(getattr(self, field.name)[kept] for field in fields(self)[3:]),
        )

    def independent_of(self, test: Flags) -> Flags:
        """The rows that share no context with the `test` ones, which reaches across a short stop."""
        apart = ~test
        for drive in np.unique(self.drive[test]):
            own = self.drive == drive
            near = [LabelledInterval(at_s - CONTEXT_S, at_s + CONTEXT_S) for at_s in self.time_s[own & test].tolist()]
            apart[own] &= ~within(near, self.time_s[own])
        return apart

    def source(self, label: str) -> Array:
        return self.cognition if label == "cognition" else self.features[ENTROPY]

    def labelled(self, label: str) -> Self:
        return self.where(~np.isnan(self.source(label)))

    def threshold(self, label: str) -> float:
        """The label's value above which a row is positive. For entropy that is the top third of these rows."""
        return 0.5 if label == "cognition" else float(np.quantile(self.source(label), 2 / 3))


def read_dataset(
    paths: Sequence[Path],
    every_s: float = 1.0,
    labels: Sequence[str] = (),
    for_training: bool = True,
    progress: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> tuple[LoadDataset, bool]:
    """The rows of these drives, and whether any drive is simulated. Drives that would inflate a score are refused."""
    files, parts = {str(path): DriveFile.load(path) for path in paths}, []
    if "cognition" in labels and not any(file.cognition for file in files.values()):
        raise GazeError("no drive names an interval file as `cognition`; add one, or pass --label entropy")
    for key in ("driver", "baseline"):
        if 0 < len(without := [name for name, file in files.items() if not getattr(file, key)]) < len(files):
            raise GazeError(f"{without[0]}: names no {key}, but other drives do; name one in all of them, or in none")
    baselines = {name: DriverBaseline.load(file.baseline) for name, file in files.items() if file.baseline}
    names: dict[str, str] = {}
    for name in map(str, paths):
        with progress(f"Reading {name}"):
            drive = (file := files[name]).read()
            if (digest := drive.digest) in names:
                raise GazeError(f"{name}: has the same logs as {names[digest]}; a drive given twice would test itself")
            if for_training and digest in (each.drive for each in baselines.values()):
                raise GazeError(
                    f"{name}: a baseline was taken from this drive, so it would inflate the scores; leave it out"
                )
            names[digest] = name
            if "speed_m_s" not in drive.signals:
                raise GazeError(f"{name}: has no speed, so its stops cannot be left out")
            cognition = read_intervals(file.cognition, drive.span_s) if file.cognition else None
            features = LoadFeatureExtractor(baselines.get(name), file.road).all_features(drive, every_s)
        parts.append(LoadDataset.of(features, cognition, driver_key(file.driver or "driver"), name))
    return LoadDataset.joined(parts), any(file.simulated for file in files.values())
