"""The pipeline in real time, down to the bytes on the chair's pty. How soon the stops come is a benchmark's to say."""

import os
import signal
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.live import is_live, live_frame_sets
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.clients import GazeClient, now_ns
from cockpit_gaze.clients.wheelchair.chair import Chair, Joystick
from cockpit_gaze.clients.wheelchair.control import ControlPipeline
from cockpit_gaze.clients.wheelchair.devices.whill import STOP_DATA
from cockpit_gaze.clients.wheelchair.driving import drive
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.intention.rides import Ride
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering
from cockpit_gaze.clients.wheelchair.maps import OccupancyMap
from cockpit_gaze.clients.wheelchair.state import StopReason, now_s
from cockpit_gaze.errors import GazeError
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Camera, Rig, WebcamSource
from cockpit_gaze.server import ProfileStore
from cockpit_gaze.tracking import TrackingPipeline
from tests.clients.wheelchair import emulators
from tests.clients.wheelchair.bench import FAULTS, Bench, driven, moving, room_mm
from tests.clients.wheelchair.scripted import COMMAND, Gaze
from tests.recordings import DEMO, EXAMPLES
from tests.service import PATIENCE_S, running, until

LASTING = {
    "lost server": (GazeError, "127.0.0.1"),
    "laser unplugged": (GazeError, "the laser cannot be read"),
    "crashed planner": (ArithmeticError, "the planner's own fault"),
}


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """Without the waits before setting off, which other tests hold in scripted time."""
    monkeypatch.setattr("cockpit_gaze.clients.wheelchair.safety.supervisor.RESUME_S", 0.02)
    monkeypatch.setattr("cockpit_gaze.clients.wheelchair.intention.features.HALF_LIFE_S", 0.02)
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
            assert bench.pipeline.arm() is stop
        else:
            # On a busy machine, late samples make shut eyes a loss of gaze, and a long stall disarms.
            causes = {stop, StopReason.GAZE_LOST} if stop is StopReason.EYES_SHUT else {stop}
            until(lambda: {bench.pipeline.decision.stop, bench.pipeline.arm()} & causes)
        bench.stopped_s(injected_s)
        bench.quit.set()
        until(lambda: bench.whill.rider_has_joystick)
        assert bench.whill.sticks[-1][1:] == (0, 0)


def test_a_chair_whose_wheels_count_the_other_way_is_disarmed(monkeypatch):
    with moving() as bench:
        state = emulators.whill_state
        monkeypatch.setattr(emulators, "whill_state", lambda stick, *rest: state(stick, *(-each for each in rest)))

        def contradicted():
            if bench.pipeline.stop is StopReason.DISARMED:  # by a busy machine
                bench.pipeline.arm()
            return bench.pipeline.stop is StopReason.COMMAND_MISMATCH

        until(contradicted)
        until(lambda: bench.whill.stick == (0, 0))
        assert not bench.pipeline.armed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"profile": "ann"}, "has changed its profile"),
        ({"profile_revision": 1}, "has changed its profile"),
        ({"warnings": [{"cause": "wrong_profile", "text": "it is another head"}]}, "it is another head"),
    ],
)
def test_a_profile_that_is_changed_or_set_aside_ends_the_drive(monkeypatch, change, cause):
    monkeypatch.setattr("cockpit_gaze.clients.wheelchair.driving.STATUS_EVERY_S", 0.05)
    with moving() as bench:
        bench.gaze.service_status = pb.GetStatusResponse(**change)
        with pytest.raises(GazeError, match=cause):
            bench.driving.result(PATIENCE_S)


@pytest.mark.parametrize("change", ["refine", "replace"])
def test_a_real_service_tells_of_a_profile_that_changes_under_the_same_name(rig, profile, stills, tmp_path, change):
    profile.save(tmp_path / "ann.json")
    store = ProfileStore(partial(load_pipeline, rig), tmp_path, tmp_path / "ann.json")
    with running(store.load(store.first), store=store) as (server, feed), GazeClient(server.address) as client:
        before = client.status()
        feed(replace(stills[9], time_ns=(time_ns := now_ns())))
        assert client.status().profile_revision == before.profile_revision
        if change == "refine":
            client.refine_profile(read_targets(Recording(DEMO / "calibration"))[9], time_ns + 10**8)
        else:
            client.set_profile("ann")
        after = client.status()
    assert (after.profile, after.profile_revision) == ("ann", before.profile_revision + 1)


