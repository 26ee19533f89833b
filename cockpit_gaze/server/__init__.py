"""The gRPC service, with its metrics and its outputs to LSL and opentrack."""

from cockpit_gaze.server.profiles import ProfileStore
from cockpit_gaze.server.server import Server

__all__ = ["ProfileStore", "Server"]
