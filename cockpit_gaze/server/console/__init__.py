"""The operator's web console."""

from cockpit_gaze.server.console.console import Console

__all__ = ["Console"]
