"""The pipeline of the paper's figure 1."""

from cockpit_gaze.api import Status
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.gazenet import Gazenet, Reading
from cockpit_gaze.landmarks import Head, HeadTracker
from cockpit_gaze.rig import Rig, point_looked_at
from cockpit_gaze.tracking.fusion import fused
from cockpit_gaze.tracking.profile import Profile
from cockpit_gaze.tracking.sample import Gaze, Sample

MAX_TURN_DEG = 60.0  # the hybrid has seen no head that is turned further
SECOND_TURN_DEG = 0.0
SHUT_MM = 2.0


class Tracker:
    """Follows one operator. Give it frame sets in order, from one thread."""

    def __init__(self, rig: Rig, profile: Profile | None = None) -> None:
        self.rig, self.profile = rig, profile
        self._heads = HeadTracker(rig, profile.head_size if profile else 1.0)
        self._gazenet = Gazenet()

    def track(self, frames: FrameSet) -> Sample:
        head = self._heads.follow(frames)
        if head is None:
            return Sample(frames.number, frames.time_ns, Status.NO_FACE if frames.images else Status.NO_FRAMES)
        readings = self._read_eyes(frames, head)
        seen = [reading for reading in readings if reading.opening_mm is not None]
        if not seen:
            return Sample(frames.number, frames.time_ns, Status.EYES_HIDDEN if readings else Status.HEAD_TURNED, head)
        opening_mm = seen[0].opening_mm or 0.0
        if opening_mm < SHUT_MM:
            return Sample(frames.number, frames.time_ns, Status.EYES_CLOSED, head, eye_opening_mm=opening_mm)
        direction, uncertainty_deg = fused(seen, self.profile)
        point = point_looked_at(self.rig.screens, head.eye_position_mm, direction, uncertainty_deg)
        gaze = Gaze(direction, uncertainty_deg, point, tuple(seen))
        return Sample(frames.number, frames.time_ns, Status.OK, head, gaze, opening_mm)

    def _read_eyes(self, frames: FrameSet, head: Head) -> list[Reading]:
        """Runs the hybrid on the frontal view, and on the second if it is nearly as good or the first is blocked."""
        readings: list[Reading] = []
        for sighting in head.sightings:
            answered = any(reading.opening_mm is not None for reading in readings)
            if sighting.face.turn_deg < (SECOND_TURN_DEG if answered else MAX_TURN_DEG):
                readings.append(self._gazenet.read(frames.images[sighting.camera.name], sighting))
        return readings
