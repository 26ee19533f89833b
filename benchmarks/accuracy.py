"""Calibrates and tracks through the command line, and has an independent script score the result.

    python benchmarks/accuracy.py SCORE.py PERSON...

Each PERSON is a folder with a recording named `calibration`; its other recordings are scored.
"""

import subprocess
import sys
import tempfile
from pathlib import Path


def run(*arguments: object) -> str:
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def main(score: Path, *people: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        profile, out = Path(scratch) / "profile.json", Path(scratch) / "gaze.csv"
        for person in people:
            run("-m", "cockpit_gaze", "calibrate", "person", "--recording", person / "calibration", "--out", profile)
            for recording in sorted(
                rig.parent for rig in person.glob("*/rig.toml") if rig.parent.name != "calibration"
            ):
                for label, options in (("calibrated", ("--profile", profile)), ("uncalibrated", ())):
                    run("-m", "cockpit_gaze", "track", recording, "--out", out, *options)
                    print(person.name, recording.name, label, run(score, recording, out), end="")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
