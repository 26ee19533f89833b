"""Scripted timelines, with no camera and no clock."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.capture.device import CameraFrame
from cockpit_gaze.capture.synchronisation import GRACE_NS, SILENCE_NS, FrameSynchroniser
from tests.recordings import CAMERAS

MS, PERIOD_NS, BEGIN_NS = 1_000_000, 40_000_000, 10**10
seeds = st.integers(0, 2**32)


def grouped(arrivals, end_ns=0):
    """Each frame set with the time at which it closed. An arrival is a time, a camera, and a shot or a loss."""
    grouper, closed, now_ns = FrameSynchroniser(CAMERAS, PERIOD_NS, BEGIN_NS), [], BEGIN_NS
    arrivals = sorted(arrivals, key=lambda arrival: arrival[0])
    for arrival_ns, name, what in [*arrivals, (end_ns or arrivals[-1][0] + 1, None, None)]:
        while now_ns < arrival_ns:
            while frames := grouper.take(now_ns):
                closed.append((frames, now_ns))
            now_ns = min(grouper.due_ns(), arrival_ns)
        if name:
            (grouper.add if isinstance(what, CameraFrame) else grouper.skip)(name, what, now_ns)
    return closed


def pulse(number, name, latency_ns=10 * MS, offset_ns=0, tolerance_ns=5 * MS, trigger=None, skipped=0):
    time_ns = BEGIN_NS + number * PERIOD_NS + int(offset_ns)
    return time_ns + int(latency_ns), name, CameraFrame(np.array([number]), time_ns, tolerance_ns, trigger, skipped)


@given(seeds, st.floats(0, 0.6), st.integers(2, 900), st.booleans())
def test_no_set_mixes_moments_or_repeats_a_picture(seed, loss, worst_latency_ms, numbered):
    random, arrivals = np.random.default_rng(seed), []
    for name in CAMERAS:
        free_ns = 0
        for number in np.flatnonzero(random.random(40) >= loss).tolist():
            latency_ns = random.integers(MS, worst_latency_ms * MS)
            # With numbered triggers, times alone could not tell the moments apart.
            extra = {"trigger": number, "tolerance_ns": 3 * PERIOD_NS} if numbered else {}
            arrival_ns, _, shot = pulse(number, name, latency_ns, random.integers(MS), **extra)
            arrivals.append((free_ns := max(arrival_ns, free_ns + 1), name, shot))
    frame_sets = [frames for frames, _ in grouped(arrivals)]
    moments = [{int(image[0]) for image in frames.images.values()} for frames in frame_sets if frames.images]
    assert all(len(moment) == 1 for moment in moments)
    assert (np.diff([min(moment) for moment in moments]) > 0).all()
    assert (np.diff([frames.time_ns for frames in frame_sets]) > 0).all()
    steps = np.diff([-1, *(frames.number for frames in frame_sets)])
    assert steps.tolist() == [frames.dropped_before + 1 for frames in frame_sets]
    assert all(sorted([*frames.images, *frames.faults]) == sorted(CAMERAS) for frames in frame_sets)


@given(seeds)
def test_working_cameras_lose_nothing_and_wait_for_nothing(seed):
    random = np.random.default_rng(seed)
    arrivals = [
        pulse(n, name, random.integers(MS, 35 * MS), random.integers(MS)) for n in range(20) for name in CAMERAS
    ]
    closed = grouped(arrivals)
    assert [len(frames.images) for frames, _ in closed] == [3] * 20
    assert [at_ns for _, at_ns in closed] == [max(each[0] for each in arrivals[3 * n : 3 * n + 3]) for n in range(20)]


@given(st.lists(st.integers(0, PERIOD_NS - 1), min_size=3, max_size=3))
def test_free_running_cameras_settle_near_their_least_skew(phases_ns):
    arrivals = [
        pulse(number, name, offset_ns=phase_ns, tolerance_ns=PERIOD_NS)
        for number in range(20)
        for name, phase_ns in zip(CAMERAS, phases_ns, strict=True)
    ]
    settled = [frames for frames, _ in grouped(arrivals)][3:]
    least_ns = PERIOD_NS - max(np.diff([*sorted(phases_ns), min(phases_ns) + PERIOD_NS]))
    assert len(settled) >= 15
    assert all(len(frames.images) == 3 and frames.skew_ns <= least_ns + PERIOD_NS // 5 for frames in settled)


def test_a_silent_camera_is_waited_for_once_and_rejoins_though_it_is_the_slowest():
    arrivals = [pulse(number, name) for number in range(60) for name in CAMERAS[1:]]
    arrivals += [pulse(number, "left", 30 * MS) for number in [*range(5), *range(50, 60)]]
    closed = grouped(arrivals)
    waits_ns = [at_ns - frames.time_ns - 10 * MS for frames, at_ns in closed]
    assert (waits_ns[5], set(waits_ns[8:50])) == (PERIOD_NS + GRACE_NS, {0})
    assert [closed[number][0].faults["left"].split(":")[0] for number in (5, 45)] == ["late", "frozen"]
    assert [len(frames.images) for frames, _ in closed[51:]] == [3] * 9


def test_a_lost_picture_costs_one_set_and_no_wait():
    arrivals = [pulse(number, name) for number in range(3) for name in CAMERAS if (number, name) != (1, "left")]
    closed = grouped([*arrivals, (BEGIN_NS + PERIOD_NS + 5 * MS, "left", "incomplete: torn")])
    assert [frames.faults for frames, _ in closed] == [{}, {"left": "incomplete: torn"}, {}]
    assert {at_ns - frames.time_ns for frames, at_ns in closed} == {10 * MS}


@pytest.mark.parametrize(("stalled", "numbers"), [(CAMERAS, [0, 1, 5, 6]), (CAMERAS[:2], list(range(7)))])
def test_a_moment_counts_as_dropped_only_if_no_set_holds_it(stalled, numbers):
    arrivals = [
        pulse(number, name, skipped=3 * (number == 5 and name in stalled))
        for number in range(7)
        for name in CAMERAS
        if name not in stalled or number not in (2, 3, 4)
    ]
    frame_sets = [frames for frames, _ in grouped(arrivals)]
    assert [frames.number for frames in frame_sets] == numbers
    assert sum(frames.dropped_before for frames in frame_sets) == 7 - len(numbers)


@pytest.mark.parametrize("latency_ms", [10, 200])
def test_empty_sets_keep_the_pace_and_give_way_to_a_returning_camera(latency_ms):
    numbers = [*range(3), *range(40, 60)]
    closed = grouped([pulse(number, name, latency_ms * MS) for number in numbers for name in CAMERAS])
    empty_ns = [frames.time_ns for frames, _ in closed if not frames.images]
    assert empty_ns[0] - closed[2][1] == PERIOD_NS + SILENCE_NS
    assert set(np.diff(empty_ns)) == {PERIOD_NS}
    assert [len(frames.images) for frames, _ in closed[-10:]] == [3] * 10
