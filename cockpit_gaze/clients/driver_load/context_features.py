"""Features beyond the paper: how steadily the driver steers, drives and looks, over three lengths of context."""

import numpy as np

from cockpit_gaze.clients.driver_load.drive import Eyes
from cockpit_gaze.clients.driver_load.entropy import entropy_of
from cockpit_gaze.clients.driver_load.glances import Glances, Road
from cockpit_gaze.clients.driver_load.windows import CONTEXT_S, MIN_MEASURED_S, Grid, flagged
from cockpit_gaze.rig import Array

WINDOWS_S = (10, 30, CONTEXT_S)
ROAD_CENTRE_DEG = 8.0
CELL_DEG, COLUMNS, ROWS = 4.0, 13, 9
REVERSAL_DEG = 0.5
# The least spread that means anything. It keeps a logarithm finite.
FLOORS = {
    "steering": 0.05, "speed": 0.02, "accelerator": 0.1, "lane": 0.005,
    "gaze_yaw": 0.1, "gaze_pitch": 0.1, "pupil": 0.01,
}  # fmt: skip


def context_features(grid: Grid, glances: Glances, road: Road) -> dict[str, Array]:
    """Spreads are logarithms, so that taking a baseline away gives a ratio. Changes span 1 s, to suit any rate."""
    yaw_deg, pitch_deg = grid["gaze_yaw_deg"] - road.yaw_deg, grid["gaze_pitch_deg"] - road.pitch_deg
    signals = {
        "steering": grid["steering_deg"],
        "speed": grid["speed_m_s"],
        "accelerator": grid["accelerator_percent"],
        "lane": grid["lane_offset_m"],
        "gaze_yaw": yaw_deg,
        "gaze_pitch": pitch_deg,
        "pupil": grid["pupil_diameter_mm"],
    }
    changes = {name: grid.change(values, 1) for name, values in signals.items()}
    turn, turn_before = changes["steering"], grid.earlier(changes["steering"], 1)
    off_centre_deg, brake = np.hypot(yaw_deg, pitch_deg), grid["brake"]
    tracker = grid.drive.signals.get("gaze_yaw_deg")
    # The mean of the wheel and of the lane offset would describe the road, and not the driver.
    means = {f"{name}_mean": values for name, values in signals.items() if name not in ("steering", "lane")} | {
        f"{name}_change": np.log(np.abs(change) + FLOORS[name]) for name, change in changes.items()
    }
    means |= {
        "steering_jerk": np.log(np.abs(turn - turn_before) + FLOORS["steering"]),
        "steering_reversals": flagged((turn * turn_before < 0) & (np.abs(turn) > REVERSAL_DEG), turn + turn_before),
        "accelerator_released": flagged(signals["accelerator"] <= 0, signals["accelerator"]),
        "braking": flagged(brake > 0, brake),
        "road_centre_share": flagged(off_centre_deg <= ROAD_CENTRE_DEG, off_centre_deg),
        "gaze_down_share": flagged(pitch_deg < -ROAD_CENTRE_DEG, pitch_deg),
        "gaze_aside_share": flagged(np.abs(yaw_deg) > ROAD_CENTRE_DEG, yaw_deg),
        "gaze_off_centre": np.log(off_centre_deg + 1),
    }
    if tracker:  # of the samples that came, so that a gap in the log is no loss
        means["gaze_lost_share"] = flagged(np.isnan(yaw_deg), tracker.sampled(grid.time_s))
    cells = _cell(yaw_deg, COLUMNS) * ROWS + _cell(pitch_deg, ROWS)
    cells[grid.stopped] = np.nan

    features: dict[str, Array] = {}
    for seconds in WINDOWS_S:
        found = {name: grid.mean(values, seconds) for name, values in means.items()}
        for name, values in signals.items():
            found[f"{name}_spread"] = np.log(np.sqrt(grid.variance(values, seconds)) + FLOORS[name])
        enough = grid.total_s(~np.isnan(cells), seconds) >= MIN_MEASURED_S
        found["gaze_entropy"] = np.where(enough, entropy_of(grid.windows(cells, seconds), COLUMNS * ROWS), np.nan)
        features |= {f"{name}_{seconds}s": values for name, values in (found | _lids(glances, seconds)).items()}
    return features


def _cell(angle_deg: Array, count: int) -> Array:
    return np.asarray(np.clip(np.rint(angle_deg / CELL_DEG) + count // 2, 0, count - 1))


def _lids(glances: Glances, seconds: int) -> dict[str, Array]:
    grid = glances.grid

    def share(flags: Array) -> Array:
        measured_s = grid.total_s(~(np.isnan(flags) | grid.stopped), seconds)
        true_s = grid.total_s((flags == 1) & ~grid.stopped, seconds)
        return true_s / np.where(measured_s >= MIN_MEASURED_S, measured_s, np.nan)

    in_view = np.where(glances.eyes <= Eyes.HIDDEN, 0, np.nan)
    return {
        "blinks_per_min": share(flagged(glances.blinks(), in_view)) * grid.rate_hz * 60,
        "eyes_shut_share": share(flagged(glances.closed | glances.hidden, in_view)),
        "off_road_share": share(glances.off_road),
    }
