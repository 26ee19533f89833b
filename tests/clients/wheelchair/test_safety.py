"""The safety layer in scripted time, where a deadline can be held to the millisecond."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cockpit_gaze.clients import Status
from cockpit_gaze.clients.wheelchair.chair import RELEASED, STILL, Chair, Pose, Velocity
from cockpit_gaze.clients.wheelchair.safety.gaze import GazeWatchdog
from cockpit_gaze.clients.wheelchair.safety.supervisor import SafetySupervisor, TimedCommand
from cockpit_gaze.clients.wheelchair.simulation.world import BEARINGS_RAD, World, corridor
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample, LaserScan, StopReason, WheelState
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
    watch, script = GazeWatchdog(shown_line()), "o" * 10 + script
    for ms in range(-360, 40 * (len(script) - 9)):
        if ms % 40 == 0 and (letter := script[ms // 40 + 9]) != ".":
            watch.update(EyeHeadSample(ms / 1000, *KINDS[letter]), ms / 1000)
        if (stop := watch.stop(ms / 1000)) and ms >= 0:
            return ms, stop
    return None


@pytest.mark.parametrize(
    ("script", "stop"),
    [
        ("." * 20, (300, StopReason.GAZE_LOST)),
        ("x" * 20, (300, StopReason.GAZE_LOST)),
        ("n" * 20, (300, StopReason.GAZE_LOST)),
        ("h" * 20, (300, StopReason.GAZE_LOST)),
        ("c" * 20, (700, StopReason.EYES_SHUT)),
        ("hh" + "c" * 20, (700, StopReason.EYES_SHUT)),
        ("hccccccccch" + "o" * 20, None),
        ("hhhhh" + "o" * 20, None),  # a blink with one eye covered
        ("x" * 6 + "c" * 20, (300, StopReason.GAZE_LOST)),
        ("h" * 6 + "c" * 20, (300, StopReason.GAZE_LOST)),
        ("c" * 10 + "x" * 9, (440, StopReason.GAZE_LOST)),
        ("c" * 10 + "h" * 9, (560, StopReason.GAZE_LOST)),
        ("cc" + "." * 20, (380, StopReason.GAZE_LOST)),
        ("c" * 12 + "o" + "c" * 12, (700, StopReason.EYES_SHUT)),
        ("xo" * 20, (300, StopReason.GAZE_LOST)),
        ("od", (80, StopReason.LOOK_DOWN)),
        ("ob", (80, StopReason.LOOK_DOWN)),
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
    watch = GazeWatchdog(shown_line())
    for step in range(11):
        watch.update(EyeHeadSample(step / 10, *KINDS["o"]), step / 10)
    watch.update(EyeHeadSample(time_s, *KINDS["o"]), 1.0)
    assert (watch.stop(1.2), watch.stop(1.33)) == (None, StopReason.GAZE_LOST)


def scan(time_s, ranges_m=3.0, no_echo=False):
    return LaserScan(time_s, BEARINGS_RAD, ranges_m + np.zeros(682), no_echo | np.zeros(682, bool))


def sense(supervisor, time_s, velocity=STILL):
    supervisor.on_wheels(WheelState(time_s, Pose(), velocity, RELEASED))
    supervisor.on_scan(scan(time_s))


def armed(chair=None, velocity=STILL):
    supervisor = SafetySupervisor(chair or Chair(), None)
    sense(supervisor, 0, velocity)
    assert supervisor.arm(0) is None
    return supervisor


def with_beams(value_m, first=320, end=360, around_m=3.0):
    ranges_m = np.full(682, around_m)
    ranges_m[first:end] = value_m
    return ranges_m


def test_nothing_moves_until_it_is_armed_and_it_cannot_be_armed_blind():
    supervisor = SafetySupervisor(Chair(), None)
    assert (supervisor.arm(-1), supervisor.armed) == (StopReason.CHAIR, False)
    sense(supervisor, 0)
    assert supervisor.check(TimedCommand(0, CRUISE), 0).stop is StopReason.DISARMED
    supervisor.arm(0)
    assert supervisor.check(TimedCommand(0, CRUISE), 0).velocity == CRUISE


@given(st.floats(), st.floats(), st.floats() | st.just(0.0), st.floats() | st.just(0.1), st.floats() | st.just(0.0))
def test_whatever_comes_in_what_goes_out_is_slow_forward_and_fresh(speed, turn, proposed_s, now_s, measured):
    supervisor = armed()
    supervisor.on_wheels(WheelState(0, Pose(), Velocity(0 * measured, 0), RELEASED))
    decision = supervisor.check(TimedCommand(proposed_s, Velocity(speed, turn)), now_s)
    assert 0 <= decision.velocity.speed_m_s <= 0.5
    assert abs(decision.velocity.left_rad_s) <= 0.78
    valid = all(map(math.isfinite, (speed, turn, measured))) and 0 <= now_s < 0.25 and 0 <= now_s - proposed_s < 0.25
    assert (decision.stop is None) == valid
    assert valid or decision.velocity == STILL


@pytest.mark.parametrize(
    ("late", "stop"), [("scan", StopReason.SCAN_STALE), ("wheels", StopReason.CHAIR), ("plan", StopReason.PLANNER)]
)
def test_what_is_stale_stops_at_250_ms(late, stop):
    supervisor, times_s = armed(), {"scan": 0.2, "wheels": 0.2, "plan": 0.2, late: 0}
    supervisor.on_wheels(WheelState(times_s["wheels"], Pose(), STILL, RELEASED))
    supervisor.on_scan(scan(times_s["scan"]))
    assert [supervisor.check(TimedCommand(times_s["plan"], CRUISE), now_s).stop for now_s in (0.249, 0.25)] == [
        None,
        stop,
    ]


def test_a_clock_that_steps_back_stops_for_good():
    supervisor = armed()
    assert supervisor.check(TimedCommand(-5, CRUISE), -5).stop is StopReason.CLOCK
    sense(supervisor, 1)
    assert (supervisor.arm(1), supervisor.armed) == (StopReason.CLOCK, False)


@pytest.mark.parametrize(("fault_s", "after"), [(0.3, None), (2.2, StopReason.DISARMED)])
def test_a_short_fault_is_a_pause_and_a_long_one_disarms(fault_s, after):
    supervisor, stops = armed(), []
    for time_s in np.arange(0.1, fault_s + 1, 0.1):
        sense(supervisor, time_s)
        if time_s < fault_s:
            supervisor.on_scan(None)
        stops.append(supervisor.check(TimedCommand(time_s, CRUISE), time_s).stop)
    assert (stops[0], stops[-1]) == (StopReason.SCAN_FAULTY, after)
    assert stops[-7] is not None


@pytest.mark.parametrize(
    ("ranges_m", "no_echo", "stop"),
    [
        (with_beams(0.3), False, StopReason.OBSTACLE),
        (with_beams(0.03, 340, 341), False, StopReason.OBSTACLE),
        (with_beams(0.01), False, StopReason.OBSTACLE),  # inside the outline
        (with_beams(0.5), False, None),
        (with_beams(math.nan, 338, 342), False, None),
        (with_beams(math.nan), False, StopReason.SCAN_FAULTY),
        (with_beams(math.inf), False, StopReason.SCAN_FAULTY),
        (with_beams(-1), False, StopReason.SCAN_FAULTY),
        (with_beams(math.nan), True, StopReason.NO_ECHO),
        (with_beams(math.nan, around_m=5.0), True, StopReason.NO_ECHO),  # a black coat before a far wall
        (np.full(682, math.nan), True, StopReason.NO_ECHO),
    ],
)
def test_what_is_near_or_unknown_ahead_stops(ranges_m, no_echo, stop):
    supervisor = armed()
    supervisor.on_scan(scan(0, ranges_m, np.isnan(ranges_m) & no_echo))
    assert supervisor.check(TimedCommand(0, CRUISE), 0).stop is stop


def test_a_corridor_that_runs_out_of_range_is_clear_and_a_hall_only_by_choice():
    with np.errstate(divide="ignore"):
        walls_m = 0.6 / np.abs(np.sin(BEARINGS_RAD))
    for chair, ranges_m in (
        (Chair(), np.where(walls_m < 5, walls_m, np.nan)),
        (Chair(no_echo_is_clear=True), with_beams(np.nan, 0, 600)),
    ):
        supervisor = armed(chair)
        supervisor.on_scan(scan(0, ranges_m, np.isnan(ranges_m)))
        assert supervisor.check(TimedCommand(0, CRUISE), 0).stop is None


@pytest.mark.parametrize(
    ("velocity", "stop"),
    [
        ((0.5, 0), None),
        ((0.5, 0.1), None),
        ((0, -0.7), None),
        ((0, 0.1), StopReason.BLIND_SIDE),
        ((0.3, 0.5), StopReason.BLIND_SIDE),
    ],
)
@pytest.mark.parametrize("left", [1, -1])
def test_the_chair_does_not_swing_towards_a_side_that_gives_no_distances(velocity, stop, left):
    supervisor = armed()
    supervisor.on_scan(scan(0, with_beams(math.nan, 480, 600)[::left]))
    assert supervisor.check(TimedCommand(0, Velocity(velocity[0], left * velocity[1])), 0).stop is stop


def test_a_long_corridor_behind_the_laser_does_not_forbid_a_turn():
    supervisor = armed()
    supervisor.on_scan(scan(0, ranges_m := with_beams(math.nan, 630, 682), np.isnan(ranges_m)))
    assert supervisor.check(TimedCommand(0, Velocity(0.3, 0.6)), 0).stop is None


def test_a_scan_that_was_held_up_is_placed_where_the_chair_was():
    supervisor = armed()
    supervisor.on_wheels(WheelState(0.2, Pose(0.1), CRUISE, RELEASED))
    supervisor.on_scan(scan(0, with_beams(0.42)))
    assert supervisor.check(TimedCommand(0.2, CRUISE), 0.2).stop is StopReason.OBSTACLE


def test_an_error_of_the_chair_between_two_checks_stops_it():
    supervisor = armed()
    supervisor.on_wheels(replace(supervisor.wheels, healthy=False))
    sense(supervisor, 0)
    assert supervisor.check(TimedCommand(0, CRUISE), 0).stop is StopReason.CHAIR


def test_a_process_that_was_frozen_wakes_disarmed():
    sense(supervisor := armed(), 60)
    assert supervisor.check(TimedCommand(60, CRUISE), 60).stop is StopReason.DISARMED


def test_braking_distance_is_that_of_the_present_speed_too():
    for present, stop in ((STILL, None), (CRUISE, StopReason.OBSTACLE)):
        supervisor = armed(velocity=present)
        supervisor.on_scan(scan(0, with_beams(0.3)))
        assert supervisor.check(TimedCommand(0, Velocity(0.1, 0)), 0).stop is stop


def test_a_post_beside_the_chair_is_remembered_when_the_laser_no_longer_sees_it():
    supervisor = armed()
    supervisor.on_scan(scan(0, with_beams(0.4, 594, 598)))  # to the laser's left
    supervisor.on_wheels(replace(supervisor.wheels, odometry=Pose(0.35)))
    supervisor.on_scan(scan(0))
    assert [supervisor.check(TimedCommand(0, Velocity(0, turn)), 0).stop for turn in (-0.5, 0.7)] == [
        None,
        StopReason.OBSTACLE,
    ]


@settings(max_examples=20)
@given(
    st.integers(0, 999),
    st.lists(st.tuples(st.floats(0, 2), st.floats(-2, 2), st.integers(2, 25)), min_size=4, max_size=8),
)
def test_no_commands_can_drive_the_chair_into_a_wall(seed, commands):
    chair = Chair()
    world, supervisor, time_s = World(chair, corridor(0).floor, Pose(1.5), np.random.default_rng(seed)), armed(chair), 0
    for speed_m_s, left_rad_s, steps in commands:
        for _ in range(steps):
            supervisor.on_wheels(world.wheels(time_s := time_s + 0.1, RELEASED))
            supervisor.on_scan(world.scan(time_s))
            sent = supervisor.check(TimedCommand(time_s, Velocity(speed_m_s, left_rad_s)), time_s).velocity
            world.advance(sent, 0.05)
            world.advance(sent, 0.05)
            assert world.clearance_m > 0
            assert supervisor.armed
