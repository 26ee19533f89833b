import re

import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from tests.recordings import EXAMPLES

LAPTOP = (EXAMPLES / "laptop.toml").read_text()


def test_letter_case_makes_no_difference_but_to_names(tmp_path):
    text = re.sub(r"\w+(?= =|]])", lambda key: key[0].upper(), LAPTOP).replace('KIND = "webcam"', 'Kind = "WebCam"')
    (tmp_path / "rig.toml").write_text(text.replace('"laptop"', '"Laptop"'))
    rig, plain = Rig.load(tmp_path / "rig.toml"), Rig.load(EXAMPLES / "laptop.toml")
    assert (rig.layout, rig.cameras[0].source, rig.screens[0].name) == (plain.layout, plain.cameras[0].source, "Laptop")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"laptop"', "\u201claptop\u201d", "line 5 has curly quotes"),
        ("[-155.0, -10.0", "[\u2212155.0, -10.0", "line 7 has a typographic dash"),
        ("number = 1", "number =\u00a01", "line 4 has a non-breaking or invisible space"),
        ("[-155.0, -10.0, -550.0]", "[-155,0, -10,0, -550,0]", "line 7 seems to have a decimal comma"),
        ("[-155.0, -10.0, -550.0]", "[-155,0; -10,0; -550,0]", "line 7 seems to have a decimal comma"),
        ("[0.0, 0.0, 3.14159]", "[0, 0, 3,14159]", "line 17 seems to have a decimal comma"),
        ("# A 14", "frame_rate_hz = 29,97\n#", "line 1 seems to have a decimal comma"),
        ("rotation", "distortion = [0,1, -0,2, 0,0, 0,0]\nrotation", "only whole numbers.*line 17 .*decimal comma"),
        ("[1920, 1080]", "[1920; 1080]", "line 6 has a semicolon"),
        ("# A 14", "A 14", "line 1 .*start a title or a note with #"),
        ("number = 1", "number = 1\nNumber = 2", "number is there twice"),
    ],
)
def test_a_slip_is_named_with_its_line(tmp_path, old, new, cause):
    (tmp_path / "rig.toml").write_text(LAPTOP.replace(old, new), encoding="utf-8")
    with pytest.raises(GazeError, match=cause):
        Rig.load(tmp_path / "rig.toml")


def test_strings_comments_and_tight_lists_are_not_blamed_for_another_fault(tmp_path):
    text = LAPTOP.replace('"laptop"', '"1,5; \u201ca\u201d" # 2,5, 3').replace("1920, 1080", "1920,1080")
    (tmp_path / "rig.toml").write_text(text.replace("number = 1", "number = 0"), encoding="utf-8")
    with pytest.raises(GazeError, match=r"greater than or equal to 1$"):
        Rig.load(tmp_path / "rig.toml")
