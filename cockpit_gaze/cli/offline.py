"""Going: import from cockpit_gaze.library.recordings."""

from cockpit_gaze.library.recordings import calibrate as calibrated

__all__ = ["calibrated"]
