"""Three-camera gaze tracking for cockpit simulators."""
