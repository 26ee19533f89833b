"""The service's other answers as plain values."""

import tomllib
from dataclasses import dataclass, fields
from typing import Any, Self

from cockpit_gaze.api import Status, TrackerWarning
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.wire import present, status_of, warnings_in
from cockpit_gaze.rig import Rig


@dataclass(frozen=True)
class _Reply:
    """Its fields are those of the message in `gaze.proto`, which says what they mean."""

    @classmethod
    def _copied(cls, message: Any, **converted: Any) -> Self:
        def value(name: str) -> Any:
            optional = message.DESCRIPTOR.fields_by_name[name].has_presence
            return present(message, name) if optional else getattr(message, name)

        return cls(**{field.name: value(field.name) for field in fields(cls)} | converted)


@dataclass(frozen=True)
class CameraStatus(_Reply):
    delivering: bool
    missed_frames: int
    fault: str | None


@dataclass(frozen=True)
class RecordingStatus(_Reply):
    active: bool
    folder: str
    name: str
    samples: int
    markers: int
    targets: int
    frame_sets: int
    skipped_frame_sets: int
    error: str | None
    participant: str = ""

    @classmethod
    def within(cls, message: Any) -> Self:
        return cls._copied(message.recording)


@dataclass(frozen=True)
class ServiceStatus(_Reply):
    version: str
    state: str
    """`waiting`, `running`, `stalled` or `stopped`."""
    calibrated: bool
    profile: str | None
    samples: int
    dropped_frame_sets: int
    dropped_samples: int
    rate_hz: float | None
    latency_ms: float | None
    skew_ms: float | None
    cameras: dict[str, CameraStatus]
    clients: int
    recording: RecordingStatus | None
    activity: str | None
    playback: bool
    unaccepted_calibration: bool
    warnings: tuple[TrackerWarning, ...]

    @classmethod
    def of(cls, message: pb.GetStatusResponse) -> Self:
        return cls._copied(
            message,
            state=pb.PipelineState.Name(message.state).removeprefix("PIPELINE_STATE_").lower(),
            cameras={camera.name: CameraStatus._copied(camera) for camera in message.cameras},
            recording=RecordingStatus.within(message) if message.HasField("recording") else None,
            warnings=warnings_in(message),
        )


@dataclass(frozen=True)
class StoredTarget(_Reply):
    frame: int
    time_ns: int
    status: Status

    @classmethod
    def of(cls, message: pb.StoreTargetResponse) -> Self:
        return cls._copied(message, status=status_of(message.status))


def rig_of(message: pb.GetRigResponse) -> Rig:
    return Rig.model_validate(tomllib.loads(message.toml))
