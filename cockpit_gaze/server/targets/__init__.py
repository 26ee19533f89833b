"""The screens' target pages, and all that runs on them: clients' scenes, calibration and validation."""

from cockpit_gaze.server.targets.displays import Displays
from cockpit_gaze.server.targets.procedures import Procedures

__all__ = ["Displays", "Procedures"]
