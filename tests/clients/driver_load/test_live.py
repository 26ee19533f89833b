import json
import signal
import socket
import struct
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import can
import grpc
import numpy as np
import pytest
from google.protobuf import descriptor_pb2
from grpc_tools import protoc

import cockpit_gaze
from cockpit_gaze.api import load_pb2
from cockpit_gaze.clients import GazeClient, ServiceError
from cockpit_gaze.clients.driver_load import Alert, AttentionState, Load, LoadClient, LoadReading
from cockpit_gaze.clients.driver_load.assessment import LoadEstimator
from cockpit_gaze.clients.driver_load.can_sources import CanFeed
from cockpit_gaze.clients.driver_load.drive import EyeState, SignalMap
from cockpit_gaze.clients.driver_load.drive_file import DriveFile
from cockpit_gaze.clients.driver_load.feeds import GazeFeed, SenderClock, UdpFeed, clock_s, parse_datagram
from cockpit_gaze.clients.driver_load.monitor import LoadMonitor, LoadServer
from cockpit_gaze.clients.driver_load.writing import DriveRecorder
from cockpit_gaze.errors import GazeError
from cockpit_gaze.server.new_credentials import make_credentials
from cockpit_gaze.tracking import TrackingPipeline
from tests.clients.driver_load.drives import between, frames, sampled
from tests.recordings import EXAMPLES
from tests.service import blank, retimed, running, until

SIMULATOR = SignalMap.load(EXAMPLES / "load/simulator.toml")
BUSY = LoadReading(
    5.0,
    Load.HIGH,
    "",
    AttentionState.INATTENTIVE,
    (Alert.PERCLOS,),
    0.9,
    0.0,
    perclos=0.2,
    entropy_samples=66,
    signals=("speed", "gaze"),
)


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr("cockpit_gaze.clients.driver_load.monitor.STALE_S", 1000)
    monkeypatch.setattr("cockpit_gaze.clients.driver_load.client.PATIENCE_S", 60)


def gathered(feed, name, count):
    found = defaultdict(list)

    def enough():
        for part in feed.take():
            for key, series in part.items():
                found[key] += series.values.tolist()
                assert (abs(series.time_s - clock_s()) < 200).all()
        return len(found[name]) >= count

    until(enough)
    return found


def send(address, *datagrams):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for datagram in datagrams:
            sender.sendto(datagram, ("127.0.0.1", int(address.rpartition(":")[2])))


@pytest.mark.parametrize("trained", [True, False])
def test_live_and_batch_give_the_same_readings_and_so_does_the_recording(tmp_path, drivers, load_model, trained):
    drive, baseline = drivers[1]
    signals = {name: each.where((each.time_s < 100) | (each.time_s > 104)) for name, each in drive.signals.items()}
    drive = replace(drive, signals=between(replace(drive, signals=signals), -1, 260))
    given, live = (load_model, baseline) if trained else (), []
    times_s = np.cumsum(np.random.default_rng(0).choice([0.03, 0.1, 2.3], 300)) * 1.0
    with DriveRecorder(tmp_path / "drive") as recorder:
        monitor = LoadMonitor(LoadEstimator(*given), record=recorder.write)
        for start_s, end_s in zip([-1, 0.2, *times_s + 0.2], [0.2, *times_s + 0.2, 260], strict=True):
            live += monitor.step(min(end_s, 260), [between(drive, start_s, end_s)], drive.targets)
    assert len(live) == 2599
    assert {each.load for each in live} == ({*Load} if trained else {Load.UNKNOWN})
    assert any(each.alerts for each in live)
    assert any(each.steering_entropy for each in live)
    for source in (drive, DriveFile.load(tmp_path / "drive").read()):
        assert list(LoadEstimator(*given).all_readings(source))[: len(live)] == live
    with pytest.raises(GazeError, match="is not empty"):
        DriveRecorder(tmp_path / "drive")


