"""Rendered pilots before a 200° cylinder and a collimated display, and panels that they measure by looking.

python -m benchmarks.cockpits [--people N] [--stills N] [cylinder] [collimated] [panels] [monitor]
"""

import argparse
import math
from functools import partial
from itertools import islice, product

import numpy as np
from scipy.spatial.transform import Rotation

from cockpit_gaze.calibration.panels import CORNERS, MAX_ERROR_MM, fit_panel, without_surfaces
from cockpit_gaze.calibration.person import calibrate_person
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles, Rig, View
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.simulator import scripts
from cockpit_gaze.simulator.heads import Heads
from cockpit_gaze.simulator.posing import NECK_MM, PilotPose
from cockpit_gaze.simulator.sensor import Sensor
from cockpit_gaze.simulator.studio import Studio
from cockpit_gaze.tracking import TrackingPipeline

PEOPLE_STREAM = 17  # training seeds are single numbers, so these people are never those that trained
LEANS_MM = (-120, 40, 0), (120, 40, 0), (-120, -40, 0), (120, -40, 0)  # as `calibrate panel` asks for
PANELS = [(0, -12, 650, 400, 150), (30, -5, 700, 200, 200)]  # yaw, pitch, distance, width and height


def ring_mm(yaw_deg, y_mm, radius_mm=700.0):
    x, _, z = radius_mm * Angles(yaw_deg, 0).direction()
    return [x, y_mm, z]


def aimed_at_the_face(position_mm):
    return (
        Rotation.from_matrix(View.aimed(position_mm, np.array([0, -20, 0]), (1, 1), 1).view_from_rig)
        .as_rotvec()
        .tolist()
    )


def cockpit(screen, camera_yaws_deg, lamp_yaws_deg):
    """Cameras 700 mm from the eyes. There are lamps 12° to each side of `lamp_yaws_deg`, and above each gap."""
    cameras = [
        {
            "name": f"camera {number}",
            "size_px": (1280, 1024),
            "focal_px": (2100, 2100),
            "centre_px": (639.5, 511.5),
            "position_mm": (position_mm := ring_mm(yaw_deg, -220.0)),
            "rotation": aimed_at_the_face(np.array(position_mm)),
        }
        for number, yaw_deg in enumerate(camera_yaws_deg)
    ]
    lamps_mm = [ring_mm(yaw_deg + side_deg, -215.0) for yaw_deg in lamp_yaws_deg for side_deg in (-12, 12)]
    lamps_mm += [ring_mm(yaw_deg + 21, 120.0) for yaw_deg in lamp_yaws_deg[:-1]]
    return Rig(screens=[{"number": 1, **screen}], cameras=cameras, lamps_mm=lamps_mm)


def cylinder():
    """3 m in radius, 200° wide and 30° high."""
    top_mm, bottom_mm, edge = 700.0, -900.0, partial(ring_mm, radius_mm=3000.0)
    corners = {
        "top_left_mm": edge(-100, top_mm),
        "top_right_mm": edge(100, top_mm),
        "bottom_left_mm": edge(-100, bottom_mm),
    }
    return cockpit(
        corners | {"size_px": (7680, 1200), "curve_radius_mm": 3000, "over_180_deg": True},
        (-78, -48, -24, 0, 24, 48, 78),
        (-84, -42, 0, 42, 84),
    )


def collimated():
    """90° wide and 30° high."""
    corners = {
        "top_left_mm": (-2000, 470, -2000),
        "top_right_mm": (2000, 470, -2000),
        "bottom_left_mm": (-2000, -600, -2000),
    }
    return cockpit(corners | {"size_px": (3840, 1030), "collimated": True}, (-42, 0, 42), (-42, 0, 42))


def monitor():
    """A control: the collimated display's angles and cameras, but a flat picture at 750 mm."""
    screen = collimated().screens[0]
    corners = {key: 0.375 * np.array(getattr(screen, key)) for key in ("top_left_mm", "top_right_mm", "bottom_left_mm")}
    return cockpit(
        {key: each.tolist() for key, each in corners.items()} | {"size_px": screen.size_px}, (-42, 0, 42), (-42, 0, 42)
    )


