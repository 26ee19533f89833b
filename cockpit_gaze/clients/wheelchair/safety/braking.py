"""Whether the chair could still stop in time."""

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.motion import STILL, Velocity, arcs
from cockpit_gaze.rig import Array

REACTION_S = 0.25  # a turn of the laser, the wait for the next, and the way to the motors
MARGIN_M, MARGIN_S = 0.03, 0.04  # it grows with speed, so that a chair that was stopped has room to creep away
BLIND_RADIUS_M = 3.0  # a wider turn keeps to what the laser has seen ahead
_SHARES = np.linspace(0, 1, 9)[:, None]


def turns_blind(blind_sides: frozenset[int], velocity: Velocity) -> bool:
    return any(side * velocity.left_rad_s * BLIND_RADIUS_M > velocity.speed_m_s for side in blind_sides)


def would_hit(chair: Chair, local_m: Array, velocity: Velocity, delay_s: float = 0.0) -> bool:
    """Sweeps the outline along its arc until it would be at rest. Moving away from a near point is allowed."""
    if velocity == STILL:
        return False
    speed_m_s, turn_rad_s = abs(velocity.speed_m_s), abs(velocity.left_rad_s)
    wheel_m_s, corner_m_s = speed_m_s + turn_rad_s * chair.track_m / 2, speed_m_s + turn_rad_s * chair.reach_m
    horizon_s = delay_s + REACTION_S + wheel_m_s / (2 * chair.braking_m_s2)
    margin_m = MARGIN_M + MARGIN_S * corner_m_s
    near_m = local_m[np.abs(local_m) < chair.reach_m + speed_m_s * horizon_s + 2 * margin_m]
    turns_rad = velocity.left_rad_s * horizon_s * _SHARES
    gaps_m = chair.gaps_m(
        (near_m - arcs(velocity.speed_m_s * horizon_s * _SHARES, turns_rad)) * np.exp(-1j * turns_rad)
    )
    return bool(((gaps_m.min(axis=0) < np.minimum(margin_m, gaps_m[0])) | (gaps_m[0] <= 0)).any())
