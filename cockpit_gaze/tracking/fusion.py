"""One direction from several views, eyes and methods, each weighed by its uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cockpit_gaze.api import Method
from cockpit_gaze.gazenet import EyeModel, EyeRays, GazePrediction
from cockpit_gaze.gazenet.rays import SolvedRays
from cockpit_gaze.landmarks import Head
from cockpit_gaze.rig import Angles, Rig
from cockpit_gaze.rig.geometry import Array, angle_between_deg, dot, unit
from cockpit_gaze.tracking.correction import RADIUS_SDS
from cockpit_gaze.tracking.profile import GlintProfile, HybridProfile, glint_inputs, hybrid_inputs, with_landmarks

AVERAGE_EYES = EyeModel()
# Without a profile: for kappa and the shape of a person's eyes, which no picture shows. The hybrid's is mostly
# how high the eyeballs sit between the lids.
HYBRID_STRANGER_DEG, GLINT_STRANGER_DEG = 5.5, 1.5
# The axes share those errors, so their mean is less sure than its spread says. Fitted on simulated people.
GLINT_STRANGER_SCALE, GLINT_STRANGER_POWER = 3.7, 1.35
AGREEMENT_SPREADS = 4.0
PLAIN_GLINTS = 4  # so many in the lamps' pattern on each of two corneas, which then agree on the gaze, are no accident
USELESS_RATIO = 3.0  # glints that are this much less certain than the hybrid add nothing to it


@dataclass(frozen=True, eq=False)
class Estimate:
    direction: Array
    uncertainty_deg: float
    method: Method
    confirmed: bool = False  # two close-ups give it independently, so it needs no other method's agreement


def from_predictions(predictions: Sequence[GazePrediction], profile: HybridProfile | None) -> Estimate:
    """Views that scatter more than their uncertainties allow raise the result's, by Birge's ratio."""
    views = [_corrected(prediction, profile) for prediction in predictions]
    if len(views) == 1:
        return views[0]
    directions, weights = (
        np.array([each.direction for each in views]),
        np.array([each.uncertainty_deg**-2 for each in views]),
    )
    direction = unit(weights @ directions)
    gaps_deg = np.array([angle_between_deg(each, direction) for each in directions])
    scatter = weights @ gaps_deg**2 / (len(views) - 1)
    if scatter > AGREEMENT_SPREADS**2:  # one is wrong, and it may be the surer one
        return Estimate(direction, float(gaps_deg.max()), views[0].method)
    # The views share half of their variance: the person's own eyes, or what calibration has left open.
    uncertainty_deg = math.sqrt((1 / weights.max() + max(scatter, 1) / weights.sum()) / 2)
    return Estimate(direction, max(uncertainty_deg, math.sqrt(scatter / weights.sum())), views[0].method)


def _corrected(prediction: GazePrediction, profile: HybridProfile | None) -> Estimate:
    gaze, uncertainty_deg = prediction.gaze, prediction.sd_deg
    if prediction.method is Method.HYBRID:  # a lab's model has measured its own error
        uncertainty_deg = math.hypot(uncertainty_deg, HYBRID_STRANGER_DEG)
    if profile and (correction := profile.correction):
        terms, posture = hybrid_inputs(prediction)
        shift_deg, variance = correction.predict(terms, posture)
        gaze = _shifted(with_landmarks(gaze, terms), shift_deg)
        own_deg = RADIUS_SDS * math.sqrt(variance + (correction.noise_scale * prediction.sd_deg) ** 2)
        # However far the correction has faded, it leaves no more than the error of the uncalibrated estimate.
        faded_deg = math.hypot(prediction.sd_deg, correction.uncorrected_deg)
        uncertainty_deg = min(profile.uncertainty_scale * own_deg, faded_deg)
    elif profile and profile.released_shifts_deg:
        gaze = _shifted(gaze, profile.released_shift_deg(prediction))
    return Estimate(gaze.direction() @ prediction.frontal_from_rig, uncertainty_deg, prediction.method)


def from_glints(rays: EyeRays, head: Head, rig: Rig, guess: Array, profile: GlintProfile | None) -> Estimate:
    """The direction to where the visual axes meet, which is taken to be at the screens' distance."""
    estimate = from_eye_model(rays, head, rig, guess, profile)
    if profile is None:
        return replace(estimate, uncertainty_deg=GLINT_STRANGER_SCALE * estimate.uncertainty_deg**GLINT_STRANGER_POWER)
    direction, variance = estimate.direction, 0.0
    if profile.correction:
        gaze = Angles.of_direction(direction)
        shift_deg, variance = profile.correction.predict(*glint_inputs(gaze, head))
        direction = _shifted(gaze, shift_deg).direction()
    uncertainty_deg = math.hypot(profile.uncertainty_scale * estimate.uncertainty_deg, RADIUS_SDS * math.sqrt(variance))
    return Estimate(direction, uncertainty_deg, Method.GLINTS, estimate.confirmed)


