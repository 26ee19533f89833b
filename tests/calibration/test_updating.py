"""Profiles outlive networks, and learn from later samples."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cockpit_gaze.api import Method
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.calibration.updating import adapted, load_profile, refined
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.gazenet.lab_model import LabModel
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import Profile, TrackingPipeline

RELEASED = Path(__file__).parents[1] / "released"


class Retrained(Gazenet):
    """Other weights have other errors and other features."""

    def __init__(self):
        super().__init__()
        self.fingerprint = "retrained"

    def predict(self, *arguments):
        prediction = super().predict(*arguments)
        gaze = Angles(prediction.gaze.yaw_deg + 4, 0.9 * prediction.gaze.pitch_deg)
        return replace(prediction, gaze=gaze, features=prediction.features[::-1])


def samples_of(tracker, frame_sets, targets):
    return [CalibrationSample.of(tracker.rig, tracker.track(frames), targets[frames.number]) for frames in frame_sets]


def error_deg(samples):
    return np.mean([angle_between_deg(sample.gaze.direction, sample.direction) for sample in samples])


def unlit(rig):
    return rig.model_copy(update={"lamps_mm": []})


def test_a_profile_of_these_networks_is_used_as_it_is(rig, profile):
    assert adapted(profile, rig, Gazenet()) is profile


def test_other_networks_refit_a_profile_from_its_pictures(rig, profile, stills, still_targets, caplog):
    gazenet = Retrained()
    fresh = adapted(profile, rig, gazenet)
    assert "refitted from its pictures" in caplog.text
    assert (fresh.network, fresh.snapshots, fresh.carried_over) == ("retrained", profile.snapshots, False)
    assert error_deg(samples_of(TrackingPipeline(rig, fresh, gazenet), stills[::4], still_targets)) < 0.35
    assert error_deg(samples_of(TrackingPipeline(unlit(rig), fresh, gazenet), stills[::4], still_targets)) < 1.5


@pytest.mark.parametrize(
    ("network", "hybrid_stays", "glints_stay"),
    [("network", False, True), ("landmarks_network", False, True), ("iris_network", True, False)],
)
def test_no_correction_outlives_the_network_that_it_was_fitted_to(
    rig, profile, network, hybrid_stays, glints_stay, caplog
):
    stale = profile.model_copy(update={network: "earlier", "snapshots": []})
    with pytest.raises(GazeError, match="was made with other networks"):
        TrackingPipeline(rig, stale)
    carried = adapted(stale, rig, Gazenet())
    assert "holds no pictures. Its eye model is kept; calibrate again" in caplog.text
    assert (carried.glints.eyes, carried.carried_over) == (profile.glints.eyes, True)
    assert (bool(carried.hybrid.correction), bool(carried.glints.correction)) == (hybrid_stays, glints_stay)


def test_a_released_profile_opens_with_its_eye_model(rig, stills, still_targets, tmp_path):
    stored, profile = (
        json.loads((RELEASED / "profile.json").read_text()),
        load_profile(RELEASED / "profile.json", rig, Gazenet()),
    )
    assert (stored["version"], profile.head_size) == (1, stored["head_size"])
    assert stored["glints"]["eyes"].items() <= profile.glints.eyes.model_dump(mode="json").items()
    samples = samples_of(TrackingPipeline(rig, profile), stills[::3], still_targets)
    assert error_deg(samples) < 0.6 < error_deg(samples_of(TrackingPipeline(rig), stills[::3], still_targets))
    profile.save(tmp_path / "again.json")
    assert Profile.load(tmp_path / "again.json") == profile


def test_a_released_profile_still_corrects_the_hybrid_but_not_through_a_second_change(rig, stills, still_targets):
    profile = load_profile(RELEASED / "profile.json", rig, Gazenet())
    carried, without = (
        error_deg(samples_of(TrackingPipeline(unlit(rig), each), stills[::2], still_targets))
        for each in (profile, None)
    )
    assert carried < 0.9 * without
    assert profile.carried_to(rig, "retrained").hybrid.released_shifts_deg is None


def test_a_released_lab_model_and_its_profile_open(rig, stills, still_targets):
    """The model is linear, to be small, and knows only these stills."""
    gazenet = LabModel(RELEASED / "lab-model.onnx", rig)
    profile = load_profile(RELEASED / "lab-profile.json", rig, gazenet)
    samples = samples_of(TrackingPipeline(unlit(rig), profile, gazenet), stills[::3], still_targets)
    assert {sample.gaze.method for sample in samples} == {Method.LAB_MODEL}
    assert error_deg(samples) < 7
    assert error_deg(samples_of(TrackingPipeline(rig, profile, gazenet), stills[::3], still_targets)) < 0.8


@pytest.mark.parametrize(("lamps", "drift_px"), [(True, 45), (False, 110)])
def test_looks_at_known_points_undo_a_drift_at_other_points(rig, profile, stills, still_targets, lamps, drift_px):
    rig = rig if lamps else unlit(rig)
    drifted = {frame: replace(each, y_px=each.y_px + drift_px) for frame, each in still_targets.items()}
    before_deg = error_deg(samples_of(TrackingPipeline(rig, profile), stills[10:18:2], drifted))
    for sample in samples_of(TrackingPipeline(rig, profile), stills[9:18:2], drifted):
        profile = refined(profile, rig, [sample])
    assert error_deg(samples_of(TrackingPipeline(rig, profile), stills[10:18:2], drifted)) < 0.65 * before_deg


def test_a_point_that_was_not_looked_at_refines_nothing(rig, profile, stills, still_targets):
    with pytest.raises(GazeError, match=r"the gaze was \d\d\.\d° from that point"):
        refined(profile, rig, samples_of(TrackingPipeline(rig, profile), stills[9:10], {9: still_targets[17]}))
