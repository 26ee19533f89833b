"""Going: import from cockpit_gaze.library.tracker."""

from cockpit_gaze.library.tracker import load_pipeline as tracker_for

__all__ = ["tracker_for"]
