"""Extracts features for the monitor, for reports and for training, and a driver's baseline of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from cockpit_gaze.clients.driver_load import entropy
from cockpit_gaze.clients.driver_load.drive import Drive, Flags, Indices
from cockpit_gaze.clients.driver_load.entropy import SteeringErrors, estimate_alpha
from cockpit_gaze.clients.driver_load.features import WINDOWS_S, context_features, paper_features
from cockpit_gaze.clients.driver_load.glances import RATE_HZ, Road, RoadGaze, road_names
from cockpit_gaze.clients.driver_load.times import LabelledInterval, within
from cockpit_gaze.clients.driver_load.windows import CONTEXT_S, TICK_HZ, TimeGrid, blocks
from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import write_whole
from cockpit_gaze.rig import Array

RELATIVE = "_vs_baseline"
INITIAL_ERRORS = 200  # 30 s
MIN_BASELINE_S = 60
SILENT_S = 2  # an input that has given nothing for this long is missing
INPUTS = {"speed": ("speed_m_s",), "steering": ("steering_deg",), "gaze": ("gaze_yaw_deg", "target")}
FROZEN_S = {"steering": 30, "gaze": 5}  # so is one whose angle has not changed at all for this long


class DriverBaseline(Document):
    """What is usual for one driver under no load."""

    version: Literal[1] = 1
    drive: str | None = None
    """The digest of the drive that it is from, which must not be scored."""
    alpha_deg: float | None = Field(default=None, ge=1e-6)
    """Of steering entropy."""
    road_yaw_deg: float = Field(default=0.0, ge=-180, le=180)
    road_pitch_deg: float = Field(default=0.0, ge=-90, le=90)
    usual: dict[str, float] = Field(default={})
    """The median of each context feature."""

    @classmethod
    def load(cls, path: Path) -> Self:
        return read_document(path, cls, json.loads)

    def save(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=1), private=True)


@dataclass(frozen=True)
class DriveFeatures:
    """A drive's features. Each array has a value for each tick."""

    ticks: Indices
    paper: dict[str, Array]
    context: dict[str, Array]
    inputs: dict[str, Flags]
    """Whether each of `INPUTS` is coming in."""
    stopped: Flags
    warmed_up: Flags
    """Whether a whole context has passed since the drive began. Before, features would tell the time."""

    @property
    def values(self) -> dict[str, Array]:
        return self.paper | self.context


class LoadFeatureExtractor:
    """Give it ticks in order. It remembers when the drive began and, without a baseline, its first steering errors."""

    def __init__(self, baseline: DriverBaseline | None = None, road: Sequence[str] = ()) -> None:
        self._baseline, self._road = baseline or DriverBaseline(), road
        self.alpha_deg = self._baseline.alpha_deg
        self._alpha_from_step, self._initial_errors, self._began_s = -np.inf, dict[int, float](), np.inf

    def road(self, drive: Drive) -> Road:
        return Road(road_names(drive.targets, self._road), self._baseline.road_yaw_deg, self._baseline.road_pitch_deg)

    def glances(self, drive: Drive, ticks: Indices) -> RoadGaze:
        return RoadGaze(TimeGrid(drive, ticks, RATE_HZ), self.road(drive))

    def entropy(self, grid: TimeGrid, seconds: int = entropy.WINDOW_S) -> tuple[Array, Indices]:
        errors = SteeringErrors(grid)
        if self.alpha_deg is None:
            self._initial_errors |= errors.by_step()
            if len(steps := sorted(self._initial_errors)[:INITIAL_ERRORS]) == INITIAL_ERRORS:
                self.alpha_deg = estimate_alpha(np.array([self._initial_errors[step] for step in steps]))
                self._alpha_from_step = steps[-1]
        values, counts = errors.entropy(self.alpha_deg or 1.0, seconds)
        return np.where((errors.ends >= self._alpha_from_step) & bool(self.alpha_deg), values, np.nan), counts

    def features(self, drive: Drive, ticks: Indices) -> DriveFeatures:
        grid, glances = TimeGrid(drive, ticks), self.glances(drive, ticks)
        context = context_features(grid, glances, self.road(drive))
        context |= {f"steering_entropy_{seconds}s": self.entropy(grid, seconds)[0] for seconds in WINDOWS_S}
        context |= {
            name + RELATIVE: context[name] - usual for name, usual in self._baseline.usual.items() if name in context
        }
        known = {name: np.any([~np.isnan(grid[each]) for each in signals], axis=0) for name, signals in INPUTS.items()}
        self._began_s = min(self._began_s, grid.time_s[known["speed"]].min(initial=np.inf))
        inputs = {name: grid.total_s(flags, SILENT_S) > 0 for name, flags in known.items()}
        for name, seconds in FROZEN_S.items():
            still = (grid.change(grid[INPUTS[name][0]], 1 / TICK_HZ) == 0) & ~grid.stopped
            inputs[name] &= grid.total_s(still, seconds) < seconds
        inputs["speed"] = known["speed"][grid.rows]
        warmed_up = ticks / TICK_HZ >= self._began_s + CONTEXT_S
        return DriveFeatures(ticks, paper_features(grid, glances), context, inputs, grid.stopped[grid.rows], warmed_up)

    def all_features(self, drive: Drive, every_s: float = 1.0) -> DriveFeatures:
        parts = [self.features(drive, ticks) for ticks in blocks(drive, max(round(every_s * TICK_HZ), 1))]
        if not parts:
            raise GazeError(f"the drive is shorter than one step of {every_s:g} s")
        return DriveFeatures(*map(_concatenated, zip(*(vars(part).values() for part in parts), strict=True)))


