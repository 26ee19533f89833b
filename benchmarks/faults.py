"""How the tracker meets a bumped or mirrored camera and another person's profile, and how often it warns without cause.

    python benchmarks/faults.py PERSON...

Each PERSON is a folder with the simulator's `calibration` and `stills` recordings of one pilot, all in one rig.
"""

import logging
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.library.recordings import calibrate
from cockpit_gaze.rig.geometry import rotation_of_vector
from cockpit_gaze.tracking import TrackingPipeline

WRONG_DEG, WRONG_UNCERTAINTIES = 1.5, 3


def changes(camera):
    """By fault: what it does to the camera's picture, and the cause that should be named."""

    def turned(*turn_deg):
        warp = camera.view.matrix @ rotation_of_vector(np.radians(turn_deg)) @ np.linalg.inv(camera.view.matrix)
        return lambda image: cv2.warpPerspective(image, warp, camera.size_px)

    return {
        "tilted by 2°": (turned(2, 0, 0), "camera_moved"),
        "panned by 2°": (turned(0, 2, 0), "camera_moved"),
        "mirrored": (lambda image: cv2.flip(image, 1), "camera_mirrored"),
    }


def trials(rig, frame_sets, profiles, number):
    yield "healthy", frame_sets, profiles[number], None
    for step in 1, 2:
        yield "another's profile", frame_sets, profiles[(number + step) % len(profiles)], ("wrong_profile", None)
    name = (camera := rig.cameras[number % len(rig.cameras)]).name
    for fault, (change, cause) in changes(camera).items():
        changed = [replace(each, images=each.images | {name: change(each.images[name])}) for each in frame_sets]
        yield fault, changed, profiles[number], (cause, name)


def main(*people):
    logging.disable(logging.WARNING)
    profiles = [calibrate(Recording(person / "calibration")).profile for person in people]
    named, looks, counts = defaultdict(list), defaultdict(list), defaultdict(int)
    for number, person in enumerate(people):
        recording = Recording(person / "stills")
        rig, targets = recording.rig, read_targets(recording)
        for fault, frame_sets, profile, cause in trials(rig, list(recording.frame_sets()), profiles, number):
            samples = list(map(TrackingPipeline(rig, profile).track, frame_sets))
            judged = samples[-1:] if cause else samples
            found = {(each.cause, each.camera) for sample in judged for each in sample.warnings}
            named[fault].append(found == set(filter(None, [cause])))
            looks[fault] += filter(None, (CalibrationSample.of(rig, each, targets[each.frame]) for each in samples))
            counts[fault] += len(samples)
    for fault, own in looks.items():
        wrong = sum(each.error_deg > max(WRONG_DEG, WRONG_UNCERTAINTIES * each.gaze.uncertainty_deg) for each in own)
        print(
            f"{fault}: the right warnings in {sum(named[fault])} of {len(named[fault])} runs; a gaze in {len(own)} of"
            f" {counts[fault]} samples, with a mean error of {np.mean([each.error_deg for each in own]):.2f}°, of which"
            f" {wrong} are off by over {WRONG_DEG}° and {WRONG_UNCERTAINTIES} uncertainties"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
