"""The cockpit model: its file, its frame of reference, and its cameras, screens and rays."""

from cockpit_gaze.rig.area import CockpitArea, ScreenArea, Surfaces
from cockpit_gaze.rig.camera import BaslerSource, Camera, WebcamSource
from cockpit_gaze.rig.file import Rig
from cockpit_gaze.rig.geometry import Angles, Array
from cockpit_gaze.rig.screen import Screen, ScreenPoint, point_looked_at
from cockpit_gaze.rig.view import View

__all__ = [
    "Angles",
    "Array",
    "BaslerSource",
    "Camera",
    "CockpitArea",
    "Rig",
    "Screen",
    "ScreenArea",
    "ScreenPoint",
    "Surfaces",
    "View",
    "WebcamSource",
    "point_looked_at",
]
