"""`bench` is given a tracker with a known delay. Only lower limits are asserted, which a busy machine cannot break."""

import json
import re
import time

import numpy as np

from cockpit_gaze.tracking.methods import HybridMethod
from tests.recordings import CAMERAS, copy_stills, write_image

DELAY_MS = 50


def test_a_slow_stage_shows_in_its_row_in_the_whole_and_as_dropped_frame_sets(in_process, tmp_path, monkeypatch):
    measure = HybridMethod.measure
    monkeypatch.setattr(HybridMethod, "measure", lambda *given: time.sleep(DELAY_MS / 1000) or measure(*given))
    folder = copy_stills(tmp_path / "my stills")
    figures = json.loads(in_process("bench", folder, "--seconds", 0.2, "--rate", 200, "--json"))
    assert figures["mean_ms"] > figures["stages"]["hybrid"]["mean_ms"] >= DELAY_MS
    assert min(figures["to_client"]["median_ms"], figures["searching"]["median_ms"]) >= DELAY_MS
    assert figures["stages"]["head"]["mean_ms"] > 0
    # Of 40 that are offered in 0.2 s, four can be tracked in that time, and a few more if the offers are held up.
    assert (25 <= figures["dropped"] < 40, 0 < figures["received_hz"] <= 75, figures["with_gaze"]) == (True, True, 1)


def test_an_empty_seat_costs_no_time_in_the_eyes_stages(in_process, tmp_path):
    folder = copy_stills(tmp_path / "r", [4])
    for camera in CAMERAS:
        write_image(folder / camera / "0.jpg", np.zeros((1024, 1280), np.uint8))
    said = in_process("bench", folder, "--seconds", 0.1, "--rate", 100)
    rows = {name: float(mean) for name, mean in re.findall(r"(?m)^ *(\D+?) +[\d.]+ +([\d.]+) +[\d.]+ *$", said)}
    assert rows["the hybrid"] == rows["pupils and glints"] == 0 < rows["landmarks and head pose"]
    assert min(rows["From arrival to a client"], rows["Decoding the files"]) > 0
    assert " 0% of samples had a gaze" in " ".join(said.split())
