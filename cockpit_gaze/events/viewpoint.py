"""Takes the head's travel out of a gaze, so that eyes which hold a target give a direction that holds too."""

from cockpit_gaze.rig.geometry import Array, unit

REACH_MM = 700.0  # the usual distance of a screen; a target at another one leaves a part of the travel in


def from_the_seat(eye_position_mm: Array, direction: Array) -> Array:
    """The direction from the rig's origin to the point that is looked at."""
    return unit(eye_position_mm + REACH_MM * direction)
