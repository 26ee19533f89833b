"""The choice of an eye model, on the simulator's exact rays with noise. Nothing is rendered."""

from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from cockpit_gaze.calibration.eye_fit import EyeFit
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.gazenet.eye_model import AVERAGE_EYES
from cockpit_gaze.gazenet.glints import matched
from cockpit_gaze.gazenet.iris import EyeFeatures
from cockpit_gaze.rig import View
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.tracking.methods import eye_model_estimate

NOISE_MM = 0.012


def sample_of(rig, eyes, target, pose, rng):
    turn = pose.head.rotation()
    cameras = sorted(rig.cameras, key=lambda each: turn[:, 2] @ unit(each.view.position_mm))[:2]
    at_mm = np.array([each.position_mm for each in cameras])
    points_mm = np.array(
        [
            [[eye.pupil_seen_mm(at), eye.apparent_mm(eye.limbus_mm, at), *eye.glints_mm(at, rig.lamps)] for eye in eyes]
            for at in at_mm
        ]
    )
    middles_mm = points_mm[:, :, 1]
    frames = np.array(
        [
            [View.aimed(at, each, (40, 40), 14).view_from_rig for each in own]
            for at, own in zip(at_mm, middles_mm, strict=True)
        ]
    )
    seen_mm = (points_mm - at_mm[:, None, None]) @ frames.swapaxes(-1, -2)
    places_mm = seen_mm[..., :2] * seen_mm[:, :, 1:2, 2:] / seen_mm[..., 2:] + rng.normal(0, NOISE_MM, (2, 2, 10, 2))
    sds_mm, places_mm = np.where(np.isnan(places_mm[..., :1]), np.inf, 0.03), np.nan_to_num(places_mm)
    circles_mm = np.concatenate(
        [places_mm[:, :, :2], np.full((2, 2, 2, 1), pose.pupil_radius_mm), sds_mm[:, :, :2]], -1
    )
    glints_mm = np.concatenate([places_mm, sds_mm], axis=-1)[:, :, 2:]
    guess = AVERAGE_EYES.guess(unit(pose.target_mm - pose.eye_position_mm + rng.normal(0, 20, 3)), turn)
    rays = matched(EyeFeatures(at_mm, middles_mm, frames[:, :, :2], circles_mm, glints_mm), rig.lamps, guess, turn)
    observations = [SimpleNamespace(camera=each) for each in cameras]
    head = SimpleNamespace(observations=observations, rig_from_head=turn, eye_position_mm=pose.eye_position_mm)
    return CalibrationSample(SimpleNamespace(rays=rays), head, target, pose.target_mm)


@pytest.mark.parametrize("power_d", [None, -5.0])
def test_the_corneas_shape_is_fitted_and_spectacles_only_for_those_who_wear_them(rig, heads, power_d):
    from cockpit_gaze.simulator import scripts
    from cockpit_gaze.simulator.pilot import Pilot
    from cockpit_gaze.simulator.posing import posed
    from cockpit_gaze.simulator.wear import Wear

    rng = np.random.default_rng(3)
    pilot = Pilot.random(heads, rng, True, [Wear.SPECTACLES] if power_d else [], power_d)
    seen, unseen = (
        [sample_of(rig, posed(heads, pilot, pose).eyes, target, pose, rng) for target, pose in islice(steps, count)]
        for steps, count in ((scripts.calibration(rig, rng), 27), (scripts.leaning(rig, rng), 10))
    )
    profile = EyeFit(rig, seen).profile(np.ones(len(seen), bool))
    assert profile.eyes.asphericity == pytest.approx(pilot.eyeball.asphericity, abs=0.15)
    assert (profile.eyes.spectacles and profile.eyes.spectacles.power_d) == pytest.approx(power_d, abs=1.5)
    errors_deg = [
        angle_between_deg(eye_model_estimate(each.gaze.rays, each.head, rig, profile).direction, each.direction)
        for each in unseen
    ]
    assert np.mean(errors_deg) < (0.35 if power_d else 0.2)
