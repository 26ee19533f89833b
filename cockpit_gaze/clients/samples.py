"""The service's messages as plain values, in which an absent field is None and never zero."""

from dataclasses import dataclass
from typing import Any, Self

from cockpit_gaze.api import Method, Status
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.event import Event, Movement
from cockpit_gaze.rig import Angles, ScreenPoint


@dataclass(frozen=True)
class _Sample:
    frame: int
    time_ns: int
    status: Status
    camera: str | None
    gaze: Angles | None
    uncertainty_deg: float | None
    method: Method | None
    filtered_gaze: Angles | None
    events: tuple[Event, ...]


@dataclass(frozen=True)
class GazeSample(_Sample):
    point: ScreenPoint | None
    filtered_point: ScreenPoint | None
    eye_position_mm: tuple[float, float, float] | None

    @classmethod
    def of(cls, message: pb.StreamGazeResponse) -> Self:
        eye = _present(message, "eye_position")
        return cls(
            **_shared(message),
            point=_point(message, "point"),
            filtered_point=_point(message, "filtered_point"),
            eye_position_mm=eye and (eye.x_mm, eye.y_mm, eye.z_mm),
        )


@dataclass(frozen=True)
class AngleSample(_Sample):
    head: Angles | None
    eye_in_head: Angles | None
    eye_opening_mm: float | None
    pupil_diameter_mm: float | None

    @classmethod
    def of(cls, message: pb.StreamAnglesResponse) -> Self:
        return cls(
            **_shared(message),
            head=_angles(message, "head"),
            eye_in_head=_angles(message, "eye_in_head"),
            eye_opening_mm=_present(message, "eye_opening_mm"),
            pupil_diameter_mm=_present(message, "pupil_diameter_mm"),
        )


@dataclass(frozen=True)
class CameraStatus:
    delivering: bool
    missed_frames: int


@dataclass(frozen=True)
class ServiceStatus:
    version: str
    calibrated: bool
    samples: int
    dropped_frame_sets: int
    rate_hz: float | None
    latency_ms: float | None
    cameras: dict[str, CameraStatus]
    clients: int

    @classmethod
    def of(cls, message: pb.GetStatusResponse) -> Self:
        return cls(
            version=message.version,
            calibrated=message.calibrated,
            samples=message.samples,
            dropped_frame_sets=message.dropped_frame_sets,
            rate_hz=_present(message, "rate_hz"),
            latency_ms=_present(message, "latency_ms"),
            cameras={each.name: CameraStatus(each.delivering, each.missed_frames) for each in message.cameras},
            clients=message.clients,
        )


def _shared(message: pb.StreamGazeResponse | pb.StreamAnglesResponse) -> dict[str, Any]:
    return {
        "frame": message.frame,
        "time_ns": message.time_ns,
        "status": Status[pb.SampleStatus.Name(message.status).removeprefix("SAMPLE_STATUS_")],
        "camera": _present(message, "camera"),
        "gaze": _angles(message, "gaze"),
        "uncertainty_deg": _present(message, "uncertainty_deg"),
        "method": Method[pb.GazeMethod.Name(message.method).removeprefix("GAZE_METHOD_")] if message.method else None,
        "filtered_gaze": _angles(message, "filtered_gaze"),
        "events": tuple(map(_event, message.events)),
    }


def _event(message: pb.EyeEvent) -> Event:
    movement = Movement[pb.Movement.Name(message.movement).removeprefix("MOVEMENT_")]
    sizes = (_present(message, field) for field in ("amplitude_deg", "peak_speed_deg_s"))
    return Event(movement, message.start_ns, message.end_ns, _angles(message, "gaze"), *sizes)


def _point(message: Any, field: str) -> ScreenPoint | None:
    point = _present(message, field)
    return ScreenPoint(point.screen, point.x_px, point.y_px) if point else None


def _angles(message: Any, field: str) -> Angles | None:
    angles = _present(message, field)
    return Angles(angles.yaw_deg, angles.pitch_deg, getattr(angles, "roll_deg", 0.0)) if angles else None


def _present(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None
