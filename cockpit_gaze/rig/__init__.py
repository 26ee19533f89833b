"""The cockpit model: its file, its frame of reference, and its cameras, screens and rays."""

from cockpit_gaze.rig.area import Area, NamedPoint, Panel, PanelArea, PanelPoint, ScreenArea
from cockpit_gaze.rig.camera import BaslerSource, Camera, WebcamSource
from cockpit_gaze.rig.file import Rig
from cockpit_gaze.rig.geometry import Angles, Array
from cockpit_gaze.rig.screen import Screen, ScreenPoint
from cockpit_gaze.rig.surfaces import Hit, Hits, Surfaces
from cockpit_gaze.rig.view import View

__all__ = [
    "Angles",
    "Area",
    "Array",
    "BaslerSource",
    "Camera",
    "Hit",
    "Hits",
    "NamedPoint",
    "Panel",
    "PanelArea",
    "PanelPoint",
    "Rig",
    "Screen",
    "ScreenArea",
    "ScreenPoint",
    "Surfaces",
    "View",
    "WebcamSource",
]
