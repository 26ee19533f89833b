"""The two ways from a head's pictures to a gaze direction, behind one interface: the hybrid and the glint method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from cockpit_gaze.api import Method
from cockpit_gaze.gazenet import EyeModel, EyeRays, Gazenet, GazePrediction
from cockpit_gaze.gazenet.eye_model import AVERAGE_EYES
from cockpit_gaze.gazenet.glints import matched
from cockpit_gaze.gazenet.hybrid import FaceCrops
from cockpit_gaze.gazenet.iris import EyeFeatureDetector, EyeFeatures, IrisCrops, MapViews
from cockpit_gaze.landmarks import FaceObservation, Head
from cockpit_gaze.landmarks.face_model import IRIS_DEPTH_MM
from cockpit_gaze.rig import Angles, Rig
from cockpit_gaze.rig.geometry import Array, angle_between_deg
from cockpit_gaze.tracking.correction import RADIUS_SDS
from cockpit_gaze.tracking.fusion import Estimate, consensus, converged
from cockpit_gaze.tracking.profile import (
    GlintProfile,
    HybridProfile,
    Profile,
    glint_inputs,
    hybrid_inputs,
    with_landmarks,
)

# Errors without a profile, from kappa and the shape of a person's eyes, which no picture shows. The hybrid's is mostly
# how high the eyeballs sit between the lids.
HYBRID_UNCALIBRATED_DEG, GLINT_UNCALIBRATED_DEG = 5.5, 1.5
# The axes share those errors, so their mean is less sure than its standard deviation says. Fitted on simulated people.
GLINT_UNCALIBRATED_SCALE, GLINT_UNCALIBRATED_POWER = 3.7, 1.35
PLAIN_GLINTS = 4  # so many in the lamps' pattern on each of two corneas, which then agree on the gaze, are no accident
MAX_GUESS_ERROR_DEG = 2.0  # well within what the matching of glints allows

Hint = TypeVar("Hint")
Crops = TypeVar("Crops")
Measurement = TypeVar("Measurement")


class GazeMethod(ABC, Generic[Hint, Crops, Measurement]):
    """A method keeps nothing between calls, so any of its steps may run on any thread."""

    @abstractmethod
    def crop(self, images: Mapping[str, Array], head: Head, hint: Hint) -> Crops:
        """Its network's inputs. `hint` says where to take them."""

    @abstractmethod
    def measure(self, crops: Crops, profile: Profile | None) -> Measurement:
        """Runs its network."""

    @abstractmethod
    def estimate(self, measurement: Measurement, profile: Profile | None) -> Estimate | None:
        """The direction in the rig, corrected for the person. None if the measurement gives none."""


class HybridMethod(GazeMethod[FaceObservation, FaceCrops, GazePrediction]):
    """The ViT+FPN network, or a lab's own model, on one view of the face."""

    def __init__(self, gazenet: Gazenet) -> None:
        self.gazenet = gazenet
        self.fuses_views = gazenet.method is Method.HYBRID  # a lab's model has measured its error on one view

    def crop(self, images: Mapping[str, Array], head: Head, hint: FaceObservation) -> FaceCrops:
        return self.gazenet.crop(images[hint.camera.name], hint, head.eye_position_mm)

    def measure(self, crops: FaceCrops, profile: Profile | None) -> GazePrediction:
        return self.gazenet.predict(crops)

    def estimate(self, measurement: GazePrediction, profile: Profile | None) -> Estimate:
        return hybrid_estimate(measurement, profile.hybrid if profile else None)


class GazeGuess(NamedTuple):
    """Where the glint method expects the eyes to point."""

    direction: Array
    offsets_mm: Array  # (eyes, 3): from each eyeball's centre to its iris

    @classmethod
    def of(cls, head: Head, prediction: GazePrediction, direction: Array) -> Self:
        """The irises lie along the gaze, but across the hybrid's own view they are where it has seen them."""
        face, across, along_mm = prediction.observation.face, prediction.frontal_from_rig[:2], IRIS_DEPTH_MM * direction
        residuals_mm = head.scale(face) * (prediction.irises_mm - face.eyeballs_mm) - along_mm
        return cls(direction, along_mm + residuals_mm @ across.T @ across)


class GlintCrops(NamedTuple):
    head: Head
    guess: GazeGuess
    irises: IrisCrops


@dataclass(frozen=True, eq=False)
class GlintMeasurement:
    head: Head
    guess: GazeGuess
    features: EyeFeatures
    rays: EyeRays | None = None  # this and the rest are None unless some cornea shows the lamps' pattern
    estimate: Estimate | None = None
    pupil_diameter_mm: float | None = None

    def holds_for(self, guess: GazeGuess) -> bool:
        """Whether a better guess for the same head would give the same result."""
        near = angle_between_deg(self.guess.direction, guess.direction) < MAX_GUESS_ERROR_DEG
        return near and self.features.covers(self.head, guess.offsets_mm)


