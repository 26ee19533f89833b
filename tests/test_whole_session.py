"""From the console's Calibrate button to an experiment's report, with a pilot who looks at Chromium's pixels."""

import csv
import itertools
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from random import Random
from urllib.parse import urljoin

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from cockpit_gaze.calibration import targets as calibration_targets
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.clients import now_ns
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.server import ProfileStore
from cockpit_gaze.server.targets import sampling
from tests.recordings import rows
from tests.service import running, until

DISPLAYS = {1: (640, 360, 1), 2: (512, 288, 1.25), 3: (320, 180, 2)}  # in CSS pixels, and the scaling
NAME = '=<img src=x onerror="document.title=1"> Zoë; $x$'
PROTOCOL = """
seed = 5
[[blocks]]
trials = 4
period_s = 0
time_limit_s = 60
[[blocks]]
task = "capture"
trials = 2
period_s = 0
time_limit_s = 60
radii_px = [60]
[[blocks]]
task = "capture"
confirm = "dwell"
trials = 2
period_s = 0
time_limit_s = 60
dwell_s = 0.2
radii_px = [60]
"""


class Pilot:
    """Finds the red circle in a screenshot, and is filmed looking at it. It is told nothing else."""

    def __init__(self, rig, heads, pages, feed):
        from cockpit_gaze.simulator.sensor import Sensor
        from cockpit_gaze.simulator.studio import Studio

        self.rng = np.random.default_rng(31)
        self.studio = Studio(rig, heads, self.rng, True, Sensor(blur_px=0.6))
        self.noise = self.rng.normal(0, 2, (1100, 1280)).round().astype(np.int8)
        self.rig, self.pages, self.feed, self.numbers = rig, pages, feed, itertools.count()
        self.shown, self.targets, self.slips, self.presses = None, [], {}, False
        self.filmed = cache(self.film)  # rendering takes most of this test's time
        self.look(2, (0.5, 0.5))

    def look(self, screen, shares, blink=0.0):
        self.pictures, self.frames = self.filmed(screen, tuple(np.round(shares, 3)), blink), 0

    def film(self, screen, shares, blink):
        from cockpit_gaze.simulator.scripts import look

        rng = np.random.default_rng([screen, *np.round(20 * np.array(shares) + 0.25).astype(int)])
        pose = replace(look(self.rig.screen(screen), np.array(shares), rng)[1], blink=blink)
        return self.studio.film(pose, rng)[1]

    def until(self, condition):
        deadline_s = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline_s
            self.step()

    def step(self):
        exposed_ns = now_ns()
        shown = {
            number: page.evaluate("document.getElementById('scene').innerHTML") for number, page in self.pages.items()
        }
        lit = {number: markup for number, markup in shown.items() if "#e02424" in markup}
        if lit != self.shown:
            self.shown = lit
            for number in lit:
                self.follow(number)
            return
        row = self.rng.integers(70)
        noise = self.noise[row : row + 1024]
        images = {name: cv2.add(each, noise, dtype=cv2.CV_8U) for name, each in self.pictures.items()}
        self.frames += 1
        if self.presses and ((lit and self.frames > 8) or "Press space" in "".join(shown.values())):
            self.pages[2].keyboard.press("Space")
            exposed_ns = now_ns()
        self.feed(FrameSet(next(self.numbers), exposed_ns, images))

    def follow(self, number):
        picture = cv2.imdecode(np.frombuffer(self.pages[number].screenshot(), np.uint8), cv2.IMREAD_COLOR)
        redness = np.clip(picture[..., 2].astype(float) - picture[..., 1] - 20, 0, None)
        if redness.any():
            moments = cv2.moments(redness)
            shares = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / redness.shape[::-1]
            slip = self.slips.get(len(self.targets))
            self.targets.append((number, *shares.round(3)))
            self.look(number, (shares + 0.3) % 1 if slip == "elsewhere" else shares, blink=float(slip == "shut"))


