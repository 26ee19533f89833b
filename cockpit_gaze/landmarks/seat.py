"""The lock on the seated operator: which of several faces to follow, and which is only a portrait."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.landmarks.face_model import Face
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.geometry import Array, unit

CORE_RADIUS_MM = 150.0  # only the operator's eyes come this near to the design eye point
NEAR_MM = 120.0
SEAT_MARGIN_MM = 60.0  # by which a face must be nearer to its seat than to the next, so that no two seats have it
TOWARDS_MM = 50.0  # outside the core, a new face that is this far towards the next seat may be leaning across
MEMORY_NS = 5_000_000_000
DEPTH_WEIGHT = 0.35
LIKELY_SIZES = 0.85, 1.2  # of heads, relative to the average
MOVED_MM = 3.0  # of any landmark. A blink moves the lids by twice as much, and noise moves nothing by half
PORTRAIT_NS = 2_000_000_000
MAX_PORTRAITS = 8
INNER_POINTS = 22  # the cheeks' outline, which comes last, is too uncertain


def apart_mm(point_mm: Array, other_mm: Array, camera_mm: Array) -> float:
    """The distance between two points, discounted along the camera's line of sight, which it judges poorly."""
    offset, sight = point_mm - other_mm, unit(point_mm - camera_mm)
    return math.hypot(*(offset - (1 - DEPTH_WEIGHT) * (offset @ sight) * sight))


def off_seat_mm(point_mm: Array, camera_mm: Array, eye_point_mm: Array) -> float:
    """How near to the design eye point a face can be that one camera puts at this point, whatever its likely size."""
    sight_mm, camera_mm = point_mm - camera_mm, camera_mm - eye_point_mm
    size = min(max(-(camera_mm @ sight_mm) / (sight_mm @ sight_mm), LIKELY_SIZES[0]), LIKELY_SIZES[1])
    return math.hypot(*(camera_mm + size * sight_mm))


def off_seats_mm(point_mm: Array, camera_mm: Array, eye_points_mm: Sequence[Array]) -> float:
    """`off_seat_mm` for the nearest of these seats, or infinity for none."""
    return min((off_seat_mm(point_mm, camera_mm, each) for each in eye_points_mm), default=math.inf)


def _differ(face: Face, other: Face) -> bool:
    """Of two faces in one camera."""
    rays = unit(np.array([face.landmarks_mm, other.landmarks_mm])[:, :INNER_POINTS] - face.camera_mm)
    moved = np.linalg.norm(rays[0] - rays[1], axis=1).max()
    return bool(moved * math.dist(face.eye_position_mm, face.camera_mm) > MOVED_MM)


@dataclass(frozen=True, eq=False)
class FaceTrack:
    """A face over time. A person soon sways or blinks, and a portrait never does."""

    last: Face
    since_ns: int
    seen_ns: int
    reference: Face | None = None  # the second observation, since the first one's rough crop shifts its landmarks
    moved: bool = False

    @classmethod
    def after(cls, old: Self | None, face: Face, time_ns: int) -> Self:
        if old is None or not old.is_near(face):
            return cls(face, time_ns, time_ns)
        reference = old.reference if old.reference and old.reference.camera_mm is face.camera_mm else face
        return cls(face, old.since_ns, time_ns, reference, old.moved or _differ(face, reference))

    def is_near(self, face: Face) -> bool:
        return apart_mm(face.eye_position_mm, self.last.eye_position_mm, face.camera_mm) < NEAR_MM


class Seat:
    def __init__(self, rig: Rig) -> None:
        self.radius_mm, self.eye_point_mm = rig.seat_radius_mm, rig.eye_point_mm
        self._neighbours_mm = rig.other_eye_points_mm
        self.operator: FaceTrack | None = None  # the face that was last followed
        self.outsider: FaceTrack | None = None  # the nearest one that was not admitted, while there is no operator
        self._portraits: deque[Face] = deque(maxlen=MAX_PORTRAITS)

    @property
    def has_moved(self) -> bool:
        """Whether the followed face has shown that it is no portrait."""
        return self.operator is not None and self.operator.moved

    def admits(self, face: Face, time_ns: int) -> bool:
        """While the operator is hidden for a moment, someone who leans in from the side is not taken for them."""
        distance_mm = off_seat_mm(face.eye_position_mm, face.camera_mm, self.eye_point_mm)
        neighbour_mm = off_seats_mm(face.eye_position_mm, face.camera_mm, self._neighbours_mm)
        if distance_mm > min(self.radius_mm, neighbour_mm - SEAT_MARGIN_MM):
            return False
        if distance_mm < CORE_RADIUS_MM:
            return True
        if any(not _differ(face, each) for each in self._portraits if each.camera_mm is face.camera_mm):
            return False
        if self.operator is None or time_ns - self.operator.seen_ns > MEMORY_NS:
            return not self._is_towards_a_neighbour(face)
        return self.operator.is_near(face)

    def _is_towards_a_neighbour(self, face: Face) -> bool:
        offset_mm = face.eye_position_mm - self.eye_point_mm
        return any(offset_mm @ unit(each - self.eye_point_mm) > TOWARDS_MM for each in self._neighbours_mm)

    def keeps(self, face: Face, time_ns: int) -> bool:
        """Takes the face for the operator's, unless it is outside the core and has shown itself to be a portrait."""
        self.operator, self.outsider = FaceTrack.after(self.operator, face, time_ns), None
        rigid = not self.operator.moved and time_ns - self.operator.since_ns > PORTRAIT_NS
        if rigid and off_seat_mm(face.eye_position_mm, face.camera_mm, self.eye_point_mm) > CORE_RADIUS_MM:
            self._portraits.append(face)
            self.operator, self.outsider = None, self.operator
        return self.operator is not None

    def turn_away(self, face: Face | None, time_ns: int) -> None:
        self.outsider = FaceTrack.after(self.outsider, face, time_ns) if face else None
