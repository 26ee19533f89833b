"""What calibration fits to, and the robust Bayesian regression that both of its fits use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.landmarks import Head
from cockpit_gaze.rig import Array, Rig, ScreenPoint
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.tracking import Gaze, Sample

FRAMES_PER_TARGET = 4  # more frames of one target repeat its error, so they share this much weight
OUTLIER_SPREADS = 3.0
REWEIGHTINGS = 6


@dataclass(frozen=True, eq=False)
class Look:
    """A sample with a gaze, and where that gaze should point."""

    gaze: Gaze
    head: Head
    target: ScreenPoint
    target_mm: Array

    @classmethod
    def of(cls, rig: Rig, sample: Sample, target: ScreenPoint) -> Self | None:
        if sample.gaze and sample.head and (screen := rig.screen(target.screen)):
            return cls(sample.gaze, sample.head, target, screen.point_mm(target.x_px, target.y_px))
        return None

    @property
    def direction(self) -> Array:
        return unit(self.target_mm - self.head.eye_position_mm)


def shares(looks: Sequence[Look]) -> Array:
    repeats = Counter(look.target for look in looks)
    return np.array([min(1, FRAMES_PER_TARGET / repeats[look.target]) for look in looks])


def robust_fit(
    inputs: Array, misses: Array, spreads: Array, row_shares: Array, priors: Array, least_scale: float
) -> Array:
    """The weights (p, k) by which `inputs` (rows, d, p) best give `misses` (rows, d, k); `priors` are their spreads.

    Rows are reweighted in turn, so that one in which the person looked elsewhere counts for little. Their noise is
    taken from the residuals, but is at least `least_scale` spreads, since a flexible fit leaves residuals too small.
    """
    flat_inputs, flat_misses = inputs.reshape(-1, inputs.shape[-1]), misses.reshape(-1, misses.shape[-1])
    residuals = misses - np.median(misses, axis=0)
    for _ in range(REWEIGHTINGS):
        relative = np.linalg.norm(residuals, axis=(1, 2)) / spreads
        scale = max(np.median(relative) / 1.18, least_scale)  # the median of a Rayleigh distribution
        trust = row_shares / (scale * spreads) ** 2 / (1 + (relative / scale / OUTLIER_SPREADS) ** 4)
        trusted = flat_inputs.T * trust.repeat(inputs.shape[1])
        weights: Array = np.linalg.solve(trusted @ flat_inputs + np.diag(priors**-2.0), trusted @ flat_misses)
        residuals = misses - inputs @ weights
    return weights
