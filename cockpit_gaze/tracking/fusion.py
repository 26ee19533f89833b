"""One direction from the readings of one or two views."""

import math
from collections.abc import Sequence

import numpy as np

from cockpit_gaze.gazenet import Reading
from cockpit_gaze.rig.geometry import Array, unit
from cockpit_gaze.tracking.profile import Profile

UNCALIBRATED_DEG = 3.0  # for kappa and the shape of a person's eyes, which no picture shows


def fused(readings: Sequence[Reading], profile: Profile | None) -> tuple[Array, float]:
    """The gaze direction in the rig, and its uncertainty in degrees."""
    angles = [profile.corrected(reading) if profile else reading.gaze for reading in readings]
    directions = [each.direction() @ reading.frontal_from_rig for each, reading in zip(angles, readings, strict=True)]
    weights = np.array([reading.spread_deg**-2 for reading in readings])
    spread_deg = weights.sum() ** -0.5
    uncertainty_deg = spread_deg * profile.uncertainty_scale if profile else math.hypot(spread_deg, UNCALIBRATED_DEG)
    return unit(weights @ np.array(directions)), float(uncertainty_deg)
