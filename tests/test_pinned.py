"""`track` gives what it gave when the files in `pinned` were written. Write them again when the networks change."""

from pathlib import Path

import numpy as np
import pytest

from tests.recordings import DEMO, rows

PINNED = Path(__file__).parent / "pinned"
# The networks' 8-bit arithmetic differs a little between processors.
MEDIAN_DIFFERENCE = {"deg": 0.1, "mm": 0.5, "px": 6.0, "s": 1e-9}


@pytest.mark.parametrize(("recording", "pinned"), [("calibration", "stills.csv"), ("flight", "flight.csv")])
def test_track_gives_the_pinned_table(in_process, tmp_path, profile, recording, pinned):
    profile.save(tmp_path / "profile.json")
    options = ["--profile", tmp_path / "profile.json"] if recording == "flight" else []
    in_process("track", DEMO / recording, *options, "--out", tmp_path / "gaze.csv")
    found, expected = rows(tmp_path / "gaze.csv"), rows(PINNED / pinned)
    assert [name for name in found[0] if name in expected[0]] == list(expected[0])
    for name in expected[0]:
        pairs = [(a[name], b[name]) for a, b in zip(found, expected, strict=True)]
        numbers = [abs(float(a) - float(b)) for a, b in pairs if a and b and name.split("_")[-1] in MEDIAN_DIFFERENCE]
        if numbers:
            assert np.median(numbers) < MEDIAN_DIFFERENCE[name.split("_")[-1]], name
            assert np.mean([bool(a) == bool(b) for a, b in pairs]) > 0.95, name
        else:
            assert np.mean([a == b for a, b in pairs]) > 0.95, name
