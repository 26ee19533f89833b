"""The gRPC service, with its console, its target pages, its metrics and its other outputs."""

from cockpit_gaze.server.profiles import ProfileStore
from cockpit_gaze.server.server import Server

__all__ = ["ProfileStore", "Server"]