def test_a_blocked_line_ends_the_drive_and_no_old_command_follows():
    with moving() as bench:
        emulators.tty.tcflow(bench.whill.slave, emulators.tty.TCOOFF)
        with pytest.raises(GazeError, match=r"the chair takes no commands.*its joystick may still be locked"):
            bench.driving.result(PATIENCE_S)
        until(lambda: bench.whill.idle)
        received = bench.whill.received
        emulators.tty.tcflow(bench.whill.slave, emulators.tty.TCOON)
        os.write(bench.whill.slave, STOP_DATA)  # whatever was waiting would come before it
        until(lambda: bench.whill.received.endswith(STOP_DATA))
        assert (bench.whill.received, bench.pipeline.armed) == (received + STOP_DATA, False)


def test_camera_frames_steer_the_chair_and_losing_the_face_stops_it(rig, flight):
    """The rendered pilot looks about 35° to the left, before the one camera of a rig without screens."""
    tracker = TrackingPipeline(Rig(cameras=[camera for camera in rig.cameras if camera.name == "left"]))
    pictures = [each.images["left"] for each in flight[:12]]
    with running(tracker) as (server, feed), emulators.Whill() as whill, emulators.Hokuyo() as hokuyo:  # noqa: SIM117
        with driven(Bench(None, whill, hokuyo), server.address) as bench:
            numbers = iter(range(10**6))

            def show(pictures):
                number = next(numbers)
                images = {"left": pictures[number % len(pictures)]}
                feed(replace(flight[0], number=number, time_ns=now_ns(), times_ns={}, images=images, live=True))

            until(lambda: show(pictures) or (bench.pipeline.arm() is None and whill.stick[0] > 0))
            front, side = next(each[1:] for each in whill.sticks if each[1])
            assert 40 < front < 70
            assert -100 <= side < -65
            until(lambda: show([np.zeros_like(pictures[0])]) or bench.pipeline.decision.stop is StopReason.GAZE_LOST)
            until(lambda: whill.sticks[-1][1:] == (0, 0))


def test_the_library_takes_no_gaze_from_a_video_that_poses_as_a_webcam(rig):
    camera = next(each for each in rig.cameras if each.name == "left")
    video = next((DEMO / "flight").glob("left.*"))
    posing = Rig(cameras=[camera.model_copy(update={"source": WebcamSource(kind="webcam", device=video)})])
    with (
        running(TrackingPipeline(posing)) as (server, feed),
        closing(live_frame_sets(posing)) as frame_sets,
        emulators.Whill() as whill,
        emulators.Hokuyo() as hokuyo,
        driven(Bench(None, whill, hokuyo), server.address) as bench,
    ):
        until(lambda: server.status().clients)  # by when no frame has told the service what its cameras are
        until(lambda: feed(next(frame_sets)) or bench.pipeline.arm() is None or bench.driving.done())
        with pytest.raises(GazeError, match="plays a recording, a video file or an emulated camera"):
            bench.driving.result(PATIENCE_S)
        assert (bench.pipeline.sample, whill.sticks) == (None, [])


@pytest.mark.parametrize(
    ("source", "live"),
    [
        ({"kind": "webcam", "device": 0}, True),
        ({"kind": "webcam", "device": os.devnull}, True),  # a character device, as /dev/video0 is
        ({"kind": "webcam", "device": __file__}, False),
        ({"kind": "webcam", "device": "frames/%05d.png"}, False),
        ({"kind": "basler", "serial": "1", "transport": "usb"}, True),
        ({"kind": "basler", "serial": "1", "transport": "emulator"}, False),
    ],
)
def test_only_a_device_is_a_live_camera(rig, source, live):
    assert is_live(Camera.model_validate(rig.cameras[0].model_dump() | {"source": source})) is live


def test_a_model_of_simulated_riders_may_not_drive_a_real_chair():
    model = IntentionModel(Network(shipped("intention")), "it")
    real = type("Real", (), {"simulated": False})
    with pytest.raises(GazeError, match="it: learned from simulated riders, so it may drive only the simulator"):
        drive(ControlPipeline(Chair(), GazeSteering(Chair(), model), now_s), real, None, None, None)


