import math
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from whill import ComWHILL

from cockpit_gaze.clients.wheelchair.chair import STILL, Chair, Joystick, Pose, Velocity
from cockpit_gaze.clients.wheelchair.devices import hokuyo, whill
from cockpit_gaze.clients.wheelchair.devices.hokuyo import open_hokuyo
from cockpit_gaze.clients.wheelchair.devices.whill import open_whill
from cockpit_gaze.clients.wheelchair.localisation import UdpPoseSource
from cockpit_gaze.errors import GazeError
from tests.clients.wheelchair import emulators
from tests.service import until

cuts = st.lists(st.integers(0, 2500), max_size=8)
scans = st.lists(st.integers(0, 2**18 - 1), min_size=1, max_size=50)
states = st.builds(emulators.whill_state, st.tuples(*[st.integers(-100, 100)] * 2), *[st.floats(-2, 2)] * 4)


def fed(parser, data, cuts):
    edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    return [each for first, end in pairwise(edges) for each in parser.feed(data[first:end])]


def test_our_frames_are_those_of_the_makers_package():
    with emulators.Whill() as chair, closing((theirs := ComWHILL(chair.path)).com):
        ours = b""
        for front, side in [(0, 0), (50, -20), (100, 100), (-100, -100), (1, -81)]:
            theirs.send_joystick(front, side)
            ours += whill.joystick(Joystick(front / 100, side / 100))
        theirs.set_speed_profile(4, 18, 24, 160, 8, 24, 80, 14, 48, 160)
        theirs.start_data_stream(300, 1, 4)
        theirs.release_joystick()
        theirs.send_command([2, 1])
        ours += whill.speed_profile(bytes([18, 24, 160, 8, 24, 80, 14, 48, 160]))
        ours += whill.start_data(1, 300) + whill.HAND_BACK + whill.POWER_ON
        until(lambda: len(chair.received) >= len(ours))
        assert chair.received == ours


def test_we_read_a_state_as_the_makers_package_does():
    frame = emulators.whill_state((35, -70), 1.5, -0.25, 0.4, 0.2, error=9)
    with emulators.Whill() as chair, closing((theirs := ComWHILL(chair.path)).com):
        chair.write(frame)
        until(theirs.refresh)
    (ours,) = map(whill.WhillState.of, whill.WhillParser().feed(frame))
    assert (ours.stick, theirs.joy) == (Joystick(0.35, -0.7), {"front": 35, "side": -70})
    assert (ours.error, ours.powered) == (theirs.error_code, True)
    assert theirs.right_motor == pytest.approx({"angle": -ours.right_rad, "speed": -3.6 * ours.right_m_s})
    assert theirs.left_motor == pytest.approx({"angle": ours.left_rad, "speed": 3.6 * ours.left_m_s})


@pytest.mark.parametrize(
    ("right", "left", "speed_m_s", "left_rad_s"),
    [(-450, 450, 0.5, 0), (225, -225, -0.25, 0), (-225, -225, 0, 0.5 / 0.496)],
)
def test_driving_forward_the_right_wheel_counts_down_and_the_left_up(right, left, speed_m_s, left_rad_s):
    """Words as they are on the wire, without the emulator. The signs are those of the makers' ROS driver."""

    def state(seconds):
        angles = (round(speed / 900 * seconds / 0.1325 * 1000) for speed in (right, left))
        return whill.framed(b"\x01" + bytes(17) + struct.pack(">4h4B", *angles, right, left, 1, 4, 0, 0))

    wheels = whill.Whill(Line(state(0) + state(0.5)), Chair()).read()
    assert (wheels.velocity.speed_m_s, wheels.velocity.left_rad_s) == pytest.approx((speed_m_s, left_rad_s))
    moved = wheels.odometry.position_m, wheels.odometry.heading_rad
    assert moved == pytest.approx((speed_m_s / 2, left_rad_s / 2), abs=0.001)


@pytest.mark.parametrize("driving", [True, False])
def test_after_power_on_the_rider_has_the_joystick_until_the_first_command(driving):
    with emulators.Whill() as chair, open_whill(chair.path, Chair(braking_m_s2=2), driving) as driver:
        until(lambda: chair.rider_has_joystick)
        driver.send(STILL)
        until(lambda: not chair.rider_has_joystick)


@given(st.floats(), st.floats())
def test_no_number_wraps_round_to_the_other_direction(front, right):
    sent = struct.unpack("bb", whill.joystick(Joystick(front, right))[4:6])
    assert all(
        value == 0 or (abs(value) <= 100 and value * asked > 0)
        for value, asked in zip(sent, (front, right), strict=True)
    )


