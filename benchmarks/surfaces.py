"""Times the search for what rays hit: an hour's samples at once, and tracking with 500 areas against none.

python benchmarks/surfaces.py [VIDEO_RECORDING]
"""

import argparse
import time
from itertools import islice
from pathlib import Path

import numpy as np

import cockpit_gaze
from cockpit_gaze.capture import Recording
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.rig.saving import panel_fields, rig_of
from cockpit_gaze.tracking import TrackingPipeline

HOUR, AREAS, FRAME_SETS, ROUNDS = 216_000, 500, 90, 4


def on_screens(rig, count, rng):
    """Rectangles, circles and octagons of about 120 px, in turn."""
    octagon = 60 * np.array([(np.cos(turn), np.sin(turn)) for turn in np.arange(8) * np.pi / 4])
    for number in range(count):
        screen = rig.screens[number // 3 % len(rig.screens)]
        centre = rng.integers(60, np.subtract(screen.size_px, 60))
        shapes = [
            {"top_left_px": (centre - 60).tolist(), "size_px": [120, 120]},
            {"centre_px": centre.tolist(), "radius_px": 60},
            {"polygon_px": (centre + octagon).tolist()},
        ]
        yield {"name": f"area {number}", "screen": screen.number} | shapes[number % 3]


def panels(count, rng):
    """Of 50 mm, before and around the screens."""
    for number in range(count):
        rotation = Angles(*rng.uniform([-70, -40], [70, 25])).rotation()
        corners_mm = np.array([[-25, 25, -600], [25, 25, -600], [-25, -25, -600]]) @ rotation.T
        yield {"name": f"panel {number}"} | panel_fields(corners_mm)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, nargs="?", default=Path(cockpit_gaze.__file__).parent / "demo/flight")
    recording, rng = Recording(parser.parse_args().video), np.random.default_rng(0)
    kinds = {
        "no areas": [],
        "500 areas on screens": on_screens(recording.rig, AREAS, rng),
        "500 panels": panels(AREAS, rng),
        "450 areas and 50 panels": [*on_screens(recording.rig, 450, rng), *panels(50, rng)],
    }
    rigs = {kind: rig_of(dict(recording.rig) | {"areas": list(areas)}) for kind, areas in kinds.items()}
    eyes_mm, directions = rng.normal(0, 40, (HOUR, 3)), unit(rng.normal([0, -0.1, -1], [0.6, 0.2, 0.1], (HOUR, 3)))
    frame_sets, times_ms = list(islice(recording.frame_sets(), FRAME_SETS)), {kind: [] for kind in rigs}
    for _ in range(ROUNDS):  # the trackers take turns on each frame set, since a shared host's speed wanders
        trackers = {kind: TrackingPipeline(rig) for kind, rig in rigs.items()}
        for frames in frame_sets:
            for kind in rng.permutation(list(trackers)):
                start_s = time.perf_counter()
                trackers[kind].track(frames)
                times_ms[kind].append(1000 * (time.perf_counter() - start_s))
    for kind, rig in rigs.items():
        start_s = time.process_time()
        rig.surfaces.intersect_all(eyes_mm, directions, 0.5)
        hour_s, start_s = time.process_time() - start_s, time.process_time()
        for ray in range(2000):
            rig.surfaces.intersect(eyes_mm[ray], directions[ray], 0.5)
        ray_us = (time.process_time() - start_s) / 2000 * 1e6
        longer = np.median(np.divide(times_ms[kind], times_ms["no areas"])) - 1
        print(
            f"{kind}: an hour's rays {hour_s:.2f} s, one ray {ray_us:.0f} µs (processor time);"
            f" tracking {np.median(times_ms[kind]):.2f} ms, {longer:+.1%}"
        )


if __name__ == "__main__":
    main()
