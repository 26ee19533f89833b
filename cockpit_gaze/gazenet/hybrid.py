"""Runs the hybrid on one view of a face, normalised after Zhang, Sugano and Bulling (2018)."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cockpit_gaze.api import Method, Status
from cockpit_gaze.capture.crop import crop
from cockpit_gaze.landmarks import FaceObservation
from cockpit_gaze.landmarks.face_model import Face
from cockpit_gaze.networks import BranchedNetwork, shipped
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import Array, cross
from cockpit_gaze.rig.view import View

FEATURES = 128
SHUT_MM = 2.0
NARROW_MM, UNREAD_DEG = 4.0, 9.0  # lashes can make shut lids seem this far apart, but then no iris is read
MIN_SHUT_LOGIT = -3.0  # without an iris, the network is less sure that it sees an eye
MAX_SD_DEG = 15.0  # beyond it the hybrid guesses from the head's pose
_OUTPUTS = "gaze_deg", "spread_deg", "openings_mm", "visible_logits", "points_px", "features"
_FRONTAL_FROM_VIEW = np.diag([-1.0, -1.0, 1.0])

Branch = dict[str, Array]  # what one branch of the hybrid hands to the layers that join the two


@dataclass(frozen=True)
class CropSettings:
    face_px: int = 224
    face_mm: float = 160.0
    face_drop_mm: float = 30.0  # from the eyes down to the crop's centre
    eye_width_px: int = 80
    eye_height_px: int = 48
    eye_mm: float = 38.0


@dataclass(frozen=True, eq=False)
class Normalised:
    """Three windows on one view, which looks at the point between the eyes and holds the eyes level."""

    face: View
    eyes: tuple[View, View]  # right, left

    @classmethod
    def of(cls, face: Face, settings: CropSettings) -> Self:
        up = cross(face.eye_position_mm - face.camera_mm, face.rig_from_head[:, 0])
        size_px, px_per_mm = (settings.face_px, settings.face_px), settings.face_px / settings.face_mm
        view = View.aimed(face.camera_mm, face.eye_position_mm, size_px, settings.face_mm, up=up)
        eye_px, zoom = (settings.eye_width_px, settings.eye_height_px), settings.eye_width_px / settings.eye_mm
        centres_px = view.project(face.eye_middles_mm)
        right, left = (view.window(centre, eye_px, zoom / px_per_mm) for centre in centres_px)
        lowered_px = view.centre_px + np.array([0, settings.face_drop_mm * px_per_mm])
        return cls(view.window(lowered_px, size_px, 1.0), (right, left))

    @property
    def frontal_from_rig(self) -> Array:
        """Into the frame of a head that faces the camera squarely, in which the hybrid gives its angles."""
        rotation: Array = _FRONTAL_FROM_VIEW @ self.face.view_from_rig
        return rotation

    def eye_crops(self, image: Array, camera: View) -> Array:
        """The left eye is mirrored, so that both look like right eyes."""
        right, left = (crop(image, camera, view) for view in self.eyes)
        return np.array([right, cv2.flip(left, 1)])

    def crops(self, image: Array, camera: View) -> dict[str, Array]:
        """By the names of the hybrid's inputs."""
        return {"faces": crop(image, camera, self.face), "eyes": self.eye_crops(image, camera)}

    def eye_points_px(self, points_mm: Array) -> Array:
        """Several points for each eye, in that eye's crop."""
        points_px = np.array([view.project(own) for view, own in zip(self.eyes, points_mm, strict=True)])
        points_px[1, :, 0] = self.eyes[1].size_px[0] - 1 - points_px[1, :, 0]
        return points_px

    def eye_points_mm(self, points_px: Array, face: Face) -> Array:
        """A point of each eye's crop, in the rig at the depth of that eye."""
        (right, left), (x, y) = self.eyes, points_px[1]
        rays = np.array([right.rays(points_px[0]), left.rays(np.array([left.size_px[0] - 1 - x, y]))])
        points: Array = face.camera_mm + rays * self.face.to_view_mm(face.eyeballs_mm)[:, 2:]
        return points


@dataclass(frozen=True, eq=False)
class FaceCrops:
    """One view's eyes, and what they were cut from. The face is cut only if it is to be read."""

    eyes: Array
    views: Normalised
    image: Array
    observation: FaceObservation
    eye_position_mm: Array
    branches: Branch | None = None  # the results of both branches, if they have run already


@dataclass(frozen=True, eq=False)
class GazePrediction:
    """What the hybrid says of one view. Angles are from the line to the camera, with the eyes held level."""

    observation: FaceObservation
    frontal_from_rig: Array
    gaze: Angles
    sd_deg: float  # the error that the network expects of itself
    opening_mm: float | None  # of the wider eye; None if neither can be seen
    irises_mm: Array  # at the distance of the observation's face
    features: Array
    status: Status
    method: Method = Method.HYBRID


class Gazenet:
    method = Method.HYBRID

    def __init__(self) -> None:
        self._network = BranchedNetwork(shipped("gazenet"))
        self._settings = CropSettings(**self._network.settings)
        self.fingerprint = self._network.fingerprint

    def crop(self, image: Array, observation: FaceObservation, eye_position_mm: Array) -> FaceCrops:
        views = Normalised.of(observation.face, self._settings)
        return FaceCrops(views.eye_crops(image, observation.camera.view), views, image, observation, eye_position_mm)

    def read_face(self, crops: FaceCrops) -> Branch:
        return self._network.branch("faces", crop(crops.image, crops.observation.camera.view, crops.views.face)[None])

    def read_eyes(self, crops: FaceCrops) -> Branch:
        return self._network.branch("eyes", crops.eyes[None])

    def predict(self, crops: FaceCrops) -> GazePrediction:
        outputs = self._network.joined(crops.branches or self.read_face(crops) | self.read_eyes(crops))
        gaze_deg, sd_deg, openings_mm, visible_logits, points_px, features = (outputs[name][0] for name in _OUTPUTS)
        seen_mm = seen_openings_mm(openings_mm, visible_logits)
        opening_mm = float(seen_mm.max()) if seen_mm.size else None
        return GazePrediction(
            observation=crops.observation,
            frontal_from_rig=crops.views.frontal_from_rig,
            gaze=Angles(*gaze_deg.tolist()),
            sd_deg=float(sd_deg),
            opening_mm=opening_mm,
            irises_mm=crops.views.eye_points_mm(points_px[:, 0], crops.observation.face),
            features=features,
            status=eyes_status(seen_mm, sd_deg),
        )


def seen_openings_mm(openings_mm: Array, visible_logits: Array) -> Array:
    """Of the eyes that nothing covers."""
    seen_mm: Array = openings_mm[visible_logits > np.where(openings_mm < SHUT_MM, MIN_SHUT_LOGIT, 0)]
    return np.maximum(seen_mm, 0)


def eyes_status(openings_mm: Array, sd_deg: float) -> Status:
    """From the eyes that can be seen. One shut eye says nothing of a hidden one, and may be the edge of a visor."""
    if (openings_mm < (NARROW_MM if sd_deg > UNREAD_DEG else SHUT_MM)).all():
        return Status.EYES_CLOSED if len(openings_mm) == 2 else Status.EYES_HIDDEN
    return Status.EYES_HIDDEN if sd_deg > MAX_SD_DEG else Status.OK
