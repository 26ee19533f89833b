"""The features of the paper's tables I and II, and the extended ones over three lengths of context."""

import numpy as np

from cockpit_gaze.clients.driver_load.drive import EyeState, Flags
from cockpit_gaze.clients.driver_load.entropy import histogram_entropy
from cockpit_gaze.clients.driver_load.glances import RATE_HZ, Road, RoadGaze
from cockpit_gaze.clients.driver_load.windows import (
    CONTEXT_S,
    MIN_MEASURED_S,
    TICK_HZ,
    TimeGrid,
    indicator,
    run_lengths,
)
from cockpit_gaze.rig import Array

TICK_S = 1 / TICK_HZ
ACTION_S, EYE_S = 1, 5
PEDAL_BAND_PERCENT, STEERING_BAND_DEG = 0.25, 1.0  # changes from one tick to the next
PEDAL_DOWN_PERCENT = 0.25
TRANSFER_S = 1.0  # the foot's time from one pedal to the other
STILL_DEG = 0.01  # a smaller step has no direction
TARGET = "target:"
WINDOWS_S = (10, 30, CONTEXT_S)
ROAD_CENTRE_DEG = 8.0
CELL_DEG, COLUMNS, ROWS = 4.0, 13, 9
REVERSAL_DEG = 0.5
# The smallest standard deviation or change that means anything. It keeps a logarithm finite.
FLOORS = {
    "steering": 0.05, "speed": 0.02, "accelerator": 0.1, "lane": 0.005,
    "gaze_yaw": 0.1, "gaze_pitch": 0.1, "pupil": 0.01,
}  # fmt: skip


def paper_features(grid: TimeGrid, glances: RoadGaze) -> dict[str, Array]:
    """An action is given as its share of the last second, so that none falls between two rows."""
    shares = {name: grid.mean(values, ACTION_S) for name, values in actions(grid).items()}
    return shares | _car_state(grid) | _eye_movement(grid) | _targets(glances)


def actions(grid: TimeGrid) -> dict[str, Array]:
    """The driver's actions at each step, one-hot within each of three groups: pedals, wheel and gear."""
    pedal, brake = grid["accelerator_percent"], grid["brake"]
    pressing, braking, pedal_change = pedal > PEDAL_DOWN_PERCENT, brake > 0, grid.change(pedal, TICK_S)

    def moved(origin: Flags, goal: Flags) -> Flags:
        arrived: Flags = (run_lengths(goal) == 1) & (run_lengths(~origin) <= TRANSFER_S * TICK_HZ)
        return arrived

    longitudinal = {
        "accelerator_to_brake": moved(pressing, braking),
        "brake_to_accelerator": moved(braking, pressing & ~braking),
        "brake_plus": braking,
        "brake_minus": (run_lengths(~braking) == 1) & ~pressing,
        "accelerator_plus": pedal_change > PEDAL_BAND_PERCENT,
        "accelerator_minus": pedal_change < -PEDAL_BAND_PERCENT,
        "accelerator_hold": pressing,
    }
    turn_deg, shift = grid.change(grid["steering_deg"], TICK_S), grid.change(grid["gear"], TICK_S)
    lateral = {"steer_left": turn_deg >= STEERING_BAND_DEG, "steer_right": turn_deg <= -STEERING_BAND_DEG}
    gear = {"gear_up": shift > 0.5, "gear_down_2": shift < -1.5, "gear_down_1": shift < -0.5}
    return (
        _first_of(longitudinal, "coast", pedal_change + brake)
        | _first_of(lateral, "steer_stationary", turn_deg)
        | _first_of(gear, "gear_stationary", shift)
    )


def _first_of(rules: dict[str, Flags], otherwise: str, source: Array) -> dict[str, Array]:
    chosen = np.select(list(rules.values()), list(range(len(rules))), len(rules))
    return {name: indicator(chosen == number, source) for number, name in enumerate([*rules, otherwise])}


def _car_state(grid: TimeGrid) -> dict[str, Array]:
    state = {name: grid[name] for name in ("speed_m_s", "accelerator_percent", "steering_deg", "gear")}
    state["acceleration_m_s2"] = grid.change(state["speed_m_s"], 1)
    from_heading = -((grid.change(grid["heading_deg"], 1) + 180) % 360 - 180)  # a compass counts to the right
    state["yaw_rate_deg_s"] = np.where(np.isnan(rate := grid["yaw_rate_deg_s"]), from_heading, rate)
    return {name: values[grid.rows] for name, values in state.items()}


