"""Follows the operator's head through frame sets, and chooses the cameras to look through."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.landmarks.face_model import turn_deg
from cockpit_gaze.landmarks.head import FaceObservation, Head
from cockpit_gaze.landmarks.search import FACING_DEG, FaceSearch, RotationCheck
from cockpit_gaze.landmarks.seat import CORE_RADIUS_MM, FaceTrack, Seat
from cockpit_gaze.rig import Camera, Rig
from cockpit_gaze.rig.geometry import angle_between_deg, unit

HYSTERESIS_DEG = 4.0
MAX_SECOND_TURN_DEG = 70.0
MAX_SURVEY_TURN_DEG = 90.0
JUMP_MM, JUMP_DEG = 70.0, 15.0
MAX_GAP_NS = 500_000_000
# The longest that optical flow stands in for the network: as a rule, and while a check waits for new landmarks.
CARRY_NS, WARY_CARRY_NS = 320_000_000, 120_000_000
SEARCH_PERIOD_NS = 1_000_000_000
SIZE_MEMORY_NS, VELOCITY_MEMORY_NS = 316e6, 15e6  # the time constants of the head's size and velocity
OTHER_SIZES = 0.83, 1.2
CENTRAL_MM = 50.0  # a face that is this near to the design eye point leaves no room for a nearer one
AGREEING_MM = 25.0  # between two cameras' positions for a face, of which neither then needs a check of its turn

Observe = Callable[[Camera], FaceObservation | None]
MapCameras = Callable[[Observe, Sequence[Camera]], Iterable[FaceObservation | None]]
EMPTY_NS = 1_500_000_000  # getting out of a seat takes longer, and most losses of a face are shorter
LEAN_MM = 80.0  # towards this seat. A camera's field may end soon after
LEAN_NS = 20_000_000_000  # someone who is in neither seat for longer has left the cockpit


class HeadTracker:
    def __init__(
        self, rig: Rig, head_size: float = 1.0, map_cameras: MapCameras = map, faces: FaceSearch | None = None
    ) -> None:
        """`map_cameras` is given the cameras whose landmarks will all be needed, and may take them in parallel."""
        self._rig, self._map_cameras = rig, map_cameras
        self.faces = faces or FaceSearch(rig)
        self.seat, self.rotations = Seat(rig), RotationCheck(self.faces, rig)
        self.measured = False  # whether the last head came from the network, and not from optical flow
        self.velocity_mm_s = np.zeros(3)  # of the eyes
        self._size = self._usual_size = head_size
        self._last: Head | None = None
        self._seen_ns = self._measured_ns = self._searched_ns = self._ranged_ns = 0

    @property
    def outsider(self) -> FaceTrack | None:
        """A face outside the seat. A turned camera's false faces are no such thing."""
        return None if self.rotations.turned else self.seat.outsider

    def restart(self, head_size: float) -> None:
        """Forgets the head, whose size may have been measured through a faulty camera."""
        self._last, self._size, self._usual_size = None, head_size, head_size

    def follow(self, frames: FrameSet, check_rotation: bool = False, wary: bool = False) -> Head | None:
        """Two views that agree show that their cameras are upright, unless the caller wants to `check_rotation`.

        The network runs more often for a caller that is `wary`, until the face has shown that it is no portrait, and
        while a second camera may join the only one in use.
        """
        if not frames.images:
            return None
        time_ns = frames.time_ns or 0
        if frames.still or time_ns < self._seen_ns:
            self.seat, self._last, self._size = Seat(self._rig), None, self._usual_size
            self.rotations.forget_searches()
        alone = self._last is not None and len(self._last.observations) == 1 < len(self._rig.cameras)
        carry_ns = WARY_CARRY_NS if wary or alone or not self.seat.has_moved else CARRY_NS
        while (head := self._found(self._upright(frames), carry_ns)) and self.measured:
            unproven = head.observations if check_rotation or len(head.observations) == 1 else ()
            if not any(self.rotations.check(frames, each.camera, each) for each in unproven):
                break
            self._last = None
        if head is None:
            for camera in self._present(frames):
                self.rotations.check(frames, camera, None)
        elif self.measured and not self.seat.keeps(head.observations[0].face, time_ns):
            head = None
        else:
            if self._last and time_ns > self._seen_ns:  # one frame set says little of a new head
                self._smooth(head, self._last, time_ns - self._seen_ns)
            else:
                self.velocity_mm_s = np.zeros(3)
            self._seen_ns = time_ns
        self._last = head
        return head

    def survey(self, frames: FrameSet, head: Head) -> list[FaceObservation]:
        """The head as each camera sees it, whether or not they agree. Its own observations come first."""
        observations, centre_mm = list(head.observations), head.centre_mm
        for camera in self._present(frames):
            turn = turn_deg(head.rig_from_head, head.eye_position_mm, camera.view.position_mm)
            if any(each.camera is camera for each in observations) or camera.name in self.rotations.turned:
                continue
            if (turn > MAX_SURVEY_TURN_DEG and len(head.observations) > 1) or not camera.view.sees(centre_mm):
                continue
            observation = self.faces.observe(frames, camera, centre_mm, head.rig_from_head[:, 1], head.size)
            if observation is None and (turn < FACING_DEG or len(head.observations) == 1):
                observation = next(self.faces.find(frames, [camera]), None)
                observation = observation if observation and observation.off_seat_mm < self.seat.radius_mm else None
            if (
                turn < FACING_DEG
                and not (observation and _agree(head, observation))
                and self.rotations.check(frames, camera, observation)
            ):
                continue
            observations += filter(None, [observation])
        return observations

    def _smooth(self, head: Head, last: Head, elapsed_ns: int) -> None:
        self._size -= math.expm1(-min(elapsed_ns, MAX_GAP_NS) / SIZE_MEMORY_NS) * (head.size - self._size)
        latest_mm_s = (head.eye_position_mm - last.eye_position_mm) * (1e9 / elapsed_ns)
        self.velocity_mm_s = latest_mm_s + math.exp(-elapsed_ns / VELOCITY_MEMORY_NS) * (
            self.velocity_mm_s - latest_mm_s
        )

    def _present(self, frames: FrameSet) -> list[Camera]:
        return [camera for camera in self._rig.cameras if camera.name in frames.images]

    def _upright(self, frames: FrameSet) -> FrameSet:
        """Without the cameras that are still turned."""
        if not (turned := self.rotations.turned):
            return frames
        return frames.without(
            {
                each.name
                for each in self._present(frames)
                if each.name in turned and self.rotations.check(frames, each, None)
            }
        )

    def _found(self, frames: FrameSet, carry_ns: int) -> Head | None:
        time_ns = frames.time_ns or 0
        head = self._carried(frames, self._last) if self._last and time_ns - self._measured_ns < carry_ns else None
        self.measured = head is None
        if head:
            return head
        self._measured_ns = time_ns
        if self._last and time_ns - self._seen_ns < MAX_GAP_NS:
            head = self._measure(frames, self._last, self._last.observations[0].camera)
        if head is None:
            head = self._search(frames)
        elif self._may_be_a_bystander(head, time_ns) and (rival := self._search(frames)):
            head = rival if _off_seat_mm(rival) < min(CORE_RADIUS_MM, _off_seat_mm(head) - CENTRAL_MM) else head
        due = self._last is None or time_ns - self._ranged_ns > SEARCH_PERIOD_NS
        if head and len(head.observations) == 1 and due:
            self._ranged_ns, head = time_ns, self._ranged(frames, head)
        return head

    def _may_be_a_bystander(self, head: Head, time_ns: int) -> bool:
        """Whether to search for an operator who has sat down meanwhile: at once, if this may even be a portrait."""
        signs = (not self.seat.has_moved and _off_seat_mm(head) > CENTRAL_MM) + (_off_seat_mm(head) > CORE_RADIUS_MM)
        return signs > 1 or (signs > 0 and time_ns - self._searched_ns > SEARCH_PERIOD_NS)

    def _carried(self, frames: FrameSet, last: Head) -> Head | None:
        observations = []
        for each in last.observations:
            image = frames.images.get(each.camera.name)
            if image is None or not (face := each.keyframe and each.keyframe.carried(image, each.face)):
                return None
            observations.append(replace(each, face=face))
        if len(observations) == 2:
            return Head.from_two(observations[0], observations[1], self._size)
        return replace(Head.from_one(observations[0], self._size), disputed_by=last.disputed_by)

    def _ranged(self, frames: FrameSet, head: Head) -> Head:
        """One camera misplaces a head that is far from the usual size, and the others' crops then miss it."""
        (observation,) = head.observations
        for size in OTHER_SIZES if len(frames.images) > 1 else ():
            other = self._observe(frames, Head.from_one(observation, size), observation.camera)
            if other and len(other.observations) > 1:
                return other
        return head

    def _search(self, frames: FrameSet) -> Head | None:
        self._searched_ns, outsider = frames.time_ns or 0, None
        for observation in self.faces.find(frames, self._rig.cameras):
            if head := self._measure(frames, Head.from_one(observation, self._size), None):
                return head
            if outsider is None and not self.seat.admits(observation.face, self._searched_ns):
                outsider = observation.face
        self.seat.turn_away(outsider, self._searched_ns)
        return None

    def _measure(self, frames: FrameSet, guess: Head, frontal: Camera | None) -> Head | None:
        """The head near the guess. One that has jumped may face other cameras, so it is measured again."""
        head = self._observe(frames, guess, frontal)
        if head and (
            math.dist(head.eye_position_mm, guess.eye_position_mm) > JUMP_MM
            or angle_between_deg(head.rig_from_head[:, 2], guess.rig_from_head[:, 2]) > JUMP_DEG
        ):
            return self._observe(frames, head, None) or head
        return head

    def _observe(self, frames: FrameSet, guess: Head, frontal: Camera | None) -> Head | None:
        """Through the two cameras that the guess faces most squarely and that see the head."""
        centre_mm, up = guess.centre_mm, guess.rig_from_head[:, 1]
        turns = [
            (turn_deg(guess.rig_from_head, guess.eye_position_mm, camera.view.position_mm), camera)
            for camera in self._rig.cameras
            if camera.name in frames.images and camera.view.sees(centre_mm)
        ]
        turns.sort(key=lambda pair: pair[0] - HYSTERESIS_DEG * (pair[1] is frontal))
        cameras, needed = [camera for _, camera in turns], 1 + (len(turns) > 1 and turns[1][0] <= MAX_SECOND_TURN_DEG)
        observe = partial(self.faces.observe, frames, centre_mm=centre_mm, up=up, size=guess.size)
        observations = chain(self._map_cameras(observe, cameras[:needed]), map(observe, cameras[needed:]))
        head = None
        for turn, camera in turns:
            if head and turn > MAX_SECOND_TURN_DEG:
                break
            if (observation := next(observations)) is None:
                continue
            if head is None:
                if self.seat.admits(observation.face, frames.time_ns or 0):
                    head = Head.from_one(observation, self._size)
            elif not head.observations[0].agrees_with(observation):
                head = replace(head, disputed_by=camera)
            elif both := Head.from_two(head.observations[0], observation, self._size):
                return both
        return head


