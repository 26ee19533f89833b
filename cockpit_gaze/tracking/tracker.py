"""The pipeline of the paper's figure 1."""

import logging

from cockpit_gaze.api import Status
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.gazenet import Gazenet, Reading
from cockpit_gaze.landmarks import Head, HeadTracker
from cockpit_gaze.rig import Rig, point_looked_at
from cockpit_gaze.tracking.fusion import fused
from cockpit_gaze.tracking.profile import Profile
from cockpit_gaze.tracking.sample import Gaze, Sample

MAX_TURN_DEG = 60.0  # the hybrid has seen no head that is turned further
SECOND_TURN_DEG = 45.0
SHUT_MM = 2.0
MAX_SPREAD_DEG = 12.0  # beyond it the hybrid guesses from the head's pose

log = logging.getLogger(__name__)


class Tracker:
    """Follows one operator. Give it frame sets in order, from one thread."""

    def __init__(self, rig: Rig, profile: Profile | None = None) -> None:
        self.rig, self.profile = rig, profile
        self._heads = HeadTracker(rig, profile.head_size if profile else 1.0)
        self._gazenet = Gazenet()
        self._disputes: set[frozenset[str]] = set()

    def track(self, frames: FrameSet) -> Sample:
        head = self._heads.follow(frames)
        if head is None:
            return Sample(frames.number, frames.time_ns, Status.NO_FACE if frames.images else Status.NO_FRAMES)
        if head.disputed_by:
            self._report_dispute(head.sightings[0].camera.name, head.disputed_by.name)
            return Sample(frames.number, frames.time_ns, Status.CAMERAS_DISAGREE)
        head = self.profile.levelled(head) if self.profile else head
        readings = self._read_eyes(frames, head)
        clear = [reading for reading in readings if _status(reading) is Status.OK]
        # The first view that has anything to say of the eyes decides whether they are open.
        deciding = next((reading for reading in readings if _status(reading) is not Status.EYES_HIDDEN), None)
        if deciding is None:
            return Sample(frames.number, frames.time_ns, Status.EYES_HIDDEN if readings else Status.HEAD_TURNED, head)
        if _status(deciding) is Status.EYES_CLOSED:
            return Sample(frames.number, frames.time_ns, Status.EYES_CLOSED, head, eye_opening_mm=deciding.opening_mm)
        direction, uncertainty_deg = fused(clear, self.profile)
        point = point_looked_at(self.rig.screens, head.eye_position_mm, direction, uncertainty_deg)
        gaze = Gaze(direction, uncertainty_deg, point, tuple(clear))
        return Sample(frames.number, frames.time_ns, Status.OK, head, gaze, deciding.opening_mm)

    def _report_dispute(self, *cameras: str) -> None:
        if frozenset(cameras) not in self._disputes:
            self._disputes.add(frozenset(cameras))
            log.warning('cameras "%s" and "%s" disagree on where the head points; is one swapped or moved?', *cameras)

    def _read_eyes(self, frames: FrameSet, head: Head) -> list[Reading]:
        """Runs the hybrid on the frontal view, and on the second if it is nearly as good or the first is blocked."""
        readings: list[Reading] = []
        for sighting in head.sightings:
            answered = any(_status(reading) is not Status.EYES_HIDDEN for reading in readings)
            if sighting.face.turn_deg < (SECOND_TURN_DEG if answered else MAX_TURN_DEG):
                readings.append(self._gazenet.read(frames.images[sighting.camera.name], sighting))
        return readings


def _status(reading: Reading) -> Status:
    if reading.opening_mm is not None and reading.opening_mm < SHUT_MM:
        return Status.EYES_CLOSED
    return Status.EYES_HIDDEN if reading.opening_mm is None or reading.spread_deg > MAX_SPREAD_DEG else Status.OK
