"""The one way from signals to features, for the monitor, for reports and for training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cockpit_gaze.clients.driver_load import entropy
from cockpit_gaze.clients.driver_load.baseline import Baseline
from cockpit_gaze.clients.driver_load.context_features import WINDOWS_S, context_features
from cockpit_gaze.clients.driver_load.drive import Drive, Flags, Indices
from cockpit_gaze.clients.driver_load.entropy import SteeringErrors, alpha_of
from cockpit_gaze.clients.driver_load.glances import RATE_HZ, Glances, Road, road_names
from cockpit_gaze.clients.driver_load.intervals import Interval, within
from cockpit_gaze.clients.driver_load.paper_features import paper_features
from cockpit_gaze.clients.driver_load.windows import CONTEXT_S, TICK_HZ, Grid, blocks
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

RELATIVE = "_vs_baseline"
OPENING_ERRORS = 200  # 30 s
MIN_BASELINE_S = 60
SILENT_S = 2  # an input that has given nothing for this long is missing
INPUTS = {"speed": ("speed_m_s",), "steering": ("steering_deg",), "gaze": ("gaze_yaw_deg", "target")}
FROZEN_S = {"steering": 30, "gaze": 5}  # so is one whose angle has not changed at all for this long


@dataclass(frozen=True)
class Features:
    """Each array has a value for each tick."""

    ticks: Indices
    paper: dict[str, Array]
    context: dict[str, Array]
    inputs: dict[str, Flags]
    """Whether each of `INPUTS` is coming in."""
    stopped: Flags
    settled: Flags
    """Whether a whole context has passed since the drive began. Before, features would tell the time."""

    @property
    def values(self) -> dict[str, Array]:
        return self.paper | self.context


class Measurer:
    """Give it ticks in order. It remembers when the drive began and, without a baseline, its opening steering."""

    def __init__(self, baseline: Baseline | None = None, road: Sequence[str] = ()) -> None:
        self._baseline, self._road = baseline or Baseline(), road
        self.alpha_deg = self._baseline.alpha_deg
        self._alpha_from_step, self._opening, self._began_s = -np.inf, dict[int, float](), np.inf

    def road(self, drive: Drive) -> Road:
        return Road(road_names(drive.targets, self._road), self._baseline.road_yaw_deg, self._baseline.road_pitch_deg)

    def glances(self, drive: Drive, ticks: Indices) -> Glances:
        return Glances(Grid(drive, ticks, RATE_HZ), self.road(drive))

    def entropy(self, grid: Grid, seconds: int = entropy.WINDOW_S) -> tuple[Array, Indices]:
        errors = SteeringErrors(grid)
        if self.alpha_deg is None:
            self._opening |= errors.by_step()
            if len(steps := sorted(self._opening)[:OPENING_ERRORS]) == OPENING_ERRORS:
                self.alpha_deg = alpha_of(np.array([self._opening[step] for step in steps]))
                self._alpha_from_step = steps[-1]
        values, counts = errors.entropy(self.alpha_deg or 1.0, seconds)
        return np.where((errors.ends >= self._alpha_from_step) & bool(self.alpha_deg), values, np.nan), counts

    def features(self, drive: Drive, ticks: Indices) -> Features:
        grid, glances = Grid(drive, ticks), self.glances(drive, ticks)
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
        settled = ticks / TICK_HZ >= self._began_s + CONTEXT_S
        return Features(ticks, paper_features(grid, glances), context, inputs, grid.stopped[grid.rows], settled)

    def whole(self, drive: Drive, every_s: float = 1.0) -> Features:
        parts = [self.features(drive, ticks) for ticks in blocks(drive, max(round(every_s * TICK_HZ), 1))]
        if not parts:
            raise GazeError(f"the drive is shorter than one step of {every_s:g} s")
        flat = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in ("ticks", "stopped", "settled")
        }
        tables = {name: joined(getattr(part, name) for part in parts) for name in ("paper", "context", "inputs")}
        return Features(**flat, **tables)  # type: ignore[arg-type]


def joined(tables: Iterable[dict[str, Array]]) -> dict[str, Array]:
    parts = list(tables)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def baseline_of(
    drive: Drive,
    road: Sequence[str] = (),
    resolution_deg: float = entropy.RESOLUTION_DEG,
    busy: Sequence[Interval] = (),
) -> Baseline:
    """From the parts of a drive in which the car moves and the driver is not `busy` with something else."""
    fields: dict[str, object] = {"drive": drive.digest}
    drive = replace(
        drive, signals={name: each.where(~within(busy, each.time_s)) for name, each in drive.signals.items()}
    )
    if not any(len(each.time_s) for each in drive.signals.values()):
        raise GazeError("a baseline needs driving without a task, but this drive's intervals cover all of it")
    errors: dict[int, float] = {}
    gaze, moving_s = [np.empty((0, 2))], 0.0
    for ticks in blocks(drive):
        grid = Grid(drive, ticks)
        errors |= SteeringErrors(grid).by_step()
        moving = ~grid.stopped[grid.rows]
        gaze.append(np.column_stack([grid["gaze_yaw_deg"], grid["gaze_pitch_deg"]])[grid.rows][moving])
        logged = np.any([~np.isnan(grid[name][grid.rows]) for name in drive.signals], axis=0)
        moving_s += np.count_nonzero(moving & logged) / TICK_HZ
    if moving_s < MIN_BASELINE_S - 1:
        raise GazeError(f"a baseline needs {MIN_BASELINE_S} s of driving, but the car moves for {moving_s:.0f} s")
    if len(errors) >= OPENING_ERRORS:
        fields["alpha_deg"] = alpha_of(np.array(list(errors.values())), resolution_deg)
    seen = np.concatenate(gaze)
    if len(seen := seen[~np.isnan(seen).any(axis=1)]) >= MIN_BASELINE_S * TICK_HZ / 2:
        fields["road_yaw_deg"], fields["road_pitch_deg"] = np.median(seen, axis=0).tolist()
    features = Measurer(Baseline.model_validate(fields), road).whole(drive)
    usual = {
        name: values[~(features.stopped | np.isnan(values) | within(busy, features.ticks / TICK_HZ))]
        for name, values in features.context.items()
    }
    fields["usual"] = {name: float(np.median(kept)) for name, kept in usual.items() if len(kept) >= MIN_BASELINE_S / 2}
    return Baseline.model_validate(fields)