def _concatenated(parts: Sequence[Any]) -> Any:
    """Arrays, or dictionaries of them."""
    if isinstance(parts[0], dict):
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return np.concatenate(parts)


def measure_baseline(
    drive: Drive,
    road: Sequence[str] = (),
    resolution_deg: float = entropy.RESOLUTION_DEG,
    excluded: Sequence[LabelledInterval] = (),
) -> DriverBaseline:
    """A driver's baseline, from the parts of a drive in which the car moves, outside the `excluded` intervals."""
    fields: dict[str, object] = {"drive": drive.digest}
    drive = replace(
        drive, signals={name: each.where(~within(excluded, each.time_s)) for name, each in drive.signals.items()}
    )
    if not any(len(each.time_s) for each in drive.signals.values()):
        raise GazeError("a baseline needs driving without a task, but this drive's intervals cover all of it")
    errors: dict[int, float] = {}
    gaze, moving_s = [np.empty((0, 2))], 0.0
    for ticks in blocks(drive):
        grid = TimeGrid(drive, ticks)
        errors |= SteeringErrors(grid).by_step()
        moving = ~grid.stopped[grid.rows]
        gaze.append(np.column_stack([grid["gaze_yaw_deg"], grid["gaze_pitch_deg"]])[grid.rows][moving])
        logged = np.any([~np.isnan(grid[name][grid.rows]) for name in drive.signals], axis=0)
        moving_s += np.count_nonzero(moving & logged) / TICK_HZ
    if moving_s < MIN_BASELINE_S - 1:
        raise GazeError(f"a baseline needs {MIN_BASELINE_S} s of driving, but the car moves for {moving_s:.0f} s")
    if len(errors) >= INITIAL_ERRORS:
        fields["alpha_deg"] = estimate_alpha(np.array(list(errors.values())), resolution_deg)
    seen = np.concatenate(gaze)
    if len(seen := seen[~np.isnan(seen).any(axis=1)]) >= MIN_BASELINE_S * TICK_HZ / 2:
        fields["road_yaw_deg"], fields["road_pitch_deg"] = np.median(seen, axis=0).tolist()
    features = LoadFeatureExtractor(DriverBaseline.model_validate(fields), road).all_features(drive)
    usual = {
        name: values[~(features.stopped | np.isnan(values) | within(excluded, features.ticks / TICK_HZ))]
        for name, values in features.context.items()
    }
    fields["usual"] = {name: float(np.median(kept)) for name, kept in usual.items() if len(kept) >= MIN_BASELINE_S / 2}
    return DriverBaseline.model_validate(fields)
