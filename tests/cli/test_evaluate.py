import re
import shutil

import pytest

from cockpit_gaze import GazeError
from cockpit_gaze.networks import shipped
from tests.recordings import DEMO


def test_the_shipped_network_is_scored_in_the_papers_measures(in_process):
    last = in_process("evaluate", DEMO / "calibration").splitlines()[-1]
    assert last.startswith("All that it was not trained on: 27 frames, mean ")
    assert "100.0% on the right screen" in last


def test_a_recording_that_is_given_twice_is_refused(in_process, tmp_path):
    shutil.copytree(DEMO / "calibration", tmp_path / "person/copy")
    with pytest.raises(GazeError, match="is the same recording as"):
        in_process("evaluate", DEMO / "calibration", tmp_path / "person")


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (DEMO / "missing.onnx", "there is no such file"),
        (DEMO / "flight/rig.toml", "is not an ONNX model"),
        (shipped("face_detector"), "was not made by `cockpit-gaze train`"),
    ],
)
def test_a_file_that_is_not_a_labs_model_is_refused(in_process, model, cause):
    with pytest.raises(GazeError, match="^" + re.escape(f"{model}: {cause}")):
        in_process("evaluate", DEMO / "calibration", "--model", model)
