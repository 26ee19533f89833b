"""Landmarks from the project's own hourglass network."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Array


class Landmarks(NamedTuple):
    points_px: Array  # those of `face_model`, as x, y and relative depth
    logit: float  # that the crop holds a face


class Landmarker(Protocol):
    crop_px: int

    def locate(self, crop: Array) -> Landmarks | None:
        """None if the crop holds no face."""


@dataclass(frozen=True)
class HourglassSettings:
    crop_px: int = 96


class Hourglass:
    def __init__(self) -> None:
        self._network = Network(shipped("landmarks"))
        self.crop_px = HourglassSettings(**self._network.settings).crop_px

    def locate(self, crop: Array) -> Landmarks | None:
        landmarks_px, face_logit = self._network(crops=crop[None])
        return Landmarks(landmarks_px[0].astype(float), float(face_logit[0])) if face_logit[0] > 0 else None
