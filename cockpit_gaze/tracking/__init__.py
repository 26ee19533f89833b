"""From a frame set to a sample: head, hybrid, the person's profile, and the ray into the rig."""

from cockpit_gaze.tracking.pipeline import TrackingPipeline
from cockpit_gaze.tracking.profile import Profile
from cockpit_gaze.tracking.sample import Gaze, TrackingResult

__all__ = ["Gaze", "Profile", "TrackingPipeline", "TrackingResult"]
