from dataclasses import replace

import numpy as np
import pytest

import cockpit_gaze
from cockpit_gaze.api import Status
from cockpit_gaze.calibration.person import calibrate_person
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.calibration.updating import adapted
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.rig import Angles, Rig
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.rig.saving import rig_toml
from cockpit_gaze.tracking import Profile, TrackingPipeline, TrackingResult
from cockpit_gaze.tracking.fusion import fused_views
from cockpit_gaze.tracking.methods import glint_estimate, hybrid_estimate
from tests.recordings import copy_stills

NETWORK = Gazenet().fingerprint


@pytest.fixture(scope="module")
def samples(rig, stills):
    return list(map(TrackingPipeline(rig, every_view=True).track, stills))


def without_glints(samples):
    return [replace(sample, gaze=replace(sample.gaze, rays=None)) for sample in samples]


def by_hybrid(samples, profile):
    return [
        fused_views([hybrid_estimate(each, profile.hybrid) for each in sample.gaze.predictions]).direction
        for sample in samples
    ]


def by_glints(rig, samples, profile):
    return [glint_estimate(s.gaze.rays, s.head, rig, profile.glints).direction for s in samples if s.gaze.rays]


def disagreement_deg(directions, others):
    return np.mean([angle_between_deg(*pair) for pair in zip(directions, others, strict=True)])


def test_glints_bring_the_held_out_error_under_half_a_degree(rig, samples, still_targets):
    result = calibrate_person(rig, samples, still_targets, NETWORK)
    assert (result.targets, result.rejected) == (27, ())
    assert result.held_out_deg < 0.5 < result.uncorrected_deg


@pytest.mark.parametrize("lamps", [True, False])
def test_about_two_errors_in_three_are_inside_the_uncertainty(rig, stills, samples, still_targets, lamps):
    rig, inside = rig if lamps else rig.model_copy(update={"lamps_mm": []}), []
    for fold in range(4):
        seen = [each for each in (samples if lamps else without_glints(samples)) if each.frame % 4 != fold]
        for sample in map(
            TrackingPipeline(rig, calibrate_person(rig, seen, still_targets, NETWORK).profile).track, stills[fold::4]
        ):
            wanted = CalibrationSample.of(rig, sample, still_targets[sample.frame]).direction
            inside.append(angle_between_deg(sample.gaze.direction, wanted) < sample.gaze.uncertainty_deg)
    assert 0.5 < np.mean(inside) < 0.9


def test_an_offset_and_a_gain_are_undone(rig, samples, still_targets, profile):
    def skewed(sample):
        predictions = tuple(
            replace(each, gaze=Angles(0.85 * each.gaze.yaw_deg + 5, 1.15 * each.gaze.pitch_deg - 4))
            for each in sample.gaze.predictions
        )
        return replace(sample, gaze=replace(sample.gaze, predictions=predictions))

    other = without_glints(map(skewed, samples))
    fitted = calibrate_person(rig, other, still_targets, NETWORK).profile
    assert fitted.glints is None
    assert disagreement_deg(by_hybrid(samples, profile), by_hybrid(other, profile)) > 4
    assert disagreement_deg(by_hybrid(samples, profile), by_hybrid(other, fitted)) < 0.5


@pytest.mark.parametrize("glints", [True, False])
def test_targets_that_were_not_looked_at_are_named_and_left_out(rig, samples, still_targets, profile, glints):
    wrong = {n: replace(still_targets[n], x_px=still_targets[n].x_px + 700) for n in (0, 13, 21)}
    result = calibrate_person(rig, samples if glints else without_glints(samples), still_targets | wrong, NETWORK)
    assert result.rejected == tuple(wrong.values())
    assert not calibrate_person(rig, samples if glints else without_glints(samples), still_targets, NETWORK).rejected
    assert disagreement_deg(by_hybrid(samples, profile), by_hybrid(samples, result.profile)) < 0.4
    if glints:
        assert disagreement_deg(by_glints(rig, samples, profile), by_glints(rig, samples, result.profile)) < 0.1


