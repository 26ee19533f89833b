from collections import deque
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.api.sample import Movement
from cockpit_gaze.events import EventDetector, GazeFilter
from cockpit_gaze.rig import Angles
from tests.events.signals import Script

FIXATION, SACCADE, BLINK = Movement
MS = 1_000_000
RATES_HZ = [25, 30, 60, 120, 500]


def movements(signal):
    return [event.movement for event in signal.events()]


def objects_held(value):
    if isinstance(value, list | tuple | deque):
        return 1 + sum(map(objects_held, value))
    return 1 + sum(map(objects_held, getattr(value, "__dict__", {}).values()))


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("noise_deg", [0.02, 0.3, 1.5])
@pytest.mark.parametrize("unevenness", [0, 0.5])
def test_a_saccade_is_found_and_measured(rate_hz, noise_deg, unevenness):
    script = Script(-5, 3).hold(1000).saccade(20).hold(1000)
    before, saccade, after = script.sampled(rate_hz, noise_deg, unevenness=unevenness).events()
    assert (before.movement, saccade.movement, after.movement) == (FIXATION, SACCADE, FIXATION)
    assert (before.end_ns, after.start_ns) == (saccade.start_ns, saccade.end_ns)
    assert (saccade.start_ns / MS, saccade.end_ns / MS) == pytest.approx((1000, 1065), abs=10 + 500 / rate_hz)
    assert (before.gaze.yaw_deg, before.gaze.pitch_deg) == pytest.approx((-5, 3), abs=0.05 + noise_deg / 2)
    assert (saccade.gaze.yaw_deg, saccade.amplitude_deg) == pytest.approx((15, 20), abs=30 / rate_hz + 2 * noise_deg)
    assert 200 < saccade.peak_speed_deg_s < 600
    assert before.amplitude_deg is before.peak_speed_deg_s is None


def test_yaw_has_no_seam_behind_the_operator():
    (fixation,) = Script(180).hold(1000).sampled().events()
    assert abs(fixation.gaze.yaw_deg) == pytest.approx(180, abs=0.1)


@pytest.mark.parametrize("rate_hz", [25, 60, 250])
@pytest.mark.parametrize("noise_deg", [0, 0.02, 0.3, 1.5])
def test_noise_alone_is_one_fixation(rate_hz, noise_deg):
    assert movements(Script().hold(5000).sampled(rate_hz, noise_deg)) == [FIXATION]


