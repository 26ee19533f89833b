"""Draws landmarks, head direction (blue) and gaze (red) on evenly spaced frames of a recording.

python benchmarks/overlay.py RECORDING SHEET.png
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from cockpit_gaze.capture import FrameSet, Recording
from cockpit_gaze.capture.crop import crop
from cockpit_gaze.rig import Array, Rig, View
from cockpit_gaze.tracking import TrackingPipeline, TrackingResult

COLUMNS, ROWS, TILE_PX = 6, 4, 280


def tile(rig: Rig, frames: FrameSet, sample: TrackingResult) -> Array:
    camera, centre_mm = rig.cameras[0], np.zeros(3)
    if sample.head:
        camera, centre_mm = sample.head.observations[0].camera, sample.head.centre_mm
    view = View.aimed(camera.view.position_mm, centre_mm, (TILE_PX, TILE_PX), 220 if sample.head else 500)
    picture = cv2.cvtColor(crop(frames.images[camera.name], camera.view, view), cv2.COLOR_GRAY2BGR)
    if sample.head:
        for point in view.project(sample.head.observations[0].face.landmarks_mm).round().astype(int):
            cv2.circle(picture, point, 1, (0, 255, 0), -1)
        arrows = {(255, 128, 0): -sample.head.rig_from_head[:, 2]}
        if sample.gaze:
            arrows[0, 0, 255] = sample.gaze.direction
        for colour, direction in arrows.items():
            ends = view.project(sample.head.eye_position_mm + np.outer([0, 100], direction)).round().astype(int)
            cv2.arrowedLine(picture, *ends, colour, 2, cv2.LINE_AA)
    return cv2.putText(picture, f"{sample.frame} {sample.status}", (5, 18), cv2.FONT_HERSHEY_PLAIN, 1.2, (0, 255, 255))


def main(folder: Path, sheet: Path) -> None:
    recording, tiles, statuses = Recording(folder), {}, Counter()
    shown = [recording.frames[round(place)] for place in np.linspace(0, len(recording.frames) - 1, COLUMNS * ROWS)]
    tracker = TrackingPipeline(recording.rig)
    for frames in recording.frame_sets():
        sample = tracker.track(frames)
        statuses[str(sample.status)] += 1
        if frames.number in shown:
            tiles[frames.number] = tile(recording.rig, frames, sample)
    cv2.imwrite(str(sheet), np.vstack([np.hstack([tiles[n] for n in row]) for row in np.reshape(shown, (ROWS, -1))]))
    print(folder.name, dict(statuses))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
