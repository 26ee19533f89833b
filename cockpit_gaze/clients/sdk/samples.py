"""Samples as plain values, in which an absent field is None and never zero."""

from dataclasses import dataclass
from typing import Any, Self

from cockpit_gaze.api import Method, Status
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.event import Event, Movement
from cockpit_gaze.api.wire import direction_in, eye_position_in, head_in, method_of, point_in, present, status_of
from cockpit_gaze.rig import Angles, ScreenPoint


@dataclass(frozen=True)
class Gap:
    """What was lost between a sample and the one handed over before it."""

    duration_s: float
    samples: int | None
    """Tracked, but not handed over. None where that is unknown: after a restart, or a reconnection at a set rate."""
    frame_sets: int | None
    """Exposed, but never tracked. None after a restart."""
    reconnected: bool


@dataclass(frozen=True)
class Sample:
    frame: int
    sequence: int
    time_ns: int
    published_ns: int
    status: Status
    camera: str | None
    gaze: Angles | None
    uncertainty_deg: float | None
    method: Method | None
    filtered_gaze: Angles | None
    areas: tuple[str, ...]
    head_areas: tuple[str, ...]
    events: tuple[Event, ...]
    local_time_ns: int
    """The exposure, on this machine's `now_ns`."""
    age_s: float
    """From the exposure until the sample was handed over."""
    stale: bool
    """Whether that age is over the stream's `max_age_s`."""
    gap: Gap | None
    late_ns: int
    """How long after `time_ns` a recording that has fallen behind played it. Zero for live cameras."""

    @classmethod
    def of(cls, message: Any, **delivery: Any) -> Self:
        return cls(
            frame=message.frame,
            sequence=message.sequence,
            time_ns=message.time_ns,
            published_ns=message.published_ns,
            late_ns=message.late_ns,
            status=status_of(message.status),
            camera=present(message, "camera"),
            gaze=direction_in(message, "gaze"),
            uncertainty_deg=present(message, "uncertainty_deg"),
            method=method_of(message.method),
            filtered_gaze=direction_in(message, "filtered_gaze"),
            areas=tuple(message.areas),
            head_areas=tuple(message.head_areas),
            **cls._own(message),
            **delivery,
        )

    @staticmethod
    def _own(message: Any) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class GazeSample(Sample):
    point: ScreenPoint | None
    filtered_point: ScreenPoint | None
    eye_position_mm: tuple[float, float, float] | None

    @staticmethod
    def _own(message: Any) -> dict[str, Any]:
        return {
            "point": point_in(message, "point"),
            "filtered_point": point_in(message, "filtered_point"),
            "eye_position_mm": eye_position_in(message),
        }


@dataclass(frozen=True)
class AngleSample(Sample):
    head: Angles | None
    eye_in_head: Angles | None
    eye_opening_mm: float | None
    pupil_diameter_mm: float | None

    @staticmethod
    def _own(message: Any) -> dict[str, Any]:
        return {
            "head": head_in(message),
            "eye_in_head": direction_in(message, "eye_in_head"),
            "eye_opening_mm": present(message, "eye_opening_mm"),
            "pupil_diameter_mm": present(message, "pupil_diameter_mm"),
        }


def event_of(message: pb.EyeEvent) -> Event:
    movement = Movement[pb.Movement.Name(message.movement).removeprefix("MOVEMENT_")]
    sizes = (present(message, field) for field in ("amplitude_deg", "peak_speed_deg_s"))
    return Event(movement, message.start_ns, message.end_ns, direction_in(message, "gaze"), *sizes)
