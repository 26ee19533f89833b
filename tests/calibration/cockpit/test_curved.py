from dataclasses import replace

import numpy as np
import pytest

from cockpit_gaze.calibration.cockpit.board import MARK_SHARES, Board, PatternLayout, marks_picture
from cockpit_gaze.calibration.cockpit.curved import ShapeModel, fit_to_marks
from cockpit_gaze.calibration.cockpit.mirror import MirrorView
from cockpit_gaze.calibration.cockpit.screens import ScreenCalibration
from cockpit_gaze.calibration.cockpit.seat import reframed
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles, Rig
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.rig.saving import RigChanges, rig_of, rig_toml, shape_fields
from cockpit_gaze.rig.shapes import outline_mm
from tests.calibration.cockpit.rendering import mirrors
from tests.calibration.cockpit.scenes import (
    CURVED,
    PANEL,
    Scene,
    direction_error_deg,
    rough_rig,
    seen,
    true_rig,
    write_footage,
)
from tests.recordings import EXAMPLES
from tests.rig.commands import run
from tests.rig.test_surfaces import KINDS, RIGS

CAMERAS = true_rig(rough_rig(0.625), 2).cameras
LAYOUTS = CURVED | {"window": {"screens": [{"number": 1, "size_px": (1000, 1000)} | KINDS["collimated window"]]}}


def rough_and_true(kind):
    rough = rig_of(LAYOUTS[kind] | {"cameras": CAMERAS})
    return rough, rough.model_copy(update={"screens": true_rig(rough, 5).screens})


def views_of(points_mm, board_mm, count, rng):
    """Corners without pictures. Each view aims at one point, and shows the 40 that are nearest to it."""
    for number, aim_mm in enumerate(points_mm[rng.integers(len(points_mm), size=count)]):
        view, near = CAMERAS[number % 3].view, np.argsort(np.linalg.norm(points_mm - aim_mm, axis=1))[:40]
        if corners := seen(view, mirrors(view, aim_mm, rng).mirror(points_mm[near]), board_mm[near], rng, 0.05):
            yield MirrorView(view, corners)


def by_pattern(rough, truth, wanted=lambda pixels: pixels[:, 0] >= 0, warp=lambda pixels: pixels):
    calibration, layout = ScreenCalibration(rough, pattern=True), PatternLayout.of(rough, rough.screens[0])
    board_mm = layout.board.corners_mm[wanted(layout.pixels(layout.board.corners_mm))]
    points_mm = truth.screens[0].point_mm(*warp(layout.pixels(board_mm)).T)
    calibration.measurements[0].steps[0].views += views_of(points_mm, board_mm, 24, np.random.default_rng(0))
    return calibration


def by_marks(rough, truth):
    calibration, rng = ScreenCalibration(rough, square_mm=50), np.random.default_rng(0)
    board_mm = Board(square_mm=50).corners_mm
    for step, own in zip(calibration.measurements[0].steps, MARK_SHARES, strict=True):
        corner_mm = truth.screens[0].shape.point_mm(own)
        axes = Angles.of_direction(corner_mm).rotation() * [1, -1, -1]
        step.views += views_of(corner_mm + (board_mm + np.array([20, 20, 0])) @ axes.T, board_mm, 8, rng)
    return calibration


def measured(calibration, rough):
    calibration.finish(calibration.measurements[0])
    return calibration.changes().applied(rough), calibration.fits[calibration.measurements[0]].sd


@pytest.mark.parametrize(("kind", "way"), [(kind, by_pattern) for kind in LAYOUTS] + [("cylinder", by_marks)])
def test_a_taped_screen_is_brought_to_the_truth_within_its_stated_uncertainty(kind, way):
    rough, truth = rough_and_true(kind)
    found, sd_deg = measured(way(rough, truth), rough)
    assert direction_error_deg(rough, truth) > 1
    assert direction_error_deg(found, truth) < min(0.25, 3 * sd_deg)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda *rigs: by_pattern(*rigs, wanted=lambda px: px[:, 0] < 3000), "of its width; show more of its right"),
        (lambda *rigs: by_pattern(*rigs, warp=lambda px: px + 150 * np.sin(px[:, :1] / 600)), "evenly spaced"),
    ],
)
def test_half_a_screen_and_a_warped_picture_are_refused(fault, cause):
    rough, truth = rough_and_true("cylinder")
    with pytest.raises(GazeError, match=cause):
        measured(fault(rough, truth), rough)


