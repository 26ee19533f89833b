"""What calibration, validation and the drift check found, as plain values. `gaze.proto` says what each field means."""

from dataclasses import dataclass
from typing import Self

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.quality import Quality
from cockpit_gaze.api.wire import point_in
from cockpit_gaze.rig import ScreenPoint


@dataclass(frozen=True)
class ValidatedTarget:
    target: ScreenPoint
    gaze: ScreenPoint | None
    quality: Quality


@dataclass(frozen=True)
class Validation:
    quality: Quality
    targets: tuple[ValidatedTarget, ...]
    warnings: tuple[str, ...]
    grade: str
    """`good`, `fair` or `failed`."""
    shortfall: str

    @classmethod
    def of(cls, message: pb.Validation) -> Self:
        targets = (
            ValidatedTarget(
                ScreenPoint(each.target.screen, each.target.x_px, each.target.y_px),
                point_in(each, "gaze"),
                Quality.of_message(each.quality),
            )
            for each in message.targets
        )
        grade = pb.Grade.Name(message.grade).removeprefix("GRADE_").lower()
        return cls(
            Quality.of_message(message.quality), tuple(targets), tuple(message.warnings), grade, message.shortfall
        )


@dataclass(frozen=True)
class Calibration:
    calibration_id: str
    targets: int
    repeats: int
    validation: Validation

    @classmethod
    def of(cls, message: pb.CalibrateResponse) -> Self:
        return cls(message.calibration_id, message.targets, message.repeats, Validation.of(message.validation))


@dataclass(frozen=True)
class DriftCheck:
    passed: bool
    limit_deg: float
    validation: Validation

    @classmethod
    def of(cls, message: pb.CheckDriftResponse) -> Self:
        return cls(message.passed, message.limit_deg, Validation.of(message.validation))
