"""The room around the chair on a map, and what the lack of it costs."""

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.maps import Map
from cockpit_gaze.rig import Array

ROOMY_M, SAFETY_GAIN = 0.3, 3.0  # the paper's G2, on what is missing of a roomy clearance
TIGHT_M, TIGHT_GAIN = 0.11, 50.0  # the safety layer is about to stop the chair
SWING_M = 0.4  # the way that a radian of turning counts as


class Clearance:
    """The outline is stood in for by circles along the middle, and points at the corners."""

    def __init__(self, chair: Chair, floor: Map) -> None:
        self.floor, half_m = floor, chair.width_m / 2
        spine_m = np.linspace(half_m - chair.rear_m, chair.front_m - half_m, 4)
        corners_m = [complex(x, y) for x in (chair.front_m, -chair.rear_m) for y in (half_m, -half_m)]
        flanks_m = [complex(chair.front_m - half_m / 2, y) for y in (half_m, -half_m)]
        self._centres_m = np.concatenate([spine_m, corners_m, flanks_m])
        self._radii_m = np.array([half_m] * 4 + [0] * 6)

    def of(self, positions_m: Array, headings_rad: Array) -> Array:
        centres_m = positions_m[..., None] + np.exp(1j * headings_rad)[..., None] * self._centres_m
        clearances_m: Array = (self.floor.wall_distances_m(centres_m) - self._radii_m).min(axis=-1)
        return clearances_m


def safety_cost(clearances_m: Array, lengths_m: Array, turns_rad: Array) -> Array:
    """Of short moves, in metres."""
    rates = SAFETY_GAIN * np.maximum(ROOMY_M - clearances_m, 0) + TIGHT_GAIN * np.maximum(TIGHT_M - clearances_m, 0)
    costs_m: Array = rates * (np.abs(lengths_m) + SWING_M * np.abs(turns_rad))
    return costs_m
