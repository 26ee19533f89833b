"""The attention histogram and its dwell: the intention paper's equations 3 and 4, scaled to peak at 1."""

import math

import numpy as np

from cockpit_gaze.rig import Angles, Array

SIGMA_DEG = 5.0
HALF_LIFE_S = 0.2
ENTER, LEAVE = 0.9, 0.5
_YAWS_DEG, _PITCHES_DEG = np.arange(-90, 91, dtype=np.float32), np.arange(-45, 46, dtype=np.float32)


class Attention:
    def __init__(self) -> None:
        self.fixated: Angles | None = None
        self.dwell_s = 0.0
        self._weights = np.zeros((len(_YAWS_DEG), len(_PITCHES_DEG)), np.float32)

    def add(self, angles: Angles, step_s: float) -> None:
        """No sample counts for more than one half-life, however long it was waited for."""
        kept = 0.5 ** min(step_s / HALF_LIFE_S, 1)
        self._weights *= kept
        self._weights += np.outer((1 - kept) * _bell(_YAWS_DEG, angles.yaw_deg), _bell(_PITCHES_DEG, angles.pitch_deg))
        across, up = divmod(int(self._weights.argmax()), len(_PITCHES_DEG))
        peak, height, before = (
            Angles(float(_YAWS_DEG[across]), float(_PITCHES_DEG[up])),
            self._weights[across, up],
            self.fixated,
        )
        # As one peak sinks through a half, the next rises through it. That one must earn its own fixation.
        if before and height >= LEAVE and apart_deg(peak, before) <= SIGMA_DEG:
            self.fixated, self.dwell_s = peak, self.dwell_s + step_s
        else:
            self.fixated, self.dwell_s = peak if height >= ENTER else None, 0.0


def apart_deg(first: Angles, second: Angles) -> float:
    return math.hypot(first.yaw_deg - second.yaw_deg, first.pitch_deg - second.pitch_deg)


def _bell(cells_deg: Array, centre_deg: float) -> Array:
    """Its tails are cut off above the subnormal numbers, on which arithmetic is slow."""
    bell: Array = np.exp(-np.minimum((cells_deg - centre_deg) ** 2 / (2 * SIGMA_DEG**2), 16))
    return bell
