"""Checks of a lab's cameras and computer, each with its remedy."""

from cockpit_gaze.doctor.cameras import camera_findings, listed_cameras
from cockpit_gaze.doctor.finding import Finding
from cockpit_gaze.doctor.tracker import tracker_findings

__all__ = ["Finding", "camera_findings", "listed_cameras", "tracker_findings"]
