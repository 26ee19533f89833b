"""The gRPC interface: `gaze.proto`, its generated code, and the statuses that samples carry."""

from cockpit_gaze.api.status import Cause, Method, Status, TrackerWarning

DEFAULT_PORT, LOAD_PORT, CONSOLE_PORT = 50051, 50052, 8051
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
SEAT_KEY = "seat"  # in a call's metadata

__all__ = ["Cause", "Method", "Status", "TrackerWarning"]
