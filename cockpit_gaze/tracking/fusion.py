"""One direction from several views, eyes and methods, each weighted by its uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.api import Method
from cockpit_gaze.gazenet import GazePrediction
from cockpit_gaze.rig import Camera, Surfaces
from cockpit_gaze.rig.geometry import UP, Array, angle_between_deg, cross, dot, unit

AGREEMENT_SDS = 4.0
USELESS_RATIO = 3.0  # glints that are this much less certain than the hybrid add nothing to it
# Vergence is counted as the inverse of the distance, in 1/mm. With eyes 64 mm apart, 1/700 is an angle of 5.2°.
UNKNOWN_VERGENCE_SD, MAX_VERGENCE = 1 / 700, 1 / 200
EDGE_DEG = 1.5  # a line of sight that passes this near to a surface may be on it
FADE_NS, FADE_DEG = 1e9, 10.0  # of the hybrid's known offset, with time and as the gaze moves
SMOOTHING_NS = 65e6  # the time constant of that offset, against the network's jitter
JITTER_SHARE = 0.4  # of the network's error, which no offset removes
LOCK_DEG, LOCK_RATIO = 1.5, 1.5  # locked glints may move so far, and become so much less certain
BLINK_NS, BLINK_SHARE = 3e8, 0.7


@dataclass(frozen=True, eq=False)
class Estimate:
    direction: Array
    uncertainty_deg: float
    method: Method
    confirmed: bool = False  # two crops of the irises give it independently, so it needs no other method's agreement
    vergence_sd_deg: float = 0.0  # a further error, where one eye alone is seen and the target's distance is unknown


def fused_views(views: Sequence[Estimate]) -> Estimate:
    """Views that scatter more than their uncertainties allow raise the result's, by Birge's ratio."""
    if len(views) == 1:
        return views[0]
    weights = np.array([each.uncertainty_deg**-2 for each in views])
    direction = unit(weights @ [each.direction for each in views])
    gaps_deg = np.array([angle_between_deg(each.direction, direction) for each in views])
    scatter = weights @ gaps_deg**2 / (len(views) - 1)
    if scatter > AGREEMENT_SDS**2:  # one is wrong, and it may be the surer one
        return Estimate(direction, float(gaps_deg.max()), views[0].method)
    # The views share half of their variance: the person's own eyes, or what calibration has left open.
    uncertainty_deg = math.sqrt((1 / weights.max() + max(scatter, 1) / weights.sum()) / 2)
    return Estimate(direction, max(uncertainty_deg, math.sqrt(scatter / weights.sum())), views[0].method)


def accepts_glints(hybrid: Estimate, glints: Estimate) -> bool:
    """Glints that contradict the network are taken for false ones, unless they confirm each other."""
    useful = glints.uncertainty_deg <= USELESS_RATIO * hybrid.uncertainty_deg
    return useful and (glints.confirmed or _agree(hybrid, glints))


def fused_methods(hybrid: Estimate, glints: Estimate) -> Estimate:
    """The inverse-variance mean, with the method that weighs more. Accepted glints overrule a network that differs."""
    if not _agree(hybrid, glints):
        return glints
    hybrid_weight, glint_weight = hybrid.uncertainty_deg**-2, glints.uncertainty_deg**-2
    direction = unit(hybrid_weight * hybrid.direction + glint_weight * glints.direction)
    method = glints.method if glint_weight > hybrid_weight else hybrid.method
    return Estimate(direction, (hybrid_weight + glint_weight) ** -0.5, method)


def _agree(one: Estimate, other: Estimate) -> bool:
    limit_deg = AGREEMENT_SDS * math.hypot(one.uncertainty_deg, other.uncertainty_deg)
    return angle_between_deg(one.direction, other.direction) <= limit_deg


def converged(
    origin_mm: Array, starts_mm: Array, axes: Array, variances_deg2: Array, surfaces: Surfaces, target_mm: Array | None
) -> tuple[Array, float]:
    """For (n, 3) lines of sight, the directions from `origin_mm` to where each reaches the distance that is looked at.

    That is the distance of `target_mm` if it is known, or else of the surface that they hit. If they hit none, the
    eyes' vergence gives it as well as it can, and the second result is the error in degrees that remains.
    """
    weights, offsets_mm = 1 / (math.radians(1) ** 2 * variances_deg2), starts_mm - origin_mm
    shares = weights / weights.sum()
    # Any weighted mean of lines that meet at the target passes through the target too.
    start_mm, direction = shares @ starts_mm, unit(shares @ axes)
    lead_mm = float((start_mm - origin_mm) @ direction)
    parallel = axes / np.maximum(axes @ direction, 0.1)[:, None]
    by_vergence = offsets_mm - parallel * (offsets_mm @ direction)[:, None]  # the directions are linear in it
    if target_mm is not None:
        return unit(parallel + by_vergence / math.dist(target_mm, origin_mm)), 0.0

    hit_mm = surfaces.intersect(start_mm, direction, EDGE_DEG).distance_mm
    vergence = 1 / (lead_mm + (hit_mm or surfaces.vergence_distance_mm(start_mm, direction)))
    centred = by_vergence - (mean_mm := shares @ by_vergence)
    precision = weights @ dot(centred, centred) + UNKNOWN_VERGENCE_SD**-2
    measured = float((vergence / UNKNOWN_VERGENCE_SD**2 - weights @ dot(centred, parallel)) / precision)
    if hit_mm is None:
        vergence = min(max(measured, 0), MAX_VERGENCE)
        return unit(parallel + vergence * by_vergence), math.degrees(math.hypot(*mean_mm) / math.sqrt(precision))
    if (measured - vergence) ** 2 * precision > AGREEMENT_SDS**2:  # they may be on either side of an edge
        right = unit(cross(direction, UP))
        steps = math.radians(EDGE_DEG) * np.array([right, cross(right, direction)])
        beside_mm = surfaces.intersect_all(start_mm, direction + np.vstack([steps, -steps])).distance_mm
        vergences = np.append(1 / (lead_mm + beside_mm), vergence)
        vergence = vergences[np.nanargmin(abs(vergences - measured))]
    return unit(parallel + vergence * by_vergence), 0.0


def consensus(directions: Array, variances_deg2: Array) -> tuple[Array, float, Array]:
    """The mean of the heaviest group of (n, 3) directions that agree, its standard deviation, and the group's mask."""
    weights, gaps_deg = 1 / variances_deg2, np.degrees(directions[:, None] - directions)
    agree = dot(gaps_deg, gaps_deg) < AGREEMENT_SDS**2 * (variances_deg2[:, None] + variances_deg2)
    agreeing = agree[(agree @ weights).argmax()]
    weights = weights * agreeing
    mean = unit(weights @ directions)
    residuals_deg = np.degrees(directions - mean)
    excess = np.minimum(dot(residuals_deg, residuals_deg) / variances_deg2, AGREEMENT_SDS**2).mean()
    return mean, math.sqrt((1 + excess) / 2 / weights.sum()), agreeing


