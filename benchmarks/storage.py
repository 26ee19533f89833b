"""What storing camera pictures costs, as images and as video: size, CPU time and the error of `track`.

    python -m benchmarks.storage [--noise 0 2 4]

It uses the demo's rendered flight, whose own video has smoothed the sensor's noise away, and so adds noise again.
"""

import argparse
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from cockpit_gaze import calibrate
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.recorder.frames import FrameWriter
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.rig.saving import rig_toml
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import DEMO

FRAME_SETS_AN_HOUR = 30 * 3600


def with_noise(frames, levels, rng):
    def noisy(image):
        return np.clip(image + levels * rng.standard_normal(image.shape, np.float32) + 0.5, 0, 255).astype(np.uint8)

    return replace(frames, images={name: noisy(image) for name, image in frames.images.items()})


def accuracy(rig, profile, targets, frame_sets):
    results = [each for each in map(TrackingPipeline(rig, profile).track, frame_sets) if each.gaze]
    errors_deg = [
        angle_between_deg(each.gaze.direction, rig.target_mm(targets[each.frame]) - each.head.eye_position_mm)
        for each in results
    ]
    return f"median error {np.median(errors_deg):.2f}°, mean {np.mean(errors_deg):.2f}°, in {len(results)} samples"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", type=float, nargs="+", default=[0, 2, 4], help="in grey levels")
    noises, flight = parser.parse_args().noise, Recording(DEMO / "flight")
    rig, profile, targets = flight.rig, calibrate(DEMO / "calibration").profile, read_targets(flight)
    for levels in noises:
        rng = np.random.default_rng(0)
        frame_sets = [with_noise(each, levels, rng) for each in flight.frame_sets()]
        print(f"Noise of {levels:g} grey levels. Live: {accuracy(rig, profile, targets, frame_sets)}")
        for name, as_video in {"Images": False, "Video": True}.items():
            with tempfile.TemporaryDirectory() as scratch:
                (folder := Path(scratch)).joinpath("rig.toml").write_text(rig_toml(rig))
                started_s = time.process_time()
                with closing(FrameWriter(folder, rig.cameras, as_video)) as writer:
                    for frames in frame_sets:
                        writer.add(frames)
                cpu_ms = 1000 * (time.process_time() - started_s) / len(frame_sets)
                size = sum(path.stat().st_size for path in folder.rglob("*.*")) / len(frame_sets)
                stored = accuracy(rig, profile, targets, Recording(folder).frame_sets())
            print(f"  {name}: {size * FRAME_SETS_AN_HOUR / 1e9:.1f} GB an hour, {cpu_ms:.1f} ms of CPU a set, {stored}")


if __name__ == "__main__":
    main()
