"""The shared-control paper's equation 5, in metres of cost."""

from cockpit_gaze.clients.wheelchair.motion import Velocity
from cockpit_gaze.rig import Array

SPEED_CHANGE, TURN_CHANGE = -0.1, -0.02  # P1, for each metre or radian a second
PARTICIPATION = -0.2  # P2, for all of a weight that is not the rider's
GOAL, COLLISION, SAFETY_STOP = 10.0, -100.0, -2.0


def step_rewards(progress_m: Array, speeds_m_s: Array, turns_rad_s: Array, last: Velocity, weights: Array) -> Array:
    """The predicted, the current and the participation part. The task's is added when a trial ends."""
    comfort = SPEED_CHANGE * abs(speeds_m_s - last.speed_m_s) + TURN_CHANGE * abs(turns_rad_s - last.left_rad_s)
    rewards: Array = progress_m + comfort + PARTICIPATION * (1 - weights)
    return rewards
