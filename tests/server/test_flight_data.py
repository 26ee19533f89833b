import gzip
import json
import socket
from contextlib import closing

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cockpit_gaze import read_session
from cockpit_gaze.api.sample import COLUMNS
from cockpit_gaze.cli.analyse import Format, export
from cockpit_gaze.clients import GazeClient
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.server.flight_data import FlightDataFeed
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.profiles import Profiles
from cockpit_gaze.telemetry.flight_map import FlightMap
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import DEMO, copy_stills, rows
from tests.service import PATIENCE_S, blank, running, serving, until
from tests.test_two_seats import cockpit

RULES = [{"name": "low", "when": "height_ft < 1000", "hold_s": 0}]


def send(address, values):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        datagram = values if isinstance(values, bytes) else json.dumps(values).encode()
        sender.sendto(datagram, ("127.0.0.1", int(address.rpartition(":")[2])))


@pytest.fixture(scope="module")
def flown(rig, tmp_path_factory):
    """A recording that starts in mid-flight, with a sample at 2,000 ft, at 500 ft, in a pause, and at 400 ft."""
    folder = tmp_path_factory.mktemp("flown")
    flight_map = FlightMap(simulator="json", address="0", timeout_s=600, phases=RULES, events=RULES)
    with closing(Recorder(folder, rig)) as recorder:
        pipelines = [Pipeline(Profiles(TrackingPipeline(rig), None), recorder, ())]
        with (
            FlightDataFeed(flight_map, pipelines) as flight,
            running(pipelines) as (server, feed),
            GazeClient(server.address) as client,
        ):
            statuses = [client.status().flight_data]
            send(flight.address, b"\xff")
            for height_ft in (2000, 500, None, 400):
                send(flight.address, {"height_ft": height_ft, "lat_deg": 47.1234567, "paused": not height_ft})
                until(lambda wanted=height_ft: client.status().flight_data.variables.get("height_ft") == wanted)
                statuses.append(client.status().flight_data)
                if not recorder.running:
                    recorder.start()
                feed(blank())
    return next(folder.iterdir()), statuses


def test_the_status_shows_the_values_the_phase_and_the_gaps(flown):
    assert [(each.gap, each.gaps, each.phase) for each in flown[1]] == [
        ("waiting", 0, "no flight data"),
        (None, 0, None),
        (None, 0, "low"),
        ("paused", 1, "no flight data"),
        (None, 1, "low"),
    ]
    assert (flown[1][-1].unreadable_datagrams, flown[1][-1].total_gap_s > 0) == (1, True)


def test_a_recording_has_the_variables_and_markers_on_the_samples_clock(flown):
    session = read_session(flown[0])
    assert session.samples.join_asof(session.variables, on="time_s")["height_ft"].to_list() == [2000, 500, None, 400]
    assert session.markers["text"].to_list() == ["phase:", "low", "phase:low", "phase:no flight data", "phase:low"]
    ((start_s, end_s, cause),) = session.variable_gaps.rows()
    assert (cause, start_s < session.samples["time_s"][2] < end_s) == ("paused", True)


def test_every_export_has_them(flown, tmp_path):
    export(flown[0], tmp_path / "a.csv")
    assert [row["height_ft"] for row in rows(tmp_path / "a.csv")] == ["2000", "500", "", "400"]
    recorded, exported = read_session(flown[0]), read_session(tmp_path / "a.csv")
    for name in ("variables", "variable_gaps"):
        assert_frame_equal(getattr(exported, name), getattr(recorded, name), rel_tol=0, abs_tol=1e-8)
    export(flown[0], tmp_path / "a.parquet", Format.parquet)
    for name in ("a.parquet", "a.variables.parquet"):
        assert pl.read_parquet(tmp_path / name)["height_ft"].to_list() == [2000, 500, None, 400]
    export(flown[0], tmp_path / "bids", Format.bids)
    place = json.loads(next(tmp_path.rglob("*physio.json")).read_text())["Columns"].index("height_ft")
    lines = gzip.decompress(next(tmp_path.rglob("*.tsv.gz")).read_bytes()).decode().splitlines()
    assert [line.split("\t")[place] for line in lines] == ["2000", "500", "n/a", "400"]


def test_another_recordings_variables_do_not_stay_beside_an_export(flown, tmp_path):
    export(flown[0], tmp_path / "a.csv")
    export(DEMO.parents[1] / "tests/released/session/recording", tmp_path / "a.csv", overwrite=True)
    assert read_session(tmp_path / "a.csv").variables.shape == (0, 1)


def test_the_serve_command_takes_flight_data_and_sends_gaze(tmp_path):
    (tmp_path / "a.toml").write_text('simulator = "json"\naddress = 0')
    with (
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as fgfs,
    ):
        options = ["--recording", DEMO / "flight", "--loop", "--no-console", "--flight-data", tmp_path / "a.toml"]
        for option, receiver in (("--udp", udp), ("--flightgear", fgfs)):
            receiver.bind(("127.0.0.1", 0))
            receiver.settimeout(PATIENCE_S)
            options += [option, "{}:{}".format(*receiver.getsockname())]
        with serving(*options) as (_, address), GazeClient(address) as client:
            flight = client.status().flight_data.address
            until(lambda: send(flight, {"rpm": 7}) or client.status().flight_data.variables == {"rpm": 7})
            sample, line = json.loads(udp.recv(9999)), fgfs.recv(9999).decode().split("\t")
    assert (tuple(sample), sample["status"], sample["areas"], type(sample["time_s"])) == (COLUMNS, "ok", None, float)
    assert (line[:2], float(line[8])) == (["1", "ok"], sample["gaze_yaw_deg"])


def test_a_recording_plays_to_a_program_that_only_listens_for_datagrams(tmp_path, monkeypatch, caplog, in_process):
    caplog.set_level("INFO", "cockpit_gaze")  # as serve does; this restores the level afterwards
    monkeypatch.setattr("cockpit_gaze.library.serving.CLIENT_WAIT_S", 0)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(PATIENCE_S)
        stills, port = copy_stills(tmp_path / "r"), udp.getsockname()[1]
        in_process("serve", "--recording", stills, "--port", 0, "--no-console", "--udp", port)
        assert [json.loads(udp.recv(9999))["frame"] for _ in range(3)] == [0, 1, 2]


def test_both_seats_get_the_variables_and_the_markers(rig, tmp_path):
    rig = cockpit(rig, rig.cameras)
    flight_map = FlightMap(simulator="json", address="0", timeout_s=600, phases=RULES)
    with closing(Recorder(tmp_path, rig)) as recorder:
        pipelines = [Pipeline(Profiles(TrackingPipeline(own), None), recorder, ()) for own in rig.by_seat().values()]
        with FlightDataFeed(flight_map, pipelines) as flight:
            recorder.start()
            send(flight.address, {"height_ft": 5})
            until(lambda: all(each.status().flight_data.phase == "low" for each in pipelines))
    first, second = (read_session(next(tmp_path.iterdir()), seat=seat) for seat in rig.seat_names)
    assert first.variables["height_ft"].to_list() == [None, 5]
    assert first.variables.equals(second.variables)
    assert first.markers["text"].to_list() == second.markers["text"].to_list() == ["phase:no flight data", "phase:low"]
