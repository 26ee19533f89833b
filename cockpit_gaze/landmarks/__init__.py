"""Finds the operator's face, places its landmarks, and follows the head from frame to frame."""

from cockpit_gaze.landmarks.face_model import Face
from cockpit_gaze.landmarks.head import FaceObservation, Head
from cockpit_gaze.landmarks.head_tracker import HeadTracker

__all__ = ["Face", "FaceObservation", "Head", "HeadTracker"]