def _off_seat_mm(head: Head) -> float:
    return head.observations[0].off_seat_mm


def _agree(head: Head, observation: FaceObservation) -> bool:
    position_mm = head.placed(observation.face, observation.face.eye_position_mm)
    return head.observations[0].agrees_with(observation) and math.dist(position_mm, head.eye_position_mm) < AGREEING_MM


class NeighbourWatch:
    """Keeps an empty seat from taking the person in the next one, who leans across, for its own.

    While its own seat is empty, it follows the heads in the others, through those seats' cameras. Once one has
    left in this direction, it follows any head in its own seat too: that may be theirs, however long it stays.
    """

    def __init__(self, rig: Rig, faces: FaceSearch) -> None:
        self._rigs, self._eye_point_mm = rig.neighbours(), rig.eye_point_mm
        self._guest = HeadTracker(rig, faces=faces)
        self._heads = {seat: HeadTracker(own) for seat, own in self._rigs.items()}
        self._leaning_ns: dict[str, int] = {}  # by seat: when its person was last seen, if leaning this way or here
        self._occupied_ns: int | None = None

    def note_occupied(self, time_ns: int | None) -> None:
        self._occupied_ns = time_ns
        self._leaning_ns.clear()

    def leaning_across(self, frames: FrameSet) -> str | None:
        """The seat whose person left it in this direction, and is not back. A face here may be theirs."""
        if (time_ns := frames.time_ns) is None or frames.still:
            return None
        if self._occupied_ns is not None and 0 <= time_ns - self._occupied_ns < EMPTY_NS:
            return None
        away = None
        for seat, heads in self._heads.items():
            eye_point_mm = self._rigs[seat].eye_point_mm
            if (head := heads.follow(frames)) is None:
                away = seat if self._may_be_here(seat, frames, time_ns) else away
            elif (head.eye_position_mm - eye_point_mm) @ unit(self._eye_point_mm - eye_point_mm) > LEAN_MM:
                self._leaning_ns[seat] = time_ns
            else:
                self._leaning_ns.pop(seat, None)
        return away

    def _may_be_here(self, seat: str, frames: FrameSet, time_ns: int) -> bool:
        if (seen_ns := self._leaning_ns.pop(seat, None)) is None or time_ns < seen_ns:
            return False
        seen_ns = time_ns if self._guest.follow(frames) else seen_ns
        if time_ns - seen_ns < LEAN_NS:
            self._leaning_ns[seat] = seen_ns
        return seat in self._leaning_ns