@contextmanager
def process(*arguments):
    line = [sys.executable, "-m", "cockpit_gaze", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as started:
        try:
            yield started
        finally:
            started.kill()


def opened(browser, url, faults, **context):
    page = browser.new_page(**context)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.goto(url)
    return page


@pytest.mark.usefixtures("opengl")
def test_calibration_validation_an_experiment_and_its_report(rig, heads, browser, in_process, tmp_path, monkeypatch):
    for name in ("SETTLE_NS", "SETTLE_ON_NEW_SCREEN_NS", "GATHER_NS"):  # this pilot's eyes arrive at once
        monkeypatch.setattr(sampling, name, 100_000_000)
    monkeypatch.setattr(sampling, "PATIENCE_S", 120)
    monkeypatch.setattr(calibration_targets, "Random", partial(Random, 1))
    store, faults = ProfileStore(partial(load_pipeline, rig), tmp_path / "profiles"), []
    recording, protocol = tmp_path / "Zoë 1", tmp_path / "protocol.toml"
    protocol.write_text(PROTOCOL)
    with running(store.load(None), store=store) as (server, feed):
        url = server.open_console(0)
        console = opened(browser, url, faults, viewport={"width": 1600, "height": 900})
        pages = {
            number: opened(
                browser,
                urljoin(url, f"screen?number={number}"),
                faults,
                viewport={"width": width, "height": height},
                screen={"width": 2000, "height": 2000},
                device_scale_factor=scaling,
            )
            for number, (width, height, scaling) in DISPLAYS.items()
        }
        pilot = Pilot(rig, heads, pages, feed)
        console.click("#calibrate")
        expect(console.locator("#activity")).to_contain_text("screen 3's page is not in full screen", timeout=60_000)
        for page in pages.values():
            page.click("#idle")
        console.click("#begin")
        until(lambda: "space key" not in server.status().activity)
        console.goto("about:blank")  # the procedure does not need the console, and the test is quicker without

        pilot.slips = {2: "shut", 4: "elsewhere"}
        pilot.until(lambda: not server.status().activity)
        showings = Counter(pilot.targets)
        assert len(showings) == 7 + 6
        assert all(showings[pilot.targets[number]] > 1 for number in pilot.slips)
        assert showings.total() < len(showings) + 7
        assert not server.status().calibrated
        console.goto(url)
        pilot.until(console.locator("#accept").is_visible)
        accuracy, _, precision, loss = console.locator("#quality dd").all_inner_texts()
        assert float(accuracy[:-1]) < 0.6
        assert 0 < float(precision[:-1]) < 0.5
        assert float(loss[:-1]) < 10
        assert console.inner_text("#warnings") == ""
        console.fill("#name", "Zoë")
        console.click("#accept")
        pilot.until(lambda: server.status().profile == "Zoë")
        console.click("#check_drift")
        console.click("#begin")
        pilot.until(lambda: "drift check passed" in console.inner_text("#verdict").lower())
        console.close()

        pilot.presses = True
        run = "experiment", "run", "--participant", NAME, "--out", recording, "--protocol", protocol, "--profile", "Zoë"
        with process(*run, "--address", server.address) as runner:
            pilot.until(lambda: (recording / "trials/000002.json").exists() or runner.poll() is not None)
        confirmed = {path: path.read_bytes() for path in recording.glob("trials/0*.json")}
        pilot.until(lambda: not server.status().activity)
        with process(*run, "--address", server.address) as runner:
            pilot.until(lambda: runner.poll() is not None)
        assert runner.returncode == 0
        for page in pages.values():
            page.close()
    assert len(confirmed) >= 3
    assert all(path.read_bytes() == content for path, content in confirmed.items())
    assert [row["frame"] for row in rows(recording / "targets.csv")] == list(map(str, range(8)))

    for options in ((), ("--profile", tmp_path / "profiles/Zoë.json")):
        in_process("experiment", "report", recording, *options, "--out", tmp_path / "report.html")
        figures = {(row["measure"], row["group"]): row for row in rows(tmp_path / "report_figures.csv")}
        assert float(figures["mean_error_deg", "all"]["value"]) < 0.6
        assert float(figures["screen_accuracy", "all"]["value"]) == 1
        for way in ("key", "dwell"):
            assert float(figures["capture_rate", f"buttons by {way}, 60 px"]["value"]) == 1
    report = opened(browser, (tmp_path / "report.html").as_uri(), faults)
    assert report.title() == report.inner_text("h1") == f"Target capture: {NAME}"
    assert report.evaluate("[...document.images].map((each) => each.naturalWidth > 0)") == [True] * 4
    for separator in ",;":
        with (tmp_path / "report_trials.csv").open(encoding="utf-8", newline="") as file:
            assert list(csv.reader(file, delimiter=separator))[1][0].startswith(f"'{NAME}")
    profiles = tmp_path / "again.json", tmp_path / "profiles/Zoë.json"  # which hold pictures of the face
    assert in_process("track", recording, "--out", tmp_path / "gaze.csv").endswith(": 8 ok\n")
    in_process("calibrate", "person", "--recording", recording, "--out", tmp_path / "again.json")
    assert not any(path.stat().st_mode & 0o077 for path in profiles if os.name == "posix")
    assert not faults
