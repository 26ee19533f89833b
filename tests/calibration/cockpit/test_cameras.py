from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest

from cockpit_gaze.calibration.cockpit.board import Board
from cockpit_gaze.calibration.cockpit.cameras import calibrate_cameras, camera_changes
from cockpit_gaze.calibration.cockpit.corners import Corners
from cockpit_gaze.calibration.cockpit.coverage import TARGET, BoardViews
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles, Rig
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.rig.saving import RigChanges, camera_fields
from tests.calibration.cockpit.rendering import Plane, waved
from tests.calibration.cockpit.scenes import Scene, errors, rough_rig, seen, true_rig
from tests.recordings import EXAMPLES

ROUGH, BOARD, SIZE_MM = rough_rig(), Board(), (225, 175)
TRUTH = true_rig(ROUGH, 3)


def observations(planes, truth=TRUTH, bow_mm=0):
    rng = np.random.default_rng(0)
    for plane in planes:
        points_mm = plane.corner_mm + BOARD.corners_mm[:, :2] / SIZE_MM @ plane.sides_mm
        points_mm += bow_mm * np.outer((BOARD.corners_mm[:, 0] / 112.5 - 1) ** 2, unit(np.cross(*plane.sides_mm)))
        found = {each.name: seen(each.view, points_mm, BOARD.corners_mm, rng) for each in truth.cameras}
        yield {name: corners for name, corners in found.items() if corners}


def waving(count=45, truth=TRUTH, bow_mm=0):
    planes = waved([each.view for each in truth.cameras], SIZE_MM, np.random.default_rng(1))
    return list(observations(islice(planes, count), truth, bow_mm))


def views_of(found, rig=ROUGH):
    views = BoardViews(rig, BOARD)
    for observation in found:
        views.add(observation)
    return views


def calibrated(found, rig=ROUGH):
    return camera_changes(calibrate_cameras(views_of(found, rig))).applied(rig)


def test_wrong_corners_and_frames_out_of_step_are_left_out():
    found, rng = waving(), np.random.default_rng(2)
    for number, observation in enumerate(found):
        for corners in observation.values():
            corners.pixels[rng.integers(len(corners.pixels))] += rng.normal(0, 25, 2)
        if number % 9 == 0 and "left" in observation:
            observation["left"].pixels[:] += 8
    fits = calibrate_cameras(views_of(found))
    missed = errors(camera_changes(fits).applied(ROUGH), TRUTH)
    assert missed["camera_mm"] < 0.5
    assert missed["camera_deg"] < 0.1
    assert [fit.rms_px for fit in fits.values()] == pytest.approx([0.14] * 3, abs=0.02)
    assert all(fit.left_out >= 0.02 * fit.corners for fit in fits.values())


def test_a_wrong_lens_and_an_upside_down_camera_in_the_first_rig_do_no_harm():
    left, centre, _ = (camera.view for camera in ROUGH.cameras)
    views = (
        replace(left, focal_px=left.focal_px / 2.5),
        replace(centre, view_from_rig=[[-1], [-1], [1]] * centre.view_from_rig),
    )
    rig = calibrated(waving(), RigChanges(cameras=dict(enumerate(map(camera_fields, views)))).applied(ROUGH))
    assert errors(rig, TRUTH)["camera_mm"] < 0.5
    assert np.array([each.position_mm for each in rig.cameras]) == pytest.approx(
        np.array([each.position_mm for each in ROUGH.cameras]), abs=30
    )


def test_a_single_camera_gets_its_lens_and_stays_where_it_is():
    laptop = Rig.load(EXAMPLES / "laptop.toml")
    truth = RigChanges(cameras={0: {"focal_px": [820.0, 820.0], "distortion": [0.1, -0.2, 0.0, 0.0, 0.1]}}).applied(
        laptop
    )
    (camera,) = calibrated(waving(30, truth), laptop).cameras
    assert camera.focal_px == pytest.approx((820, 820), abs=2)
    assert camera.distortion[0] == pytest.approx(0.1, abs=0.01)
    assert camera.position_mm == laptop.cameras[0].position_mm


def test_a_bowed_board_does_not_turn_the_cameras():
    missed = errors(calibrated(waving(bow_mm=1.5)), TRUTH)
    assert missed["camera_mm"] < 0.5
    assert missed["camera_deg"] < 0.1


def test_a_camera_whose_pictures_are_late_is_found_out_and_placed_well():
    def planes(delay_s):
        for time_s in np.arange(60) / 6 - delay_s:
            x, y, z, yaw, pitch = np.sin(time_s * np.array([0.9, 1.3, 0.7, 1.1, 1.6])) * (90, 70, 90, 20, 25)
            yield Plane.facing(np.array([x, y, z]), Angles(yaw, pitch - 17).direction(), SIZE_MM, 0)

    views = BoardViews(ROUGH, BOARD)
    for number, (observation, late) in enumerate(zip(observations(planes(0)), observations(planes(0.03)), strict=True)):
        views.add_timed(
            {name: late[name] if name == "right" else observation[name] for name in observation}, number * 10**9 // 6
        )
    fits = calibrate_cameras(views)
    assert [fit.delay_s for fit in fits.values()] == pytest.approx([0, 0, 0.03], abs=0.002)
    assert errors(camera_changes(fits).applied(ROUGH), TRUTH)["camera_mm"] < 1


