"""Times the tracker through each interface, beside the peers. Run it on an idle machine; memory needs Linux.

python benchmarks/speed.py VIDEO_RECORDING CALIBRATION STILLS [--peers PYTHON PEERS.py]
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.cli.offline import calibrated
from cockpit_gaze.clients import GazeClient
from cockpit_gaze.tracking import Profile, Tracker

COMMAND = [sys.executable, "-m", "cockpit_gaze"]
TIMED_SETS = 600
STREAMED_SAMPLES = 300


def spread(times_ms: list[float]) -> str:
    return f"median {np.median(times_ms):.2f} ms, 99th percentile {np.percentile(times_ms, 99):.2f} ms"


def time_tracker(folder: Path, profile: Profile, lamps: bool = True) -> list[float]:
    recording = Recording(folder)
    rig = recording.rig if lamps else recording.rig.model_copy(update={"lamps_mm": []})
    frame_sets, tracker, times_ms = list(islice(recording.frame_sets(), 200)), Tracker(rig, profile), []
    while len(times_ms) < TIMED_SETS:
        for frames in frame_sets:
            start_ns = now_ns()
            tracker.track(frames)
            times_ms.append((now_ns() - start_ns) / 1e6)
    return times_ms


def time_command(*arguments: object) -> float:
    start_s = time.perf_counter()
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start_s


def time_service(folder: Path, profile: Path) -> None:
    start_s = time.perf_counter()
    line = [*COMMAND, "serve", "--recording", str(folder), "--loop", "--profile", str(profile), "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            with GazeClient(server.stdout.readline().split()[-1]) as client:
                samples = client.gaze()
                next(samples)
                print(f"serve: first sample at a client {time.perf_counter() - start_s:.2f} s after the start")
                delays_ms = [(now_ns() - sample.time_ns) / 1e6 for sample in islice(samples, STREAMED_SAMPLES)]
                print(f"serve: frame set to SDK client at {client.status().rate_hz:.1f} Hz: {spread(delays_ms)}")
            peak_kb = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
            print(f"serve: peak resident memory {int(peak_kb) / 1024:.0f} MB")
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("video", "calibration", "stills"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--peers", nargs=2, metavar=("PYTHON", "PEERS.py"))
    given = parser.parse_args()
    profile = calibrated(Recording(given.calibration)).profile
    tracked_ms = time_tracker(given.video, profile)
    print(f"tracked frame set, decoding aside: {spread(tracked_ms)}")
    print(f"the same without lamps: {spread(time_tracker(given.video, profile, lamps=False))}")
    print(f"unrelated still, decoding aside: {spread(time_tracker(given.stills, profile))}")
    if given.peers:
        printed = subprocess.run(
            [*given.peers, given.calibration, given.stills], check=True, capture_output=True
        ).stdout
        peers_ms = {peer["tracker"]: peer["ms_per_view"] for peer in map(json.loads, printed.splitlines())}
        print(f"peers, median ms for one view: {peers_ms}")
        print(f"our frame set over the fastest peer's view: {np.median(tracked_ms) / min(peers_ms.values()):.2f}")
    with tempfile.TemporaryDirectory() as scratch:
        saved, out = Path(scratch) / "profile.json", Path(scratch) / "gaze.csv"
        print(f"--help: {time_command('--help'):.2f} s")
        taken_s = time_command("calibrate", "person", "--recording", given.calibration, "--out", saved)
        print(f"calibrate person, {len(Recording(given.calibration).frames)} frame sets: {taken_s:.2f} s")
        for folder in (given.video, given.stills):
            taken_s = time_command("track", folder, "--profile", saved, "--out", out)
            print(f"track {folder.name}, {len(Recording(folder).frames)} frame sets: {taken_s:.2f} s")
        time_service(given.video, saved)


if __name__ == "__main__":
    main()