@pytest.mark.parametrize("kind", ["monitor", "dome"])
def test_exact_marks_give_the_screen_and_swapped_ones_are_refused(kind):
    rough, truth = rough_and_true(kind)
    model, marks_mm = ShapeModel(rough.screens[0]), truth.screens[0].shape.point_mm(MARK_SHARES)
    values, _ = fit_to_marks(model, MARK_SHARES, marks_mm, np.zeros((6, 3, 3)))
    assert outline_mm(model.shape(values)) == pytest.approx(truth.screens[0].outline_mm, abs=1)
    with pytest.raises(GazeError, match="its marks miss the fitted shape"):
        fit_to_marks(model, MARK_SHARES, marks_mm[[0, 4, 2, 3, 1, 5]], np.zeros((6, 3, 3)))


def test_what_cannot_be_measured_is_refused_before_any_picture_is_taken():
    rough, _ = rough_and_true("collimated")
    with pytest.raises(GazeError, match="collimated, so no sheet can lie on its picture; use --pattern"):
        ScreenCalibration(rough)
    with pytest.raises(GazeError, match='no panel "main"; to add it, give its size'):
        ScreenCalibration(rough, panels={"main": None})


def test_the_marks_are_drawn_where_the_fit_expects_them():
    (screen,) = rough_and_true("monitor")[0].screens
    picture = np.asarray(marks_picture(screen))
    for x, y in (MARK_SHARES * screen.size_px).astype(int):
        assert picture[y, x - 20 : x + 20].max() == picture[y - 20 : y + 20, x].max() == 0
        assert picture[y + 4, x + 4] == 255


def test_the_command_measures_a_collimated_display_and_panels_from_pictures(tmp_path):
    rough, truth = rough_and_true("collimated")
    (taped,), scene = rig_of(PANEL | {"cameras": CAMERAS}).panels, Scene(truth, 1)
    shape = replace(taped.shape, top_left_mm=taped.shape.top_left_mm + np.array([300, 15, -20]))
    (panel,) = rig_of({"cameras": CAMERAS, "areas": [{"name": "a"} | shape_fields(shape)]}).panels
    (rig := tmp_path / "rig.toml").write_text(rig_toml(rig_of(dict(rough) | PANEL)) + "# The end.\n")
    assert run("calibrate", "patterns", "--rig", rig, "--out", tmp_path / "patterns").returncode == 0
    assert [path.name for path in (tmp_path / "patterns").iterdir()] == ["screen-1.png"]
    write_footage(tmp_path / "screen-1", scene.sweeping(rough, 16))
    pictures = list(scene.mirroring(panel, 15))
    for name in "instrument panel", "Overhead":
        write_footage(tmp_path / f"panel-{name}", pictures)
    options = "--screen", 1, "--pattern", "--panel", "Instrument Panel", "--panel", "overhead = 30 x 20 cm"
    done = run("calibrate", "screens", "--rig", rig, "--recording", tmp_path, *options)
    assert done.returncode == 0, done.stderr
    found = Rig.load(rig)
    assert direction_error_deg(found, truth) < 0.15
    assert found.panels[0].corners_mm == pytest.approx(panel.corners_mm, abs=4)
    assert found.target_mm("panel middle") == pytest.approx(panel.point_mm(450, 175), abs=4)
    assert (found.panels[1].name, *found.panels[1].shape.size_mm.round()) == ("overhead", 300, 200)
    assert "# The end." in rig.read_text()


@pytest.mark.parametrize("kind", RIGS)
def test_a_new_frame_carries_every_kind_of_screen(kind):
    rig = RIGS[kind].model_copy(update={"points": Rig.load(EXAMPLES / "cylinder.toml").points})
    rotation, shift_mm, pixels = Angles(7, -4, 3).rotation(), np.array([40, -30, 20]), ([0, 700, 2000], [0, 400, 1000])
    after = reframed(rig, rotation, shift_mm).applied(rig)
    moved_mm = rig.screens[0].point_mm(*pixels) @ rotation.T + shift_mm
    assert after.screens[0].direction(*pixels) == pytest.approx(unit(moved_mm), abs=2e-4)
    assert after.target_mm("panel middle") == pytest.approx(
        rotation @ rig.target_mm("panel middle") + shift_mm, abs=0.01
    )


def test_a_dome_that_was_typed_inline_stays_inline():
    text = (EXAMPLES / "collimated.toml").read_text("utf-8")
    changes = RigChanges({0: shape_fields(Rig.load(EXAMPLES / "collimated.toml").screens[0].shape)})
    assert "dome = { radius_mm = 3000.0, yaw_deg = [-90.0, 90.0]" in changes.text(text)
