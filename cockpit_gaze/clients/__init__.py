"""The Python SDK. It reaches the tracker through gRPC alone, and loads neither OpenCV nor the networks."""

from cockpit_gaze.api import Status, TrackerWarning
from cockpit_gaze.api.sample import Gap, Sample
from cockpit_gaze.clients.sdk.client import AsyncGazeClient, GazeClient
from cockpit_gaze.clients.sdk.connection import ServiceError
from cockpit_gaze.clients.sdk.replies import (
    Calibration,
    DriftCheck,
    RecordingStatus,
    ServiceStatus,
    StoredTarget,
    Validation,
)
from cockpit_gaze.clients.sdk.streams import ClockOffset, Newest, now_ns
from cockpit_gaze.clients.sdk.two_way import Presentation
from cockpit_gaze.rig import ScreenPoint

__all__ = [
    "AsyncGazeClient",
    "Calibration",
    "ClockOffset",
    "DriftCheck",
    "Gap",
    "GazeClient",
    "Newest",
    "Presentation",
    "RecordingStatus",
    "Sample",
    "ScreenPoint",
    "ServiceError",
    "ServiceStatus",
    "Status",
    "StoredTarget",
    "TrackerWarning",
    "Validation",
    "now_ns",
]
