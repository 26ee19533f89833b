"""One direction from several views, eyes and methods, each weighed by its uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.api import Method
from cockpit_gaze.gazenet import EyeModel, EyeRays, Reading
from cockpit_gaze.landmarks import Head
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.geometry import Array, angle_between_deg, dot, unit
from cockpit_gaze.tracking.profile import GlintProfile, HybridProfile

AVERAGE_EYES = EyeModel()
# Without a profile: for kappa and the shape of a person's eyes, which no picture shows.
HYBRID_STRANGER_DEG, GLINT_STRANGER_DEG = 1.8, 1.5
# The axes share those errors, so their mean is less sure than its spread says. Fitted on simulated people.
GLINT_STRANGER_SCALE, GLINT_STRANGER_POWER = 3.7, 1.35
AGREEMENT_SPREADS = 4.0
COVERED_DEG, EXTRAPOLATION_ERROR = 10.0, 0.08  # a correction holds this near to a target; its error per degree beyond


@dataclass(frozen=True, eq=False)
class Estimate:
    direction: Array
    uncertainty_deg: float
    method: Method


def from_readings(readings: Sequence[Reading], profile: HybridProfile | None) -> Estimate:
    angles = [profile.corrected(reading) if profile else reading.gaze for reading in readings]
    directions = [each.direction() @ reading.frontal_from_rig for each, reading in zip(angles, readings, strict=True)]
    weights = np.array([reading.spread_deg**-2 for reading in readings])
    direction, uncertainty_deg = unit(weights @ np.array(directions)), float(weights.sum() ** -0.5)
    if profile:
        beyond_deg = max(profile.gap_deg(direction) - COVERED_DEG, 0)
        uncertainty_deg = math.hypot(uncertainty_deg * profile.uncertainty_scale, EXTRAPOLATION_ERROR * beyond_deg)
    elif readings[0].method is Method.HYBRID:  # a lab's model has measured its own error
        uncertainty_deg = math.hypot(uncertainty_deg, HYBRID_STRANGER_DEG)
    return Estimate(direction, uncertainty_deg, readings[0].method)


def from_glints(rays: EyeRays, head: Head, rig: Rig, guess: Array, profile: GlintProfile | None) -> Estimate:
    """The direction to where the visual axes meet, which is taken to be at the screens' distance."""
    origin_mm, cameras = head.eye_position_mm, [sighting.camera.name for sighting in head.sightings]
    axes = (profile.eyes if profile else AVERAGE_EYES).solve(rays, rig.lamps)
    visual, seen = axes.visual, axes.weights > 0
    if profile:
        visual = (
            visual + np.radians([profile.camera_shifts_deg.get(name, (0, 0, 0)) for name in cameras])[:, None, None]
        )
    starts_mm = (axes.corneas_mm - origin_mm)[:, :, None]
    reaches_mm = (rig.reach_mm(origin_mm, guess) - starts_mm @ guess) / np.maximum(visual @ guess, 0.1)
    directions = unit(starts_mm + visual * reaches_mm[..., None])[seen]
    variances = 1 / axes.weights[seen] + (0 if profile else GLINT_STRANGER_DEG**2)
    direction, spread_deg = _consensus(directions, variances)
    scale, power = (profile.uncertainty_scale, 1) if profile else (GLINT_STRANGER_SCALE, GLINT_STRANGER_POWER)
    return Estimate(direction, scale * spread_deg**power, Method.GLINTS)


def fused(rough: Estimate, fine: Estimate | None) -> Estimate:
    """Glints that contradict the network are false ones. The method is that of the estimate that weighs more."""
    if fine is None:
        return rough
    limit_deg = AGREEMENT_SPREADS * math.hypot(rough.uncertainty_deg, fine.uncertainty_deg)
    if angle_between_deg(rough.direction, fine.direction) > limit_deg:
        return rough
    rough_weight, fine_weight = rough.uncertainty_deg**-2, fine.uncertainty_deg**-2
    direction = unit(rough_weight * rough.direction + fine_weight * fine.direction)
    method = fine.method if fine_weight > rough_weight else rough.method
    return Estimate(direction, (rough_weight + fine_weight) ** -0.5, method)


def _consensus(directions: Array, variances_deg2: Array) -> tuple[Array, float]:
    """The mean of the weightiest group that agrees, and its spread, which grows if the group is scattered."""
    weights, gaps_deg = 1 / variances_deg2, np.degrees(directions[:, None] - directions)
    agree = dot(gaps_deg, gaps_deg) < AGREEMENT_SPREADS**2 * (variances_deg2[:, None] + variances_deg2)
    weights = weights * agree[(agree @ weights).argmax()]
    mean = unit(weights @ directions)
    misses_deg = np.degrees(directions - mean)
    excess = np.minimum(dot(misses_deg, misses_deg) / variances_deg2, AGREEMENT_SPREADS**2).mean()
    return mean, math.sqrt((1 + excess) / 2 / weights.sum())
