"""Landmarks from the project's own hourglass network."""

from dataclasses import dataclass
from typing import Protocol

from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Array


class Landmarker(Protocol):
    crop_px: int

    def locate(self, crop: Array) -> Array | None:
        """The points of `face_model` as x, y and relative depth in pixels, or None if the crop holds no face."""


@dataclass(frozen=True)
class HourglassSettings:
    crop_px: int = 96


class Hourglass:
    def __init__(self) -> None:
        self._network = Network(shipped("landmarks"))
        self.crop_px = HourglassSettings(**self._network.settings).crop_px

    def locate(self, crop: Array) -> Array | None:
        landmarks_px, face_logit = self._network(crops=crop[None])
        return landmarks_px[0].astype(float) if face_logit[0] > 0 else None
