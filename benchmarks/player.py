"""How quickly the player opens an hour and seeks in it, and whether a video's gaze keeps time with a display.

    python -m benchmarks.player speed [--keep DIR]
    python -m benchmarks.player flash [--flashes 20]

Both need Linux. `speed` needs Chromium, and plays an hour at 60 Hz with 1920×1080 videos of three displays in
its first two minutes. `flash` needs Xvfb: a real X server flashes, `record screen` captures it through a real service,
and the rendered pilot looks at another place in every frame set that is exposed during a flash.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice, product
from pathlib import Path

import av
import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.screen_capture import cpu_s
from cockpit_gaze.capture import Recording
from cockpit_gaze.clients import now_ns
from cockpit_gaze.clients.screen_capture import QUANTISER
from cockpit_gaze.library.recordings import calibrate
from cockpit_gaze.player import Film, Playback
from cockpit_gaze.player.film import RATE_HZ, arranged
from cockpit_gaze.recorder.log import LogWriter
from cockpit_gaze.recorder.recorder import COMMIT_PERIOD_S, Recorder
from cockpit_gaze.rig.saving import rig_of, rig_toml
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.tracking.sample import message_of
from cockpit_gaze.video import KEY_FRAME_INTERVAL, START_TAG, VideoEncoder, VideoWriter
from tests.displays import recording_screen, virtual_display
from tests.player.recordings import frames_of, gaze_in
from tests.recordings import DEMO
from tests.service import running, until

HOUR_S, VIDEO_S, SEEKS, SIZE_PX = 3600, 120, 20, (1920, 1080)
START_NS, SAMPLES_PER_S = 10**12, 60
SEEK = """(share) => new Promise((done) => {
    const line = document.getElementById("timeline"), { left, width } = line.getBoundingClientRect();
    const start = performance.now();
    const drawn = () => requestAnimationFrame(() => done((performance.now() - start) / 1000));
    new MutationObserver(drawn).observe(document.getElementById("time"), { childList: true });
    line.dispatchEvent(new PointerEvent("pointerdown", { clientX: left + 151 + share * (width - 151), clientY: 5 }));
    dispatchEvent(new PointerEvent("pointerup"));
})"""


def record_session(folder, duration_s):
    """The samples repeat those that are tracked in the demo's flight, and are written in the recorder's own portions.

    Each display's video repeats one second of a textured picture that scrolls.
    """
    flight = Recording(DEMO / "flight")
    halves = [
        {"name": f"{screen} at {x_px}", "screen": screen, "top_left_px": (x_px, 0), "size_px": (960, 1080)}
        for screen, x_px in product((1, 2, 3), (0, 960))
    ]
    folder.mkdir(parents=True)
    (folder / "rig.toml").write_text(rig_toml(rig := rig_of(dict(flight.rig) | {"areas": halves})))
    samples = cycle(map(message_of, map(TrackingPipeline(rig).track, flight.frame_sets())))
    with closing(LogWriter(folder, {"software_version": ""})) as log:
        for first in range(0, duration_s * SAMPLES_PER_S, size := round(COMMIT_PERIOD_S * SAMPLES_PER_S)):
            for frame, sample in enumerate(portion := list(islice(samples, size)), first):
                sample.frame, sample.time_ns = frame, START_NS + frame * 10**9 // SAMPLES_PER_S
            log.commit(portion)
        log.finish()
    rng, encoder = np.random.default_rng(0), VideoEncoder(SIZE_PX, "yuv420p", QUANTISER)
    scene = cv2.resize(rng.integers(0, 256, (80, 140, 3), np.uint8), (2240, 1280), interpolation=cv2.INTER_CUBIC)
    pictures = (scene[2 * n :, 4 * n :][:1080, :1920].copy() for n in range(KEY_FRAME_INTERVAL))
    second = [encoder.encode(av.VideoFrame.from_ndarray(each)) for each in pictures]
    for screen in (1, 2, 3):
        with closing(VideoWriter(folder / f"screen-{screen}-001.mkv", SIZE_PX, {START_TAG: str(START_NS)})) as video:
            for number in range(VIDEO_S * 30):
                video.add(second[number % len(second)], number * 10**9 // 30)


def speed(folder):
    if not folder.exists():
        record_session(folder, HOUR_S)
    line, chance = [sys.executable, "-m", "cockpit_gaze", "replay", folder, "--no-browser"], random.Random(0)
    quiet = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet) as browser,
    ):
        page, started_s = browser.new_page(viewport={"width": 1600, "height": 900}), time.perf_counter()
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
            try:
                page.goto(process.stdout.readline().split()[-1])
                page.wait_for_selector(".look", timeout=0)
                print(f"From the command to the first gaze: {time.perf_counter() - started_s:.2f} s", end="")
                print(f" ({cpu_s(process):.2f} s of the player's CPU time).")
                for title, first_s, last_s in (("no video", VIDEO_S + 5, HOUR_S), ("three videos", 0, VIDEO_S - 5)):
                    page.wait_for_timeout(1000)
                    before_s = cpu_s(process)
                    seeks_s = [page.evaluate(SEEK, chance.uniform(first_s, last_s) / HOUR_S) for _ in range(SEEKS)]
                    print(f"A seek with {title}: median {np.median(seeks_s):.3f} s, worst {max(seeks_s):.3f} s", end="")
                    print(f" ({(cpu_s(process) - before_s) / SEEKS:.3f} s of CPU time).")
            finally:
                process.terminate()
    started_s = time.process_time()
    Film(Playback.open(folder), 10, 13).write(folder.with_name("clip.mp4"))
    print(f"Opening it and writing 3 s of video: {time.process_time() - started_s:.1f} s of CPU time.")


def flash(folder, flashes):
    """The frame sets are tracked after the flashes, with the times that they stand for, so that two cores suffice."""
    calibration, chance, lit_ns = Recording(DEMO / "calibration"), random.Random(0), []
    left, right = calibration.frame_sets([10, 16])
    with (
        closing(Recorder(folder, calibration.rig)) as recorder,
        running(TrackingPipeline(calibration.rig, calibrate(calibration).profile), recorder=recorder) as (server, feed),
        virtual_display() as (display, paint),
        recording_screen(display, 2, server.address),
    ):
        paint(0)
        recorder.start()
        until(lambda: recorder.status().screen_frames)
        start_ns = now_ns()
        for _ in range(flashes):
            time.sleep(chance.uniform(0.2, 0.3))
            on_ns = sum(paint(0xFFFFFF)) // 2
            time.sleep(0.2)
            lit_ns.append(range(on_ns, sum(paint(0)) // 2))
        time.sleep(0.2)
        for time_ns in range(start_ns, now_ns(), 10**9 // 60):
            feed(replace(right if any(time_ns in each for each in lit_ns) else left, time_ns=time_ns))
        recorder.stop()
    playback = Playback.open(folder)
    film = Film(playback, 0, playback.duration_s, trail_s=0, display="screen 2")
    film.write(video := folder.with_name("flashes.mp4"))
    tile = arranged(film.displays())["screen 2"]
    views = (tile.of(frame)[::2, ::2] for frame in frames_of(video))
    states = np.array([(view[10, 10, 0] > 128, gaze_in(view)[0] > 0.5) for view in views], int)
    lit, moved = (np.flatnonzero(np.diff(each) == 1) for each in states.T)
    print(f"Of {flashes} flashes, the video shows {len(lit)}, and {len(moved)} moves of the gaze.")
    for frames, count in sorted(Counter((lit - moved).tolist()).items()):
        print(f"{count} come {frames} frames of {1000 / RATE_HZ:.0f} ms after the gaze.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("speed", "flash"))
    parser.add_argument("--keep", type=Path, help="Keeps the hour in this folder, for the next run.")
    parser.add_argument("--flashes", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "speed":
            speed((arguments.keep or Path(scratch)) / "hour")
        else:
            flash(Path(scratch) / "recordings", arguments.flashes)


if __name__ == "__main__":
    main()
