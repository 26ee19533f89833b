"""What calibration has learnt of a person: corrections to the hybrid, and a model of their eyes."""

import json
import logging
import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing
from cockpit_gaze.gazenet import EyeModel, Reading
from cockpit_gaze.gazenet.reader import FEATURES
from cockpit_gaze.landmarks.face_model import IRIS_DEPTH_MM
from cockpit_gaze.landmarks.head import SIZES, Head
from cockpit_gaze.rig import Angles, Array, Rig
from cockpit_gaze.rig.screen import Vector

TERMS = 9 + FEATURES
TERM_DEG, TERM_MM = 20.0, 100.0
Degrees = Annotated[float, Field(ge=-180, le=180)]
Shift = tuple[Degrees, Degrees]  # of yaw and of pitch
SCALES = 0.01, 1000.0
Scale = Annotated[float, Field(ge=SCALES[0], le=SCALES[1])]  # of the error after correction, to a method's own spread

log = logging.getLogger(__name__)


def terms(reading: Reading) -> Array:
    """What a correction is linear in.

    These are 1; the gaze; the head's angles; the eyes' place across the view; how far the irises' place among the
    landmarks contradicts the gaze; and the network's last features.
    """
    face, gaze = reading.sighting.face, reading.gaze
    head = Angles.of_direction(reading.frontal_from_rig @ -face.rig_from_head[:, 2])
    angles_deg = np.array([gaze.yaw_deg, gaze.pitch_deg, head.yaw_deg, head.pitch_deg])
    place_mm = reading.frontal_from_rig[:2] @ face.eye_position_mm
    turn = reading.frontal_from_rig[:2] @ (reading.irises_mm - face.eyeballs_mm).sum(axis=0) / (2 * IRIS_DEPTH_MM)
    contradiction_deg = np.degrees(turn - gaze.direction()[:2])
    return np.concatenate([[1.0], angles_deg / TERM_DEG, place_mm / TERM_MM, contradiction_deg, reading.features])


class HybridProfile(Document):
    shifts_deg: list[Shift] = Field(min_length=TERMS, max_length=TERMS)  # for each of `terms`
    camera_shifts_deg: dict[str, Shift]
    uncertainty_scale: Scale = 1.0
    covered_deg: list[Shift] = Field(default=[])  # the directions, in the rig, in which there were targets

    @cached_property
    def _covered(self) -> Array:
        return np.array([Angles(*each).direction() for each in self.covered_deg])

    def gap_deg(self, direction: Array) -> float:
        """From a direction to the nearest target."""
        return math.degrees(math.acos(min((self._covered @ direction).max(), 1))) if self.covered_deg else 0.0

    @cached_property
    def _shifts_deg(self) -> Array:
        return np.array(self.shifts_deg)

    def corrected(self, reading: Reading) -> Angles:
        camera_shift = self.camera_shifts_deg.get(reading.sighting.camera.name, (0, 0))
        yaw_deg, pitch_deg = (terms(reading) @ self._shifts_deg + camera_shift).tolist()
        return Angles(reading.gaze.yaw_deg + yaw_deg, reading.gaze.pitch_deg + pitch_deg)


class GlintProfile(Document):
    eyes: EyeModel
    lamps_mm: list[Vector]
    camera_shifts_deg: dict[str, tuple[Degrees, Degrees, Degrees]]  # along the rig's axes, for errors in the rig file
    uncertainty_scale: Scale = 1.0


class Profile(Document):
    version: Literal[1] = 1
    network: str  # the fingerprint of the networks whose errors this corrects
    cameras: dict[str, str]  # by name, the fingerprints of their geometry, whose errors it corrects too
    screens: dict[int, str] = Field(default={})  # the same, of those that had targets
    head_size: float = Field(ge=SIZES[0], le=SIZES[1])
    level_pitch_deg: float = Field(ge=-90, le=90)  # the pitch that the face's shape suggests when the head is level
    hybrid: HybridProfile
    glints: GlintProfile | None = None

    @classmethod
    def load(cls, path: Path, rig: Rig, network: str) -> Self:
        profile = read_document(path, cls, json.loads)
        changes = [
            f'camera "{each.name}"' for each in rig.cameras if profile.cameras.get(each.name) != each.fingerprint
        ]
        changes += [
            f"screen {each.number}"
            for each in rig.screens
            if profile.screens.get(each.number, each.fingerprint) != each.fingerprint
        ]
        if profile.glints and not set(rig.lamps_mm) <= set(profile.glints.lamps_mm):
            changes.append("a lamp")
        if changes:
            raise GazeError(f"{path}: was made in another rig: {changes[0]} is new or has changed; calibrate again")
        if profile.network != network:
            raise GazeError(
                f"{path}: was made with another gaze network; give the same --model, or run `calibrate person` again"
            )
        if rig.lamps_mm and not profile.glints:
            log.warning("%s: was made without the lamps' glints; calibrate again to have their accuracy", path)
        return profile

    def save(self, path: Path) -> None:
        with replacing(path, private=True) as scratch:
            scratch.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def levelled(self, head: Head) -> Head:
        return replace(head, rig_from_head=head.rig_from_head @ Angles(0, -self.level_pitch_deg).rotation())