class CalibratedPilot:
    def __init__(self, rig, heads, person):
        self.rig, self.rng = rig, np.random.default_rng([person, PEOPLE_STREAM])
        self._studio = Studio(rig, heads, self.rng, True, Sensor(blur_px=0.6, noise=2.0))
        steps = [
            scripts.look(rig.screens[0], np.array(each), self.rng)
            for each in product(np.linspace(0.1, 0.9, 9), (0.1, 0.5, 0.9))
        ]
        tracker = TrackingPipeline(rig, every_view=True)
        results = [tracker.track(self.filmed(pose, number)) for number, (_, pose) in enumerate(steps)]
        targets = {number: target for number, (target, _) in enumerate(steps)}
        self.profile = calibrate_person(rig, results, targets, tracker.gazenet.fingerprint).profile

    def filmed(self, pose, number=0):
        return FrameSet(number, None, self._studio.film(pose, self.rng)[1], still=True)

    def errors_deg(self, count):
        """For each still the error and the uncertainty, or NaN if there is no gaze."""
        tracker = TrackingPipeline(self.rig, self.profile)
        for _, pose in islice(scripts.stills(self.rig, self.rng), count):
            gaze, truth = tracker.track(self.filmed(pose)).gaze, pose.target_mm - pose.eye_position_mm
            yield (angle_between_deg(gaze.direction, truth), gaze.uncertainty_deg) if gaze else (math.nan, math.nan)

    def measure(self, yaw_deg, pitch_deg, distance_mm, *size_mm):
        """One still for each corner and head position."""
        towards, tracker = Angles(yaw_deg, pitch_deg), TrackingPipeline(without_surfaces(self.rig), self.profile)
        true_mm = (
            distance_mm * towards.direction() + np.array(list(CORNERS.values())) * size_mm @ towards.rotation().T[:2]
        )
        results = []
        for lean_mm, (corner, corner_mm) in product(LEANS_MM, zip(CORNERS, true_mm, strict=True)):
            seen = Angles.of_direction(corner_mm - lean_mm)
            head = Angles(*self.rng.normal((0.6 * seen.yaw_deg, 0.4 * seen.pitch_deg, lean_mm[0] / 20), 3))
            eyes_mm = NECK_MM - head.rotation() @ NECK_MM + self.rng.normal(lean_mm, 8)
            results.append((corner, tracker.track(self.filmed(PilotPose(eyes_mm, head, corner_mm)))))
        for given_mm in None, size_mm:
            label = f"  {size_mm[0]}×{size_mm[1]} mm panel, size {'given' if given_mm else 'unknown'}:"
            try:
                found = fit_panel("panel", results, given_mm, math.inf)
            except GazeError as error:
                print(label, "refused:", error)
            else:
                worst_mm = np.linalg.norm(found.panel.outline_mm - true_mm, axis=1).max()
                verdict = "accepted" if found.error_mm <= MAX_ERROR_MM else "refused"
                print(label, f"worst corner {worst_mm:.1f} mm, stated {found.error_mm:.1f} mm, {verdict}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cylinder", "collimated", "panels"])
    parser.add_argument("--people", type=int, default=6)
    parser.add_argument("--stills", type=int, default=12)
    given, heads = parser.parse_args(), Heads()
    for name, rig in ("cylinder", cylinder()), ("collimated", collimated()), ("monitor", monitor()):
        panels, rows = name == "collimated" and "panels" in given.parts, []
        for person in range(given.people if name in given.parts or panels else 0):
            pilot = CalibratedPilot(rig, heads, person)
            if name in given.parts:
                rows += (own := list(pilot.errors_deg(given.stills)))
                print(f"{name}, pilot {person}: mean {np.nanmean(own, axis=0)[0]:.2f}°", flush=True)
            if panels:
                pilot.measure(*PANELS[person % len(PANELS)])
        if rows:
            errors_deg, claims_deg = np.array([row for row in rows if not math.isnan(row[0])]).T
            print(
                f"{name}: {len(errors_deg)} of {len(rows)} stills have a gaze; mean {errors_deg.mean():.2f}°, median"
                f" {np.median(errors_deg):.2f}°, {np.mean(errors_deg <= claims_deg):.0%} inside the uncertainty"
            )


if __name__ == "__main__":
    main()
