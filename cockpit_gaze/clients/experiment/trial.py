"""One trial, as it is stored and scored."""

from enum import StrEnum, auto
from typing import Literal, NamedTuple, Self

import numpy as np

from cockpit_gaze.api import Status
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.quality import LOST, miss_deg
from cockpit_gaze.api.wire import direction_in, eye_position_in, point_in, status_of
from cockpit_gaze.clients.experiment.protocol import Confirm, Task
from cockpit_gaze.documents import Document
from cockpit_gaze.rig import Angles, Array, Rig, ScreenPoint


class Fault(StrEnum):
    """Why a showing of a target says nothing of the participant."""

    NO_PICTURES = auto()
    STALLED = auto()
    EMPTY_SEAT = auto()
    CAMERAS_DISAGREE = auto()
    NO_KEY = auto()
    INTERRUPTED = auto()

    @property
    def words(self) -> str:
        return {
            Fault.NO_PICTURES: "the cameras gave no picture",
            Fault.STALLED: "the tracker stalled or fell behind",
            Fault.EMPTY_SEAT: "nobody was seen in the seat",
            Fault.CAMERAS_DISAGREE: "the cameras contradicted each other",
            Fault.NO_KEY: "no key came for several targets",
            Fault.INTERRUPTED: "a page was paused, hidden, cut off or without the keyboard",
        }[self]


class Glance(NamedTuple):
    """One sample. A tuple, since an experiment stores hundreds of thousands."""

    time_ns: int | None
    status: Status
    gaze_deg: tuple[float, float] | None
    eye_position_mm: tuple[float, float, float] | None
    point: tuple[int, float, float] | None
    lost_before: int = 0  # samples

    @classmethod
    def of(
        cls,
        time_ns: int | None,
        status: Status,
        gaze: Angles | None,
        eye_mm: tuple[float, float, float] | None,
        point: ScreenPoint | None,
    ) -> Self:
        return cls(
            time_ns,
            status,
            (round(gaze.yaw_deg, 3), round(gaze.pitch_deg, 3)) if gaze else None,
            None if eye_mm is None else tuple(np.round(eye_mm, 1).tolist()),
            (point.screen, round(point.x_px, 1), round(point.y_px, 1)) if point else None,
        )

    @classmethod
    def of_message(cls, sample: pb.Sample, time_ns: int | None) -> Self:
        gaze, eye_mm = direction_in(sample, "gaze"), eye_position_in(sample)
        return cls.of(time_ns, status_of(sample.status), gaze, eye_mm, point_in(sample, "point"))

    def miss_deg(self, target_mm: Array) -> tuple[float, float]:
        if self.gaze_deg is None or self.eye_position_mm is None:
            return LOST
        return miss_deg(Angles(*self.gaze_deg).direction(), target_mm - self.eye_position_mm)

    def miss_px(self, target: ScreenPoint) -> float:
        return target.miss_px(self.point and ScreenPoint(*self.point))


class Trial(Document):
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
    moment: Glance | None = None
    head: Angles | None = None
    pictures_ns: dict[str, int] = {}  # noqa: RUF012 (pydantic copies it)
    samples: list[Glance] = []  # noqa: RUF012
    repeats: dict[Fault, int] = {}  # noqa: RUF012 (the earlier showings, which do not count)
    fault: Fault | None = None  # of the last showing, if none went well
    warnings: list[str] = []  # noqa: RUF012 (the causes of the tracker's)
    playback: bool = False  # whether the service played a recording, in place of live cameras

    @property
    def duration_s(self) -> float | None:
        return None if self.shown_ns is None or self.ended_ns is None else (self.ended_ns - self.shown_ns) / 1e9

    def dead_cameras(self, rig: Rig) -> list[str]:
        """Those that gave no picture at the confirmation, while others did."""
        return [each.name for each in rig.cameras if self.pictures_ns and each.name not in self.pictures_ns]

    def captured(self, radius_px: float) -> bool | None:
        """A button whose time ran out is a miss. A lone target has no gaze to be scored by then, which is None."""
        if self.moment is None:
            return False if self.task == "capture" else None
        return self.confirm == "dwell" or self.moment.miss_px(self.target) <= radius_px
