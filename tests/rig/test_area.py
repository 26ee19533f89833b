import numpy as np
import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import EXAMPLES

MORE = """
[[areas]]
name = "altimeter"
screen = 2
top_left_px = [100, 500]
size_px = [200, 200]

[[areas]]
name = "mirror"
top_left_mm = [100.0, 300.0, -500.0]
top_right_mm = [300.0, 300.0, -500.0]
bottom_left_mm = [100.0, 200.0, -500.0]
"""


def rig_with(tmp_path, more):
    (tmp_path / "rig.toml").write_text((EXAMPLES / "cockpit.toml").read_text("utf-8") + more, "utf-8")
    return Rig.load(tmp_path / "rig.toml")


@pytest.mark.parametrize(
    ("target", "names"),
    [
        ((2, 200, 600), ("altimeter", "primary flight display")),
        ((2, 900, 2), ("primary flight display",)),  # the screen hides the windscreen behind it
        ((2, 1200, 600), ()),
        ((1, 200, 600), ()),
        ([200.0, 250.0, -500.0], ("mirror",)),
        ([-200.0, 250.0, -500.0], ("windscreen",)),
        ([-200.0, -250.0, 500.0], ()),
    ],
)
def test_a_ray_hits_the_nearest_surfaces_areas_the_smallest_first(tmp_path, target, names):
    rig, origin_mm = rig_with(tmp_path, MORE), np.array([10.0, -5.0, 20.0])
    direction = unit((target if isinstance(target, list) else rig.screen(target[0]).point_mm(*target[1:])) - origin_mm)
    hit = rig.surfaces.intersect(origin_mm, direction)
    assert (hit.point and hit.point.screen, hit.areas) == (None if isinstance(target, list) else target[0], names)


@pytest.mark.parametrize(("z_mm", "hidden"), [(-400.0, True), (-710.0, False)])
def test_a_kneeboard_hides_the_screen_behind_it_but_a_label_on_the_glass_does_not(tmp_path, flight, z_mm, hidden):
    corners = {"top_left_mm": [-270.0, 150.0], "top_right_mm": [270.0, 150.0], "bottom_left_mm": [-270.0, -250.0]}
    board = '[[areas]]\nname = "board"\n' + "".join(f"{key} = {[*each, z_mm]}\n" for key, each in corners.items())
    *_, sample = map(TrackingPipeline(rig_with(tmp_path, board)).track, flight[-3:])
    assert "board" in sample.areas
    screens = [ray.point and ray.point.screen for ray in (sample.gaze, sample.filtered)]
    assert screens == [None if hidden else 2] * 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("screen = 2", "screen = 7", 'area "altimeter" is on screen 7'),
        ("[200, 200]", "[200, 900]", 'area "altimeter" reaches beyond screen 2'),
        ("altimeter", "=SUM(A1)", "must start with a letter or digit"),
        ("altimeter", "a;=SUM(A1)", "none of"),
        ("altimeter", "Mirror", '2 areas are named "mirror"'),
        ("size_px = [200, 200]", "", "areas #3 on a screen: size_px is missing"),
        ("[300.0, 300.0,", "[-300.0, 300.0,", "areas #4 in the cockpit: it faces away"),
    ],
)
def test_a_wrong_area_is_refused(tmp_path, old, new, cause):
    with pytest.raises(GazeError, match=cause):
        rig_with(tmp_path, MORE.replace(old, new))


def test_a_name_is_the_same_however_its_accents_and_spaces_are_stored(tmp_path):
    rig = rig_with(tmp_path, MORE.replace("mirror", "re\u0301troviseur\u00a0gauche 30°"))
    assert rig.areas[-1].name == "rétroviseur gauche 30°"


def test_samples_name_the_areas_that_the_gaze_hits(tmp_path, stills, still_targets):
    tracker = TrackingPipeline(rig_with(tmp_path, ""))
    for frames in stills[9:18]:
        if (x_px := still_targets[frames.number].x_px) != 960:
            assert tracker.track(frames).areas == (("primary flight display",) if x_px < 960 else ())
