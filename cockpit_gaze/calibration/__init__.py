"""Fits a person's profile to frames in which they looked at known targets, and keeps it up to date."""

from cockpit_gaze.calibration.person import PersonCalibration, calibrate_person, observed
from cockpit_gaze.calibration.updating import adapted, load_profile, refined

__all__ = ["PersonCalibration", "adapted", "calibrate_person", "load_profile", "observed", "refined"]
