"""One trial: when a showing of its target is confirmed or invalid, and what is stored of it."""

from collections import Counter, deque
from enum import StrEnum, auto
from typing import Literal, NamedTuple, Self

import numpy as np

from cockpit_gaze.api import Status
from cockpit_gaze.api.quality import LOST, gaze_offset_deg
from cockpit_gaze.clients import Sample
from cockpit_gaze.clients.experiment.protocol import Confirm, PlannedTrial, Task
from cockpit_gaze.documents import Document
from cockpit_gaze.rig import Angles, Array, Rig, ScreenPoint

MIN_REACTION_NS = 150_000_000  # an earlier key was not an answer to this target
MAX_DWELL_GAP_NS = 300_000_000  # a blink does not end a dwell
MAX_SAMPLES = 6000
MAX_STEP_NS = MAX_DWELL_GAP_NS  # between two samples; any longer, and the tracker has stalled
MAX_LOST_SHARE = 0.1  # of the time limit


class TrialFault(StrEnum):
    """Why a showing of a target says nothing of the participant."""

    NO_PICTURES = auto()
    STALLED = auto()
    EMPTY_SEAT = auto()
    CAMERAS_DISAGREE = auto()
    NO_KEY = auto()
    INTERRUPTED = auto()

    @property
    def description(self) -> str:
        return {
            TrialFault.NO_PICTURES: "the cameras gave no picture",
            TrialFault.STALLED: "the tracker stalled or fell behind",
            TrialFault.EMPTY_SEAT: "nobody was seen in the seat",
            TrialFault.CAMERAS_DISAGREE: "the cameras contradicted each other",
            TrialFault.NO_KEY: "no key came for several targets",
            TrialFault.INTERRUPTED: "a page was paused, hidden, cut off or without the keyboard",
        }[self]


class TrialSample(NamedTuple):
    """One sample. A tuple, since an experiment stores hundreds of thousands."""

    time_ns: int | None
    status: Status
    gaze_deg: tuple[float, float] | None
    eye_position_mm: tuple[float, float, float] | None
    point: tuple[int, float, float] | None
    lost_before: int = 0  # samples

    @classmethod
    def of(cls, sample: Sample, offset_ns: int = 0) -> Self:
        """`offset_ns` leads from the sample's clock to the experiment's."""
        gaze, eye_mm, point, gap = sample.gaze, sample.eye_position_mm, sample.point, sample.gap
        return cls(
            None if sample.time_ns is None else sample.time_ns + offset_ns,
            sample.status,
            (round(gaze.yaw_deg, 3), round(gaze.pitch_deg, 3)) if gaze else None,
            None if eye_mm is None else tuple(np.round(eye_mm, 1).tolist()),
            (point.screen, round(point.x_px, 1), round(point.y_px, 1)) if point else None,
            (gap.samples or 0) + (gap.frame_sets or 0) if gap else 0,
        )

    def offset_deg(self, target_mm: Array) -> tuple[float, float]:
        if self.gaze_deg is None or self.eye_position_mm is None:
            return LOST
        return gaze_offset_deg(Angles(*self.gaze_deg).direction(), target_mm - self.eye_position_mm)

    def error_px(self, target: ScreenPoint) -> float:
        return target.distance_px(self.point and ScreenPoint(*self.point))


