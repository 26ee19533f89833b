"""A simulated chair under the safety layer, whose wheels or laser lie in one way each."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from cockpit_gaze.clients.wheelchair.chair import RELEASED, STILL, Chair, Pose, Velocity
from cockpit_gaze.clients.wheelchair.maps import OccupancyMap
from cockpit_gaze.clients.wheelchair.safety.supervisor import SafetySupervisor, TimedCommand
from cockpit_gaze.clients.wheelchair.simulation.world import World
from cockpit_gaze.clients.wheelchair.state import StopReason

ROOM = OccupancyMap(np.ones((110, 90), bool), 0.05, Pose(-1.5 - 2j))
LONG_CORRIDOR = OccupancyMap(np.ones((800, 30), bool), 0.05, Pose(-20 - 0.75j))
AHEAD, TURN = Velocity(0.5, 0), Velocity(0.25, 0.7)


def same(value):
    return value


def first_stop(commands, wheels=same, scan=same, motors=same, floor=ROOM):
    """Its cause and time, if there is one. Each command lasts 0.1 s."""
    world, supervisor = World(Chair(), floor, Pose(), np.random.default_rng(0)), SafetySupervisor(Chair(), None)
    for step, command in enumerate(commands):
        supervisor.on_wheels(wheels(world.wheels(time_s := step / 10, RELEASED)))
        supervisor.on_scan(scan(world.scan(time_s)))
        assert step or supervisor.arm(time_s) is None
        if (decision := supervisor.check(TimedCommand(time_s, command), time_s)).stop:
            assert (decision.velocity, supervisor.armed) == (STILL, False)
            assert supervisor.check(TimedCommand(time_s, command), time_s).stop is decision.stop
            return decision.stop, time_s
        world.advance(motors(decision.velocity), 0.1)
    return None


def scaled(speed, turn):
    return lambda velocity: Velocity(speed * velocity.speed_m_s, turn * velocity.left_rad_s)


def speeds_reversed(wheels):
    return replace(wheels, velocity=scaled(-1, -1)(wheels.velocity))


def angles_reversed(wheels):
    return replace(wheels, odometry=Pose(-wheels.odometry.position_m.conjugate(), -wheels.odometry.heading_rad))


@pytest.mark.parametrize(
    ("command", "fault", "within_s"),
    [
        (AHEAD, {"wheels": speeds_reversed}, 0.5),
        (AHEAD, {"wheels": angles_reversed}, 0.7),
        (TURN, {"motors": scaled(1, -1)}, 0.5),
        (AHEAD, {"motors": scaled(0, 0)}, 2),
        (Velocity(0.2, 0), {"motors": scaled(3, 1)}, 1),
        (STILL, {"motors": lambda _: AHEAD}, 0.5),
    ],
)
def test_wheels_that_contradict_the_command_disarm(command, fault, within_s):
    stop, time_s = first_stop([command] * 30, **fault)
    assert (stop, time_s <= within_s) == (StopReason.COMMAND_MISMATCH, True)


def frozen():
    scans = []
    return lambda scan: scans.append(scan) or replace(scans[0], time_s=scan.time_s)


def upside_down(scan):
    return replace(scan, ranges_m=scan.ranges_m[::-1], no_echo=scan.no_echo[::-1])


@pytest.mark.parametrize(("command", "scan"), [(AHEAD, frozen()), (TURN, frozen()), (TURN, upside_down)])
def test_wheels_that_contradict_the_laser_disarm(command, scan):
    stop, time_s = first_stop([command] * 30, scan=scan)
    assert (stop, time_s <= 1.5) == (StopReason.LASER_MISMATCH, True)


def test_a_sluggish_chair_whose_scans_come_late_may_weave():
    scans = deque(maxlen=2)

    def late(scan):
        scans.append(scan)
        return replace(scans[0], time_s=scan.time_s)

    weaving = [Velocity(0.3, turn) for turn in (0.78, -0.78, -0.78, 0.78, 0, 0.78, -0.78) for _ in range(7)]
    assert first_stop(weaving, scan=late) is None
    assert first_stop(weaving, motors=scaled(0.6, 0.6)) is None


def test_a_person_who_walks_ahead_in_a_bare_corridor_is_no_contradiction():
    def following(scan):
        return replace(scan, ranges_m=np.where(np.abs(scan.bearings_rad) < 0.2, 1.0, scan.ranges_m))

    assert first_stop([AHEAD] * 50, scan=following, floor=LONG_CORRIDOR) is None


def test_a_chair_may_be_armed_while_its_own_joystick_still_drives_it():
    world, supervisor = World(Chair(), LONG_CORRIDOR, Pose(), np.random.default_rng(0)), SafetySupervisor(Chair(), None)
    for step in range(30):
        supervisor.on_wheels(world.wheels(time_s := step / 10, RELEASED))
        supervisor.on_scan(world.scan(time_s))
        assert step != 15 or supervisor.arm(time_s) is None
        supervisor.check(TimedCommand(time_s, STILL), time_s)
        world.advance(STILL if supervisor.armed else Velocity(0.8, 0), 0.1)
    assert supervisor.armed
