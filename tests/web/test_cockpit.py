import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.rig import Rig
from cockpit_gaze.web.cockpit import AreaChange, layout_of
from tests.recordings import DEMO

COCKPIT = Rig.load(DEMO.parent / "analysis/demo/rig.toml")


def test_displays_are_arranged_as_they_are_seen_from_the_seat():
    rows = layout_of(COCKPIT)["rows"]
    names = [[display["id"] for display in row["displays"]] for row in rows]
    assert names == [["screen 4"], ["panel mode panel"], ["screen 3", "screen 1", "screen 2"]]
    assert rows[1]["weight"] < rows[0]["weight"] / 2


@given(
    st.sampled_from(["screen 1", "panel mode panel"]),
    st.sampled_from(["rectangle", "circle", "polygon"]),
    *[st.integers(1, 25)] * 4,
)
def test_a_drawn_area_comes_back_as_it_was_drawn(display, shape, x, y, across, down):
    others = {
        "rectangle": [(x + across, y + down)],
        "circle": [(x + across, y)],
        "polygon": [(x + across, y), (x, y + down)],
    }
    drawn = {"name": "new", "groups": ["old"], "display": display, "shape": shape, "points": [(x, y), *others[shape]]}
    areas = AreaChange(was="map", area=drawn).applied(COCKPIT)
    assert [area.name for area in areas] == [area.name.replace("map", "new") for area in COCKPIT.areas]
    back = next(
        each for each in layout_of(COCKPIT.model_copy(update={"areas": areas}))["areas"] if each["name"] == "new"
    )
    assert back.pop("points") == [pytest.approx(point) for point in drawn.pop("points")]
    assert drawn.items() < back.items()
