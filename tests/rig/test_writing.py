import tomllib

from hypothesis import example, given
from hypothesis import strategies as st

from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.saving import rig_toml
from tests.recordings import EXAMPLES

RIG = Rig.load(EXAMPLES / "cockpit.toml")


def reread(text):
    return Rig.model_validate(tomllib.loads(text))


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
