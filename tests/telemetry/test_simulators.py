"""X-Plane is a stand-in, written from "Exchanging Data with X-Plane". FlightGear is a flight that it sent."""

import gzip
import socket
import statistics
import struct
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

from cockpit_gaze.cli.serve import flightgear
from cockpit_gaze.errors import GazeError
from cockpit_gaze.telemetry import simulators
from cockpit_gaze.telemetry.flight_data import FlightData, VariableRow
from cockpit_gaze.telemetry.flight_map import FlightMap
from cockpit_gaze.telemetry.simulators import flightgear_line, open_receiver
from tests.recordings import EXAMPLES
from tests.service import PATIENCE_S, until

DATAREFS = {
    "sim/time/total_flight_time_sec": 12.5,
    "sim/time/paused": 0,
    "sim/flightmodel/position/elevation": 914.4,
    "sim/flightmodel/position/y_agl": 304.8,
    "sim/flightmodel/position/indicated_airspeed": 70,
    "sim/flightmodel/position/vh_ind_fpm": -500,
    "sim/flightmodel/position/true_theta": -3,
    "sim/flightmodel/position/true_phi": 15,
    "sim/flightmodel/position/true_psi": 270,
    "sim/cockpit2/controls/gear_handle_down": 1,
    "sim/cockpit2/controls/flap_ratio": 0.1,
    "sim/flightmodel/engine/POINT_thrust[1]": 122.30878,
}


class XPlane:
    def __init__(self):
        self.socket, self.subscriptions = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), {}
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(PATIENCE_S)

    def take_requests(self, count):
        for _ in range(count):
            request, self.client = self.socket.recvfrom(1000)
            assert (request[:5], len(request)) == (b"RREF\0", 5 + 4 + 4 + 400)
            rate_hz, index = (int.from_bytes(request[start : start + 4], "little") for start in (5, 9))
            self.subscriptions[index] = request[13:].partition(b"\0")[0].decode(), rate_hz

    def reply(self):
        pairs = (
            index.to_bytes(4, "little") + struct.pack("<f", DATAREFS[name])
            for index, (name, _) in self.subscriptions.items()
        )
        self.socket.sendto(b"RREF," + b"".join(pairs), self.client)


def test_xplane_is_asked_answers_in_its_units_and_is_asked_again_after_a_restart(monkeypatch):
    xplane, variables = XPlane(), {"thrust": "sim/flightmodel/engine/POINT_thrust[1]"}
    flight_map = FlightMap(simulator="xplane", address=xplane.socket.getsockname()[1], variables=variables, rate_hz=5)
    with xplane.socket:
        with closing(open_receiver(flight_map)) as receiver:
            assert receiver.receive()[1] is None
            xplane.take_requests(len(DATAREFS))
            assert set(xplane.subscriptions.values()) == {(name, 5) for name in DATAREFS}
            for rubbish in (b"DATA*", b"RREF,123", b"RREF," + struct.pack("<if", 999, 1)):
                xplane.socket.sendto(rubbish, xplane.client)
            xplane.reply()
            values = until(lambda: receiver.receive()[1])
            assert list(values.values()) == pytest.approx(
                [12.5, 0, 3000, 1000, 70, -500, -3, 15, 270, 1, 10, 122.30878]
            )
            assert (values["flaps_percent"], values["thrust"]) == (10, 122.30878)
            assert (list(values), receiver.unreadable) == (list(flight_map.sources), 3)
            monkeypatch.setattr(simulators, "RESUBSCRIBE_S", 0)
            receiver.receive()  # all have answered, so nothing is asked for
            receiver.receive()
            xplane.subscriptions.clear()
            xplane.take_requests(len(DATAREFS))
            assert set(xplane.subscriptions.values()) == {(name, 5) for name in DATAREFS}
        until(lambda: xplane.take_requests(1) or {rate_hz for _, rate_hz in xplane.subscriptions.values()} == {0})


@pytest.mark.parametrize("simulator", ["xplane", "json"])
def test_another_machine_needs_consent(simulator, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)  # so that nothing opens, whatever happens
    with pytest.raises(GazeError, match="pass --allow-unencrypted"):
        open_receiver(FlightMap(simulator=simulator, address="0.0.0.0:5500"))


def test_a_flight_that_flightgear_sent_gives_its_phases():
    """A Cessna loads, glides down from 1,200 ft, is silent once, is paused once, and has its gear lever lowered."""
    flight_map = FlightMap.load(EXAMPLES / "flight/approach.toml")
    data, entries = FlightData(flight_map), []
    for line in gzip.decompress(Path(__file__).with_name("flightgear.log.gz").read_bytes()).splitlines():
        time_s, datagram = line.split(b" ", 1)
        entries += data.step(round(float(time_s) * 1e9), flight_map.values_in(datagram))
    rows = {entry.time_ns: entry.values for entry in entries if isinstance(entry, VariableRow)}
    markers = [entry for entry in entries if not isinstance(entry, VariableRow)]
    phases = "high", "no flight data", "high", "low", "no flight data", "low", "final"
    assert [marker.text for marker in markers] == [*(f"phase:{name}" for name in phases), "500 ft"]
    at_marker = {text: rows[time_ns] for time_ns, text in reversed(markers) if time_ns in rows}
    assert 995 < at_marker["phase:low"]["height_ft"] < 1000
    assert 495 < at_marker["500 ft"]["height_ft"] < 500
    assert (at_marker["phase:low"]["gear_down"], at_marker["phase:final"]["gear_down"]) == (0, 1)
    assert [entry.gap for entry in entries if isinstance(entry, VariableRow) and entry.gap] == ["silent", "paused"]
    (first_ns, first), *_, (_, last) = (each for each in rows.items() if 0 < each[1].get("height_ft", 0) < 750)
    sinking_fpm = [values["vertical_speed_fpm"] for time_ns, values in rows.items() if time_ns >= first_ns]
    measured_fpm = 60 * (last["height_ft"] - first["height_ft"]) / (last["sim_time_s"] - first["sim_time_s"])
    assert statistics.mean(sinking_fpm) == pytest.approx(measured_fpm, rel=0.03)


def test_the_shipped_protocol_is_the_one_that_the_command_writes(tmp_path):
    for _ in range(2):
        flightgear(tmp_path / "a.xml")
    assert (tmp_path / "a.xml").read_text() == (EXAMPLES / "flight/cockpit-gaze.xml").read_text()
    with pytest.raises(GazeError, match="only for FlightGear"):
        flightgear(tmp_path / "a.xml", "xplane")


def test_the_line_fits_the_protocols_input_and_what_was_not_measured_is_no_number():
    nodes = [each.text for each in ElementTree.parse(EXAMPLES / "flight/cockpit-gaze.xml").iterfind(".//input/*/node")]

    def properties(**row):
        return dict(zip(nodes, flightgear_line(row).decode().removesuffix("\n").split("\t"), strict=True))

    seen, lost = properties(status="ok", gaze_yaw_deg=-2.5, areas="air\tspeed|PFD"), properties(status="no_face")
    names = "/gaze/valid", "/gaze/yaw-deg", "/gaze/area", "/gaze/areas"
    assert [seen[name] for name in names] == ["1", "-2.5", "air speed", "air speed|PFD"]
    assert [lost[name] for name in names] == ["0", "nan", "", ""]
