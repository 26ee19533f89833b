import re

import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from tests.recordings import EXAMPLES

LAPTOP = (EXAMPLES / "laptop.toml").read_text()


def test_the_examples_load():
    assert [camera.source.kind for camera in Rig.load(EXAMPLES / "cockpit.toml").cameras] == ["basler"] * 3
    assert Rig.load(EXAMPLES / "laptop.toml").version == 1


def test_the_manuals_examples_make_a_rig(tmp_path):
    blocks = re.findall(r"```toml\n(.*?)```", (EXAMPLES.parent / "docs/rig.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "rig.toml").write_text("\n".join([LAPTOP.replace("number = 1", "number = 2"), *blocks]), "utf-8")
    rig = Rig.load(tmp_path / "rig.toml")
    assert (len(rig.screens), len(rig.areas), len(rig.points)) == (2, 3, 1)


def test_a_file_saved_by_notepad_is_the_same_rig(tmp_path):
    (tmp_path / "rig.toml").write_bytes(LAPTOP.replace("\n", "\r\n").encode("utf-8-sig"))
    assert Rig.load(tmp_path / "rig.toml").model_dump() == Rig.load(EXAMPLES / "laptop.toml").model_dump()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("number = 1", "number = ", "cannot be parsed.*line 4"),
        ("number = 1", "number = 0", "screens #1 number: .*greater than or equal to 1"),
        ("focal_px", "focal", "cameras #1 focal is not a known key; cameras #1 focal_px is missing"),
        ("[950.0, 950.0]", "[nan, 950.0]", "focal_px #1: .*finite"),
        ("[155.0, -10.0, -550.0]", "[-155.0, -10.0, -550.0]", "three different corners"),
        ("[-155.0, -184.0, -550.0]", "[155.0, -184.0, -550.0]", "corner is 29°, not 90°"),
        (", -550.0]", ", 550.0]", "faces away from the seat"),
        ("[0.0, 0.0, -550.0]", "[0.0, 0.0, -0.55]", "position_mm is in millimetres"),
        ("[0.0, 0.0, 3.14159]", "[0.0, 3.14159, 0.0]", "looks 180° away from the seat"),
        ("# A 14", "lamps_mm = [[0.2, 0.1, -0.7]]\n#", "lamps_mm: a lamp is only 0.735 mm"),
        ('name = "webcam"', 'name = "../webcam"', "cannot name a folder"),
        ("rotation", "distortion = [0.1]\nrotation", "has 1 coefficients"),
        ("# A 14", "version = 2\nnovel = 1\n#", "format version 2 .*upgrade"),
        ("[[cameras]]", LAPTOP.split("[[cameras]]")[0] + "[[cameras]]", "2 screens are numbered 1"),
        ("# A 14", "deep = " + "[" * 5000 + "]" * 5000 + "\n#", "nested too deeply|cannot be parsed"),
        ("# A 14", "#" * 1_000_001, "larger than the limit of 1 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_rig_names_the_file_and_the_cause_in_one_line(tmp_path, old, new, cause):
    path = tmp_path / "rig.toml"
    path.write_text(LAPTOP.replace(old, new))
    with pytest.raises(GazeError, match=cause) as caught:
        Rig.load(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)
