"""Calibrates and tracks through the command line, and has an independent script score the result.

    python benchmarks/accuracy.py SCORE.py PERSON...

Each PERSON is a folder with a recording named `calibration`; its other recordings are scored. Each line also has the
slopes of the reported yaw and pitch against the true ones, and the share of the errors inside the uncertainty.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.rig.geometry import Angles, angle_between_deg


def run(*arguments: object) -> str:
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def slopes_and_coverage(recording: Recording, table: Path) -> dict[str, float]:
    targets, ours, true, inside = read_targets(recording), [], [], []
    with table.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["status"] == "ok" and (target := targets.get(int(row["frame"]))):
                eye_mm = np.array([float(row[f"eye_{axis}_mm"]) for axis in "xyz"])
                wanted = recording.rig.screen(target.screen).point_mm(target.x_px, target.y_px) - eye_mm
                ours.append(Angles(float(row["gaze_yaw_deg"]), float(row["gaze_pitch_deg"])))
                true.append(Angles.of_direction(wanted))
                inside.append(angle_between_deg(ours[-1].direction(), wanted) < float(row["uncertainty_deg"]))
    figures = {
        f"{axis}_slope": np.polyfit(*([getattr(each, f"{axis}_deg") for each in side] for side in (true, ours)), 1)[0]
        for axis in ("yaw", "pitch")
    }
    return {name: round(float(value), 2) for name, value in (figures | {"inside": np.mean(inside)}).items()}


def main(score: Path, *people: Path) -> None:
    for person in people:
        with tempfile.TemporaryDirectory() as scratch:
            profile, out = Path(scratch) / "profile.json", Path(scratch) / "gaze.csv"
            run("-m", "cockpit_gaze", "calibrate", "person", "--recording", person / "calibration", "--out", profile)
            for recording in sorted(
                rig.parent for rig in person.glob("*/rig.toml") if rig.parent.name != "calibration"
            ):
                for label, options in (("calibrated", ("--profile", profile)), ("uncalibrated", ())):
                    run("-m", "cockpit_gaze", "track", recording, "--out", out, *options)
                    figures = json.loads(run(score, recording, out)) | slopes_and_coverage(Recording(recording), out)
                    print(person.name, recording.name, label, json.dumps(figures), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
