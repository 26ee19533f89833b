"""What calibration has learnt of a person: corrections to the hybrid, and a model of their eyes."""

import json
import logging
import math
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from cockpit_gaze.documents import Document, parse_document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import PathName, as_path, read_text, write_whole
from cockpit_gaze.gazenet import EyeModel, GazePrediction
from cockpit_gaze.gazenet.hybrid import FEATURES
from cockpit_gaze.landmarks.face_model import IRIS_DEPTH_MM
from cockpit_gaze.landmarks.head import SIZES, Head
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Angles, Array, Rig
from cockpit_gaze.rig.screen import Vector
from cockpit_gaze.tracking.baseline import CalibrationBaseline
from cockpit_gaze.tracking.correction import Correction
from cockpit_gaze.tracking.snapshot import MAX_SNAPSHOTS, Degrees, Snapshot, Target

MAX_BYTES = 8_000_000
TERM_DEG, TERM_MM = 20.0, 100.0
HYBRID_TERMS, GLINT_TERMS = 12 + FEATURES, 4
LANDMARKS_SHARE = 0.15
SCALES = 0.01, 1000.0
Scale = Annotated[
    float, Field(ge=SCALES[0], le=SCALES[1])
]  # of the error after correction, to a method's own standard deviation
CARRIED_SCALE = 1.5  # of the glint method's error, with an eye model that was fitted through another iris network
# Today's hybrid was trained on from that of version 1, so half of a correction to that one still holds.
RELEASED_SHARE, NEWER_TERMS = 0.5, [0, 8, 9]
RELEASED_TERMS, FINGERPRINT_LENGTH = HYBRID_TERMS - len(NEWER_TERMS), 16
RELEASED_NETWORKS = {"landmarks_network": "1ebc473fac994b3c", "iris_network": "82ce1a8ef44e08be"}  # of version 1

log = logging.getLogger(__name__)


def hybrid_inputs(prediction: GazePrediction, later: bool = True) -> tuple[Array, Array]:
    """The terms that the hybrid's error is linear in, and the posture.

    The terms are whether this is `later` than the calibration; 1; the gaze; the head's angles; the eyes' place across
    the view; the camera's bearing; how far the irises' place among the landmarks contradicts the gaze; and the
    network's last features.
    """
    face, gaze, frontal_from_rig = prediction.observation.face, prediction.gaze, prediction.frontal_from_rig
    posture = _posture(frontal_from_rig @ -face.rig_from_head[:, 2], face.rig_from_head, face.eye_position_mm)
    angles = [later, 1.0, *(each / TERM_DEG for each in (gaze.yaw_deg, gaze.pitch_deg, *posture[:2]))]
    place_mm = frontal_from_rig[:2] @ (face.eye_position_mm - prediction.observation.eye_point_mm)
    turn = frontal_from_rig[:2] @ (prediction.irises_mm - face.eyeballs_mm).sum(axis=0) / (2 * IRIS_DEPTH_MM)
    contradiction_deg = np.degrees(turn - gaze.direction()[:2])
    parts = angles, place_mm / TERM_MM, frontal_from_rig[2, :2], contradiction_deg, prediction.features
    return np.concatenate(parts), posture


def with_landmarks(gaze: Angles, terms: Array) -> Angles:
    """The landmarks' own opinion is worth a little, once calibration takes away its offset."""
    yaw_deg, pitch_deg = (LANDMARKS_SHARE * terms[-FEATURES - 2 : -FEATURES]).tolist()
    return Angles(gaze.yaw_deg + yaw_deg, gaze.pitch_deg + pitch_deg)


def glint_inputs(gaze: Angles, head: Head, later: bool = True) -> tuple[Array, Array]:
    """The same for what the eye model leaves."""
    terms = np.array([later, 1.0, gaze.yaw_deg / TERM_DEG, gaze.pitch_deg / TERM_DEG])
    return terms, _posture(-head.rig_from_head[:, 2], head.rig_from_head, head.eye_position_mm)


def _posture(facing: Array, rig_from_head: Array, eye_position_mm: Array) -> Array:
    angles = Angles.of_direction(facing)
    return np.array([angles.yaw_deg, angles.pitch_deg, -math.degrees(rig_from_head[1, 0]), *eye_position_mm.tolist()])


def _with_terms(count: int) -> AfterValidator:
    def check(correction: Correction | None) -> Correction | None:
        if correction and len(correction.local_deg) != count:
            raise ValueError(f"has {len(correction.local_deg)} terms, not {count}")
        return correction

    return AfterValidator(check)


class HybridProfile(Document):
    correction: Annotated[Correction | None, _with_terms(HYBRID_TERMS)] = None
    uncertainty_scale: Scale = 1.0
    # In the place of a correction: version 1's, as a shift of yaw and pitch for each of its terms.
    released_shifts_deg: list[tuple[Degrees, Degrees]] | None = Field(
        default=None, min_length=RELEASED_TERMS, max_length=RELEASED_TERMS
    )

    def released_shift_deg(self, prediction: GazePrediction) -> Array:
        shift_deg: Array = np.delete(hybrid_inputs(prediction)[0], NEWER_TERMS) @ np.array(self.released_shifts_deg)
        return RELEASED_SHARE * shift_deg


class GlintProfile(Document):
    eyes: EyeModel
    lamps_mm: list[Vector]
    camera_shifts_deg: dict[str, tuple[Degrees, Degrees, Degrees]]  # along the rig's axes, for errors in the rig file
    uncertainty_scale: Scale = 1.0
    correction: Annotated[Correction | None, _with_terms(GLINT_TERMS)] = None