@pytest.mark.parametrize(("tilt_deg", "low_deg", "high_deg"), [(4, 2.5, 3.1), (30, 4, 9)])
def test_a_face_that_seems_tilted_is_levelled_by_a_few_degrees_at_most(
    rig, samples, still_targets, profile, tilt_deg, low_deg, high_deg
):
    tilt = Angles(0, tilt_deg).rotation()
    tilted = [replace(each, head=replace(each.head, rig_from_head=each.head.rig_from_head @ tilt)) for each in samples]
    other = calibrate_person(rig, tilted, still_targets, NETWORK).profile
    ours, theirs = (Angles.of_rotation(each.levelled(tilted[13].head).rig_from_head) for each in (profile, other))
    assert low_deg < ours.pitch_deg - theirs.pitch_deg < high_deg


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_targets_are_refused(rig, samples, still_targets, seed):
    shuffled = dict(zip(np.random.default_rng(seed).permutation(27).tolist(), still_targets.values(), strict=True))
    with pytest.raises(GazeError, match="the gaze does not follow the targets"):
        calibrate_person(rig, samples, shuffled, NETWORK)


@pytest.mark.parametrize("glints", [True, False])
@pytest.mark.parametrize("slip", [1, -1, 3])
def test_targets_under_the_wrong_frame_numbers_are_refused(rig, samples, still_targets, slip, glints):
    slipped = {frame + slip: target for frame, target in still_targets.items()}
    kept = [each for each in (samples if glints else without_glints(samples)) if each.frame in slipped]
    with pytest.raises(GazeError, match=f"fits the target of frame .{abs(slip)} far better"):
        calibrate_person(rig, kept, slipped, NETWORK)


def test_pixels_of_a_smaller_screen_are_refused(rig, samples, still_targets):
    smaller = {n: replace(each, x_px=each.x_px / 1.5, y_px=each.y_px / 1.5) for n, each in still_targets.items()}
    with pytest.raises(GazeError, match="more than a person's eyes can explain"):
        calibrate_person(rig, samples, smaller, NETWORK)


def test_a_few_targets_in_one_corner_do_not_overrule_the_glints_elsewhere(rig, stills, samples, still_targets):
    result = calibrate_person(rig, samples[:5], still_targets, NETWORK)
    assert set(result.profile.screens) == {1}
    for sample in map(TrackingPipeline(rig, result.profile).track, stills[18:]):
        assert angle_between_deg(sample.gaze.direction, samples[sample.frame].gaze.direction) < 3


def test_too_few_targets_are_refused_with_the_reason(rig, samples, still_targets):
    lost = [TrackingResult(frame, None, Status.NO_FACE) for frame in range(4, 27)]
    with pytest.raises(GazeError, match="5 different targets, but has 4; 23 frames were no_face"):
        calibrate_person(rig, samples[:4] + lost, still_targets, NETWORK)


def test_a_rig_without_screens_calibrates_on_named_points(rig, stills, still_targets, tmp_path):
    chosen = 0, 5, 9, 13, 17, 21, 26
    points = [{"name": f"Switch {each}", "position_mm": rig.target_mm(still_targets[each]).tolist()} for each in chosen]
    bare, folder = Rig(cameras=rig.cameras, lamps_mm=rig.lamps_mm, points=points), copy_stills(tmp_path / "a", chosen)
    (folder / "rig.toml").write_text(rig_toml(bare))
    (folder / "targets.csv").write_text(
        "frame,point\n" + "".join(f"{n}, switch\N{NO-BREAK SPACE}{each}\n" for n, each in enumerate(chosen))
    )
    fit = cockpit_gaze.calibrate(folder)
    assert (fit.targets, set(fit.profile.screens), fit.remarks(bare)) == (7, set(), [])
    fit.profile.save(tmp_path / "p.json")
    tracker = TrackingPipeline(bare, profile := Profile.load(tmp_path / "p.json"))
    unseen = [CalibrationSample.of(rig, tracker.track(stills[each]), still_targets[each]) for each in (2, 11, 15, 24)]
    assert np.mean([each.error_deg for each in unseen]) < 0.4 < fit.uncorrected_deg

    refitted = adapted(profile.model_copy(update={"network": "older"}), bare, Gazenet())
    assert not refitted.carried_over
    moved = Rig(**dict(bare) | {"points": [points[0] | {"position_mm": (0, 0, -500)}]})
    with pytest.raises(GazeError, match='point "Switch 0" is new or has changed'):
        profile.check_rig(moved, "p.json")
    (folder / "targets.csv").write_text("frame,point\n0,lever\n")
    with pytest.raises(GazeError, match="line 2: the rig has no point 'lever'"):
        cockpit_gaze.calibrate(folder)
