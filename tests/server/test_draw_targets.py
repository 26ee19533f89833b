"""A client's window as a screen's target page, through the PsychoPy plug-in's calibration."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import pytest

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.clients import ScreenPoint, now_ns
from cockpit_gaze.clients.iohub.calibration import run_calibration
from cockpit_gaze.clients.iohub.link import PluginSettings
from tests.service import blank, until


class Window:
    """Its participant presses space when asked to, or else Esc at the first target."""

    def __init__(self, escapes=False):
        self.target, self.text, self._escapes = None, "", escapes

    def draw(self, scene):
        time.sleep(0.01)  # as a display would
        self.text = " ".join(each.text for each in scene.captions)
        self.target = next((ScreenPoint(c.centre.screen, c.centre.x_px, c.centre.y_px) for c in scene.circles), None)

    def keys(self):
        return ["space"] if "Press space" in self.text else ["escape"] if self._escapes and self.target else []


def calibrated(lab, rig, window, eyes=None):
    client, sit, _, looking_at = lab  # with browser pages open on every screen
    settings = PluginSettings(address=client.address, participant="Zoë/1")
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(run_calibration, settings, rig.screen(2), "FIVE_POINTS", window)
        while not result.done():
            exposed_ns, target = now_ns(), window.target
            sit.feed(replace((target and (eyes or looking_at.get)(target)) or blank(), time_ns=exposed_ns))
            time.sleep(0.002)
    until(lambda: not client.status().activity)
    return result.result()


def test_a_calibration_in_the_clients_window_is_saved_and_used(lab, rig):
    result = calibrated(lab, rig, window := Window())
    assert (result["RESULT"], result["grade"], result["accuracy_deg"] < 0.5) == ("CALIBRATION_OK", "good", True)
    assert result["profile"].startswith("Zoë_1 20")
    assert lab[0].status().profile == result["profile"]
    assert "The calibration is saved" in window.text


def test_escape_or_a_failure_changes_nothing(lab, rig):
    assert calibrated(lab, rig, Window(escapes=True)) == {"RESULT": "CALIBRATION_ABORTED"}
    failed = calibrated(lab, rig, window := Window(), eyes=lambda _: None)
    assert (failed["RESULT"], failed["message"] in window.text) == ("CALIBRATION_FAILED", True)
    assert (lab[0].status().calibrated, lab[0].profiles()) == (False, [])


def test_a_page_must_name_a_screen(lab):
    with grpc.insecure_channel(lab[0].address) as channel, pytest.raises(grpc.RpcError, match="and not 9"):
        list(GazeServiceStub(channel).DrawTargets(iter([pb.DrawTargetsRequest(screen=9)]), timeout=30))
