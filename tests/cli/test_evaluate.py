import shutil

import pytest

from cockpit_gaze.networks import shipped
from tests.recordings import DEMO


def test_the_shipped_network_is_scored_in_the_papers_measures(command):
    last = command("evaluate", DEMO / "calibration").stdout.splitlines()[-1]
    assert last.startswith("All that it was not trained on: 27 frames, mean ")
    assert "100.0% on the right screen" in last


def test_a_recording_that_is_given_twice_is_refused(command, tmp_path):
    shutil.copytree(DEMO / "calibration", tmp_path / "person/copy")
    assert "is the same recording as" in command("evaluate", DEMO / "calibration", tmp_path / "person").stderr


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (DEMO / "missing.onnx", "is not a file"),
        (DEMO / "flight/rig.toml", "is not an ONNX model"),
        (shipped("finder"), "was not made by `cockpit-gaze train`"),
    ],
)
def test_a_file_that_is_not_a_labs_model_is_refused_in_one_line(command, model, cause):
    result = command("evaluate", DEMO / "calibration", "--model", model)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith(f"error: {model}: {cause}")