@contextmanager
def commanded(name, *arguments, through=()):
    with Gaze() as gaze, emulators.Whill() as whill, emulators.Hokuyo() as hokuyo:
        line = [*through, *COMMAND, name, "--address", gaze.address]
        line += ["--chair-port", whill.path, "--laser-port", hokuyo.path, *map(str, arguments)]
        with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
            try:
                yield process, whill, hokuyo, gaze
            finally:
                process.kill()


def test_a_recording_does_not_steer_a_real_chair(in_process, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # or the command would take over this process's
    with Gaze() as gaze:
        gaze.service_status.playback = True
        ports = "--chair-port", tmp_path / "a", "--laser-port", tmp_path / "b"
        line = "wheelchair", "drive", "--address", gaze.address, *ports
        with pytest.raises(GazeError, match="plays a recording"):
            in_process(*line)
        with pytest.raises(GazeError, match="b: the laser cannot be opened"):
            in_process(*line, "--bench-test")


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
    with commanded("drive", "--input", input, *quick_chair) as (process, whill, hokuyo, gaze):
        whill.own_stick, hokuyo.values = (100, 0), lambda: room_mm(whill)
        if input == "gaze":
            until(lambda: b"waiting for a stop look" in process.stdout.readline())
            process.stdin.write(b"go\n")
            until(lambda: b"cannot arm" in process.stdout.readline())
            gaze.pitch_deg = -16.0
            until(lambda: "at or below -8°".encode() in process.stdout.readline())
            gaze.pitch_deg = 0.0
        until(lambda: b"not armed" in process.stdout.readline())
        assert (whill.sticks, whill.rider_has_joystick) == ([], True)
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
    floor, policy = OccupancyMap.load(EXAMPLES / "wheelchair/corridor.yaml"), tmp_path / "Zoë's policy.npz"
    route = "--map", EXAMPLES / "wheelchair/corridor.yaml", "--start", "0,0,0", "--goal", "1.1,0", *quick_chair
    with commanded("drive", "--input", "joystick", *route, "--rider", "Zoë", "--policy", policy) as (
        process,
        whill,
        hokuyo,
        _,
    ):
        hokuyo.values, whill.own_stick = (
            lambda: room_mm(whill, floor),
            (90, 30),
        )  # alone, that hits the right wall
        os.set_blocking(process.stdout.fileno(), False)
        keep_arming(process, lambda: b"Let go of the joystick" in (process.stdout.read(4096) or b""))
        whill.own_stick = 0, 0
        assert process.wait(PATIENCE_S) == 0
        assert b"The goal is reached" in process.stdout.read()
    assert abs(whill.position_m - 1.1) < 0.5
    assert np.load(policy)["counts"][0] == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_ride_is_collected_without_a_command_to_the_motors(tmp_path, ending):
    with commanded("collect", "--rider", "=Zoë", "--out", tmp_path / "ride.csv") as (process, whill, *_):
        whill.own_stick = 80, -40
        kept = until(lambda: int(process.stdout.readline().split()[0]))
        assert whill.rider_has_joystick
        process.send_signal(ending)
        assert process.wait(PATIENCE_S) == (0 if ending == signal.SIGINT else -ending)
    ride = Ride.read(tmp_path / "ride.csv")
    assert len(ride.steps) >= kept
    assert (ride.rider, ride.simulated, ride.steps[-1].stick, whill.sticks) == ("=zoë", False, Joystick(0.8, -0.4), [])
    assert ride.steps[-1].features[5] == pytest.approx(3.6, abs=0.01)  # from the eyes, 0.6 m behind the laser


def test_a_full_disk_is_named_and_keeps_the_steps_before_it(tmp_path):
    limited = "sh", "-c", 'ulimit -f 2; PYTHONDONTWRITEBYTECODE=1 exec "$@" 2>&1', "sh"
    with commanded("collect", "--rider", "ann", "--out", tmp_path / "ride.csv", through=limited) as (process, *_):
        error = process.stdout.read().decode()
    assert "ride.csv: cannot be written: File too large" in error
    assert f"its first {len(Ride.read(tmp_path / 'ride.csv').steps)} steps are kept" in error
