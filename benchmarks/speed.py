"""Times the main job, beside the peers. Run it on an idle machine.

python benchmarks/speed.py VIDEO_RECORDING CALIBRATION STILLS [--peers PYTHON PEERS.py]
"""

import argparse
import json
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from cockpit_gaze.capture import Recording
from cockpit_gaze.library import timing
from cockpit_gaze.library.recordings import calibrate
from cockpit_gaze.tracking import TrackingPipeline

SECONDS, SERVED_SECONDS, RATE_HZ = 4, 20, 60


def percentiles(times_ms):
    return "median {:.2f} ms, mean {:.2f}, 99th percentile {:.2f}".format(*timing.summary(times_ms))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("video", "calibration", "stills"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--peers", nargs=2, metavar=("PYTHON", "PEERS.py"))
    given = parser.parse_args()
    profile, video = calibrate(Recording(given.calibration)).profile, Recording(given.video)
    moving, stills = (timing.decoded(each)[0] for each in (video, Recording(given.stills)))
    rigs = {"with lamps": video.rig, "without lamps": video.rig.model_copy(update={"lamps_mm": []})}
    times_ms, peers_ms = defaultdict(lambda: defaultdict(list)), {}
    for first in (True, False):  # before and after the peers, since a shared host's speed wanders
        for kind, frame_sets in (("video", moving), ("stills", stills)):
            for lamps, rig in rigs.items():
                for stage, each in timing.stages(TrackingPipeline(rig, profile), frame_sets, SECONDS / 2)[0].items():
                    times_ms[f"{kind} {lamps}"][stage] += each
        if first and given.peers:
            printed = subprocess.check_output(
                [*given.peers, given.calibration, given.stills], stderr=subprocess.DEVNULL
            )
            peers_ms = {peer["tracker"]: peer["ms_per_view"] for peer in map(json.loads, printed.splitlines())}
            print(f"peers, median ms for one view: {peers_ms}")
    for job, stages in times_ms.items():
        whole_ms = stages.pop(timing.WHOLE)
        ratio = f"; {np.median(whole_ms) / min(peers_ms.values()):.2f} of the fastest peer" if peers_ms else ""
        print(f"{job}: {percentiles(whole_ms)}{ratio}")
        print("   " + ", ".join(f"{stage} {np.median(each):.2f}" for stage, each in stages.items()))
    for lamps, rig in rigs.items():
        delays_ms, rate_hz, dropped = timing.served(TrackingPipeline(rig, profile), moving, SERVED_SECONDS, RATE_HZ)
        print(
            f"arrival to a client, {lamps}: {percentiles(delays_ms)}; {rate_hz:.1f} of {RATE_HZ} Hz, {dropped} dropped"
        )


if __name__ == "__main__":
    main()