@pytest.mark.parametrize("noisy_deg", [0.5, 1.0])
def test_losing_and_regaining_the_glints_invents_no_saccade_and_hides_none(noisy_deg):
    signal = (
        Script().hold(6000).saccade(1.5).hold(500).sampled(60, lambda ms: np.where(ms // 2000 == 1, noisy_deg, 0.1))
    )
    assert movements(signal) == [FIXATION, SACCADE, FIXATION]


def test_quick_saccades_stay_apart_in_heavy_noise():
    script = Script().hold(1000).saccade(25).hold(140).saccade(-25).hold(500)
    assert movements(script.sampled(60, 1.0)) == [FIXATION, SACCADE, FIXATION, SACCADE, FIXATION]


def test_the_wobble_after_a_saccade_is_no_second_one():
    script = Script().hold(500).saccade(10).hold(6).pursue(12, -60).hold(500)
    _, saccade, fixation = script.sampled(500, 0.02).events()
    assert (saccade.movement, fixation.movement) == (SACCADE, FIXATION)
    assert fixation.start_ns - saccade.end_ns > 12 * MS


@pytest.mark.parametrize("noise_deg", [0.02, 0.5])
def test_one_wild_sample_is_no_saccade(noise_deg):
    signal = Script().hold(2000).sampled(60, noise_deg)
    signal.measured[60] = Angles(8, 0).direction()
    assert movements(signal) == [FIXATION]


@pytest.mark.parametrize("speed_deg_s", [5, 15, 30])
def test_pursuit_is_no_event(speed_deg_s):
    before, after = Script(-20).hold(500).pursue(1500, speed_deg_s).hold(500).sampled(60, 0.05).events()
    assert before.movement is after.movement is FIXATION
    assert (before.end_ns / MS, after.start_ns / MS) == pytest.approx((500, 2000), abs=120)


def test_a_saccade_is_found_within_pursuit():
    assert movements(Script().pursue(1000, 15).saccade(4).pursue(1000, 15).sampled()) == [SACCADE]


def test_a_noisy_trackers_drift_during_a_head_turn_stays_in_the_fixation():
    _, saccade, fixation = Script().hold(1500).saccade(40).pursue(400, 0, -7).hold(400).sampled(30, 0.3).events()
    assert (fixation.movement, fixation.start_ns) == (FIXATION, saccade.end_ns)


def test_a_creep_is_cut_into_fixations():
    yaws_deg = [event.gaze.yaw_deg for event in Script().pursue(20_000, 1).sampled().events()]
    assert len(yaws_deg) >= 4
    assert max(np.diff(yaws_deg)) < 5


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_a_blink_takes_in_the_lids_pull_on_the_gaze(rate_hz):
    script = Script().hold(1000).pursue(50, 0, -100).hold(150, "closed").pursue(100, 0, 50).hold(1000)
    before, blink, after = script.sampled(rate_hz, 0.05).events()
    assert (before.movement, blink.movement, after.movement) == (FIXATION, BLINK, FIXATION)
    assert (blink.start_ns / MS, blink.end_ns / MS) == pytest.approx((1000, 1300), abs=45)
    assert blink.gaze is None


@pytest.mark.parametrize(
    ("spells", "expected"),
    [
        ([(200, "lost")], [FIXATION, FIXATION]),
        ([(50, "lost")], [FIXATION]),
        ([(16, "closed")], [FIXATION]),
        ([(900, "closed")], [FIXATION, FIXATION]),
        ([(50, "closed"), (300, "lost")], [FIXATION, FIXATION]),
        ([(400, "closed"), (16, "fixation"), (400, "closed")], [FIXATION, FIXATION]),
        ([(100, "closed"), (16, "fixation"), (100, "closed")], [FIXATION, BLINK, FIXATION]),
        ([(16, "lost"), (100, "closed"), (16, "lost")], [FIXATION, BLINK, FIXATION]),
        ([(100, "closed"), (300, "fixation"), (100, "closed")], [FIXATION, BLINK, FIXATION, BLINK, FIXATION]),
    ],
)
def test_only_a_short_closure_is_a_blink(spells, expected):
    script = Script().hold(1008)
    for ms, label in spells:
        script.hold(ms, label)
    assert movements(script.hold(1000).sampled()) == expected


def test_a_closure_of_unknown_length_is_no_blink():
    assert movements(Script().hold(200, "closed").hold(500).hold(200, "closed").sampled()) == [FIXATION]


def test_a_move_during_a_gap_in_time_is_no_saccade():
    detector, events = EventDetector(), []
    for time_ms in [*range(0, 500, 20), *range(2000, 2500, 20)]:
        events += detector.step(time_ms * MS, Angles(10 * (time_ms > 1000), 0).direction(), False)
    events += detector.finish()
    assert [(e.movement, e.start_ns / MS, e.end_ns / MS) for e in events] == [
        (FIXATION, 0, 480),
        (FIXATION, 2000, 2480),
    ]


def test_a_looped_recording_gives_the_same_events_again():
    signal, detector = Script().hold(500).saccade(9).hold(300).hold(99, "closed").hold(300).sampled(), EventDetector()
    events = [event for _ in range(2) for sample in signal.samples() for event in detector.step(*sample)]
    assert [*events, *detector.finish()] == 2 * signal.events()
    assert detector.finish() == ()


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("noise_deg", [0.05, 1.0])
def test_events_are_final_soon_after_they_end(rate_hz, noise_deg):
    script = Script().hold(1000).saccade(15).hold(500).hold(150, "closed").hold(500).hold(500, "lost")
    detector, samples = EventDetector(), script.sampled(rate_hz, noise_deg).samples()
    delays_ms = [(sample[0] - event.end_ns) / MS for sample in samples for event in detector.step(*sample)]
    assert len(delays_ms) == 5
    assert 0 <= min(delays_ms) <= max(delays_ms) <= 350


@pytest.mark.parametrize(
    "script", [Script().hold(40_000), Script().pursue(40_000, 30), Script().hold(40_000, "closed")]
)
def test_memory_does_not_grow(script):
    detector, gaze_filter, sizes = EventDetector(), GazeFilter(), []
    for index, (time_ns, direction, closed) in enumerate(script.sampled().samples()):
        detector.step(time_ns, direction, closed)
        gaze_filter.step(time_ns, direction)
        if index % 300 == 299:
            sizes.append(objects_held([detector, gaze_filter]))
    assert max(sizes) < 1.5 * sizes[0]


SPELLS = st.tuples(
    st.sampled_from(["gaze", "gaze", "gaze", "closed", "lost", "nan"]),
    st.integers(1, 30),
    st.sampled_from([0, 1, 2 * MS, 8 * MS, 17 * MS, 40 * MS, 100 * MS, 101 * MS]),
    st.floats(-180, 180),
    st.sampled_from([0, 0.02, 1.5, 60]),
)


@given(st.lists(SPELLS, min_size=5, max_size=20), st.sampled_from([0, 1_800_000_000 * 10**9]))
def test_any_input_gives_ordered_finite_events_from_the_past(spells, first_ns):
    detector, gaze_filter, random = EventDetector(), GazeFilter(), np.random.default_rng(0)
    events, time_ns = [], first_ns
    for kind, count, interval_ns, yaw_deg, noise_deg in spells:
        for _ in range(count):
            time_ns += interval_ns
            seen = Angles(*random.normal((yaw_deg, 0), noise_deg)).direction()
            direction = {"gaze": seen, "nan": np.full(3, np.nan)}.get(kind)
            events += detector.step(time_ns, direction, kind == "closed")
            assert not events or events[-1].end_ns <= time_ns
            steadied = gaze_filter.step(time_ns, direction)
            assert np.linalg.norm(steadied) == pytest.approx(1) if kind == "gaze" else steadied is None
    events += detector.finish()
    assert all(a.end_ns <= b.start_ns for a, b in pairwise(events))
    for event in events:
        assert first_ns <= event.start_ns < event.end_ns <= time_ns
        assert event.movement is BLINK or np.isfinite(event.gaze.direction()).all()
        assert event.movement is not SACCADE or 0 < event.peak_speed_deg_s < np.inf