class Profile(Document):
    version: Literal[2] = 2
    network: str  # the fingerprint of the gaze networks whose errors this corrects
    landmarks_network: str
    iris_network: str
    carried_over: bool = False  # what it says of the head and the eyes was measured with other networks than those
    cameras: dict[str, str]  # by name, the fingerprints of their geometry, whose errors it corrects too
    screens: dict[int, str] = Field(default={})  # the same, of those that had targets
    points_mm: dict[str, Vector] = Field(default={})  # by name, the physical points that were targets
    head_size: float = Field(ge=SIZES[0], le=SIZES[1])
    level_pitch_deg: float = Field(ge=-90, le=90)  # the pitch that the face's shape suggests when the head is level
    hybrid: HybridProfile
    glints: GlintProfile | None = None
    baseline: CalibrationBaseline | None = None  # against which a moved camera or another person shows
    snapshots: list[Snapshot] = Field(default=[], max_length=MAX_SNAPSHOTS, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, stored: Any) -> Any:
        if isinstance(stored, dict) and stored.get("version") == 1:
            shifts_deg = hybrid.get("shifts_deg") if isinstance(hybrid := stored.get("hybrid"), dict) else None
            return (
                stored
                | RELEASED_NETWORKS
                | {"version": 2, "carried_over": True, "hybrid": {"released_shifts_deg": shifts_deg}}
            )
        return stored

    @classmethod
    def load(cls, path: PathName) -> Self:
        """As it is stored. `calibration.updating.load_profile` also checks it against a rig and the networks."""
        return cls.parse(read_text(as_path(path, "the profile"), MAX_BYTES), path)

    @classmethod
    def parse(cls, text: str, origin: object) -> Self:
        return parse_document(text, origin, cls, json.loads)

    def save(self, path: PathName) -> None:
        write_whole(as_path(path, "the profile"), self.model_dump_json(), private=True)

    def without_snapshots(self) -> Self:
        """It shows nobody's face, and tracks just as well, but later networks cannot refit it."""
        return self.model_copy(update={"snapshots": []})

    def check_rig(self, rig: Rig, origin: object) -> None:
        changes = [f'camera "{each.name}"' for each in rig.cameras if self.cameras.get(each.name) != each.fingerprint]
        changes += [
            f"screen {each.number}"
            for each in rig.screens
            if self.screens.get(each.number, each.fingerprint) != each.fingerprint
        ]
        changes += [
            f'point "{each.name}"'
            for each in rig.points
            if self.points_mm.get(each.name, each.position_mm) != each.position_mm
        ]
        if self.glints and not set(rig.lamps_mm) <= set(self.glints.lamps_mm):
            changes.append("a lamp")
        if changes:
            raise GazeError(f"{origin}: was made in another rig: {changes[0]} is new or has changed; calibrate again")
        if rig.lamps_mm and not self.glints:
            log.warning("%s: was made without the lamps' glints; calibrate again to have their accuracy", origin)

    def with_targets(self, rig: Rig, targets: Collection[Target]) -> Self:
        """Notes the geometry of the screens and points that it has been fitted to."""
        numbers = {each.screen for each in targets if not isinstance(each, str)}
        screens = {each.number: each.fingerprint for each in rig.screens if each.number in numbers}
        points_mm = {each.name: each.position_mm for each in rig.points if each.name in targets}
        return self.model_copy(update={"screens": self.screens | screens, "points_mm": self.points_mm | points_mm})

    def stale_networks(self, rig: Rig, network: str) -> set[str]:
        """The fields that name other networks than those in use; `network` is the gaze networks' fingerprint."""
        stale = {name for name, own in fingerprints(rig, network).items() if getattr(self, name) != own}
        return stale if self.glints else stale - {"iris_network"}

    def carried_to(self, rig: Rig, network: str) -> Self:
        """Without the corrections that were fitted to other networks. The eye model describes the person, and stays."""
        stale, hybrid, glints = self.stale_networks(rig, network), self.hybrid, self.glints
        if stale - {"iris_network"}:  # the landmarks place the hybrid's crops
            released = self.landmarks_network == RELEASED_NETWORKS["landmarks_network"]
            same_model = self.network[FINGERPRINT_LENGTH:] == network[FINGERPRINT_LENGTH:]  # a lab's own, or none
            hybrid = HybridProfile(released_shifts_deg=hybrid.released_shifts_deg if released and same_model else None)
        if glints and "iris_network" in stale:
            scale = min(CARRIED_SCALE * glints.uncertainty_scale, SCALES[1])
            glints = glints.model_copy(update={"correction": None, "uncertainty_scale": scale})
        carried = {"hybrid": hybrid, "glints": glints, "carried_over": self.carried_over or bool(stale)}
        return self.model_copy(update=fingerprints(rig, network) | carried)

    def levelled(self, head: Head) -> Head:
        return replace(head, rig_from_head=head.rig_from_head @ Angles(0, -self.level_pitch_deg).rotation())


def fingerprints(rig: Rig, network: str) -> dict[str, Any]:
    """Of the networks that track in this rig, by the names of a profile's fields."""
    landmarks = "fan" if rig.landmarks == "fan" else _shipped_fingerprint("landmarks")
    return {"network": network, "landmarks_network": landmarks, "iris_network": _shipped_fingerprint("iris")}


@cache
def _shipped_fingerprint(name: str) -> str:
    return Network(shipped(name)).fingerprint
