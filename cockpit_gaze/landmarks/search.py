"""Finds faces in one camera's picture, and notices a camera that is not the way up that its rig says."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.crop import Cropper
from cockpit_gaze.landmarks.face_detector import FaceDetection, FaceDetector
from cockpit_gaze.landmarks.face_model import FACE_CENTRE_MM, FACE_WIDTH_MM, fit_face, turn_deg
from cockpit_gaze.landmarks.flow import Keyframe
from cockpit_gaze.landmarks.head import FaceObservation, Head
from cockpit_gaze.landmarks.hourglass import Fan, Hourglass, Landmarker
from cockpit_gaze.landmarks.seat import CORE_RADIUS_MM, off_seat_mm, off_seats_mm
from cockpit_gaze.rig import Array, Camera, Rig, View
from cockpit_gaze.rig.geometry import UP

SETTLED_MM = 12.0  # a crop that is further from the face is taken again
MAX_PASSES = 4
MAX_ROLL_DEG = 60.0  # no neck bends further
FACING_DEG = 55.0  # a camera should find a face that is turned no further
BLOCK_PX, MIN_CONTRAST = 16, 12  # in grey levels, between the means of blocks, which leave out the noise

DETECTOR_WEIGHT = 2.0  # of the detector's logit, whose range is narrower, against the landmark network's
TURNED_MARGIN = 1.0  # by which a turned face must be the more convincing one, for a camera that has been upright
CONFIDENCE_DROP, CONFIDENCE_MEMORY_NS = 1.0, 6.6e9
STILL_NS = 33_333_334  # what an unrelated still counts for, where something depends on time
CHECK_PERIOD_NS = 1_000_000_000


class FaceSearch:
    def __init__(self, rig: Rig) -> None:
        self._cameras, self._eye_point_mm, self._detector = (
            rig.cameras,
            rig.eye_point_mm,
            FaceDetector(rig.eye_point_mm),
        )
        self._neighbours_mm = rig.other_eye_points_mm
        self._landmarker: Landmarker = Fan() if rig.landmarks == "fan" else Hourglass()

    def find(self, frames: FrameSet, cameras: Sequence[Camera], quarter_turns: int = 0) -> Iterator[FaceObservation]:
        """Those nearest to the seat first. Further cameras are searched only if they are needed."""
        for camera, candidate in self._candidates(frames, cameras, quarter_turns):
            if observation := self.observe(frames, camera, candidate.centre_mm, candidate.up, 1.0, candidate):
                yield observation

    def observe(
        self,
        frames: FrameSet,
        camera: Camera,
        centre_mm: Array,
        up: Array,
        size: float,
        found: FaceDetection | None = None,
    ) -> FaceObservation | None:
        """Crops where the face should be, and again until the crop is centred on it."""
        origin_mm, side_px = camera.view.position_mm, self._landmarker.crop_px
        centre_mm = origin_mm + (centre_mm - origin_mm) / size
        image, upright = frames.images[camera.name], found.up if found else UP
        for passes in range(1, MAX_PASSES + 1):
            view = View.aimed(origin_mm, centre_mm, (side_px, side_px), FACE_WIDTH_MM, up=up)
            picture = (cropper := Cropper(camera.view, view, image.shape))(image)
            if (landmarks := self._landmarker.locate(picture)) is None:
                return None
            face = fit_face(view, landmarks.points_px)
            offset_mm = view.to_view_mm(face.centre_mm) - view.to_view_mm(centre_mm)
            offset_mm[2] *= FACE_WIDTH_MM / 2 / math.dist(centre_mm, origin_mm)  # as a shift of the crop's edge
            if (passes > 1 or not found) and math.hypot(*offset_mm) < SETTLED_MM:
                right, top = upright @ face.rig_from_head[:, :2]
                if math.degrees(math.atan2(abs(right), top)) > MAX_ROLL_DEG:
                    return None
                keyframe, detector_logit = Keyframe(face, view, cropper, picture), found.logit if found else 0
                return FaceObservation(camera, face, self._eye_point_mm, keyframe, landmarks.logit, detector_logit)
            centre_mm, up = face.centre_mm, face.rig_from_head[:, 1]
        return None

    def obstructions(self, images: Mapping[str, Array], head: Head | None) -> dict[str, str]:
        """Tells covered cameras from healthy ones that the head did not need. It costs a face search for each."""
        used = set(head.camera_names) if head else set()
        unused = (camera for camera in self._cameras if camera.name in images.keys() - used)
        return {each.name: cause for each in unused if (cause := self._obstruction(each.view, images[each.name], head))}

    def _obstruction(self, camera: View, image: Array, head: Head | None) -> str | None:
        blocks = cv2.resize(image, None, fx=1 / BLOCK_PX, fy=1 / BLOCK_PX, interpolation=cv2.INTER_AREA)
        if np.ptp(np.quantile(blocks, (0.01, 0.99))) < MIN_CONTRAST:
            return "covered or dark"
        if head is None or not camera.sees(head.centre_mm):
            return None
        facing = turn_deg(head.rig_from_head, head.eye_position_mm, camera.position_mm) < FACING_DEG
        return "covered or aimed away" if facing and not self._detector.find(image, camera) else None

    def _candidates(
        self, frames: FrameSet, cameras: Sequence[Camera], quarter_turns: int
    ) -> Iterator[tuple[Camera, FaceDetection]]:
        outlying = []
        for camera in sorted(cameras, key=lambda camera: abs(camera.position_mm[0] - self._eye_point_mm[0])):
            if camera.name in frames.images:
                found = self._detector.find(frames.images[camera.name], camera.view, quarter_turns)
                distances_mm = [
                    off_seat_mm(each.centre_mm - FACE_CENTRE_MM, camera.view.position_mm, self._eye_point_mm)
                    for each in found
                ]
                for number in np.argsort(distances_mm):
                    eyes_mm = found[number].centre_mm - FACE_CENTRE_MM
                    if off_seats_mm(eyes_mm, camera.view.position_mm, self._neighbours_mm) < distances_mm[number]:
                        continue  # the person in the next seat
                    if distances_mm[number] < CORE_RADIUS_MM:
                        yield camera, found[number]
                    else:
                        outlying.append((distances_mm[number], camera, found[number]))
        for _, camera, candidate in sorted(outlying, key=lambda each: each[0]):
            yield camera, candidate


@dataclass
class _Mounting:
    quarter_turns: int = 0
    findings: tuple[int, ...] = ()  # of the last two searches, in quarter turns
    usual_logit: float | None = None  # of the faces that it sees, once two searches have found it upright
    usual_ns: int = 0  # when that was last updated
    searched_ns: int | None = None  # when it was last searched; None before that, and for each new still


class RotationCheck:
    """The networks take many a sideways or upside-down face for an upright one, though with less confidence.

    So the picture is searched all four ways up: at first, when there is no face, and when their confidence drops.
    """

    def __init__(self, search: FaceSearch, rig: Rig) -> None:
        self._search, self._radius_mm = search, rig.seat_radius_mm
        self._mountings = {camera.name: _Mounting() for camera in rig.cameras}

    @property
    def turned(self) -> dict[str, int]:
        """By camera, the quarter turns anticlockwise that set its picture upright."""
        return {name: each.quarter_turns for name, each in self._mountings.items() if each.quarter_turns}

    def forget_searches(self) -> None:
        for mounting in self._mountings.values():
            mounting.searched_ns = None

    def check(self, frames: FrameSet, camera: Camera, observation: FaceObservation | None) -> bool:
        """Whether the camera is turned. `observation` is what it seemed to see, upright."""
        mounting, time_ns = self._mountings[camera.name], frames.time_ns or 0
        if (
            observation
            and mounting.usual_logit is not None
            and observation.logit > mounting.usual_logit - CONFIDENCE_DROP
        ):
            elapsed_ns = STILL_NS if frames.still else min(abs(time_ns - mounting.usual_ns), CHECK_PERIOD_NS)
            mounting.usual_logit += elapsed_ns / CONFIDENCE_MEMORY_NS * (observation.logit - mounting.usual_logit)
            mounting.usual_ns = time_ns
        elif self._is_due(mounting, frames, observation):
            found = self._quarter_turns(frames, camera, 0 if mounting.quarter_turns else TURNED_MARGIN)
            mounting.findings, mounting.searched_ns = (*mounting.findings[-1:], found), time_ns
            confirmed = mounting.findings == (found, found)
            if confirmed or not mounting.quarter_turns:  # one search is enough to stop using it
                mounting.quarter_turns = found
            mounting.usual_logit = observation.logit if observation and confirmed and not found else None
        return mounting.quarter_turns > 0

    @staticmethod
    def _is_due(mounting: _Mounting, frames: FrameSet, observation: FaceObservation | None) -> bool:
        if mounting.searched_ns is None:
            return True
        settled = mounting.findings == (mounting.quarter_turns,) * 2 and not (
            observation and mounting.usual_logit is None
        )
        return not 0 <= (frames.time_ns or 0) - mounting.searched_ns < (CHECK_PERIOD_NS if settled else 1)

    def _quarter_turns(self, frames: FrameSet, camera: Camera, margin: float) -> int:
        """Zero, too, without a face. Where none seems upright, a turned one must be plain, or clutter would pass."""
        upright, *turned = (next(self._search.find(frames, [camera], turns), None) for turns in range(4))
        scores = {0: _score(upright) + margin if upright else -math.inf}
        for turns, each in enumerate(turned, 1):
            if each and each.off_seat_mm < self._radius_mm and (upright or each.detector_logit > 0):
                scores[turns] = _score(each)
        return max(scores, key=scores.__getitem__)


def _score(observation: FaceObservation) -> float:
    return observation.logit + DETECTOR_WEIGHT * observation.detector_logit
