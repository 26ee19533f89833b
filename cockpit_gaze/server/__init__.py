"""The gRPC service."""

from cockpit_gaze.server.server import Server

__all__ = ["Server"]