def test_a_recording_keeps_areas_that_were_never_looked_at_and_skips_the_same_values(tmp_path):
    speed = [20] * 45 + [999] + [0] * 4
    signals = sampled(10, gaze_yaw_deg=[0] * 50, gaze_pitch_deg=[0] * 50, target=[2] * 50, speed_m_s=speed).signals
    with DriveRecorder(tmp_path) as recorder:
        monitor = LoadMonitor(LoadEstimator(), 0, recorder.write)
        live = monitor.step(0, [signals], ("", "road", "radio")) + monitor.step(4.9, [], ("", "road", "radio"))
    assert live[40].alerts == (Alert.LONG_GLANCE,)
    assert list(LoadEstimator().all_readings(drive := DriveFile.load(tmp_path).read())) == live
    assert drive.at("speed_m_s", np.array([4.5])) == 20


def test_a_senders_clock_is_followed_through_jitter_a_pause_and_a_restart():
    clock = SenderClock()
    pairs = [(0, 50.01), (0.1, 50.18), (0.2, 50.21), (0.3, 90), (0, 95), (0.1, 95.13)]
    assert [clock.to_local(*pair) for pair in pairs] == pytest.approx([50.01, 50.11, 50.21, 90, 95, 95.1], abs=1e-3)


def test_a_can_bus(dbc):
    car_map = dbc, SignalMap.load("toyota")
    with CanFeed("virtual:load", *car_map) as feed, can.Bus("load", "virtual", ignore_config=True) as car:
        for frame in frames(3)[::-1]:
            car.send(frame)
        found = gathered(feed, "steering_deg", 3)
    assert (found["steering_deg"], found["speed_m_s"]) == ([-2.7] * 3, [20] * 3)
    assert "3 of 12 frames have 1 unknown ids" in feed.notes()[0]
    with pytest.raises(GazeError, match="must be INTERFACE:CHANNEL"):
        CanFeed("virtual", *car_map)


@pytest.mark.parametrize(
    ("datagram", "layout"),
    [
        (b"500, 0.5, 36, 0.25, 1, N\r\n", None),
        (b"500;0.5;36;0.25;1;0;", None),
        (b'{"time": 500, "Wheel": 0.5, "Speed": 36, "Throttle": 0.25, "Brake": true, "Gear": "N", "rpm": [1]}', None),
        (struct.pack("<d4fi", 500, 0.5, 36, 0.25, 1, 0), "<d4fi"),
    ],
)
def test_the_forms_of_a_datagram(datagram, layout):
    expected = {"time_s": 0.5, "steering_deg": -225, "speed_m_s": 10, "accelerator_percent": 25, "brake": 1, "gear": 0}
    assert parse_datagram(datagram, SIMULATOR.model_copy(update={"layout": layout})) == expected


def test_bad_datagrams_are_counted_and_the_rest_used():
    with UdpFeed("0", SIMULATOR) as feed:
        send(feed.address, b"\xff", b"", b"1,2", b'{"a":' * 5000, b"0,x,0,0,0,0", b"0,nan,36,0,0,1")
        found = gathered(feed, "speed_m_s", 1)
    assert (found["speed_m_s"], found["steering_deg"]) == ([10], [])
    assert "5 datagrams could not be read" in feed.notes()[0]


def test_gaze_from_the_service(rig, flight):
    with (
        running(TrackingPipeline(rig)) as (server, feed),
        GazeClient(server.address) as client,
        GazeFeed(client) as gaze,
    ):
        assert server.wait_for_client(60)
        feed(*retimed(flight[:3]), blank(3))
        found = gathered(gaze, "eyes", 4)
    assert found["eyes"] == [EyeState.OPEN] * 3 + [EyeState.LOST]
    assert np.isnan(found["gaze_yaw_deg"]).tolist() == [False] * 3 + [True]


def test_subscribers_get_each_reading_and_unknown_when_the_monitor_is_gone(patient):
    with LoadServer(0) as server, LoadClient(server.address) as client:
        readings = client.readings()
        assert next(readings).reason == "no recent reading"
        server.publish(BUSY)
        assert next(readings) == client.now() == BUSY
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*deaf.getsockname())
        with LoadClient(address) as client:
            found = client.now(), next(client.readings())
        for reading in found:
            assert (reading.load, reading.free, reading.reason) == (
                Load.UNKNOWN,
                False,
                f"no monitor at {address}",
            )


