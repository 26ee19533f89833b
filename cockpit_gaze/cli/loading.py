"""Makes a tracker from the files that a command was given."""

from pathlib import Path

from cockpit_gaze.calibration import load_profile
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.gazenet.lab_model import LabModel
from cockpit_gaze.rig import Rig
from cockpit_gaze.tracking import TrackingPipeline


def gazenet_for(rig: Rig, model: Path | None) -> Gazenet:
    return LabModel(model, rig) if model else Gazenet()


def tracker_for(rig: Rig, profile: Path | None, model: Path | None) -> TrackingPipeline:
    gazenet = gazenet_for(rig, model)
    return TrackingPipeline(rig, load_profile(profile, rig, gazenet) if profile else None, gazenet)
