"""`load signals` against comma2k19's own decoding of a real log: python -m benchmarks.load_signals FOLDER

FOLDER holds toyota-rav4.log.gz, toyota.dbc, steering-reference.csv and speed-reference.csv.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "signals.csv")
        logs = ["--can", folder / "toyota-rav4.log.gz", "--dbc", folder / "toyota.dbc", "--vehicle", "toyota"]
        subprocess.run([sys.executable, "-m", "cockpit_gaze", "load", "signals", *logs, "--out", out], check=True)
        ours = np.genfromtxt(out, delimiter=",", names=True)
    for name, column in (("steering", "steering_deg"), ("speed", "speed_m_s")):
        theirs = np.genfromtxt(folder / f"{name}-reference.csv", delimiter=",", names=True)
        errors = np.abs(np.interp(theirs["time_s"], ours["time_s"], ours[column]) - theirs[column])
        print(f"{column}: mean error {errors.mean():.3f}, largest {errors.max():.3f}, over {len(errors)} samples")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
