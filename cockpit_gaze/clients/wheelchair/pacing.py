"""Gaze sets a direction and no speed, so the speed near walls is chosen here. The direction stays the rider's."""

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.motion import Velocity
from cockpit_gaze.clients.wheelchair.safety.braking import would_hit
from cockpit_gaze.rig import Array

TURNING_RAD_S, CREEPING_M_S = 0.1, 0.02
EASINGS = ((0.6, 0.6), (0.3, 0.6), (0.3, 0.3), (0.0, 0.5))  # shares of the speed and of the turn
ROOM_M = 0.2  # beyond the circle that the corners sweep in a turn on the spot
LANE_MARGIN_M = 0.08
APPROACH_S = 1.0  # the speed is never more than would use up the spare room in this time


def leaving_room(chair: Chair, local_m: Array, wanted: Velocity) -> Velocity:
    """Slows to a halt while there is still room to turn on the spot. The chair cannot reverse out of less."""
    ahead_m = local_m[(local_m.real > chair.front_m) & (np.abs(local_m.imag) < chair.width_m / 2 + LANE_MARGIN_M)]
    spare_m = float(np.abs(ahead_m).min(initial=np.inf)) - chair.reach_m - ROOM_M
    return Velocity(min(wanted.speed_m_s, max(spare_m, 0.0) / APPROACH_S), wanted.left_rad_s)


def standing(velocity: Velocity) -> bool:
    return velocity.speed_m_s < CREEPING_M_S and abs(velocity.left_rad_s) < TURNING_RAD_S


def eased(chair: Chair, local_m: Array, wanted: Velocity) -> Velocity:
    """A slower way out for a rider who turns away from what stopped them."""
    if abs(wanted.left_rad_s) < TURNING_RAD_S:
        return wanted
    slower = (Velocity(speed * wanted.speed_m_s, turn * wanted.left_rad_s) for speed, turn in EASINGS)
    return next((each for each in slower if not would_hit(chair, local_m, each, 0.1)), wanted)
