"""The safety layer in scripted time, where a deadline can be held to the millisecond."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cockpit_gaze.clients import Status
from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.motion import RELEASED, STILL, Pose, Velocity
from cockpit_gaze.clients.wheelchair.safety.gaze_watch import GazeWatch
from cockpit_gaze.clients.wheelchair.safety.guard import Guard, Proposal
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import Look, Scan, Wheels
from cockpit_gaze.clients.wheelchair.simulation.courses import corridor
from cockpit_gaze.clients.wheelchair.simulation.world import BEARINGS_RAD, World
from cockpit_gaze.rig import Angles
from tests.clients.wheelchair.scripted import shown_line

AHEAD, CRUISE = Angles(0, 0), Velocity(0.5, 0)
KINDS = {
    "o": (Status.OK, AHEAD, AHEAD),
    "d": (Status.OK, Angles(0, -20), AHEAD),
    "n": (Status.OK, Angles(math.nan, 0), AHEAD),
    "c": (Status.EYES_CLOSED, None, AHEAD),
    "h": (Status.EYES_HIDDEN, None, AHEAD),
    "b": (Status.EYES_HIDDEN, None, Angles(0, -30)),
    "x": (Status.NO_FACE, None, None),
}


def first_stop(script):
    """A letter for each 40 ms, or a dot for silence, after steady gaze that ends at 0. Gives milliseconds and cause."""
    watch, script = GazeWatch(shown_line()), "o" * 10 + script
    for ms in range(-360, 40 * (len(script) - 9)):
        if ms % 40 == 0 and (letter := script[ms // 40 + 9]) != ".":
            watch.see(Look(ms / 1000, *KINDS[letter]), ms / 1000)
        if (stop := watch.stop(ms / 1000)) and ms >= 0:
            return ms, stop
    return None


@pytest.mark.parametrize(
    ("script", "stop"),
    [
        ("." * 20, (300, Stop.GAZE_LOST)),
        ("x" * 20, (300, Stop.GAZE_LOST)),
        ("n" * 20, (300, Stop.GAZE_LOST)),
        ("h" * 20, (300, Stop.GAZE_LOST)),
        ("c" * 20, (700, Stop.EYES_SHUT)),
        ("hh" + "c" * 20, (700, Stop.EYES_SHUT)),
        ("hccccccccch" + "o" * 20, None),
        ("hhhhh" + "o" * 20, None),  # a blink with one eye covered
        ("x" * 6 + "c" * 20, (300, Stop.GAZE_LOST)),
        ("h" * 6 + "c" * 20, (300, Stop.GAZE_LOST)),
        ("c" * 10 + "x" * 9, (440, Stop.GAZE_LOST)),
        ("c" * 10 + "h" * 9, (560, Stop.GAZE_LOST)),
        ("cc" + "." * 20, (380, Stop.GAZE_LOST)),
        ("c" * 12 + "o" + "c" * 12, (700, Stop.EYES_SHUT)),
        ("xo" * 20, (300, Stop.GAZE_LOST)),
        ("od", (80, Stop.LOOK_DOWN)),
        ("ob", (80, Stop.LOOK_DOWN)),
    ],
)
def test_each_loss_of_gaze_stops_at_its_deadline(script, stop):
    assert first_stop(script) == stop


@given(st.lists(st.sampled_from(["c", "h", "x", "n", ".", "cccc", "hc", "oc", "ooh"]), min_size=20, max_size=24))
def test_no_chain_of_blinks_and_losses_outlasts_the_deadlines(parts):
    script = "".join(parts)
    ms, _ = first_stop("h" + script)
    assert ms <= 700
    if "x" in script[:6] and "o" not in script[:8]:
        assert ms <= 300


@given(st.floats() | st.just(1.0))
def test_a_sample_with_a_wrong_time_keeps_nothing_alive(time_s):
    watch = GazeWatch(shown_line())
    for step in range(11):
        watch.see(Look(step / 10, *KINDS["o"]), step / 10)
    watch.see(Look(time_s, *KINDS["o"]), 1.0)
    assert (watch.stop(1.2), watch.stop(1.33)) == (None, Stop.GAZE_LOST)


def scan(time_s, ranges_m=3.0, no_echo=False):
    return Scan(time_s, BEARINGS_RAD, ranges_m + np.zeros(682), no_echo | np.zeros(682, bool))


def sense(guard, time_s, velocity=STILL):
    guard.see_wheels(Wheels(time_s, Pose(), velocity, RELEASED))
    guard.see_scan(scan(time_s))


def armed(chair=None, velocity=STILL):
    guard = Guard(chair or Chair(), None)
    sense(guard, 0, velocity)
    assert guard.arm(0) is None
    return guard


def with_beams(value_m, first=320, end=360, around_m=3.0):
    ranges_m = np.full(682, around_m)
    ranges_m[first:end] = value_m
    return ranges_m


def test_nothing_moves_until_it_is_armed_and_it_cannot_be_armed_blind():
    guard = Guard(Chair(), None)
    assert (guard.arm(-1), guard.armed) == (Stop.CHAIR, False)
    sense(guard, 0)
    assert guard.check(Proposal(0, CRUISE), 0).stop is Stop.DISARMED
    guard.arm(0)
    assert guard.check(Proposal(0, CRUISE), 0).velocity == CRUISE


@given(st.floats(), st.floats(), st.floats() | st.just(0.0), st.floats() | st.just(0.1), st.floats() | st.just(0.0))
def test_whatever_comes_in_what_goes_out_is_slow_forward_and_fresh(speed, turn, proposed_s, now_s, measured):
    guard = armed()
    guard.see_wheels(Wheels(0, Pose(), Velocity(0 * measured, 0), RELEASED))
    verdict = guard.check(Proposal(proposed_s, Velocity(speed, turn)), now_s)
    assert 0 <= verdict.velocity.speed_m_s <= 0.5
    assert abs(verdict.velocity.left_rad_s) <= 0.78
    sound = all(map(math.isfinite, (speed, turn, measured))) and 0 <= now_s < 0.25 and 0 <= now_s - proposed_s < 0.25
    assert (verdict.stop is None) == sound
    assert sound or verdict.velocity == STILL


@pytest.mark.parametrize(("late", "stop"), [("scan", Stop.SCAN_STALE), ("wheels", Stop.CHAIR), ("plan", Stop.PLANNER)])
def test_what_is_stale_stops_at_250_ms(late, stop):
    guard, times_s = armed(), {"scan": 0.2, "wheels": 0.2, "plan": 0.2, late: 0}
    guard.see_wheels(Wheels(times_s["wheels"], Pose(), STILL, RELEASED))
    guard.see_scan(scan(times_s["scan"]))
    assert [guard.check(Proposal(times_s["plan"], CRUISE), now_s).stop for now_s in (0.249, 0.25)] == [None, stop]


def test_a_clock_that_steps_back_stops_for_good():
    guard = armed()
    assert guard.check(Proposal(-5, CRUISE), -5).stop is Stop.CLOCK
    sense(guard, 1)
    assert (guard.arm(1), guard.armed) == (Stop.CLOCK, False)


@pytest.mark.parametrize(("fault_s", "after"), [(0.3, None), (2.2, Stop.DISARMED)])
def test_a_short_fault_is_a_pause_and_a_long_one_disarms(fault_s, after):
    guard, stops = armed(), []
    for time_s in np.arange(0.1, fault_s + 1, 0.1):
        sense(guard, time_s)
        if time_s < fault_s:
            guard.see_scan(None)
        stops.append(guard.check(Proposal(time_s, CRUISE), time_s).stop)
    assert (stops[0], stops[-1]) == (Stop.SCAN_FAULTY, after)
    assert stops[-7] is not None


@pytest.mark.parametrize(
    ("ranges_m", "no_echo", "stop"),
    [
        (with_beams(0.3), False, Stop.OBSTACLE),
        (with_beams(0.03, 340, 341), False, Stop.OBSTACLE),
        (with_beams(0.01), False, Stop.OBSTACLE),  # inside the outline
        (with_beams(0.5), False, None),
        (with_beams(math.nan, 338, 342), False, None),
        (with_beams(math.nan), False, Stop.SCAN_FAULTY),
        (with_beams(math.inf), False, Stop.SCAN_FAULTY),
        (with_beams(-1), False, Stop.SCAN_FAULTY),
        (with_beams(math.nan), True, Stop.NO_ECHO),
        (with_beams(math.nan, around_m=5.0), True, Stop.NO_ECHO),  # a black coat before a far wall
        (np.full(682, math.nan), True, Stop.NO_ECHO),
    ],
)
def test_what_is_near_or_unknown_ahead_stops(ranges_m, no_echo, stop):
    guard = armed()
    guard.see_scan(scan(0, ranges_m, np.isnan(ranges_m) & no_echo))
    assert guard.check(Proposal(0, CRUISE), 0).stop is stop


def test_a_corridor_that_runs_out_of_range_is_clear_and_a_hall_only_by_choice():
    with np.errstate(divide="ignore"):
        walls_m = 0.6 / np.abs(np.sin(BEARINGS_RAD))
    for chair, ranges_m in (
        (Chair(), np.where(walls_m < 5, walls_m, np.nan)),
        (Chair(no_echo_is_clear=True), with_beams(np.nan, 0, 600)),
    ):
        guard = armed(chair)
        guard.see_scan(scan(0, ranges_m, np.isnan(ranges_m)))
        assert guard.check(Proposal(0, CRUISE), 0).stop is None


@pytest.mark.parametrize(
    ("velocity", "stop"),
    [
        ((0.5, 0), None),
        ((0.5, 0.1), None),
        ((0, -0.7), None),
        ((0, 0.1), Stop.BLIND_SIDE),
        ((0.3, 0.5), Stop.BLIND_SIDE),
    ],
)
@pytest.mark.parametrize("left", [1, -1])
def test_the_chair_does_not_swing_towards_a_side_that_gives_no_distances(velocity, stop, left):
    guard = armed()
    guard.see_scan(scan(0, with_beams(math.nan, 480, 600)[::left]))
    assert guard.check(Proposal(0, Velocity(velocity[0], left * velocity[1])), 0).stop is stop


def test_a_long_corridor_behind_the_laser_does_not_forbid_a_turn():
    guard = armed()
    guard.see_scan(scan(0, ranges_m := with_beams(math.nan, 630, 682), np.isnan(ranges_m)))
    assert guard.check(Proposal(0, Velocity(0.3, 0.6)), 0).stop is None


def test_a_scan_that_was_held_up_is_placed_where_the_chair_was():
    guard = armed()
    guard.see_wheels(Wheels(0.2, Pose(0.1), CRUISE, RELEASED))
    guard.see_scan(scan(0, with_beams(0.42)))
    assert guard.check(Proposal(0.2, CRUISE), 0.2).stop is Stop.OBSTACLE


def test_an_error_of_the_chair_between_two_checks_stops_it():
    guard = armed()
    guard.see_wheels(replace(guard.wheels, healthy=False))
    sense(guard, 0)
    assert guard.check(Proposal(0, CRUISE), 0).stop is Stop.CHAIR


def test_a_process_that_was_frozen_wakes_disarmed():
    sense(guard := armed(), 60)
    assert guard.check(Proposal(60, CRUISE), 60).stop is Stop.DISARMED


def test_braking_distance_is_that_of_the_present_speed_too():
    for present, stop in ((STILL, None), (CRUISE, Stop.OBSTACLE)):
        guard = armed(velocity=present)
        guard.see_scan(scan(0, with_beams(0.3)))
        assert guard.check(Proposal(0, Velocity(0.1, 0)), 0).stop is stop


def test_a_post_beside_the_chair_is_remembered_when_the_laser_no_longer_sees_it():
    guard = armed()
    guard.see_scan(scan(0, with_beams(0.4, 594, 598)))  # to the laser's left
    guard.see_wheels(replace(guard.wheels, odometry=Pose(0.35)))
    guard.see_scan(scan(0))
    assert [guard.check(Proposal(0, Velocity(0, turn)), 0).stop for turn in (-0.5, 0.7)] == [None, Stop.OBSTACLE]


@settings(max_examples=20)
@given(
    st.integers(0, 999),
    st.lists(st.tuples(st.floats(0, 2), st.floats(-2, 2), st.integers(2, 25)), min_size=4, max_size=8),
)
def test_no_commands_can_drive_the_chair_into_a_wall(seed, commands):
    chair = Chair()
    world, guard, time_s = World(chair, corridor(0).floor, Pose(1.5), np.random.default_rng(seed)), armed(chair), 0
    for speed_m_s, left_rad_s, steps in commands:
        for _ in range(steps):
            guard.see_wheels(world.wheels(time_s := time_s + 0.1, RELEASED))
            guard.see_scan(world.scan(time_s))
            sent = guard.check(Proposal(time_s, Velocity(speed_m_s, left_rad_s)), time_s).velocity
            world.advance(sent, 0.05)
            world.advance(sent, 0.05)
            assert world.clearance_m > 0
            assert guard.armed
