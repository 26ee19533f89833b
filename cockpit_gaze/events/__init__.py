"""From a stream of gaze directions to a steadier one, and to fixations, saccades and blinks."""

from cockpit_gaze.events.detector import EventDetector
from cockpit_gaze.events.gaze_filter import GazeFilter

__all__ = ["EventDetector", "GazeFilter"]