class GlintMethod(GazeMethod[GazeGuess, GlintCrops, GlintMeasurement]):
    """The eye model, solved from pupils, limbi and glints in both of the head's views."""

    def __init__(self, detector: EyeFeatureDetector, rig: Rig) -> None:
        self.detector, self.rig = detector, rig

    def crop(self, images: Mapping[str, Array], head: Head, hint: GazeGuess) -> GlintCrops:
        return GlintCrops(head, hint, self.detector.crop(images, head, hint.offsets_mm))

    def measure(
        self, crops: GlintCrops, profile: Profile | None, map_views: MapViews | None = None
    ) -> GlintMeasurement:
        return self._solved(crops.head, crops.guess, self.detector.detect(crops.irises, map_views), profile)

    def estimate(self, measurement: GlintMeasurement, profile: Profile | None) -> Estimate | None:
        return measurement.estimate  # made with the measurement, and so beside the hybrid

    def reuse(
        self, features: EyeFeatures | None, head: Head, guess: GazeGuess, profile: Profile | None
    ) -> GlintMeasurement | None:
        """From features of these pictures that were cropped for another guess. None if they miss the irises."""
        covered = features and features.covers(head, guess.offsets_mm)
        return self._solved(head, guess, features, profile) if features and covered else None

    def _solved(self, head: Head, guess: GazeGuess, features: EyeFeatures, profile: Profile | None) -> GlintMeasurement:
        own, lamps_mm = profile.glints if profile else None, self.rig.lamps
        eyes = _eyes_of(own)
        if not (
            rays := matched(features, lamps_mm, eyes.guess(guess.direction, head.rig_from_head), head.rig_from_head)
        ):
            return GlintMeasurement(head, guess, features)
        pupil_mm = rays.pupil_diameter_mm
        pupil_mm = pupil_mm and pupil_mm / eyes.magnification
        return GlintMeasurement(head, guess, features, rays, glint_estimate(rays, head, self.rig, own), pupil_mm)


def hybrid_estimate(prediction: GazePrediction, profile: HybridProfile | None) -> Estimate:
    gaze, uncertainty_deg = prediction.gaze, prediction.sd_deg
    if prediction.method is Method.HYBRID:  # a lab's model has measured its own error
        uncertainty_deg = math.hypot(uncertainty_deg, HYBRID_UNCALIBRATED_DEG)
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


def glint_estimate(rays: EyeRays, head: Head, rig: Rig, profile: GlintProfile | None) -> Estimate:
    """`eye_model_estimate` with the profile's correction, and with the uncertainty that calibration has measured."""
    estimate = eye_model_estimate(rays, head, rig, profile)
    direction, variance = estimate.direction, 0.0
    if profile is None:
        own_deg = GLINT_UNCALIBRATED_SCALE * estimate.uncertainty_deg**GLINT_UNCALIBRATED_POWER
    else:
        own_deg = profile.uncertainty_scale * estimate.uncertainty_deg
    if profile and profile.correction:
        gaze = Angles.of_direction(direction)
        shift_deg, variance = profile.correction.predict(*glint_inputs(gaze, head))
        direction = _shifted(gaze, shift_deg).direction()
    uncertainty_deg = math.hypot(own_deg, RADIUS_SDS * math.sqrt(variance), estimate.vergence_sd_deg)
    return Estimate(direction, uncertainty_deg, Method.GLINTS, estimate.confirmed)


def eye_model_estimate(
    rays: EyeRays, head: Head, rig: Rig, profile: GlintProfile | None, target_mm: Array | None = None
) -> Estimate:
    """The direction to where the visual axes meet, with the model's own standard deviation as its uncertainty.

    Of `target_mm`, only the distance is used.
    """
    axes = _eyes_of(profile).solve(rays, rig.lamps)
    visual, seen = axes.visual, axes.weights > 0
    if profile:
        shifts_deg = [profile.camera_shifts_deg.get(each.camera.name, (0, 0, 0)) for each in head.observations]
        visual = visual + np.radians(shifts_deg)[:, None, None]
    starts_mm = np.broadcast_to(axes.starts_mm, visual.shape)[seen]
    variances = 1 / axes.weights[seen] + (0 if profile else GLINT_UNCALIBRATED_DEG**2)
    directions, vergence_sd_deg = converged(
        head.eye_position_mm, starts_mm, visual[seen], variances, rig.surfaces, target_mm
    )
    direction, sd_deg, agreeing = consensus(directions, variances)

    plain = (rays.glint_weights > 0).sum(axis=-1) >= PLAIN_GLINTS
    if not agreeing.all():
        dissenting = np.zeros(seen.shape, bool)
        dissenting[seen] = ~agreeing
        witnesses, plain = plain & (dissenting == seen).all(axis=-1), plain & (seen > dissenting).any(axis=-1)
        # Whole views contradict each other if a camera has frozen or moved, and glints cannot tell which one has.
        if (rivals := witnesses.all(axis=-1) & ~plain.any(axis=-1)).any():
            gaps_deg = np.degrees(np.linalg.norm(directions - direction, axis=-1))[rivals[seen.nonzero()[0]]]
            return Estimate(direction, max(float(np.median(gaps_deg)), sd_deg), Method.GLINTS, False, vergence_sd_deg)
    return Estimate(direction, sd_deg, Method.GLINTS, bool(plain.sum() > 1 and plain[0].any()), vergence_sd_deg)


def _eyes_of(profile: GlintProfile | None) -> EyeModel:
    return profile.eyes if profile else AVERAGE_EYES


def _shifted(gaze: Angles, shift_deg: Array) -> Angles:
    yaw_deg, pitch_deg = shift_deg.tolist()
    return Angles(gaze.yaw_deg + yaw_deg, gaze.pitch_deg + pitch_deg)
