"""The Python SDK. It reaches the tracker through gRPC alone, and loads neither OpenCV nor the networks."""

from cockpit_gaze.api import Status
from cockpit_gaze.clients.samples import AngleSample, GazeSample, ServiceStatus
from cockpit_gaze.clients.sdk import AsyncGazeClient, GazeClient, ServiceError

__all__ = ["AngleSample", "AsyncGazeClient", "GazeClient", "GazeSample", "ServiceError", "ServiceStatus", "Status"]
