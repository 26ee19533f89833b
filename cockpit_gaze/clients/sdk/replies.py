"""The service's answers as plain values. The messages of `gaze.proto` say what their fields mean."""

from dataclasses import dataclass, field

from cockpit_gaze.api import Status, TrackerWarning
from cockpit_gaze.api.quality import Quality
from cockpit_gaze.rig import ScreenPoint


@dataclass(frozen=True)
class CameraStatus:
    delivering: bool
    missed_frames: int
    fault: str | None


@dataclass(frozen=True)
class RecordingStatus:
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
    condition: str = ""
    notes: str = ""
    screen_frames: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class FlightDataStatus:
    simulator: str
    address: str
    gap: str | None
    gaps: int
    total_gap_s: float
    unreadable_datagrams: int
    phase: str | None
    variables: dict[str, float]
    missing: tuple[str, ...]


@dataclass(frozen=True)
class ServiceStatus:
    version: str
    state: str
    """`waiting`, `running`, `stalled` or `stopped`."""
    calibrated: bool
    profile: str | None
    profile_revision: int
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
    seat: str | None = None
    seats: tuple[str, ...] = ()
    flight_data: FlightDataStatus | None = None


@dataclass(frozen=True)
class StoredTarget:
    frame: int
    time_ns: int
    status: Status


@dataclass(frozen=True)
class ValidatedTarget:
    target: ScreenPoint | None
    gaze: ScreenPoint | None
    quality: Quality
    point: str | None
    """The name of a physical point, which has no `target` and no `gaze`."""


@dataclass(frozen=True)
class Validation:
    quality: Quality
    targets: tuple[ValidatedTarget, ...]
    warnings: tuple[str, ...]
    grade: str
    """`good`, `fair` or `failed`."""
    shortfall: str


@dataclass(frozen=True)
class Calibration:
    calibration_id: str
    targets: int
    repeats: int
    validation: Validation


@dataclass(frozen=True)
class DriftCheck:
    passed: bool
    limit_deg: float
    validation: Validation
