"""What the papers measure of a ride."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from cockpit_gaze.clients.wheelchair.intention.features import STEP_S
from cockpit_gaze.clients.wheelchair.simulation.rider import Activity
from cockpit_gaze.clients.wheelchair.simulation.trial import Moment

TURNING_RAD_S = 0.14  # about where a joystick's label becomes a turn


def turn_delays_s(moments: Sequence[Moment], corners_m: Sequence[complex]) -> list[float]:
    """From the rider's choice of each new leg until the chair is sent a turn that way, or else until the leg ends."""
    legs_m, delays_s = np.diff(corners_m), []
    for leg, group in groupby(moments, lambda moment: moment.leg):
        if leg:
            along, left = list(group), np.sign((legs_m[leg] / legs_m[leg - 1]).imag)
            turning = next((each for each in along if left * each.sent.left_rad_s >= TURNING_RAD_S), along[-1])
            delays_s.append(turning.time_s - along[0].time_s)
    return delays_s


def poster_turns_deg(moments: Sequence[Moment]) -> list[float]:
    """The furthest that the chair turned towards each poster while it was read."""
    turns_deg = []
    for activity, group in groupby(moments, lambda moment: moment.activity):
        if activity is Activity.READ:
            first, *_ = reading = list(group)
            left = math.copysign(1, first.pose.bearing_rad(first.attended_m))
            turns_deg.append(
                math.degrees(max(left * (each.pose.heading_rad - first.pose.heading_rad) for each in reading))
            )
    return turns_deg


def variation_per_s(moments: Sequence[Moment]) -> tuple[float, float]:
    """The shared-control paper's equation 8, for speed and for turning. It tells active riders from passive ones."""
    changes = [(b.stick.front - a.stick.front, b.stick.right - a.stick.right) for a, b in pairwise(moments)]
    front, right = (np.abs(changes or [(0, 0)]).mean(axis=0) / STEP_S).tolist()
    return front, right
