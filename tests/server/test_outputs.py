"""LSL and opentrack, each with a real receiver on loopback."""

import json
import math
import os
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import closing

import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles
from cockpit_gaze.server.outputs import LslOutput, OpentrackOutput
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import EXAMPLES, copy_stills
from tests.server.lsl_round_trip import LOOPBACK_ONLY, OWN_NETWORK
from tests.service import PATIENCE_S, blank, running


def test_opentrack_gets_the_head_in_its_own_units_and_nothing_without_one(rig, flight):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(PATIENCE_S)
        with (
            closing(OpentrackOutput("{}:{}".format(*receiver.getsockname()))) as output,
            running(TrackingPipeline(rig), outputs=[output]) as (_, feed),
        ):
            feed(blank(), flight[0])
        pose = struct.unpack("<6d", receiver.recv(100))
    head = TrackingPipeline(rig).track(flight[0]).head
    (x_mm, y_mm, z_mm), angles = head.eye_position_mm, Angles.of_rotation(head.rig_from_head)
    assert pose == pytest.approx((-x_mm / 10, y_mm / 10, z_mm / 10, angles.yaw_deg, angles.pitch_deg, -angles.roll_deg))


def test_a_recording_plays_to_opentrack_without_a_client(tmp_path, monkeypatch, in_process):
    monkeypatch.setattr("cockpit_gaze.library.serving.CLIENT_WAIT_S", 0)
    monkeypatch.setattr("cockpit_gaze.server.Server.wait_for_client", lambda *_: pytest.fail("it waits for a client"))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(PATIENCE_S)
        stills, port = copy_stills(tmp_path / "stills"), receiver.getsockname()[1]
        in_process("serve", "--recording", stills, "--port", 0, "--no-console", "--opentrack", port)
        assert len(receiver.recv(100)) == 6 * 8


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:0", "127.0.0.1:65536", "sim:4242"])
def test_a_bad_opentrack_address_is_named(address):
    with pytest.raises(GazeError, match="must be an IPv4 address and port"):
        OpentrackOutput(address, allow_unencrypted=True)


def test_lsl_needs_consent_since_it_cannot_be_confined(rig, monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)  # so that no outlet opens, whatever happens
    with pytest.raises(GazeError, match="pass --allow-unencrypted"):
        LslOutput(rig)


def test_lsl_inlets_get_gaze_and_markers_at_the_time_of_exposure(tmp_path):
    (tmp_path / "lsl_api.cfg").write_text(LOOPBACK_ONLY)
    line = [sys.executable, "-m", "tests.server.lsl_round_trip"]
    # No configuration keeps LSL's data ports off other interfaces, but a network namespace does.
    if shutil.which("unshare") and subprocess.run([*OWN_NETWORK, "true"], capture_output=True).returncode == 0:
        line = [*OWN_NETWORK, *line, "--own-network"]
    environment = os.environ | {"LSLAPICFG": str(tmp_path / "lsl_api.cfg")}
    received = json.loads(subprocess.check_output(line, cwd=EXAMPLES.parent, env=environment, timeout=300))
    seen, lost = (dict(zip(received["labels"], values, strict=True)) for values, _ in received["samples"])
    assert (seen["screen"], seen["status"], lost["status"]) == (1, 1, 2)
    assert math.isnan(lost["x_px"])
    assert received["units"][received["labels"].index("gaze_yaw_deg")] == "degrees"
    assert received["marker"][0] == ["gear ↓"]
    earliest_s, latest_s = received["exposed_between_s"]
    for stamp_s in (received["samples"][0][1], received["marker"][1]):
        assert earliest_s - 0.005 < stamp_s < latest_s + 0.005
