"""The command meets pylon's emulator; the findings that need a real camera's nodes meet the fake."""

import sys
from itertools import takewhile

import numpy as np
import pytest
from typer.testing import CliRunner

from cockpit_gaze import doctor
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.device import CameraInfo
from cockpit_gaze.cli import app
from cockpit_gaze.doctor import (
    camera_findings,
    delivery_findings,
    exposure_findings,
    listed_cameras,
    speed_finding,
    sync_findings,
    tracker_findings,
)
from cockpit_gaze.errors import GazeError
from cockpit_gaze.networks import runtime
from cockpit_gaze.rig import Rig
from tests.recordings import CAMERAS, EXAMPLES


def run(*arguments):
    return CliRunner().invoke(app, ["doctor", *map(str, arguments)], catch_exceptions=False)


def troubles(findings, topic):
    found = [finding for finding in findings if finding.level != "ok"]
    assert all(finding.remedy for finding in found)
    return [f"{finding.level}: {finding.text}" for finding in found if finding.topic == topic]


def test_a_missing_pypylon_is_one_problem_however_many_cameras_need_it(emulated, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypylon", None)
    for name in [name for name in sys.modules if name.startswith("cockpit_gaze.capture.basler")]:
        monkeypatch.delitem(sys.modules, name)
    findings = doctor.check_setup(Rig.load(emulated), [], 0, None, None, lambda *_: None)
    (problem,) = troubles(takewhile(lambda each: each.topic == "cameras", findings), "cameras")
    assert "need pypylon" in problem


def test_every_check_runs_and_a_missing_camera_or_profile_hides_no_other(emulated):
    emulated.write_text(emulated.read_text().replace("0815-0002", "123"))
    result = run("--rig", emulated, "--seconds", 1, "--profile", emulated.parent / "left.pfs")
    lines = [" ".join(line.split()) for line in result.output.splitlines()]
    assert result.exit_code == 1
    for start in (
        "ok cameras emulator: Emulation, serial 0815-0002",
        'problem cameras camera "right" (Basler 123): is not connected',
        "remedy: check its cable",
        'ok bandwidth camera "left"',
        "ok exposure camera",
        "problem models",
        "ok models the networks load",
    ):
        assert any(line.startswith(start) for line in lines), result.output
    assert {"sync", "speed"} <= {line.split()[1] for line in lines}


def test_without_a_rig_only_the_named_transport_is_searched(faked, monkeypatch):
    bus, asked = faked("usb")[0], []
    monkeypatch.setattr(bus, "CreateTl", lambda kind: asked.append(kind) or bus)
    assert troubles(listed_cameras([], None), "cameras") == ["warning: no Basler camera was looked for"]
    result = run("--transport", "emulator")
    assert (result.exit_code, asked) == (0, ["BaslerCamEmu"])
    bus.cameras.clear()
    assert troubles(listed_cameras(["emulator"], None), "cameras") == ["problem: emulator: no Basler camera found"]


def test_each_webcam_is_listed_once(monkeypatch, tmp_path):
    monkeypatch.setattr(doctor, "WEBCAMS", tmp_path)
    for index in range(2):
        (tmp_path / f"usb-Acme-video-index{index}").touch()
    listed = [finding.text for finding in listed_cameras([], None) if finding.level == "ok"]
    assert listed == [f"webcam: {tmp_path / 'usb-Acme-video-index0'}"]


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [("--seconds", "nan", "give a number from 0 to 600"), ("--profile", "me.json", "pass --rig FILE too")],
)
def test_bad_options_are_named(option, value, cause):
    with pytest.raises(GazeError, match=cause):
        run(option, value)


def test_cameras_that_cannot_hear_each_others_clocks_are_found(faked):
    bus, rig = faked("classic", "ace 2", "classic", trigger="action", ptp=True)
    bus.cameras[2].subnet = "198.51.100"
    for camera in bus.cameras:
        camera.ptp_state = "Master"
    found = [text for text in troubles(camera_findings(rig, 0), "sync") if "PTP" in text]
    assert found == ["warning: network port 192.0.2.1: 2 cameras are each PTP's master"]


@pytest.mark.parametrize(("payload_bytes", "level"), [(1_900_000, "warning"), (2_000_000, "problem")])
def test_a_crowded_port_and_an_unlocked_clock_are_found(faked, payload_bytes, level):
    bus, rig = faked("classic", "ace 2", "classic", trigger="action", ptp=True)
    bus.cameras[1].values["PtpServoStatus"] = "Unknown"
    for camera in bus.cameras:
        camera.values["PayloadSize"] = payload_bytes
    findings = list(camera_findings(rig, 0.3))
    assert [text.split(" (")[0] for text in troubles(findings, "bandwidth")] == [f"{level}: network port 192.0.2.1"]
    expected = '"centre": PTP is not locked' if level == "warning" else "were not checked"
    assert expected in troubles(findings, "sync")[0]


def test_skew_losses_and_a_wrong_rate_are_found():
    rig, facts = Rig.load(EXAMPLES / "cockpit.toml"), dict.fromkeys(CAMERAS, CameraInfo("any"))
    frame_sets = [
        FrameSet(n, n * 10**8, {}, times_ns={"left": 0, "right": 9_000_000}, faults={"centre": "incomplete: torn"})
        for n in range(4)
    ]
    findings = [*delivery_findings(rig, frame_sets), *sync_findings(rig, facts, frame_sets)]
    assert troubles(findings, "cameras") == ['problem: camera "centre" missed 4 of 4 frame sets: incomplete: torn']
    assert troubles(findings, "speed") == ["warning: frame sets come at 10.0 Hz, and frame_rate_hz is 30"]
    assert "skew is 9.00 ms" in troubles(findings, "sync")[0]
    assert "no two cameras" in troubles(sync_findings(rig, facts, [FrameSet(0, 0, {})]), "sync")[0]


@pytest.mark.parametrize(
    ("gain", "exposure_us", "expected"),
    [(1, 4000, None), (0.1, None, "dark"), (5, None, "bright"), (1, 25_000, "blurs")],
)
def test_exposure_is_judged_on_the_face(rig, flight, gain, exposure_us, expected):
    image = np.clip(flight[0].images["centre"] * float(gain), 0, 255).astype(np.uint8)
    found = troubles(exposure_findings(rig.cameras[1], image, exposure_us, rig.eye_point_mm), "exposure")
    assert [expected in text for text in found] == ([True] if expected else [])


def test_missing_networks_and_a_slow_computer_are_found(monkeypatch, tmp_path):
    monkeypatch.setattr(runtime, "FOLDER", tmp_path)
    assert ".onnx" in troubles(tracker_findings(30), "models")[0]
    assert speed_finding(10, 30).level == "ok"
    assert speed_finding(35, 30).remedy.endswith("lower frame_rate_hz to 20")
