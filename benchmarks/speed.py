"""Times the main job beside the peers, and serves at high rates. Run it on an idle machine.

python benchmarks/speed.py VIDEO_RECORDING CALIBRATION STILLS [--peers PYTHON PEERS.py]
"""

import argparse
import asyncio
import json
import multiprocessing
import subprocess
import tempfile
import time
from bisect import bisect_left
from collections import defaultdict
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import aiohttp
import numpy as np

from cockpit_gaze.capture import Recording
from cockpit_gaze.library import timing
from cockpit_gaze.library.recordings import calibrate
from cockpit_gaze.library.tracking import TrackJob, TrackOptions
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.tracking import TrackingPipeline

TARGETS = {"video": 0.4, "track": 0.8, "stills": 1.0}  # as shares of the fastest peer's time for one view
RATE_HZ, MAX_DELAY_MS = 120, 12.0
RATES_HZ = 60, 75, 90, 100, 110, 120, 130, 140, 150, 165, 180, 200, 240


def spread(times_ms):
    return "median {:.2f} ms, mean {:.2f}, 99th percentile {:.2f}".format(*timing.summary(times_ms))


def time_peers(given):
    """Their median time for one view, by name."""
    printed = subprocess.check_output([*given.peers, given.calibration, given.stills], stderr=subprocess.DEVNULL)
    return {peer["tracker"]: peer["ms_per_view"] for peer in map(json.loads, printed.splitlines())}


def time_track(folder, profile):
    """From the first row to the finished file, for each frame set. Loading the networks is left out."""
    times_s = []

    def stamped(frames, *_):
        for frame in frames:
            times_s.append(time.perf_counter())
            yield frame

    with tempfile.TemporaryDirectory() as scratch:
        TrackJob([folder], Path(scratch) / "gaze.csv", None).run(TrackOptions(profile), [], False, stamped)
        return 1000 * (time.perf_counter() - times_s[0]) / (len(times_s) - 1)


def compare(given, profile, rigs, frame_sets):
    """Ours are timed before and after the peers, since a shared host's speed wanders."""
    times_ms, track_ms, peers_ms = defaultdict(lambda: defaultdict(list)), [], {}
    for first in (True, False):
        for kind, own in frame_sets.items():
            for lamps, rig in rigs.items():
                seconds = given.seconds / (2 if kind == "video" else 4)
                for stage, each in timing.stages(TrackingPipeline(rig, profile), own, seconds)[0].items():
                    times_ms[kind, lamps][stage] += each
        track_ms.append(time_track(given.video, profile))
        if first and given.peers:
            peers_ms = time_peers(given)
            print(f"peers, median ms for one view: {peers_ms}")

    def share(kind, mean_ms):
        fastest_ms = min(peers_ms.values(), default=None)
        return f"; {mean_ms / fastest_ms:.2f} of the fastest peer (target {TARGETS[kind]})" if fastest_ms else ""

    for (kind, lamps), stages in times_ms.items():
        whole_ms = stages.pop(timing.WHOLE)
        print(f"{kind} {lamps}: {spread(whole_ms)}{share(kind, np.mean(whole_ms))}")
        print("   means: " + ", ".join(f"{stage} {np.mean(each):.2f}" for stage, each in stages.items()))
    print(f"track on the videos, decoding included: mean {np.mean(track_ms):.2f} ms{share('track', np.mean(track_ms))}")


def console(url, opened, updates):
    """Asks for updates, with pictures, as the console's page does. It draws nothing."""

    async def watch():
        origin, _, token = url.partition("/?token=")
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{origin}/socket/console", origin=origin) as page,
        ):
            await page.send_str(token)
            async for message in page:
                opened.set()
                updates.value += '"jpeg"' in message.data
                await page.send_json({"do": "update"})

    asyncio.run(watch())


def holds(tracker, frame_sets, seconds, rate_hz, label):
    """Serves while it records the samples and a console is open."""
    spawn, pages = multiprocessing.get_context("spawn"), []
    opened, updates = spawn.Event(), spawn.Value("i")

    def prepare(server):
        pages.append(spawn.Process(target=console, args=(server.open_console(0), opened, updates), daemon=True))
        pages[0].start()
        if not opened.wait(60):
            raise SystemExit("the console did not open")
        recorder.start()

    with tempfile.TemporaryDirectory() as scratch, closing(Recorder(Path(scratch), tracker.rig)) as recorder:
        delays_ms, _, dropped = timing.served(tracker, frame_sets, seconds, rate_hz, recorder, prepare)
        recorded = recorder.stop().samples
    pages[0].join()
    held = not dropped and timing.summary(delays_ms)[2] < MAX_DELAY_MS
    print(
        f"{rate_hz} Hz {label} for {seconds:g} s: {'holds' if held else 'FAILS'}; {dropped} dropped; to a client"
        f" {spread(delays_ms)}; {recorded} samples recorded, {updates.value} console updates",
        flush=True,
    )
    return held, dropped


def highest_rates(serve):
    """By bisection: with no dropped set and in time, and with no dropped set."""
    serve = cache(serve)
    for words, fails in (("holds", lambda hz: not serve(hz)[0]), ("drops nothing", lambda hz: serve(hz)[1] > 0)):
        count = bisect_left(RATES_HZ, True, key=fails)
        print(f"the highest rate that {words}: {RATES_HZ[count - 1] if count else f'under {RATES_HZ[0]}'} Hz")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("video", "calibration", "stills"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--peers", nargs=2, metavar=("PYTHON", "PEERS.py"))
    parser.add_argument("--runs", type=int, default=1, help="of the comparison with the peers")
    parser.add_argument("--seconds", type=float, default=4, help="for each kind of frame set in a run")
    parser.add_argument("--hold", type=float, default=60, help=f"seconds at {RATE_HZ} Hz; 0 leaves that out")
    parser.add_argument("--step", type=float, default=4, help="seconds at each rate tried; 0 seeks no highest rate")
    parser.add_argument("--no-lamps", action="store_true", help="serve without the rig's lamps")
    given = parser.parse_args()
    profile, video = calibrate(Recording(given.calibration)).profile, Recording(given.video)
    frame_sets = {"video": timing.decoded(video)[0], "stills": timing.decoded(Recording(given.stills))[0]}
    rigs = {"with lamps": video.rig, "without lamps": video.rig.model_copy(update={"lamps_mm": []})}
    for run in range(1, given.runs + 1):
        print(f"Run {run}")
        compare(given, profile, rigs, frame_sets)
    lamps = "without lamps" if given.no_lamps else "with lamps"

    def serve(seconds, rate_hz):
        return holds(TrackingPipeline(rigs[lamps], profile), frame_sets["video"], seconds, rate_hz, lamps)

    if given.hold:
        serve(given.hold, RATE_HZ)
    if given.step:
        highest_rates(partial(serve, given.step))


if __name__ == "__main__":
    main()
