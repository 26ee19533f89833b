"""The glint method and its fall back to the hybrid, on the demo's rendered pilot."""

from dataclasses import replace
from itertools import pairwise, product
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from cockpit_gaze.api import Method
from cockpit_gaze.api.sample import Movement
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.tracking import TrackingPipeline, methods
from cockpit_gaze.tracking.fusion import Estimate, GlintFallback, accepts_glints, fused_methods, fused_views
from cockpit_gaze.tracking.methods import glint_estimate, hybrid_estimate
from cockpit_gaze.tracking.profile import HybridProfile
from tests.recordings import DEMO, rows, true_gaze

FLIGHT, STILLS = rows(DEMO / "flight/targets.csv"), rows(DEMO / "calibration/targets.csv")
ELSEWHERE = [(x, y, -700.0) for x in (-90.0, 420.0) for y in (-40.0, 330.0)]


def without_glints(frames):
    """Takes away everything that is bright and only a few pixels wide."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    opened = {name: cv2.morphologyEx(image, cv2.MORPH_OPEN, disc) for name, image in frames.images.items()}
    return replace(
        frames,
        images={
            name: np.where(image - opened[name] > 25, opened[name], image) for name, image in frames.images.items()
        },
    )


def errors_deg(rig, samples, truths):
    return [angle_between_deg(each.gaze.direction, true_gaze(rig, truths[each.frame])) for each in samples]


def from_predictions(predictions, profile):
    return fused_views([hybrid_estimate(each, profile) for each in predictions])


def with_a_biased_hybrid(profile, yaw_deg):
    stored = profile.hybrid.model_dump()
    for row in stored["correction"]["rows"]:
        row["residual_deg"] = row["residual_deg"][0] + yaw_deg, row["residual_deg"][1]
    return profile.model_copy(update={"hybrid": HybridProfile(**stored)})


def test_glints_give_the_gaze_and_the_pupil(rig, flight, profile):
    samples = [
        each for each in map(TrackingPipeline(rig, profile).track, flight) if not float(FLIGHT[each.frame]["blink"])
    ]
    assert {sample.gaze.method for sample in samples} == {Method.GLINTS}
    assert np.mean(errors_deg(rig, samples, FLIGHT)) < 0.7
    truths = [float(FLIGHT[sample.frame]["pupil_diameter_mm"]) for sample in samples]
    assert [sample.pupil_diameter_mm for sample in samples] == pytest.approx(truths, abs=0.2)


def test_a_dead_lamp_does_no_harm(rig, stills, profile):
    with_one_more = rig.model_copy(update={"lamps_mm": [*rig.lamps_mm, (0.0, 115.0, -700.0)]})
    samples = list(map(TrackingPipeline(with_one_more, profile).track, stills[9:18]))
    assert {sample.gaze.method for sample in samples} == {Method.GLINTS}
    assert np.mean(errors_deg(rig, samples, STILLS)) < 0.5


@pytest.mark.parametrize("fault", ["no lamps listed", "lamps listed elsewhere", "no glints"])
def test_without_the_lamps_glints_the_hybrid_answers_and_says_so(rig, stills, profile, fault):
    lamps = {"no lamps listed": [], "lamps listed elsewhere": ELSEWHERE}
    tracker = TrackingPipeline(rig.model_copy(update={"lamps_mm": lamps.get(fault, rig.lamps_mm)}), profile)
    samples = [tracker.track(without_glints(frames) if fault == "no glints" else frames) for frames in stills[9:18]]
    assert {(sample.gaze.method, sample.pupil_diameter_mm) for sample in samples} == {(Method.HYBRID, None)}
    # Painting the glints out also changes the pictures that the hybrid was calibrated on.
    assert np.mean(errors_deg(rig, samples, STILLS)) < (1.4 if fault == "no glints" else 0.9)


def test_without_lamps_the_calibrated_hybrid_holds_on_frames_that_it_was_not_fitted_to(rig, flight, profile):
    tracker = TrackingPipeline(rig.model_copy(update={"lamps_mm": []}), profile)
    samples = [each for each in map(tracker.track, flight) if not float(FLIGHT[each.frame]["blink"])]
    assert {len(sample.gaze.predictions) for sample in samples} == {2}
    assert np.mean(errors_deg(rig, samples, FLIGHT)) < 2


def towards(yaw_deg, uncertainty_deg, method=Method.HYBRID, confirmed=False):
    return Estimate(Angles(yaw_deg, 0).direction(), uncertainty_deg, method, confirmed)


def yaw_of(estimate):
    return Angles.of_direction(estimate.direction).yaw_deg


def test_estimates_are_weighted_by_their_inverse_variance():
    views = fused_views([towards(0, 1), towards(1, 2)])
    assert (yaw_of(views), views.uncertainty_deg) == pytest.approx((0.2, 0.9**0.5), abs=1e-3)
    both = fused_methods(towards(0, 1), towards(1, 0.5, Method.GLINTS))
    assert (yaw_of(both), both.uncertainty_deg, both.method) == pytest.approx((0.8, 0.2**0.5, Method.GLINTS), abs=1e-3)


@pytest.mark.parametrize(
    ("yaw_deg", "uncertainty_deg", "confirmed", "accepted"),
    [(4, 0.3, False, True), (4.5, 0.3, False, False), (20, 0.3, True, True), (0, 3.1, True, False)],
)
def test_glints_are_accepted_if_they_agree_or_are_confirmed(yaw_deg, uncertainty_deg, confirmed, accepted):
    assert accepts_glints(towards(0, 1), towards(yaw_deg, uncertainty_deg, Method.GLINTS, confirmed)) == accepted


def test_the_hybrids_offset_is_learnt_as_fast_at_any_frame_rate():
    prediction = SimpleNamespace(observation=SimpleNamespace(camera=SimpleNamespace(name="centre")), opening_mm=9.0)

    def learnt_deg(rate_hz):
        fallback, hybrid = GlintFallback(), towards(0, 1)
        for number in range(rate_hz // 10 + 1):
            fallback.learn(number * 10**9 // rate_hz, prediction, hybrid, towards(2 * (number > 0), 0.2))
        return yaw_of(fallback.corrected(10**8, [prediction], [hybrid], hybrid))

    assert [learnt_deg(rate_hz) for rate_hz in (30, 60, 240)] == pytest.approx([1.61] * 3, abs=0.01)


def test_losing_the_glints_makes_no_jump(rig, flight, profile, monkeypatch):
    biased = with_a_biased_hybrid(profile, 6)
    tracker = TrackingPipeline(rig, biased)
    before = [tracker.track(frames) for frames in flight[:20]][-1].gaze
    monkeypatch.setattr(methods, "matched", lambda *_: None)  # painting them out would change the hybrid's view too
    after, fresh = tracker.track(flight[20]).gaze, TrackingPipeline(rig, biased).track(flight[20]).gaze
    assert (before.method, after.method) == (Method.GLINTS, Method.HYBRID)
    assert angle_between_deg(before.direction, after.direction) < 0.8
    assert angle_between_deg(before.direction, fresh.direction) > 2
    rng = np.random.default_rng(0)  # noise, or the same pictures ten seconds later would be those of frozen cameras
    images = {
        name: cv2.add(image, rng.integers(0, 7, image.shape, np.uint8)) for name, image in flight[20].images.items()
    }
    later = tracker.track(replace(flight[20], time_ns=10**10, images=images)).gaze
    assert angle_between_deg(later.direction, from_predictions(later.predictions, biased.hybrid).direction) < 0.05


def test_half_shut_lids_that_hide_the_glints_give_no_gaze_from_the_hybrid(rig, flight):
    half_shut = [
        each for each in map(TrackingPipeline(rig).track, flight[30:44]) if float(FLIGHT[each.frame]["blink"]) == 0.5
    ]
    assert len(half_shut) == 2
    assert all(each.gaze is None or each.gaze.method is Method.GLINTS for each in half_shut)


def test_glints_that_are_plainly_right_overrule_the_hybrid(rig, stills, profile):
    samples = list(map(TrackingPipeline(rig, with_a_biased_hybrid(profile, 13)).track, stills[9:18]))
    assert {sample.gaze.method for sample in samples} == {Method.GLINTS}
    assert np.mean(errors_deg(rig, samples, STILLS)) < 0.5


@pytest.mark.parametrize("calibrated", [True, False])
def test_views_that_contradict_each_other_never_lower_the_uncertainty(rig, stills, profile, calibrated):
    first, second = TrackingPipeline(rig, every_view=True).track(stills[10]).gaze.predictions
    hybrid = profile.hybrid if calibrated else None
    alone = from_predictions([first], hybrid)
    assert from_predictions([first, first], hybrid).uncertainty_deg < alone.uncertainty_deg
    for off_deg, ratio in product((12, 30, 60), (0.7, 1, 1.5)):
        wrong = replace(second, gaze=Angles(second.gaze.yaw_deg + off_deg, 0), sd_deg=ratio * first.sd_deg)
        both, other = from_predictions([first, wrong], hybrid), from_predictions([wrong], hybrid)
        assert both.uncertainty_deg >= min(alone.uncertainty_deg, other.uncertainty_deg)
        assert both.uncertainty_deg > 0.4 * max(
            angle_between_deg(both.direction, each.direction) for each in (alone, other)
        )


def test_glints_of_a_view_from_another_moment_leave_the_gaze_uncertain(rig, stills, profile):
    tracker = TrackingPipeline(rig, profile)
    sample = tracker.track(stills[10])
    own = sample.gaze.rays
    turned = own.circles + np.array([[0, 0, 0], [0, 0.002, 0]])[:, None, None]  # 1.4 mm at the eyes
    stale = glint_estimate(replace(own, circles=unit(turned)), sample.head, rig, profile.glints)
    assert sample.gaze.uncertainty_deg < 1 < 10 < stale.uncertainty_deg


def test_a_video_has_a_steadier_gaze_and_events_and_stills_have_neither(rig, flight, stills, profile):
    samples = list(map(TrackingPipeline(rig, profile).track, flight))
    movements = [event.movement for sample in samples for event in sample.events]
    assert (movements.count(Movement.SACCADE), movements.count(Movement.BLINK)) == (2, 1)
    raw, filtered = (
        np.median([angle_between_deg(a.direction, b.direction) for a, b in pairwise(filter(None, rays))])
        for rays in zip(*((each.gaze, each.filtered) for each in samples), strict=True)
    )
    assert filtered < 0.8 * raw
    assert all((sample.filtered is None) == (sample.gaze is None) for sample in samples)
    ending = TrackingPipeline(rig, profile)
    events = [ending.track(replace(frames, last=frames.number == 9)).events for frames in flight[:10]]
    assert [event.movement for event in events[-1]] == [Movement.FIXATION]
    still = TrackingPipeline(rig).track(stills[13])
    assert (still.filtered, still.events) == (None, ())


@pytest.mark.parametrize("start", [20, 23, 26, 29])
def test_half_shut_lids_give_no_wrong_gaze_where_a_few_glints_remain(rig, flight, profile, start):
    samples = list(map(TrackingPipeline(rig, profile).track, flight[start:43]))
    target = samples[-1].gaze.direction
    assert all(angle_between_deg(each.gaze.direction, target) < 1.5 for each in samples[-8:] if each.gaze)
