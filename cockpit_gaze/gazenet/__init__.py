"""Reads the eyes: the ViT+FPN hybrid on normalised crops, and an eye model on pupil, limbus and glints."""

from cockpit_gaze.gazenet.eye_model import EyeModel
from cockpit_gaze.gazenet.glints import EyeRays
from cockpit_gaze.gazenet.hybrid import Gazenet, GazePrediction

__all__ = ["EyeModel", "EyeRays", "GazePrediction", "Gazenet"]
