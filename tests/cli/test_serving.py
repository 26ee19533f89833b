import json
import os
import re
import subprocess
import sys
from itertools import islice
from urllib.request import ProxyHandler, build_opener

import pytest

from cockpit_gaze import GazeError
from cockpit_gaze.clients import GazeClient
from tests.recordings import EXAMPLES, copy_stills
from tests.service import serving


def test_a_recording_is_played_whole_to_the_first_watcher(in_process, tmp_path, profile):
    profile.save(tmp_path / "p.json")
    with serving("--recording", copy_stills(tmp_path / "r"), "--profile", tmp_path / "p.json") as (process, address):
        watched = in_process("watch", "--address", address)
        assert process.wait(30) == 0
    assert re.findall(r"frame +(\d) +ok +screen (\d)", watched) == [("0", "1"), ("1", "2"), ("2", "3")]


def test_the_example_client_runs(tmp_path):
    with serving("--recording", copy_stills(tmp_path / "r")) as (_, address):
        printed = subprocess.check_output([sys.executable, EXAMPLES / "first_samples.py", address], text=True)
    assert "1 ok ScreenPoint(screen=2" in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "either --rig FILE, or --recording"),
        (("--record-frames",), "need --record DIR"),
        (("--record", "r", "--standby", "--notes", "a"), "with --standby a client starts"),
    ],
)
def test_options_that_do_not_fit_together_are_refused(in_process, options, cause):
    with pytest.raises(GazeError, match=cause):
        in_process("serve", *options)


def test_a_loop_goes_on_with_json_logs_and_metrics_until_it_is_stopped(tmp_path):
    options = "--loop", "--record", tmp_path / "out", "--metrics-port", 0, "--log-format", "json"
    with serving("--recording", copy_stills(tmp_path / "r"), *options, stderr=subprocess.PIPE) as (process, address):
        entries = [json.loads(process.stderr.readline()) for _ in range(2)]
        with build_opener(ProxyHandler({})).open(entries[0]["url"]) as page:
            assert b"cockpit_gaze_recording 1.0" in page.read()
        with GazeClient(address) as client:
            frames = [sample.frame for sample in islice(client.gaze(), 8)]
        process.terminate()
        assert process.wait(30) == (1 if os.name == "nt" else 0)
    assert frames == [(frames[0] + step) % 3 for step in range(8)]
    assert [(entry["level"], entry["event"]) for entry in entries][1] == ("info", "recording_started")


def test_the_last_error_is_json_too(command):
    result = command("serve", "--log-format", "json")
    assert (result.returncode, json.loads(result.stderr)["level"]) == (1, "error")


def test_the_demo_says_that_it_is_rendered_and_shows_gaze_beside_the_target(command):
    result = command("demo", "--no-browser", "--seconds", 2)
    assert (result.returncode, result.stderr) == (0, "")
    assert "The pilot is rendered" in result.stdout
    assert re.search(r"ok +screen (\d) .*true target screen \1", result.stdout)
    assert float(re.search(r"Mean error ([\d.]+)°", result.stdout)[1]) < 2.5
