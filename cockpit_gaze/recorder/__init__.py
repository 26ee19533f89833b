"""Writes what the service sees to folders that stay readable whenever the writing stops, and reads them back."""

from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.recorder.replay import ReplayTracker
from cockpit_gaze.sessions.log import RecordedLog

__all__ = ["RecordedLog", "Recorder", "ReplayTracker"]
