"""Follows the operator's head through frame sets, and chooses the cameras to look through."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.crop import crop
from cockpit_gaze.landmarks.face_model import FACE_CENTRE_MM, FACE_WIDTH_MM, fit_face, turn_deg
from cockpit_gaze.landmarks.fan import Fan
from cockpit_gaze.landmarks.finder import Finder
from cockpit_gaze.landmarks.flow import Anchor
from cockpit_gaze.landmarks.head import Head, Sighting
from cockpit_gaze.landmarks.hourglass import Hourglass, Landmarker
from cockpit_gaze.landmarks.seat import CORE_RADIUS_MM, Seat, off_seat_mm
from cockpit_gaze.networks.overlap import overlapped
from cockpit_gaze.rig import Array, Camera, Rig, View
from cockpit_gaze.rig.geometry import UP, angle_between_deg

HYSTERESIS_DEG = 4.0
MAX_SECOND_TURN_DEG = 70.0
SETTLED_MM = 12.0  # a crop that missed the face by more is taken again
MAX_PASSES = 4
JUMP_MM, JUMP_DEG = 70.0, 15.0
MAX_GAP_NS = 500_000_000
CARRY_NS = 120_000_000  # the longest that optical flow stands in for the network
SEARCH_PERIOD_NS = 1_000_000_000
SIZE_GAIN = 0.1
OTHER_SIZES = 0.83, 1.2


class HeadTracker:
    def __init__(self, rig: Rig, head_size: float = 1.0) -> None:
        self._cameras, self._finder = rig.cameras, Finder()
        self._landmarker: Landmarker = Fan() if rig.landmarks == "fan" else Hourglass()
        self._seat = Seat(rig.seat_radius_mm)
        self._size = self._usual_size = head_size
        self._last: Head | None = None
        self._measured_ns = self._searched_ns = self._ranged_ns = 0

    def follow(self, frames: FrameSet) -> Head | None:
        if not frames.images:
            return None
        time_ns = frames.time_ns or 0
        if frames.still or time_ns < self._seat.seen_ns:
            self._seat, self._last, self._size = Seat(self._seat.radius_mm), None, self._usual_size
        head = self._carried(frames, self._last) if self._last and time_ns - self._measured_ns < CARRY_NS else None
        if head is None:
            self._measured_ns = time_ns
            if self._last and time_ns - self._seat.seen_ns < MAX_GAP_NS:
                head = self._measure(frames, self._last, self._last.sightings[0].camera)
        if head is None:
            head = self._search(frames)
        elif _off_seat_mm(head) > CORE_RADIUS_MM and time_ns - self._searched_ns > SEARCH_PERIOD_NS:
            rival = self._search(frames)  # we may be following a bystander while the operator sits down
            head = rival if rival and _off_seat_mm(rival) < CORE_RADIUS_MM else head
        due = self._last is None or time_ns - self._ranged_ns > SEARCH_PERIOD_NS
        if head and len(head.sightings) == 1 and due:
            self._ranged_ns, head = time_ns, self._ranged(frames, head)
        self._last = head
        if head:
            self._seat = replace(self._seat, operator_mm=head.eye_position_mm, seen_ns=time_ns)
            self._size += SIZE_GAIN * (head.size - self._size)
        return head

    def _carried(self, frames: FrameSet, last: Head) -> Head | None:
        sightings = []
        for each in last.sightings:
            image = frames.images.get(each.camera.name)
            if image is None or not (face := each.anchor and each.anchor.carried(image, each.camera.view)):
                return None
            sightings.append(replace(each, face=face))
        if len(sightings) == 2:
            return Head.from_two(sightings[0], sightings[1], self._size)
        return replace(Head.from_one(sightings[0], self._size), disputed_by=last.disputed_by)

    def _ranged(self, frames: FrameSet, head: Head) -> Head:
        """One camera misplaces a head that is far from the usual size, and the others' crops then miss it."""
        (sighting,) = head.sightings
        for size in OTHER_SIZES if len(frames.images) > 1 else ():
            other = self._look(frames, Head.from_one(sighting, size), sighting.camera)
            if other and len(other.sightings) > 1:
                return other
        return head

    def _search(self, frames: FrameSet) -> Head | None:
        self._searched_ns = frames.time_ns or 0
        for camera, centre_mm in self._candidates(frames):
            if sighting := self._sight(frames, camera, centre_mm, UP, 1.0, passes_at_least=2):
                head = self._measure(frames, Head.from_one(sighting, self._size), None)
                if head:
                    return head
        return None

    def _candidates(self, frames: FrameSet) -> Iterator[tuple[Camera, Array]]:
        """Faces, those nearest to the seat first. Further cameras are searched only if they are needed."""
        doubtful = []
        for camera in sorted(self._cameras, key=lambda camera: abs(camera.position_mm[0])):
            if camera.name in frames.images:
                found = self._finder.find(frames.images[camera.name], camera.view)
                distances_mm = [off_seat_mm(centre - FACE_CENTRE_MM, camera.view.position_mm) for centre in found]
                for number in np.argsort(distances_mm):
                    if distances_mm[number] < CORE_RADIUS_MM:
                        yield camera, found[number]
                    else:
                        doubtful.append((distances_mm[number], camera, found[number]))
        for _, camera, centre_mm in sorted(doubtful, key=lambda candidate: candidate[0]):
            yield camera, centre_mm

    def _measure(self, frames: FrameSet, guess: Head, frontal: Camera | None) -> Head | None:
        """The head near the guess. One that has jumped may face other cameras, so it is measured again."""
        head = self._look(frames, guess, frontal)
        if head and (
            math.dist(head.eye_position_mm, guess.eye_position_mm) > JUMP_MM
            or angle_between_deg(head.rig_from_head[:, 2], guess.rig_from_head[:, 2]) > JUMP_DEG
        ):
            return self._look(frames, head, None) or head
        return head

    def _look(self, frames: FrameSet, guess: Head, frontal: Camera | None) -> Head | None:
        """Through the two cameras that the guess faces most squarely and that see the head."""
        centre_mm, up = guess.centre_mm, guess.rig_from_head[:, 1]
        turns = [
            (turn_deg(guess.rig_from_head, guess.eye_position_mm, camera.view.position_mm), camera)
            for camera in self._cameras
            if camera.name in frames.images and camera.view.sees(centre_mm)
        ]
        turns.sort(key=lambda pair: pair[0] - HYSTERESIS_DEG * (pair[1] is frontal))
        two = sum(turn <= MAX_SECOND_TURN_DEG for turn, _ in turns) > 1
        sightings = overlapped(lambda pair: self._sight(frames, pair[1], centre_mm, up, guess.size), turns, two)
        head = None
        for turn, camera in turns:
            if head and turn > MAX_SECOND_TURN_DEG:
                break
            if (sighting := next(sightings)) is None:
                continue
            if head is None:
                alone = Head.from_one(sighting, self._size)
                if self._seat.admits(alone.eye_position_mm, camera.view.position_mm, frames.time_ns or 0):
                    head = alone
            elif not head.sightings[0].agrees_with(sighting):
                head = replace(head, disputed_by=camera)
            elif both := Head.from_two(head.sightings[0], sighting, self._size):
                return both
        return head

    def _sight(
        self, frames: FrameSet, camera: Camera, centre_mm: Array, up: Array, size: float, passes_at_least: int = 1
    ) -> Sighting | None:
        """Crops where the face should be, and again until the crop is centred on it."""
        origin_mm, side_px = camera.view.position_mm, self._landmarker.crop_px
        centre_mm = origin_mm + (centre_mm - origin_mm) / size
        for passes in range(1, MAX_PASSES + 1):
            view = View.aimed(origin_mm, centre_mm, (side_px, side_px), FACE_WIDTH_MM, up=up)
            picture = crop(frames.images[camera.name], camera.view, view)
            if (landmarks_px := self._landmarker.locate(picture)) is None:
                return None
            face = fit_face(view, landmarks_px)
            offset_mm = view.to_view_mm(face.centre_mm) - view.to_view_mm(centre_mm)
            offset_mm[2] *= FACE_WIDTH_MM / 2 / math.dist(centre_mm, origin_mm)  # as a shift of the crop's edge
            if passes >= passes_at_least and math.hypot(*offset_mm) < SETTLED_MM:
                return Sighting(camera, face, Anchor(face, view, picture))
            centre_mm, up = face.centre_mm, face.rig_from_head[:, 1]
        return None


def _off_seat_mm(head: Head) -> float:
    return off_seat_mm(head.eye_position_mm, head.sightings[0].face.camera_mm)