class ExperimentTrial(Document):
    """Times are on the experiment's clock, which runs on across a crash."""

    version: Literal[1] = 1
    block: int = 1
    task: Task = "look"
    confirm: Confirm = "key"
    target: ScreenPoint
    radius_px: float | None = None
    profile: str | None = None
    utc: str | None = None
    shown_ns: int | None = None
    ended_ns: int | None = None
    # Of the frame set at which it was confirmed. None if the time ran out.
    moment: TrialSample | None = None
    head: Angles | None = None
    pictures_ns: dict[str, int] = {}  # noqa: RUF012 (pydantic copies it)
    samples: list[TrialSample] = []  # noqa: RUF012
    repeats: dict[TrialFault, int] = {}  # noqa: RUF012 (the earlier showings, which do not count)
    fault: TrialFault | None = None  # of the last showing, if none went well
    warnings: list[str] = []  # noqa: RUF012 (the causes of the tracker's)
    playback: bool = False  # whether the service played a recording, in place of live cameras

    @property
    def duration_s(self) -> float | None:
        return None if self.shown_ns is None or self.ended_ns is None else (self.ended_ns - self.shown_ns) / 1e9

    def dead_cameras(self, rig: Rig) -> list[str]:
        """The cameras that gave no picture at the confirmation, while others did."""
        return [each.name for each in rig.cameras if self.pictures_ns and each.name not in self.pictures_ns]

    def captured(self, radius_px: float) -> bool | None:
        """A button whose time ran out is a miss. A lone target has no gaze to be scored by then, which is None."""
        if self.moment is None:
            return False if self.task == "capture" else None
        return self.confirm == "dwell" or self.moment.error_px(self.target) <= radius_px


FAULTS = {
    Status.NO_FRAMES: TrialFault.NO_PICTURES,
    Status.NO_FACE: TrialFault.EMPTY_SEAT,
    Status.OUTSIDE_SEAT: TrialFault.EMPTY_SEAT,
    Status.CAMERAS_DISAGREE: TrialFault.CAMERAS_DISAGREE,
}


class Attempt:
    """One showing of a target. It does no I/O, and its times are the server's."""

    def __init__(self, planned: PlannedTrial, shown_ns: int) -> None:
        self._planned, self.shown_ns = planned, shown_ns
        self.limit_ns = shown_ns + round(1e9 * planned.block.time_limit_s)
        self.confirmed_ns: int | None = None
        self.samples: deque[Sample] = deque(maxlen=MAX_SAMPLES)
        self._inside_ns: tuple[int, int] | None = None  # the first and the latest sample of a dwell
        self._lost_ns, self._latest_ns = Counter[TrialFault](), shown_ns

    @property
    def ended_ns(self) -> int:
        return self.confirmed_ns or self.limit_ns

    def fault(self, finished: bool) -> TrialFault | None:
        """What took the most time, once faults have taken too much. If `finished`, no more samples are to come."""
        silence_ns = self.ended_ns - self._latest_ns if finished else 0
        lost_ns = self._lost_ns + Counter({TrialFault.STALLED: silence_ns if silence_ns > MAX_STEP_NS else 0})
        invalid = lost_ns.total() > MAX_LOST_SHARE * (self.limit_ns - self.shown_ns)
        return lost_ns.most_common(1)[0][0] if invalid else None

    def press(self, key: str, time_ns: int) -> None:
        if self._planned.block.confirm == "key" and key == "space" and time_ns >= self.shown_ns + MIN_REACTION_NS:
            self._confirm(time_ns)

    def see(self, sample: Sample) -> None:
        if not self.shown_ns <= sample.time_ns <= self.ended_ns:
            return
        self.samples.append(sample)
        step_ns, self._latest_ns = sample.time_ns - self._latest_ns, sample.time_ns
        if fault := FAULTS.get(sample.status, TrialFault.STALLED if step_ns > MAX_STEP_NS else None):
            self._lost_ns[fault] += step_ns
        if self._planned.block.confirm != "dwell" or sample.gaze is None:
            return
        point, button, time_ns = sample.filtered_point or sample.point, self._planned.button, sample.time_ns
        if point is None or not button.holds(point):
            self._inside_ns = None
            return
        unbroken = self._inside_ns and time_ns - self._inside_ns[1] <= MAX_DWELL_GAP_NS
        self._inside_ns = (self._inside_ns[0] if self._inside_ns and unbroken else time_ns), time_ns
        if time_ns - self._inside_ns[0] >= 1e9 * self._planned.block.dwell_s:
            self._confirm(time_ns)

    def _confirm(self, time_ns: int) -> None:
        if self.confirmed_ns is None and time_ns <= self.limit_ns:
            self.confirmed_ns = time_ns
