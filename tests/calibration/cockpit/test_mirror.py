from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cockpit_gaze.calibration.cockpit.board import Board, BoardOnScreen
from cockpit_gaze.calibration.cockpit.lamps import Lamp, known_lamps_mm, lamp_changes, locate_lamps, not_found_again
from cockpit_gaze.calibration.cockpit.mirror import MirrorView, locate_board
from cockpit_gaze.calibration.cockpit.screens import FlatMeasurement
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import cross, nearest_rotation, unit
from cockpit_gaze.rig.saving import rig_of
from tests.calibration.cockpit.rendering import MIRROR_MM, Plane, mirrors
from tests.calibration.cockpit.scenes import rough_rig, seen, true_rig

TRUTH, BOARD_MM = true_rig(rough_rig(), 3), Board().corners_mm
CAMERA = rough_rig().cameras[1].view


def on(screen):
    across, down = unit(screen.shape.sides_mm)
    return screen.top_left_mm + BOARD_MM @ nearest_rotation(np.array([across, down, cross(across, down)]))


def views_in(planes, points_mm, camera=CAMERA, noise_px=0.1, seed=0):
    rng = np.random.default_rng(seed)
    found = (seen(camera, plane.mirror(points_mm), BOARD_MM, rng, noise_px) for plane in planes)
    return [MirrorView(camera, corners) for corners in found if corners]


def random_mirrors(camera, points_mm, count, seed=0):
    rng = np.random.default_rng(seed)
    return [mirrors(camera, points_mm.mean(axis=0), rng) for _ in range(count)]


def found_mm(views):
    return locate_board(views).points_mm(BOARD_MM)


@settings(max_examples=15)
@given(st.integers(0, 2), st.integers(0, 2), st.integers(0, 1000))
def test_exact_views_from_any_camera_give_any_screen_exactly(camera, screen, seed):
    view, points_mm = TRUTH.cameras[camera].view, on(TRUTH.screens[screen])
    views = views_in(random_mirrors(view, points_mm, 10, seed), points_mm, view, noise_px=0)
    assert found_mm(views) == pytest.approx(points_mm, abs=0.01)


def test_views_from_before_the_sheet_was_in_place_are_left_out():
    points_mm, planes = on(TRUTH.screens[1]), random_mirrors(CAMERA, on(TRUTH.screens[1]), 24)
    slipped_mm = points_mm @ Angles(3, 0, 4).rotation() + [30, -20, 10]
    views = views_in(planes[:5], slipped_mm) + views_in(planes[5:], points_mm)
    assert found_mm(views) == pytest.approx(points_mm, abs=2)
    assert [each is None for each in locate_board(views).mirrors_mm] == [True] * 5 + [False] * 19


def test_the_stated_uncertainty_is_of_the_size_of_the_errors():
    points_mm, ratios = on(TRUTH.screens[1]), []
    for seed in range(12):
        fit = locate_board(views_in(random_mirrors(CAMERA, points_mm, 8, seed), points_mm, noise_px=0.3, seed=seed))
        ratios.append(np.linalg.norm(fit.points_mm(BOARD_MM)[0] - points_mm[0]) / fit.sd_mm(BOARD_MM[:1]))
    assert 0.6 < np.sqrt(np.mean(np.square(ratios))) < 1.6


def held(turns_deg):
    towards = Angles.of_direction(CAMERA.position_mm + on(TRUTH.screens[1]).mean(axis=0))
    normals = [towards.rotation() @ Angles(*turn).direction() for turn in turns_deg]
    return [Plane.facing(np.array([0, 0, -8.0 * n]), normal, MIRROR_MM, 0) for n, normal in enumerate(normals)]


@pytest.mark.parametrize(
    ("turns_deg", "cause"),
    [
        ([(0, 0), (4, 0), (0, 4)], "there are 3 different mirror views of the board, and 5 are needed"),
        ([(0, 0)] * 8, "the mirror kept one angle"),
        ([(yaw, 0) for yaw in range(-8, 9, 2)], "the mirror turned about one axis only"),
    ],
)
def test_a_degenerate_set_is_refused_with_the_reason(turns_deg, cause):
    with pytest.raises(GazeError, match=cause):
        locate_board(views_in(held(turns_deg), on(TRUTH.screens[1])))


def test_a_board_that_moves_with_the_mirror_is_refused():
    points_mm, rng = on(TRUTH.screens[1]), np.random.default_rng(0)
    views = [
        view
        for plane in random_mirrors(CAMERA, points_mm, 15)
        for view in views_in([plane], points_mm @ Angles(*rng.normal(0, 1.5, 3)).rotation())
    ]
    collected = FlatMeasurement(2, None, (527, 296), BoardOnScreen.sheet(Board(), 0))
    collected.steps[0].views = views
    with pytest.raises(GazeError, match="must lie flat and still"):
        collected.solved()


def test_lamps_are_told_from_stray_lights_and_from_one_that_is_not_in_the_mirror():
    points_mm, rng, pairs = on(TRUTH.screens[1]), np.random.default_rng(0), []
    lamps_mm = np.array([[-250.0, -215, -700], [-230, 120, -715], [-150, -215, -700], [-120, -215, -700]])
    for plane in random_mirrors(CAMERA, points_mm, 40):
        spots_px = np.vstack([CAMERA.project(plane.mirror(lamps_mm)), rng.uniform(0, 1000, (6, 2)), [[100, 100]]])
        normal = unit(cross(*plane.sides_mm))
        (view,) = views_in([plane], points_mm)
        view = replace(view, spots_px=spots_px + rng.normal(0, 0.3, spots_px.shape))
        pairs.append((view, normal * (normal @ (plane.corner_mm - CAMERA.position_mm))))
    assert np.array([lamp.position_mm for lamp in locate_lamps(pairs)]) == pytest.approx(lamps_mm, abs=1)
    assert locate_lamps([]) == []


def test_each_lamp_stays_with_the_seats_that_had_it_and_a_new_one_goes_to_the_nearest():
    left, shared, right, new = ((x_mm, -215.0, -700.0) for x_mm in (-400.0, 0.0, 400.0, -600.0))
    seats = [
        {"name": "captain", "eye_point_mm": (-210, 0, 0), "cameras": ["left", "centre"], "lamps_mm": [left, shared]},
        {"name": "officer", "eye_point_mm": (210, 0, 0), "cameras": ["right"]},
    ]
    rig = rig_of(dict(TRUTH) | {"seats": seats, "lamps_mm": [shared, right]})
    assert len(known_lamps_mm(rig)) == 3
    found_mm = np.array([new, left, shared, right]) + np.array([0, 90, 0])
    captain, officer = lamp_changes(rig, list(found_mm)).applied(rig).by_seat().values()
    assert np.array_equal(captain.lamps, found_mm[:3])
    assert np.array_equal(officer.lamps, found_mm[2:])
    assert lamp_changes(rig, []).applied(rig).seats == rig.seats


def test_lamps_that_were_not_seen_stay_unless_there_is_no_room_for_them():
    known_mm = np.array([[0.0, 0, -700], [300, 0, -700]])
    near, far = (Lamp(np.array([x, 0.0, -700]), 9, 0.1) for x in (10, 150))
    assert np.array_equal(not_found_again(known_mm, [near], 2), known_mm[1:])
    assert not_found_again(known_mm, [far], 2) == []
