"""The chain in real time, down to the bytes on the chair's pty. How soon the stops come is a benchmark's to say."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import pytest

from cockpit_gaze.clients import now_ns
from cockpit_gaze.clients.wheelchair.chain import Chain
from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.devices import whill_frames
from cockpit_gaze.clients.wheelchair.driving import drive
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.intention.rides import Ride
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering
from cockpit_gaze.clients.wheelchair.maps import Map
from cockpit_gaze.clients.wheelchair.motion import Pose, Stick
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import now_s
from cockpit_gaze.clients.wheelchair.simulation.world import BEARINGS_RAD, cast
from cockpit_gaze.errors import GazeError
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Rig
from cockpit_gaze.tracking import Tracker
from tests.clients.wheelchair import emulators
from tests.clients.wheelchair.bench import FAULTS, Bench, driven, moving
from tests.clients.wheelchair.scripted import Gaze
from tests.recordings import DEMO, EXAMPLES
from tests.service import PATIENCE_S, running, serving, until

LASTING = {
    "lost server": (GazeError, "127.0.0.1"),
    "laser unplugged": (GazeError, "the laser cannot be read"),
    "crashed planner": (ArithmeticError, "the planner's own fault"),
}


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """Without the waits before setting off, which other tests hold in scripted time."""
    monkeypatch.setattr("cockpit_gaze.clients.wheelchair.safety.guard.RESUME_S", 0.02)
    monkeypatch.setattr("cockpit_gaze.clients.wheelchair.intention.attention.HALF_LIFE_S", 0.02)
    monkeypatch.setattr("cockpit_gaze.clients.wheelchair.devices.whill.HAND_BACK_S", 0)
    monkeypatch.setattr(emulators.Hokuyo, "period_s", 0.04)


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_stops_the_chair_and_the_joystick_comes_back(name):
    inject, stop = FAULTS[name]
    with moving() as bench:
        injected_s = now_s()
        inject(bench)
        if name in LASTING:
            with pytest.raises(LASTING[name][0], match=LASTING[name][1]):
                bench.driving.result(PATIENCE_S)
            assert bench.chain.arm() is stop
        else:
            # On a busy machine, late samples make shut eyes a loss of gaze, and a long stall disarms.
            causes = {stop, Stop.GAZE_LOST} if stop is Stop.EYES_SHUT else {stop}
            until(lambda: {bench.chain.verdict.stop, bench.chain.arm()} & causes)
        bench.stopped_s(injected_s)
        bench.quit.set()
        until(lambda: bench.whill.rider_has_joystick)
        assert bench.whill.sticks[-1][1:] == (0, 0)


def test_a_blocked_line_ends_the_drive_and_no_old_command_follows():
    with moving() as bench:
        emulators.tty.tcflow(bench.whill.slave, emulators.tty.TCOOFF)
        with pytest.raises(GazeError, match=r"the chair takes no commands.*its joystick may still be locked"):
            bench.driving.result(PATIENCE_S)
        until(lambda: bench.whill.idle)
        received = bench.whill.received
        emulators.tty.tcflow(bench.whill.slave, emulators.tty.TCOON)
        os.write(bench.whill.slave, whill_frames.STOP_DATA)  # whatever was waiting would come before it
        until(lambda: bench.whill.received.endswith(whill_frames.STOP_DATA))
        assert (bench.whill.received, bench.chain.armed) == (received + whill_frames.STOP_DATA, False)


def test_camera_frames_steer_the_chair_and_losing_the_face_stops_it(rig, flight):
    """The rendered pilot looks about 35° to the left, before the one camera of a rig without screens."""
    tracker = Tracker(Rig(cameras=[camera for camera in rig.cameras if camera.name == "left"]))
    pictures = [each.images["left"] for each in flight[:12]]
    with running(tracker) as (server, feed), emulators.Whill() as whill, emulators.Hokuyo() as hokuyo:  # noqa: SIM117
        with driven(Bench(None, whill, hokuyo), server.address) as bench:
            numbers = iter(range(10**6))

            def show(pictures):
                number = next(numbers)
                images = {"left": pictures[number % len(pictures)]}
                feed(replace(flight[0], number=number, time_ns=now_ns(), times_ns={}, images=images))

            until(lambda: show(pictures) or (bench.chain.arm() is None and whill.stick[0] > 0))
            front, side = next(each[1:] for each in whill.sticks if each[1])
            assert 40 < front < 70
            assert -100 <= side < -65
            until(lambda: show([np.zeros_like(pictures[0])]) or bench.chain.verdict.stop is Stop.GAZE_LOST)
            until(lambda: whill.sticks[-1][1:] == (0, 0))


def test_a_model_of_simulated_riders_may_not_drive_a_real_chair():
    model = IntentionModel(Network(shipped("intention")), "it")
    real = type("Real", (), {"simulated": False})
    with pytest.raises(GazeError, match="it: learned from simulated riders, so it may drive only the simulator"):
        drive(Chain(Chair(), GazeSteering(Chair(), model), now_s), real, None, None, None)


@contextmanager
def commanded(name, *arguments):
    with Gaze() as gaze, emulators.Whill() as whill, emulators.Hokuyo() as hokuyo:
        line = [sys.executable, "-m", "cockpit_gaze", "wheelchair", name, "--address", gaze.address]
        line += ["--chair-port", whill.path, "--laser-port", hokuyo.path, *map(str, arguments)]
        with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
            try:
                yield process, whill, hokuyo
            finally:
                process.kill()


def test_a_recording_does_not_steer_a_real_chair(command, tmp_path):
    with serving("--recording", DEMO / "flight") as (_, address):
        line = (
            "wheelchair",
            "drive",
            "--address",
            address,
            "--chair-port",
            tmp_path / "a",
            "--laser-port",
            tmp_path / "b",
        )
        assert "plays a recording" in command(*line).stderr
        assert str(tmp_path / "b") in command(*line, "--bench-test").stderr


def keep_arming(process, condition):
    def armed():
        with suppress(BrokenPipeError):
            process.stdin.write(b"go\n")
        time.sleep(0.1)
        return condition()

    until(armed)


@pytest.fixture
def quick_chair(tmp_path):
    (path := tmp_path / "chair.toml").write_text("braking_m_s2 = 2\nmax_speed_m_s = 0.8")
    return "--chair", path


@pytest.mark.parametrize(("ending", "input"), [("signals", "gaze"), ("end of input", "joystick")])
def test_the_command_waits_to_be_armed_and_however_it_ends_hands_back(ending, input, quick_chair):
    with commanded("drive", "--input", input, *quick_chair) as (process, whill, hokuyo):
        whill.own_stick = 100, 0
        until(lambda: b"not armed" in process.stdout.readline())
        assert not whill.sticks
        keep_arming(process, lambda: whill.stick[0] > 90)
        whill.own_stick = 0, 0
        if ending == "signals":  # each would end the process, and the later ones come during the hand-back
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGTSTP, signal.SIGQUIT):
                process.send_signal(number)
                time.sleep(0.01)
        else:
            process.stdin.close()
        until(lambda: process.poll() is not None)
        until(lambda: whill.rider_has_joystick and not hokuyo.scanning)
        assert whill.sticks[-1][1:] == (0, 0)
        assert b"The drive has ended" in process.stdout.read()


def test_a_joystick_rider_is_helped_to_the_goal_and_the_policy_is_kept(tmp_path, quick_chair):
    floor, policy = Map.load(EXAMPLES / "wheelchair/corridor.yaml"), tmp_path / "Zoë's policy.npz"
    route = "--map", EXAMPLES / "wheelchair/corridor.yaml", "--start", "0,0,0", "--goal", "1.1,0", *quick_chair
    with commanded("drive", "--input", "joystick", *route, "--rider", "Zoë", "--policy", policy) as (
        process,
        whill,
        hokuyo,
    ):

        def ranges_mm():
            laser = Pose(Pose(whill.position_m, whill.heading_rad).placed(0.7), whill.heading_rad)
            return (1000 * cast(floor, laser, BEARINGS_RAD)).astype(int).tolist()

        hokuyo.values, whill.own_stick = ranges_mm, (90, 30)  # alone, that curves into the right wall
        os.set_blocking(process.stdout.fileno(), False)
        keep_arming(process, lambda: b"Let go of the joystick" in (process.stdout.read(4096) or b""))
        whill.own_stick = 0, 0
        assert process.wait(PATIENCE_S) == 0
        assert b"The goal is reached" in process.stdout.read()
    assert abs(whill.position_m - 1.1) < 0.5
    assert np.load(policy)["counts"][0] == 1


def test_a_ride_is_collected_without_a_command_to_the_motors(tmp_path):
    with commanded("collect", "--rider", "=Zoë", "--out", tmp_path / "ride.csv") as (process, whill, _):
        whill.own_stick = 80, -40
        until(lambda: int(process.stdout.readline().split()[0]) > 0)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0
    ride = Ride.read(tmp_path / "ride.csv")
    assert (ride.rider, ride.simulated, ride.steps[-1].stick, whill.sticks) == ("=zoë", False, Stick(0.8, -0.4), [])
    assert ride.steps[-1].features[5] == pytest.approx(3.6, abs=0.01)  # from the eyes, 0.6 m behind the laser
