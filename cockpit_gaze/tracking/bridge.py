"""Carries the gaze over a loss of the glints without a jump."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from cockpit_gaze.gazenet import GazePrediction
from cockpit_gaze.rig.geometry import Array, angle_between_deg, unit
from cockpit_gaze.tracking.fusion import Estimate, from_predictions
from cockpit_gaze.tracking.profile import HybridProfile

FADE_NS, FADE_DEG = 1e9, 10.0
SMOOTHING = 0.6  # the share of the old offset that stays, against the network's jitter
BLINK_NS, BLINK_SHARE = 3e8, 0.7
JITTER_SHARE = 0.4  # of the network's error, which no offset removes


@dataclass(frozen=True, eq=False)
class Bridge:
    """The network's error in one camera when the glints last showed it. It fades with time and as the gaze moves."""

    time_ns: int
    camera: str
    direction: Array  # the network's
    offset: Array
    opening_mm: float  # of the lids at that time

    @classmethod
    def built(cls, old: Self | None, time_ns: int, prediction: GazePrediction, rough: Estimate, best: Estimate) -> Self:
        camera = prediction.observation.camera.name
        offset = best.direction - rough.direction
        if old and old.camera == camera:
            offset += SMOOTHING * old._strength(time_ns, rough.direction) * (old.offset - offset)
        return cls(time_ns, camera, rough.direction, offset, prediction.opening_mm or 0.0)

    def is_blink(self, time_ns: int, prediction: GazePrediction) -> bool:
        """Whether falling lids took the glints away. The network would read half-shut lids as a look down."""
        return 0 <= time_ns - self.time_ns < BLINK_NS and (prediction.opening_mm or 0.0) < BLINK_SHARE * self.opening_mm

    def carried(
        self, time_ns: int, predictions: Sequence[GazePrediction], profile: HybridProfile | None, estimate: Estimate
    ) -> Estimate:
        """`estimate` is what the predictions say by themselves."""
        own = [prediction for prediction in predictions if prediction.observation.camera.name == self.camera]
        if not own:
            return estimate
        rough = from_predictions(own, profile).direction
        strength = self._strength(time_ns, rough)
        return replace(
            estimate,
            direction=unit(strength * (rough + self.offset) + (1 - strength) * estimate.direction),
            uncertainty_deg=estimate.uncertainty_deg * (1 - (1 - JITTER_SHARE) * strength),
        )

    def _strength(self, time_ns: int, direction: Array) -> float:
        if time_ns < self.time_ns:
            return 0.0
        moved_deg = angle_between_deg(direction, self.direction)
        return math.exp(-(time_ns - self.time_ns) / FADE_NS - (moved_deg / FADE_DEG) ** 2)