def test_the_span_of_the_squares_in_place_of_their_side_is_refused():
    found = [{name: replace(each, board_mm=9 * each.board_mm) for name, each in old.items()} for old in waving(25)]
    with pytest.raises(GazeError, match="--square-mm is the side of one square"):
        calibrated(found)


def test_a_lens_that_is_known_only_far_from_the_seat_is_refused():
    laptop, rng = Rig.load(EXAMPLES / "laptop.toml"), np.random.default_rng(0)
    view = laptop.cameras[0].view
    planes = (
        Plane.facing(view.position_mm + 1200 * view.rays(rng.normal(150, 25, 2)), normal, SIZE_MM, 0)
        for normal in (Angles(*rng.uniform(-35, 35, 2)).direction() for _ in range(30))
    )
    with pytest.raises(GazeError, match=r"its lens is uncertain by .*° around the seat; the board covered"):
        calibrated(observations(planes, laptop), laptop)


def held(places_mm, normal):
    return observations(Plane.facing(np.array(place_mm, float), normal, SIZE_MM, 0) for place_mm in places_mm)


def shuffled_right():
    """With every fifth corner, since a fit that cannot succeed takes all its steps."""
    found = [
        {name: Corners(each.board_mm[::5].copy(), each.pixels[::5].copy()) for name, each in observation.items()}
        for observation in waving(28)
        if len(observation) == 3 and all(len(each.pixels) > 30 for each in observation.values())
    ]
    return [observation | {"right": other["right"]} for observation, other in pairwise(found)]


GRID_MM = [(x, y, z) for x in (-120, 0, 120) for y in (-90, 0, 90) for z in (-60, 60)]
DEGENERATE = {
    'camera "left" has not seen the board': list,
    "has 1 of 8 different views": lambda: held([(0, 0, 0)] * 30, Angles(0, -17).direction()),
    "at nearly one angle": lambda: held(GRID_MM, Angles(0, -17).direction()),
    "shares 0 of 3 views": lambda: [
        {name: corners} for observation in waving() for name, corners in observation.items()
    ],
    "must expose together": shuffled_right,
}


@pytest.mark.parametrize("cause", DEGENERATE)
def test_a_degenerate_set_is_refused_with_the_reason(cause):
    with pytest.raises(GazeError, match=cause):
        calibrated(DEGENERATE[cause]())


@pytest.mark.parametrize(
    ("corner_mm", "way"), [((-110, -90), "up and to your right"), ((110, 90), "down and to your left")]
)
def test_the_advice_sends_the_board_where_it_has_not_been(corner_mm, way):
    places_mm = [(corner_mm[0] * x, corner_mm[1] * y, 0) for x in (1, 0.5, 0) for y in (1, 0.5, 0)]
    views = views_of(held(places_mm, Angles(0, -17).direction()))
    assert views.shortfalls(TARGET)["centre"].endswith(f"move it {way}")


def test_cameras_that_expose_apart_are_tied_only_by_a_board_that_is_still():
    rig = rough_rig(0.5)
    first, second = Scene(rig, 1).waving(2)
    views, shared = BoardViews(rig, BOARD), []
    for number, images in enumerate([first, second, second]):
        times_ns = {name: number * 200_000_000 + place * 10_000_000 for place, name in enumerate(images)}
        views.add_frame_set(FrameSet(number, times_ns["centre"], images, times_ns=times_ns))
        shared.append(sum(len(observation) > 1 for observation in views.observations))
    assert shared == [0, 0, 1]


def test_known_lenses_are_kept_and_need_only_a_few_views():
    lenses = {
        n: each.model_dump(include={"focal_px", "centre_px", "distortion"}) for n, each in enumerate(TRUTH.cameras)
    }
    known = RigChanges(cameras=lenses).applied(ROUGH)
    views = BoardViews(known, BOARD, keep_lenses=True)
    for observation in held([(x, y, 0) for x in (-30, 0, 30) for y in (-20, 20)], Angles(0, -17).direction()):
        views.add(observation)
    rig = camera_changes(calibrate_cameras(views)).applied(known)
    assert errors(rig, TRUTH)["camera_mm"] < 0.5
    assert {n: each.model_dump(include=set(lenses[n])) for n, each in enumerate(rig.cameras)} == lenses
    with pytest.raises(GazeError, match='"left" has no measured lens to keep'):
        BoardViews(ROUGH, BOARD, keep_lenses=True)
