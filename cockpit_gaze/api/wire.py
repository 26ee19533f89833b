"""Reads the fields of `gaze.proto`'s messages as plain values."""

from functools import cache
from typing import Any

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.status import Method, Status, TrackerWarning
from cockpit_gaze.rig import Angles, ScreenPoint

SERVICE = pb.DESCRIPTOR.services_by_name["GazeService"]


def present(message: Any, field: str) -> Any:
    """None where protobuf would give a zero."""
    return getattr(message, field) if message.HasField(field) else None


def point_in(message: Any, field: str) -> ScreenPoint | None:
    point = present(message, field)
    return ScreenPoint(point.screen, point.x_px, point.y_px) if point else None


def direction_in(message: Any, field: str) -> Angles | None:
    direction = present(message, field)
    return Angles(direction.yaw_deg, direction.pitch_deg) if direction else None


def head_in(message: Any) -> Angles | None:
    head = present(message, "head")
    return Angles(head.yaw_deg, head.pitch_deg, head.roll_deg) if head else None


def eye_position_in(message: Any) -> tuple[float, float, float] | None:
    eye = present(message, "eye_position")
    return (eye.x_mm, eye.y_mm, eye.z_mm) if eye else None


def warnings_in(message: Any) -> tuple[TrackerWarning, ...]:
    return tuple(TrackerWarning(each.cause, each.text, present(each, "camera")) for each in message.warnings)


@cache
def status_of(number: int) -> Status:
    return Status[pb.SampleStatus.Name(number).removeprefix("SAMPLE_STATUS_")]


@cache
def method_of(number: int) -> Method | None:
    return Method[pb.GazeMethod.Name(number).removeprefix("GAZE_METHOD_")] if number else None
