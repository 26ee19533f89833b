from dataclasses import replace

import numpy as np
import pytest

from cockpit_gaze.api import Status
from cockpit_gaze.calibration import calibrate_person
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import Sample, Tracker
from cockpit_gaze.tracking.fusion import fused


@pytest.fixture(scope="module")
def samples(rig, stills):
    return list(map(Tracker(rig).track, stills))


def disagreement_deg(samples, profile, other_samples, other_profile):
    pairs = zip(samples, other_samples, strict=True)
    directions = ((fused(a.gaze.readings, profile)[0], fused(b.gaze.readings, other_profile)[0]) for a, b in pairs)
    return np.mean([angle_between_deg(*pair) for pair in directions])


def test_an_offset_and_a_gain_are_undone(rig, samples, still_targets, profile):
    def skewed(sample):
        readings = tuple(
            replace(each, gaze=Angles(0.85 * each.gaze.yaw_deg + 5, 1.15 * each.gaze.pitch_deg - 4))
            for each in sample.gaze.readings
        )
        return replace(sample, gaze=replace(sample.gaze, readings=readings))

    other = list(map(skewed, samples))
    result = calibrate_person(rig, other, still_targets)
    assert result.uncorrected_deg > 4
    assert disagreement_deg(samples, profile, other, result.profile) < 0.4


def test_targets_that_were_not_looked_at_do_little_harm(rig, samples, still_targets, profile):
    targets = still_targets | {2: still_targets[6], 13: still_targets[22], 20: still_targets[24]}
    assert disagreement_deg(samples, profile, samples, calibrate_person(rig, samples, targets).profile) < 0.4


@pytest.mark.parametrize(("tilt_deg", "low_deg", "high_deg"), [(4, 2.5, 3.1), (30, 4, 9)])
def test_a_face_that_seems_tilted_is_levelled_by_a_few_degrees_at_most(
    rig, samples, still_targets, profile, tilt_deg, low_deg, high_deg
):
    tilt = Angles(0, tilt_deg).rotation()
    tilted = [replace(each, head=replace(each.head, rig_from_head=each.head.rig_from_head @ tilt)) for each in samples]
    other = calibrate_person(rig, tilted, still_targets).profile
    ours, theirs = (Angles.of_rotation(each.levelled(tilted[13].head).rig_from_head) for each in (profile, other))
    assert low_deg < ours.pitch_deg - theirs.pitch_deg < high_deg


def test_shuffled_targets_are_refused(rig, samples, still_targets):
    shuffled = dict(zip(np.random.default_rng(0).permutation(27).tolist(), still_targets.values(), strict=True))
    with pytest.raises(GazeError, match="the gaze does not follow the targets"):
        calibrate_person(rig, samples, shuffled)


def test_too_few_targets_are_refused_with_the_reason(rig, samples, still_targets):
    lost = [Sample(frame, None, Status.NO_FACE) for frame in range(4, 27)]
    with pytest.raises(GazeError, match="5 different targets, but has 4; 23 frames were no_face"):
        calibrate_person(rig, samples[:4] + lost, still_targets)