def _eye_movement(grid: TimeGrid) -> dict[str, Array]:
    yaw_deg, pitch_deg = grid["gaze_yaw_deg"], grid["gaze_pitch_deg"]
    across, up = grid.change(yaw_deg, TICK_S), grid.change(pitch_deg, TICK_S)
    step = np.hypot(across, up)
    moving = grid.mean(indicator(step > STILL_DEG, step), EYE_S)
    resultant = np.hypot(
        *(grid.mean(part * (step > STILL_DEG) / np.maximum(step, STILL_DEG), EYE_S) for part in (across, up))
    )
    return {
        "gaze_yaw_variance": grid.variance(yaw_deg, EYE_S),
        "gaze_pitch_variance": grid.variance(pitch_deg, EYE_S),
        "gaze_direction_variance": np.where(moving == 0, 0, 1 - resultant / np.maximum(moving, 1e-9)),  # circular
    }


def _targets(glances: RoadGaze) -> dict[str, Array]:
    """What is looked at now, for how long it has been, and the mean gaze in that time."""
    grid, target = glances.grid, glances.target
    if "target" not in grid.drive.signals:
        return {}
    now = target[grid.rows]
    steps = np.minimum(run_lengths(np.diff(target, prepend=np.nan) == 0)[grid.rows] + 1, CONTEXT_S * RATE_HZ)
    features = {"target_duration_s": np.where(np.isnan(now), np.nan, steps / RATE_HZ)}
    for axis in ("yaw", "pitch"):
        angles = grid[f"gaze_{axis}_deg"]
        # Whole numbers add up exactly, wherever the sum began.
        sums, counts = np.cumsum(np.rint(np.nan_to_num(angles) * 1e4).astype(np.int64)), np.cumsum(~np.isnan(angles))
        total, count = (each[grid.rows] - each[grid.rows - steps] for each in (sums, counts))
        features[f"target_{axis}_deg"] = total / 1e4 / np.where((count > 0) & ~np.isnan(now), count, np.nan)
    smallest = [name.partition("|")[0] for name in grid.drive.targets]
    for name in filter(None, dict.fromkeys(smallest)):
        features[TARGET + name] = indicator(np.isin(now, [n for n, each in enumerate(smallest) if each == name]), now)
    return features


def context_features(grid: TimeGrid, glances: RoadGaze, road: Road) -> dict[str, Array]:
    """How steadily the driver steers, drives and looks.

    A `_spread` is the logarithm of a standard deviation, so that subtracting a baseline gives a ratio. A `_change`
    spans 1 s, to suit any sample rate.
    """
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
        "steering_reversals": indicator((turn * turn_before < 0) & (np.abs(turn) > REVERSAL_DEG), turn + turn_before),
        "accelerator_released": indicator(signals["accelerator"] <= 0, signals["accelerator"]),
        "braking": indicator(brake > 0, brake),
        "road_centre_share": indicator(off_centre_deg <= ROAD_CENTRE_DEG, off_centre_deg),
        "gaze_down_share": indicator(pitch_deg < -ROAD_CENTRE_DEG, pitch_deg),
        "gaze_aside_share": indicator(np.abs(yaw_deg) > ROAD_CENTRE_DEG, yaw_deg),
        "gaze_off_centre": np.log(off_centre_deg + 1),
    }
    if tracker:  # of the samples that came, so that a gap in the log is no loss
        means["gaze_lost_share"] = indicator(np.isnan(yaw_deg), tracker.held_index(grid.time_s))
    cells = _cell(yaw_deg, COLUMNS) * ROWS + _cell(pitch_deg, ROWS)
    cells[grid.stopped] = np.nan

    features: dict[str, Array] = {}
    for seconds in WINDOWS_S:
        found = {name: grid.mean(values, seconds) for name, values in means.items()}
        for name, values in signals.items():
            found[f"{name}_spread"] = np.log(np.sqrt(grid.variance(values, seconds)) + FLOORS[name])
        enough = grid.total_s(~np.isnan(cells), seconds) >= MIN_MEASURED_S
        found["gaze_entropy"] = np.where(
            enough, histogram_entropy(grid.windows(cells, seconds), COLUMNS * ROWS), np.nan
        )
        features |= {f"{name}_{seconds}s": values for name, values in (found | _lids(glances, seconds)).items()}
    return features


def _cell(angle_deg: Array, count: int) -> Array:
    return np.asarray(np.clip(np.rint(angle_deg / CELL_DEG) + count // 2, 0, count - 1))


def _lids(glances: RoadGaze, seconds: int) -> dict[str, Array]:
    grid = glances.grid

    def share(flags: Array) -> Array:
        measured_s = grid.total_s(~(np.isnan(flags) | grid.stopped), seconds)
        true_s = grid.total_s((flags == 1) & ~grid.stopped, seconds)
        return true_s / np.where(measured_s >= MIN_MEASURED_S, measured_s, np.nan)

    in_view = np.where(glances.eyes <= EyeState.HIDDEN, 0, np.nan)
    return {
        "blinks_per_min": share(indicator(glances.blinks(), in_view)) * grid.rate_hz * 60,
        "eyes_shut_share": share(indicator(glances.closed | glances.hidden, in_view)),
        "off_road_share": share(glances.off_road),
    }
