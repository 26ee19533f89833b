"""Error, its sources and the truth of `uncertainty_deg`, on simulated people.

    python benchmarks/simulated.py PERSON...

Each PERSON is a folder with the simulator's `calibration`, `stills` and `leaning` recordings of one pilot.
A person without `calibration` is tracked without a profile.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from cockpit_gaze.calibration.person import calibrate_person
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.tracking.methods import glint_estimate

NETWORK = Gazenet().fingerprint
SCRIPTS = ("stills", "leaning")
EXACT = {"nothing": (), "glints": ("glints",), "pupils": ("pupils",), "both": ("glints", "pupils")}


class Filmed:
    def __init__(self, folder):
        recording = Recording(folder)
        self.rig, self.targets, self.frame_sets = recording.rig, read_targets(recording), list(recording.frame_sets())
        self.truth = dict(np.load(folder / "truth.npz"))

    def error_deg(self, sample, direction):
        target = self.targets[sample.frame]
        target_mm = self.rig.screen(target.screen).point_mm(target.x_px, target.y_px)
        return angle_between_deg(direction, target_mm - sample.head.eye_position_mm)

    def true_rays(self, sample, feature):
        cameras = [observation.camera for observation in sample.head.observations]
        places_px = self.truth[f"{feature}_px"][sample.frame]
        return np.array([unit(each.view.rays(places_px[self.rig.cameras.index(each)])) for each in cameras])

    def made_exact(self, sample, features):
        """The limbus is left out where the pupil is exact."""
        if sample.gaze is None or (rays := sample.gaze.rays) is None:
            return sample
        if "glints" in features:
            true = self.true_rays(sample, "glints")
            weights = 1e4 * (rays.glint_weights > 0) * np.isfinite(true[..., 0])
            rays = replace(rays, glints=np.where(np.isnan(true), rays.glints, true), glint_weights=weights)
        if "pupils" in features:
            circles = self.true_rays(sample, "pupils")[:, :, None].repeat(2, axis=2)
            weights = (rays.circle_weights > 0).any(axis=-1, keepdims=True) * np.array([1e4, 0])
            rays = replace(rays, circles=circles, circle_weights=weights)
        return replace(sample, gaze=replace(sample.gaze, rays=rays))


def track_all(tests, state, profile, rows):
    for script, filmed in tests.items():
        for lamps, rig in (("lamps", filmed.rig), ("no lamps", filmed.rig.model_copy(update={"lamps_mm": []}))):
            for sample in map(TrackingPipeline(rig, profile).track, filmed.frame_sets):
                gaze = sample.gaze
                row = gaze and (gaze.method, gaze.uncertainty_deg, filmed.error_deg(sample, gaze.direction))
                rows[lamps, state, script].append(row)


def measure(person, rows, sources):
    tests = {script: Filmed(person / script) for script in SCRIPTS if (person / script).exists()}
    if not (person / "calibration").exists():
        track_all(tests, "uncalibrated", None, rows)
        return
    calibration, filmed = Filmed(person / "calibration"), tests["stills"]
    rig = calibration.rig
    samples = list(map(TrackingPipeline(rig, every_view=True).track, calibration.frame_sets))
    profile = calibrate_person(rig, samples, calibration.targets, NETWORK).profile
    track_all(tests, "calibrated", profile, rows)

    seen = [
        sample
        for sample in map(TrackingPipeline(rig, profile).track, filmed.frame_sets)
        if sample.gaze and sample.gaze.rays
    ]
    for sample in seen:
        rays, focal_px = sample.gaze.rays, rig.cameras[0].focal_px[0]
        found = {
            "pupils": (rays.circles[:, :, 0], rays.circle_weights[..., 0]),
            "glints": (rays.glints, rays.glint_weights),
        }
        for feature, (own, weights) in found.items():
            residuals_px = focal_px * np.linalg.norm(own - filmed.true_rays(sample, feature), axis=-1)
            sources[f"{feature}, px"] += list(residuals_px[(weights > 0) & np.isfinite(residuals_px)])
    for name, features in EXACT.items():
        exact = [calibration.made_exact(sample, features) for sample in samples]
        glints = calibrate_person(rig, exact, calibration.targets, NETWORK).profile.glints
        for sample in (filmed.made_exact(each, features) for each in seen if glints):
            estimate = glint_estimate(sample.gaze.rays, sample.head, rig, glints)
            sources[f"eye model with {name} exact, degrees"].append(filmed.error_deg(sample, estimate.direction))


def main(*people):
    rows, sources, by_method = defaultdict(list), defaultdict(list), defaultdict(list)
    for person in people:
        measure(person, rows, sources)
    for (lamps, state, script), samples in rows.items():
        methods, _, errors_deg = zip(*filter(None, samples), strict=True)
        print(
            f"{lamps}, {state}, {script}: {len(methods) / len(samples):.1%} of {len(samples)} valid,"
            f" {methods.count('glints') / len(methods):.1%} by glints, mean {np.mean(errors_deg):.2f}°,"
            f" median {np.median(errors_deg):.2f}°"
        )
        for method, *pair in filter(None, samples):
            by_method[method, state].append(pair)
    for (method, state), pairs in by_method.items():
        thirds = np.array_split(np.array(sorted(pairs)), 3)
        inside = ", ".join(f"{np.mean(third[:, 1] <= third[:, 0]):.0%} to {third[-1, 0]:.2f}°" for third in thirds)
        whole = np.mean([error <= uncertainty for uncertainty, error in pairs])
        print(f"inside the uncertainty, {method}, {state}: {whole:.0%} of {len(pairs)}; by thirds {inside}")
    for name, values in sources.items():
        print(f"{name}: mean {np.mean(values):.3f}, median {np.median(values):.3f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