def from_eye_model(rays: EyeRays, head: Head, rig: Rig, guess: Array, profile: GlintProfile | None) -> Estimate:
    """As `from_glints`, but before the profile's correction, and with the model's own spread as the uncertainty."""
    origin_mm, cameras = head.eye_position_mm, [observation.camera.name for observation in head.observations]
    eyes = profile.eyes if profile else AVERAGE_EYES
    axes = rays.axes if isinstance(rays, SolvedRays) and rays.eyes is eyes else eyes.solve(rays, rig.lamps)
    visual, seen = axes.visual, axes.weights > 0
    if profile:
        visual = (
            visual + np.radians([profile.camera_shifts_deg.get(name, (0, 0, 0)) for name in cameras])[:, None, None]
        )
    starts_mm = axes.starts_mm - origin_mm
    reaches_mm = (rig.reach_mm(origin_mm, guess) - starts_mm @ guess) / np.maximum(visual @ guess, 0.1)
    directions = unit(starts_mm + visual * reaches_mm[..., None])[seen]
    variances = 1 / axes.weights[seen] + (0 if profile else GLINT_STRANGER_DEG**2)
    direction, sd_deg, agreeing = _consensus(directions, variances)

    plain = (rays.glint_weights > 0).sum(axis=-1) >= PLAIN_GLINTS
    if not agreeing.all():
        dissenting = np.zeros(seen.shape, bool)
        dissenting[seen] = ~agreeing
        witnesses, plain = plain & (dissenting == seen).all(axis=-1), plain & (seen > dissenting).any(axis=-1)
        # Whole views contradict each other if a camera has frozen or moved, and glints cannot tell which one has.
        if (rivals := witnesses.all(axis=-1) & ~plain.any(axis=-1)).any():
            gaps_deg = np.degrees(np.linalg.norm(directions - direction, axis=-1))[rivals[seen.nonzero()[0]]]
            return Estimate(direction, max(float(np.median(gaps_deg)), sd_deg), Method.GLINTS)
    return Estimate(direction, sd_deg, Method.GLINTS, confirmed=bool(plain.sum() > 1 and plain[0].any()))


def fused(rough: Estimate, fine: Estimate | None) -> Estimate:
    """Glints that contradict the network are taken for false ones, unless they confirm each other.

    The method is that of the estimate that weighs more.
    """
    if fine is None or fine.uncertainty_deg > USELESS_RATIO * rough.uncertainty_deg:
        return rough
    limit_deg = AGREEMENT_SPREADS * math.hypot(rough.uncertainty_deg, fine.uncertainty_deg)
    if angle_between_deg(rough.direction, fine.direction) > limit_deg:
        return fine if fine.confirmed else rough
    rough_weight, fine_weight = rough.uncertainty_deg**-2, fine.uncertainty_deg**-2
    direction = unit(rough_weight * rough.direction + fine_weight * fine.direction)
    method = fine.method if fine_weight > rough_weight else rough.method
    return Estimate(direction, (rough_weight + fine_weight) ** -0.5, method)


def _consensus(directions: Array, variances_deg2: Array) -> tuple[Array, float, Array]:
    """The mean of the weightiest group that agrees; its spread, which grows with any scatter; and who is in it."""
    weights, gaps_deg = 1 / variances_deg2, np.degrees(directions[:, None] - directions)
    agree = dot(gaps_deg, gaps_deg) < AGREEMENT_SPREADS**2 * (variances_deg2[:, None] + variances_deg2)
    agreeing = agree[(agree @ weights).argmax()]
    weights = weights * agreeing
    mean = unit(weights @ directions)
    misses_deg = np.degrees(directions - mean)
    excess = np.minimum(dot(misses_deg, misses_deg) / variances_deg2, AGREEMENT_SPREADS**2).mean()
    return mean, math.sqrt((1 + excess) / 2 / weights.sum()), agreeing


def _shifted(gaze: Angles, shift_deg: Array) -> Angles:
    yaw_deg, pitch_deg = shift_deg.tolist()
    return Angles(gaze.yaw_deg + yaw_deg, gaze.pitch_deg + pitch_deg)
