"""Writes what the service sees to folders that stay readable whenever the writing stops."""

from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.recorder.replay import ReplayTracker

__all__ = ["Recorder", "ReplayTracker"]
