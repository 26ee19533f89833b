import tomllib

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.saving import RigFile, rig_of, rig_toml
from tests.recordings import EXAMPLES
from tests.rig.test_surfaces import KINDS, RIGS, random_areas, rig_with

RIG = Rig.load(EXAMPLES / "cockpit.toml")


def reread(text):
    return Rig.model_validate(tomllib.loads(text))


@settings(max_examples=20, derandomize=True)
@given(st.text())
@example("\x1b\x7f\n[[\\e")
def test_a_rig_is_read_as_it_was_written(name):
    rig = RIG.model_copy(update={"screens": [each.model_copy(update={"name": name}) for each in RIG.screens]})
    assert reread(rig_toml(rig, sources=True)) == rig


def test_sources_are_left_out_and_areas_can_be_added():
    text = rig_toml(RIG.model_copy(update={"areas": []}))
    rig = reread(text + '[[areas]]\nname = "a"\nscreen = 1\ntop_left_px = [0, 0]\nsize_px = [9, 9]')
    assert ([camera.source for camera in rig.cameras], rig.layout) == ([None] * 3, RIG.layout)


def test_rigs_compare_by_their_fields():
    again = Rig.load(EXAMPLES / "cockpit.toml")
    assert again == RIG != Rig.load(EXAMPLES / "laptop.toml")
    assert again.screens[0] != RIG.screens[1]
    assert len({*again.screens, *RIG.screens, *again.cameras, *RIG.cameras}) == 6


def test_new_kinds_of_screen_and_area_are_read_as_they_were_written():
    for fields in KINDS.values():
        rig = rig_with([fields], [area for area, _ in random_areas(np.random.default_rng(0), 3)])
        assert reread(rig_toml(rig, sources=True)) == rig
    assert len({rig.layout for rig in RIGS.values()}) == len(RIGS)


TYPED = """
# The left one.
[[Areas]]
Name = "speed"  # knots
screen = 2
top_left_px = [0, 0]   # by eye
size_px = [100, 100]

# The middle one.
[[Areas]]
name = "attitude"
screen = 2
top_left_px = [200, 0]  # from the drawing
size_px = [100, 100]

# The right one.
[[Areas]]
name = "height"
screen = 2
top_left_px = [400,   0]
size_px = [100, 100]
"""
BARE = rig_toml(RIG.model_copy(update={"areas": []}))
DIAL = {"name": "dial", "screen": 1, "polygon_px": [[0, 0], [90, 0], [0, 90]], "groups": ["engine"]}


def test_saving_areas_keeps_the_users_text(tmp_path):
    (path := tmp_path / "rig.toml").write_text(BARE + TYPED)
    file = RigFile(path)
    _, attitude, height = file.rig.areas
    wanted = [attitude.model_dump() | {"size_px": (50, 60)}, height.model_dump() | {"name": "altitude"}, DIAL]
    assert file.save_areas(wanted).read_text() == BARE + TYPED
    assert file.rig == Rig.load(path) == rig_of(dict(file.rig) | {"areas": wanted})
    assert path.read_text().startswith(BARE)
    assert (
        TYPED[TYPED.index("# The middle") : TYPED.rindex("size_px")]
        .replace("100, 100", "50, 60")
        .replace("height", "altitude")
        in path.read_text()
    )
    file.save_areas([{"name": "attitude", "screen": 2, "centre_px": (9, 9), "radius_px": 5}])
    assert [(area.name, area.size_px, area.radius_px) for area in Rig.load(path).areas] == [("attitude", None, 5)]
    file.save_areas([])
    assert Rig.load(path).areas == []


@pytest.mark.parametrize("line", ["", "areas = []", 'areas = [{name="a", screen=1, centre_px=[9, 9], radius_px=5}]'])
def test_areas_are_saved_in_a_file_that_has_none_or_lists_them_inline(tmp_path, line):
    (path := tmp_path / "rig.toml").write_text(f"{line}\n{BARE}")
    RigFile(path).save_areas([DIAL])
    assert [area.name for area in Rig.load(path).areas] == ["dial"]


def test_an_impossible_area_leaves_the_file_as_it_was(tmp_path):
    (path := tmp_path / "rig.toml").write_text(BARE)
    with pytest.raises(GazeError, match="screen 9, which the rig does not have"):
        RigFile(path).save_areas([DIAL | {"screen": 9}])
    assert [each.read_text() for each in tmp_path.iterdir()] == [BARE]