@given(st.lists(st.tuples(st.binary(max_size=12), states), max_size=5), cuts)
def test_the_chairs_frames_are_found_among_noise_however_they_are_cut(parts, cuts):
    data = b"".join(noise + frame for noise, frame in parts) + bytes(40)
    assert fed(whill.WhillParser(), data, cuts) == [frame[2:-1] for _, frame in parts]


@given(states, st.integers(0, 32), st.integers(1, 255))
def test_a_damaged_frame_is_dropped_and_the_next_is_read(frame, place, flip):
    damaged = frame[:place] + bytes([frame[place] ^ flip]) + frame[place + 1 :]
    assert whill.WhillParser().feed(damaged + frame) == [frame[2:-1]]


@given(st.lists(st.tuples(scans, st.integers(0, 2**24 - 1)), max_size=3), cuts)
def test_scans_are_decoded_however_they_are_cut(sent, cuts):
    replies = fed(hokuyo.ScipParser(), b"".join(emulators.scan_reply(*each) for each in sent), cuts)
    found = [reply.scan(len(values)) for reply, (values, _) in zip(replies, sent, strict=True)]
    assert [(values.tolist(), clock_ms) for clock_ms, values in found] == sent


@given(scans, st.integers(0, 999), st.integers(0, 255))
def test_a_damaged_scan_never_gives_other_distances(values, place, byte):
    reply = bytearray(emulators.scan_reply(values))
    reply[place % len(reply)] = byte
    for found in filter(None, (each.scan(len(values)) for each in hokuyo.ScipParser().feed(bytes(reply)))):
        assert found[1].tolist() == values


@given(st.lists(st.sampled_from([b"\n", b"\n\n", b"99b", b"PP", b"\xaf\x1f\x01", b";"]) | st.binary(max_size=40)))
def test_noise_breaks_neither_parser(parts):
    laser, chair = hokuyo.ScipParser(), whill.WhillParser()
    for part in parts:
        assert all(reply.scan(682) is None and isinstance(reply.parameters, dict) for reply in laser.feed(part))
        assert all(len(payload) in (1, 11, 30) for payload in chair.feed(part))


def test_the_chair_is_slowed_driven_followed_and_handed_back():
    with emulators.Whill() as chair:
        with open_whill(chair.path, Chair(braking_m_s2=2)) as driver:
            assert (chair.profile[0], chair.profile[6]) == (18, 14)  # 1.8 and 1.4 km/h
            assert emulators.tty.tcgetattr(chair.slave)[2] & emulators.tty.CSTOPB
            until(driver.read)

            def integrated():
                driver.send(Velocity(0.5, 0.2))
                return (
                    (wheels := driver.read())
                    and wheels.odometry.position_m.real > 0.6
                    and wheels.velocity.speed_m_s
                    and wheels
                )

            wheels = until(integrated)  # by when a wheel's angle has wrapped
            assert chair.sticks[-1][1:] == (100, -26)
            assert (wheels.velocity.speed_m_s, wheels.velocity.left_rad_s) == pytest.approx((0.5, 0.2), abs=0.01)
            assert wheels.odometry.heading_rad == pytest.approx(0.408 * abs(wheels.odometry.position_m), abs=0.02)
        until(lambda: chair.rider_has_joystick)
        assert chair.sticks[-1][1:] == (0, 0)


def test_a_pushed_joystick_is_handed_back_only_once_it_is_let_go(monkeypatch):
    monkeypatch.setattr(whill, "LET_GO_S", math.inf)
    with emulators.Whill() as chair, ThreadPoolExecutor(1) as pool, open_whill(chair.path, Chair()) as driver:
        chair.own_stick = 100, 0
        until(lambda: (wheels := driver.read()) and wheels.stick.front)
        driver.send(STILL)
        finishing = pool.submit(driver.finish)
        until(lambda: len(chair.sticks) > 5 or finishing.done())
        held, chair.own_stick = not finishing.done(), (0, 0)
        finishing.result()
        until(lambda: chair.rider_has_joystick)
        assert held


class Line:
    """A port that gives what it is told to, and refuses so many writes."""

    name = "it"

    def __init__(self, waiting=b""):
        self.waiting, self.refusals, self.written = waiting, 0, []

    def read(self):
        return self.waiting

    def write(self, data):
        if self.refusals:
            self.refusals -= 1
            raise GazeError("blocked")
        self.written.append(data)


