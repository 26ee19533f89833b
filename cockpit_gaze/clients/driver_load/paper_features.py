"""The features of the paper's tables I and II."""

import numpy as np

from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.glances import RATE_HZ, Glances
from cockpit_gaze.clients.driver_load.windows import CONTEXT_S, TICK_HZ, Grid, flagged, run_lengths
from cockpit_gaze.rig import Array

TICK_S = 1 / TICK_HZ
ACTION_S, EYE_S = 1, 5
PEDAL_BAND_PERCENT, STEERING_BAND_DEG = 0.25, 1.0  # changes from one tick to the next
PEDAL_DOWN_PERCENT = 0.25
TRANSFER_S = 1.0  # the foot's time from one pedal to the other
STILL_DEG = 0.01  # a smaller step has no direction
TARGET = "target:"


def paper_features(grid: Grid, glances: Glances) -> dict[str, Array]:
    """An action is given as its share of the last second, so that none falls between two rows."""
    shares = {name: grid.mean(values, ACTION_S) for name, values in actions(grid).items()}
    return shares | _car_state(grid) | _eye_movement(grid) | _targets(glances)


def actions(grid: Grid) -> dict[str, Array]:
    """Along the grid. In each of the three groups, one is 1 and the others are 0."""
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
    return {name: flagged(chosen == number, source) for number, name in enumerate([*rules, otherwise])}


def _car_state(grid: Grid) -> dict[str, Array]:
    state = {name: grid[name] for name in ("speed_m_s", "accelerator_percent", "steering_deg", "gear")}
    state["acceleration_m_s2"] = grid.change(state["speed_m_s"], 1)
    from_heading = -((grid.change(grid["heading_deg"], 1) + 180) % 360 - 180)  # a compass counts to the right
    state["yaw_rate_deg_s"] = np.where(np.isnan(rate := grid["yaw_rate_deg_s"]), from_heading, rate)
    return {name: values[grid.rows] for name, values in state.items()}


def _eye_movement(grid: Grid) -> dict[str, Array]:
    yaw_deg, pitch_deg = grid["gaze_yaw_deg"], grid["gaze_pitch_deg"]
    across, up = grid.change(yaw_deg, TICK_S), grid.change(pitch_deg, TICK_S)
    step = np.hypot(across, up)
    moving = grid.mean(flagged(step > STILL_DEG, step), EYE_S)
    resultant = np.hypot(
        *(grid.mean(part * (step > STILL_DEG) / np.maximum(step, STILL_DEG), EYE_S) for part in (across, up))
    )
    return {
        "gaze_yaw_variance": grid.variance(yaw_deg, EYE_S),
        "gaze_pitch_variance": grid.variance(pitch_deg, EYE_S),
        "gaze_direction_variance": np.where(moving == 0, 0, 1 - resultant / np.maximum(moving, 1e-9)),  # circular
    }


def _targets(glances: Glances) -> dict[str, Array]:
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
        features[TARGET + name] = flagged(np.isin(now, [n for n, each in enumerate(smallest) if each == name]), now)
    return features