def test_a_monitor_that_hangs_says_unknown():
    with LoadServer(0) as server, LoadClient(server.address) as client:
        server.publish(BUSY)
        until(lambda: client.now().reason == "no recent reading")


def test_access_is_as_for_the_gaze(tmp_path, patient):
    with pytest.raises(GazeError, match="needs TLS and a token"):
        LoadServer(0, "0.0.0.0")
    with pytest.raises(GazeError, match="pass --allow-unencrypted"):
        UdpFeed("0.0.0.0:0")
    make_credentials(tmp_path / "keys")
    with LoadServer(0, credentials=tmp_path / "keys") as server:
        server.publish(BUSY)
        with LoadClient(server.address, credentials=tmp_path / "keys/client") as client:
            assert client.now() == BUSY
        (tmp_path / "keys/client/token").write_text("x" * 40)
        with LoadClient(server.address, credentials=tmp_path / "keys/client") as client:
            for call in (client.now, lambda: next(client.readings())):
                with pytest.raises(ServiceError, match="token is missing or wrong") as caught:
                    call()
                assert caught.value.code is grpc.StatusCode.UNAUTHENTICATED
        with pytest.raises(GazeError, match="is in use"):
            LoadServer(int(server.address.rpartition(":")[2]))


def test_the_example_waits_for_a_free_driver(patient):
    with LoadServer(0) as server:
        server.publish(LoadReading(1, Load.LOW, "", AttentionState.ATTENTIVE, probability=0.1))
        line = [sys.executable, EXAMPLES / "load/hold_message.py", server.address]
        assert "load low (p 0.10)" in subprocess.check_output(line, text=True, timeout=120)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_monitor_command_serves_and_records(tmp_path, rig, flight):
    with running(TrackingPipeline(rig)) as (server, feed):
        options = (
            "--address",
            server.address,
            "--udp",
            "0",
            "--port",
            "0",
            "--record",
            tmp_path / "é 1",
            "--driver",
            "a",
        )
        line = [sys.executable, "-m", "cockpit_gaze", "load", "monitor", *options]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
            try:
                udp, address = (process.stdout.readline().split()[-1] for _ in range(2))
                send(udp, json.dumps({"speed_m_s": 20}).encode())
                with LoadClient(address) as client:
                    until(lambda: feed(*retimed(flight[:2])) or client.now().off_road_s is not None)
                assert "load unknown (no model)" in process.stdout.readline()
                process.send_signal(signal.SIGINT)
                process.communicate(timeout=60)
            finally:
                process.kill()
    file = DriveFile.load(tmp_path / "é 1")
    assert (process.returncode, file.driver) == (0, "a")
    assert file.csv.read_text().splitlines()[1].split(",")[2] == "20.0"
    assert ",ok," in file.gaze.read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_ends_the_recording_and_not_the_alerts(tmp_path):
    with DriveRecorder(tmp_path / "drive") as recorder:
        recorder.write(sampled(100, gaze_yaw_deg=[0] * 150 + [40] * 150, gaze_pitch_deg=[0] * 300))
    limited = (
        "import resource, cockpit_gaze.cli as cli; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); cli.main()"
    )
    options = "--replay", tmp_path / "drive", "--record", tmp_path / "copy", "--port", "0", "--limit", "glance_s=0.5"
    ran = subprocess.run(
        [sys.executable, "-B", "-c", limited, "load", "monitor", *options], capture_output=True, text=True
    )
    assert "long_glance" in ran.stdout
    assert (ran.returncode, "gaze.csv: cannot be written" in ran.stderr) == (1, True)
    assert not DriveFile.load(tmp_path / "copy").read().notes


def test_the_generated_code_is_that_of_the_proto(tmp_path):
    root = Path(cockpit_gaze.__file__).parents[1]
    assert protoc.main(["protoc", f"-I{root}", f"-o{tmp_path / 'set'}", "cockpit_gaze/api/load.proto"]) == 0
    (compiled,) = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    for field in (field for message in compiled.message_type for field in message.field):
        field.ClearField("json_name")
    assert compiled.SerializeToString() == load_pb2.DESCRIPTOR.serialized_pb
