"""Fits a person's profile to frames in which they looked at known targets."""

from cockpit_gaze.calibration.person import Calibration, calibrate_person

__all__ = ["Calibration", "calibrate_person"]
