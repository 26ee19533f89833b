"""The ViT+FPN hybrid, and the normalised crops that it reads."""

from cockpit_gaze.gazenet.reader import Gazenet, Reading

__all__ = ["Gazenet", "Reading"]
