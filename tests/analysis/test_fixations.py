import numpy as np
import pytest

from cockpit_gaze.analysis.fixations import find_blinks, find_fixations
from cockpit_gaze.analysis.spans import Spans
from cockpit_gaze.api.sample import Movement
from cockpit_gaze.events import EventDetector
from cockpit_gaze.events.glances import sample_ends_s
from cockpit_gaze.rig.geometry import unit
from tests.events.signals import Script


@pytest.mark.parametrize(("rate_hz", "noise_deg"), [(30, 0.1), (60, 0), (60, 0.3), (60, 1.0), (250, 0.1)])
def test_a_whole_session_gives_the_events_that_the_live_detector_does(rate_hz, noise_deg):
    script = Script()
    for sign, speed in zip((1, -1) * 3, (10, 10, 20, 20, 30, 30), strict=True):
        script.hold(400).saccade(10 * sign).hold(300).saccade(0, 10 * sign).pursue(1000, -speed * sign)
        script.saccade(0, -10 * sign).hold(400).hold(150, "closed").hold(400).hold(300, "lost").hold(300).saccade(
            8 * sign
        )
    signal = script.hold(300).sampled(rate_hz, noise_deg)
    time_s, seen = signal.times_ns / 1e9, ~np.isin(signal.labels, ("closed", "lost"))
    samples, directions = Spans(time_s, sample_ends_s(time_s)), np.where(seen[:, None], signal.measured, np.nan)
    closed = samples[signal.labels == "closed"]
    found = find_fixations(samples, np.zeros_like(directions), directions, closed).spans

    live = [each for each in signal.events() if each.movement is Movement.FIXATION]
    fixating = Spans.covering((each.start_ns / 1e9, each.end_ns / 1e9) for each in live).index_at(time_s) >= 0
    assert len(found) == pytest.approx(len(live), abs=3)
    assert np.mean((found.index_at(time_s) >= 0) == fixating) > 0.9
    assert np.mean(found.index_at(time_s[signal.labels == "pursuit"]) >= 0) < 0.1
    assert len(find_blinks(Spans.of_steps(seen, np.append(time_s, samples.ends_s[-1])), closed)) == 6


@pytest.mark.parametrize("distance_mm", [350, 700, 3000, 1e9])
@pytest.mark.parametrize("seat_mm", [0, 530])
def test_eyes_that_hold_a_target_at_any_distance_while_the_head_leans_are_fixating(distance_mm, seat_mm):
    time_s, detector = np.arange(60) / 60, EventDetector()
    eyes_mm = np.outer(time_s - 0.5, (100, 0, 0))
    to_target_mm = np.array([0, 0, -distance_mm]) - eyes_mm
    rays = unit(to_target_mm), np.linalg.norm(to_target_mm, axis=1)
    for at_s, eye_mm, direction, reach_mm in zip(time_s, eyes_mm, *rays, strict=True):
        assert not detector.step(round(at_s * 1e9), direction, False, eye_mm, reach_mm)
    (live,) = detector.finish()
    assert (live.movement, live.end_ns - live.start_ns) == (Movement.FIXATION, pytest.approx(1e9, rel=0.05))

    samples, eyes_mm[:, 0] = Spans(time_s, sample_ends_s(time_s)), eyes_mm[:, 0] + seat_mm
    found = find_fixations(samples, eyes_mm, rays[0], Spans.covering([]), rays[1])
    assert found.spans.lengths_s == pytest.approx([1])


@pytest.mark.parametrize("seed", range(20))
def test_spans_behave_as_sets_of_moments(seed):
    rng, moments_s = np.random.default_rng(seed), np.arange(40) + 0.5
    pairs = [np.sort(rng.integers(0, 40, (rng.integers(4), 2)), axis=1) for _ in range(2)]
    (a, b), (in_a, in_b) = (
        map(Spans.covering, pairs),
        [((p[:, :1] < moments_s) & (moments_s < p[:, 1:])).any(0) for p in pairs],
    )
    for spans, expected in (a, in_a), (a & b, in_a & in_b), (a - b, in_a & ~in_b):
        np.testing.assert_array_equal(spans.index_at(moments_s) >= 0, expected)
        np.testing.assert_allclose(spans.covered_s(moments_s - 0.5, moments_s + 0.5), expected)
