"""Finds the rays to pupils and glints. In a video it starts beside the hybrid, as if the eyes had not moved."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cockpit_gaze.gazenet.eye_model import Axes, EyeModel
from cockpit_gaze.gazenet.glints import EyeRays, matched
from cockpit_gaze.gazenet.hybrid import GazePrediction
from cockpit_gaze.gazenet.iris import EyeFeatureDetector, EyeFeatures
from cockpit_gaze.landmarks import Head
from cockpit_gaze.landmarks.face_model import IRIS_DEPTH_MM
from cockpit_gaze.networks.overlap import second_core
from cockpit_gaze.rig.geometry import Array, angle_between_deg

MAX_MOVE_MM = 1.0  # within how far off centre the network has seen irises
MAX_TURN_DEG = 2.0  # well within how wrong a guess the matching of glints allows


class Guess(NamedTuple):
    offsets_mm: Array
    gaze: Array


@dataclass(frozen=True, eq=False)
class SolvedRays(EyeRays):
    """Rays that keep one eye model's solution, so that it too can be found beside the hybrid."""

    eyes: EyeModel
    lamps_mm: Array

    @cached_property
    def axes(self) -> Axes:
        return self.eyes.solve(self, self.lamps_mm)

    @property
    def pupil_diameter_mm(self) -> float | None:
        seen_mm = super().pupil_diameter_mm
        return seen_mm / self.eyes.spectacles.magnification if seen_mm and self.eyes.spectacles else seen_mm


class PupilGlintDetector:
    """Follows one head."""

    def __init__(self, lamps_mm: Array, eyes: EyeModel) -> None:
        self._lamps_mm, self._eyes, self._irises = lamps_mm, eyes, EyeFeatureDetector()
        self._last: Guess | None = None
        self._early: tuple[Head, Guess, Future[tuple[EyeFeatures, SolvedRays | None]]] | None = None

    def anticipate(self, images: Mapping[str, Array], head: Head) -> None:
        if self._last:
            self._early = head, self._last, second_core.submit(self._solved, images, head, self._last)

    def find(self, images: Mapping[str, Array], head: Head, prediction: GazePrediction, gaze: Array) -> EyeRays | None:
        """`prediction` and `gaze` say where to look. What was anticipated is used as far as it proves right."""
        self._last = guess = Guess(_offsets_mm(head, prediction, gaze), gaze)
        if self._early and self._early[0] is head:
            _, before, found = self._early
            if np.linalg.norm(before.offsets_mm - guess.offsets_mm, axis=1).max() < MAX_MOVE_MM:
                close_ups, rays = found.result()
                return (
                    rays
                    if angle_between_deg(before.gaze, gaze) < MAX_TURN_DEG
                    else self._matched(close_ups, head, gaze)
                )
        return self._found(images, head, guess)[1]

    def _solved(self, images: Mapping[str, Array], head: Head, guess: Guess) -> tuple[EyeFeatures, SolvedRays | None]:
        close_ups, rays = self._found(images, head, guess)
        _ = rays and rays.axes
        return close_ups, rays

    def _found(self, images: Mapping[str, Array], head: Head, guess: Guess) -> tuple[EyeFeatures, SolvedRays | None]:
        close_ups = self._irises.read(images, head, guess.offsets_mm)
        return close_ups, self._matched(close_ups, head, guess.gaze)

    def _matched(self, close_ups: EyeFeatures, head: Head, gaze: Array) -> SolvedRays | None:
        rays = matched(close_ups, self._lamps_mm, self._eyes.guess(gaze, head.rig_from_head), head.rig_from_head)
        return SolvedRays(**vars(rays), eyes=self._eyes, lamps_mm=self._lamps_mm) if rays else None


def _offsets_mm(head: Head, prediction: GazePrediction, gaze: Array) -> Array:
    """From each eyeball to its iris: along the gaze, less the miss that the hybrid sees in its own view."""
    face, across = prediction.observation.face, prediction.frontal_from_rig[:2]
    misses_mm = head.placed(face, prediction.irises_mm) - head.placed(face, face.eyeballs_mm) - IRIS_DEPTH_MM * gaze
    offsets_mm: Array = IRIS_DEPTH_MM * gaze + misses_mm @ across.T @ across
    return offsets_mm