@dataclass(frozen=True, eq=False)
class GlintLock:
    """What the glints and the hybrid last gave together. While the eyes rest, the glints can go on from it alone."""

    glints: Estimate
    fused: Estimate
    predictions: tuple[GazePrediction, ...]

    @property
    def camera(self) -> Camera:
        return self.predictions[0].observation.camera

    def followed(self, later: Estimate | None) -> Estimate | None:
        """The later glints, with the shift that the hybrid gave these, so that the gaze does not jump between the two.

        None if the eyes have moved, or if something, such as a lid, has begun to hide them.
        """
        if later is None or not later.confirmed or angle_between_deg(later.direction, self.glints.direction) > LOCK_DEG:
            return None
        if (ratio := later.uncertainty_deg / self.glints.uncertainty_deg) > LOCK_RATIO:
            return None
        direction = unit(later.direction + self.fused.direction - self.glints.direction)
        return Estimate(direction, ratio * self.fused.uncertainty_deg, Method.GLINTS)


class GlintFallback:
    """Remembers the hybrid's error in one camera while glints show it, so that the gaze does not jump when they go."""

    def __init__(self) -> None:
        self._camera: str | None = None
        self._time_ns, self._opening_mm = 0, 0.0
        self._direction = self._offset = np.zeros(3)  # the hybrid's, and from that to the glints'

    def learn(self, time_ns: int, prediction: GazePrediction, hybrid: Estimate, best: Estimate) -> None:
        camera, offset = prediction.observation.camera.name, best.direction - hybrid.direction
        if camera == self._camera and (strength := self._strength(time_ns, hybrid.direction)):
            offset += strength * math.exp((self._time_ns - time_ns) / SMOOTHING_NS) * (self._offset - offset)
        self._camera, self._time_ns, self._opening_mm = camera, time_ns, prediction.opening_mm or 0.0
        self._direction, self._offset = hybrid.direction, offset

    def is_blink(self, time_ns: int, prediction: GazePrediction) -> bool:
        """Whether falling lids took the glints away. The network would take half-shut lids for a downward gaze."""
        return 0 <= time_ns - self._time_ns < BLINK_NS and (prediction.opening_mm or 0) < BLINK_SHARE * self._opening_mm

    def corrected(
        self, time_ns: int, predictions: Sequence[GazePrediction], views: Sequence[Estimate], fused: Estimate
    ) -> Estimate:
        """`views` has the estimate of each prediction, and `fused` is what they say together."""
        for prediction, own in zip(predictions, views, strict=True):
            if prediction.observation.camera.name == self._camera:
                strength = self._strength(time_ns, own.direction)
                direction = unit(strength * (own.direction + self._offset) + (1 - strength) * fused.direction)
                return Estimate(direction, fused.uncertainty_deg * (1 - (1 - JITTER_SHARE) * strength), fused.method)
        return fused

    def _strength(self, time_ns: int, direction: Array) -> float:
        if time_ns < self._time_ns:
            return 0.0
        moved_deg = angle_between_deg(direction, self._direction)
        return math.exp((self._time_ns - time_ns) / FADE_NS - (moved_deg / FADE_DEG) ** 2)