@pytest.mark.parametrize("let_go_s", [0, 0.01])
def test_the_joystick_comes_back_though_it_is_never_let_go_or_the_line_was_blocked(monkeypatch, let_go_s):
    monkeypatch.setattr(whill, "LET_GO_S", let_go_s)
    monkeypatch.setattr(whill, "HAND_BACK_S", math.inf)
    driver = whill.Whill(line := Line(emulators.whill_state((100, 0))), Chair())
    driver.send(STILL)
    line.refusals = 0 if let_go_s else 3
    driver.finish()
    assert line.written[-2:] == [whill.HAND_BACK, whill.STOP_DATA]


def test_an_error_is_not_hidden_by_the_state_that_came_after_it():
    assert not whill.Whill(Line(emulators.whill_state(error=3) + emulators.whill_state()), Chair()).read().healthy


def test_a_chair_that_would_be_fast_is_not_driven(monkeypatch):
    with emulators.Whill() as chair:
        chair.takes_profile, asked = False, whill.speed_profile
        monkeypatch.setattr(
            whill, "speed_profile", lambda limits: monkeypatch.setattr(whill, "TRIES", 2) or asked(limits)
        )
        with pytest.raises(GazeError, match="does not take the slow speed profile"), open_whill(chair.path, Chair()):
            pass
        until(lambda: chair.rider_has_joystick)
        assert not chair.sticks


def test_a_missing_port_is_named(tmp_path):
    with pytest.raises(GazeError, match="none: the laser cannot be opened"), open_hokuyo(str(tmp_path / "none")):
        pass


def test_the_laser_is_switched_to_scip_2_read_and_put_out():
    with emulators.Hokuyo() as laser:
        laser.values = lambda: [0, 7, 19, 20, 5601] + [1234] * 677
        with open_hokuyo(laser.path) as driver:
            scan = until(driver.read)[0]
        until(lambda: not laser.scanning)
    np.testing.assert_equal(scan.ranges_m[:6], [np.nan, np.nan, np.nan, 0.02, np.nan, 1.234])
    assert np.flatnonzero(scan.no_echo).tolist() == [0]
    assert np.degrees(scan.bearings_rad[[0, 340, -1]]) == pytest.approx([-119.5, 0, 119.9], abs=0.05)


def test_the_replies_in_the_makers_examples_pass_their_checksums():
    lines = b"PP", b"00P", b"DMIN:20;4", b"DMAX:5600;_", b"ARES:1024;\\", b"AMIN:44;7", b"AMAX:725;o", b"AFRT:384;6"
    (reply,) = hokuyo.ScipParser().feed(b"\n".join(lines) + b"\n\n")
    assert (reply.intact, reply.parameters["AFRT"]) == (True, "384")


def test_a_repeated_scan_gets_no_younger():
    with emulators.Hokuyo() as laser:
        laser.spoil = lambda _: emulators.scan_reply([1000] * 682, 5)
        with open_hokuyo(laser.path) as driver:
            assert until(driver.read)[0].time_s == until(driver.read)[0].time_s


def test_a_scan_older_than_the_last_is_faulty_but_the_clock_may_wrap():
    clocks_ms, numbers = [2**24 - 50, 50, 2**24 - 50], count()
    with emulators.Hokuyo() as laser:
        laser.spoil = lambda _: b""
        with open_hokuyo(laser.path) as driver:
            laser.spoil, scans = lambda _: emulators.scan_reply([1000] * 682, clocks_ms[min(next(numbers), 2)]), []
            until(lambda: scans.extend(driver.read()) or len(scans) >= 4)
    assert [scan is None for scan in scans[:4]] == [False, False, True, True]


def test_an_outside_pose_is_carried_on_by_odometry_until_it_is_stale():
    with closing(UdpPoseSource(0)) as outside, socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(struct.pack("<3d", 9, 9, 0), ("127.0.0.1", outside.port))  # nobody knows how long ago
        assert outside.locate(Pose(), None, 1) is None
        for datagram in (b"short", struct.pack("<3d", math.nan, 0, 0), struct.pack("<3d", 1, 2, math.pi / 2)):
            sender.sendto(datagram, ("127.0.0.1", outside.port))
        until(lambda: outside.locate(Pose(), None, 1) == Pose(1 + 2j, math.pi / 2))
        assert outside.locate(Pose(0.1), None, 1.2).position_m == pytest.approx(1 + 2.1j)
        assert outside.locate(Pose(0.1), None, 1.6) is None
