"""The Python SDK. It reaches the tracker through gRPC alone, and loads neither OpenCV nor the networks."""

from cockpit_gaze.api import Status, TrackerWarning
from cockpit_gaze.clients.sdk.asynchronous import AsyncGazeClient
from cockpit_gaze.clients.sdk.blocking import GazeClient
from cockpit_gaze.clients.sdk.clock import ClockOffset, now_ns
from cockpit_gaze.clients.sdk.connection import ServiceError
from cockpit_gaze.clients.sdk.newest import Newest
from cockpit_gaze.clients.sdk.presentation import Presentation
from cockpit_gaze.clients.sdk.replies import RecordingStatus, ServiceStatus, StoredTarget
from cockpit_gaze.clients.sdk.results import Calibration, DriftCheck, Validation
from cockpit_gaze.clients.sdk.samples import AngleSample, Gap, GazeSample
from cockpit_gaze.rig import ScreenPoint

__all__ = [
    "AngleSample",
    "AsyncGazeClient",
    "Calibration",
    "ClockOffset",
    "DriftCheck",
    "Gap",
    "GazeClient",
    "GazeSample",
    "Newest",
    "Presentation",
    "RecordingStatus",
    "ScreenPoint",
    "ServiceError",
    "ServiceStatus",
    "Status",
    "StoredTarget",
    "TrackerWarning",
    "Validation",
    "now_ns",
]
