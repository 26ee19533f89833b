import math
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cockpit_gaze.api import Status
from cockpit_gaze.capture import live_frame_sets
from cockpit_gaze.rig import Rig, layouts
from cockpit_gaze.rig.saving import rig_of
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import DEMO, EXAMPLES
from tests.rig.commands import run

SOURCES = [{"kind": "basler", "transport": "emulator", "serial": serial} for serial in "abc"]
COCKPIT = "--layout", "Cockpit", "--left", "emulator:1", "--centre", "Emulator:2", "--right", "emulator:3"
TAPE = "--width", "52,7 cm", "--distance", "720", "--top", "100mm", "--span", "1.355 m", "--gap", "26", "--drop", "24"


def init(*arguments, typed=""):
    return run("rig", "init", *arguments, typed=typed)


def test_tape_measurements_of_the_example_give_the_example_and_the_old_file_is_kept(tmp_path):
    (out := tmp_path / "rig.toml").write_text("mine")
    assert "rig.old1.toml" in init(*COCKPIT, *TAPE, "--out", out).stdout
    assert (tmp_path / "rig.old1.toml").read_text() == "mine"
    rig, example = Rig.load(out), Rig.load(EXAMPLES / "cockpit.toml")
    for own, its in zip(rig.screens, example.screens, strict=True):
        assert own.corners_mm == pytest.approx(its.corners_mm, abs=3)
    for own, its in zip(rig.cameras, example.cameras, strict=True):
        assert own.position_mm == pytest.approx(its.position_mm, abs=21)  # the example's stand 20 mm in front
        assert own.view.view_from_rig == pytest.approx(its.view.view_from_rig, abs=0.02)
    assert [camera.source.serial for camera in rig.cameras] == ["1", "2", "3"]


def test_answers_to_the_questions_give_a_rig_that_tracks_at_once(tmp_path):
    typed = ["laptop", "31", "31 cm", "730", "", "0", f"webcam:{DEMO / 'flight/centre.mp4'}", "1280 x 1024", "42,6°"]
    done = init("--out", tmp_path / "rig.toml", typed="\n".join(typed))
    assert "'31' is 31 mm, but must be from 150 to 1500 mm" in done.stdout
    rig = Rig.load(tmp_path / "rig.toml")
    assert rig.cameras[0].focal_px == pytest.approx((2100, 2100), abs=5)
    with closing(live_frame_sets(rig)) as frame_sets:
        assert TrackingPipeline(rig).track(next(frame_sets)).status is Status.OK


def test_a_laptops_webcam_is_above_its_screen_and_faces_the_eyes():
    rig = rig_of(layouts.laptop((1920, 1200), 300, 550, 20, layouts.Optics((1280, 720), 950), {"kind": "webcam"}))
    (screen,), view = rig.screens, rig.cameras[0].view
    assert view.project(np.zeros(3)) == pytest.approx(view.centre_px, abs=0.1)
    assert view.to_view_mm(screen.corners_mm) == pytest.approx(
        np.array([[150, 8, 0], [-150, 8, 0], [150, 195.5, 0]]), abs=0.1
    )
    assert view.position_mm == pytest.approx(
        [0, -550 * math.sin(math.radians(20)), -550 * math.cos(math.radians(20))], abs=0.1
    )


@settings(max_examples=30, derandomize=True)
@given(st.floats(300, 800), st.floats(0, 80), st.floats(1.5, 2.99))
def test_the_tape_would_read_the_same_on_the_rig(width_mm, gap_mm, spread):
    span_mm = spread * width_mm + gap_mm
    rig = rig_of(
        layouts.cockpit(
            (1920, 1080), width_mm, 900, 100, gap_mm, span_mm, 25, layouts.Optics((1280, 1024), 2000), SOURCES
        )
    )
    left, centre, right = rig.screens
    assert math.dist(left.top_left_mm, right.top_right_mm) == pytest.approx(span_mm, abs=0.1)
    assert [each.shape.size_mm[0] for each in rig.screens] == pytest.approx([width_mm] * 3, abs=0.1)
    assert 0.7 * gap_mm - 0.1 <= math.dist(left.top_right_mm, centre.top_left_mm) <= gap_mm + 0.1
    assert rig.centre_screen is centre


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*COCKPIT, *TAPE, "--span", "2 m"), "three such screens span 647 to 1633 mm"),
        ((*COCKPIT, *TAPE, "--span", "1,355"), "--span: '1,355' is 1.355 mm"),
        ((*COCKPIT, *TAPE, "--right", "emulator:1"), "two cameras are the same device"),
        ((*COCKPIT, *TAPE, "--left", "40000001"), "--left: '40000001' is not usb:SERIAL"),
        ((*COCKPIT, *TAPE, "--tilt", "10"), "--tilt does not apply to --layout cockpit"),
        (("--layout", "laptop", "--width", "310"), "--distance is missing"),
    ],
)
def test_what_cannot_be_right_is_named_and_nothing_is_written(tmp_path, arguments, cause):
    assert cause in init(*arguments, "--out", tmp_path / "rig.toml").stderr
    assert not list(tmp_path.iterdir())


CAMERAS = "--cameras", "emulator:1, emulator:2, emulator:3"
PICTURE = "--screen-px", "5760x1280", *CAMERAS
WALL = "--layout", "curved", "--height", "2 m", "--radius", "2,5 m", "--distance", "2500", "--top", "1200", *PICTURE
FIELD = "--field", "180", "--up", "20°", "--down", "20"


@pytest.mark.parametrize(
    ("arguments", "example"),
    [((*WALL, "--width", "8727"), "cylinder"), (("--layout", "collimated", *FIELD, *PICTURE), "collimated")],
)
def test_tape_measurements_give_the_curved_examples(tmp_path, arguments, example):
    assert init(*arguments, "--out", tmp_path / "rig.toml").returncode == 0
    rig, (expected,) = Rig.load(tmp_path / "rig.toml"), Rig.load(EXAMPLES / f"{example}.toml").screens
    assert rig.screens[0].outline_mm == pytest.approx(expected.outline_mm, abs=1)
    assert rig.screens[0].collimated == expected.collimated
    left, centre, _ = (camera.position_mm for camera in rig.cameras)
    assert (math.dist(left, centre), math.hypot(*left), left[1]) == pytest.approx((450, 700, -200), abs=0.1)


@given(st.floats(20, 350), st.floats(0.3, 1.5))
@settings(max_examples=30, derandomize=True)
def test_the_tape_would_read_the_same_on_a_curved_screen(arc_deg, nearness):
    width_mm = 2000 * math.radians(arc_deg)
    cameras = layouts.camera_arc(700, 200, 450, layouts.Optics((1280, 1024), 2000), SOURCES)
    (screen,) = rig_of(layouts.cylinder((4000, 1000), width_mm, 900, 2000, 2000 * nearness, 500) | cameras).screens
    assert screen.shape.size_mm == pytest.approx([width_mm, 900], abs=0.5)
    assert screen.point_mm(2000, 0) == pytest.approx([0, 500, -2000 * nearness], abs=0.5)


def test_a_cockpit_without_a_screen_gets_a_panel_and_points_on_it(tmp_path):
    typed = ["panel", "90 x 30 cm", "emulator:1", *[""] * 6, "700", "200", "30"]
    assert init("--out", tmp_path / "rig.toml", typed="\n".join(typed)).returncode == 0
    rig = Rig.load(tmp_path / "rig.toml")
    assert (rig.screens, len(rig.points), rig.panels[0].top_left_mm) == ([], 5, (-450, -200, -700))
    assert rig.target_mm("panel bottom right") == pytest.approx([450, -200 - 150 * math.sqrt(3), -550], abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*WALL, "--width", "20 m"), "is 458°"),
        ((*WALL, "--width", "8 m", "--panel-drop", "200"), "--panel-drop needs the panel's size"),
        ((*WALL, "--width", "8 m", "--panel", "900"), "not a width and a height"),
        ((*WALL, "--width", "8 m", "--camera-gap", "2 m"), "would reach behind the seat"),
        (("--layout", "dome", *FIELD, *PICTURE), "--radius is missing"),
    ],
)
def test_a_curved_layout_that_cannot_be_right_is_refused(tmp_path, arguments, cause):
    assert cause in init(*arguments, "--out", tmp_path / "rig.toml").stderr
