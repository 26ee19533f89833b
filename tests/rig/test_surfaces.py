import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path as Outline

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles, Rig, Screen, ScreenPoint, Surfaces
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.rig.saving import rig_of
from tests.recordings import EXAMPLES

COCKPIT = Rig.load(EXAMPLES / "cockpit.toml")
SEAT = np.zeros(3)


def corners(left, right, top, bottom, z):
    return {"top_left_mm": (left, top, z), "top_right_mm": (right, top, z), "bottom_left_mm": (left, bottom, z)}


def wall(arc_deg, radius_mm=2000):
    """A cylinder about the seat."""
    x, z = radius_mm * math.sin(math.radians(arc_deg / 2)), -radius_mm * math.cos(math.radians(arc_deg / 2))
    return corners(-x, x, 800, -800, z) | {"curve_radius_mm": radius_mm}


def screen(fields, number=1):
    return Screen(number=number, size_px=(2000, 1000), **fields)


def rig_with(screens=(), areas=(), **more):
    screens = [{"number": number, "size_px": (2000, 1000)} | each for number, each in enumerate(screens, 1)]
    return rig_of({"cameras": COCKPIT.cameras, "screens": screens, "areas": list(areas)} | more)


FLAT, MONITOR = corners(-500, 500, 500, -500, -500), corners(-400, 400, 100, -200, -600) | {"curve_radius_mm": 1000}
DOME = {"radius_mm": 3000, "yaw_deg": (-100, 100), "pitch_deg": (-20, 30)}
ASKEW = {"top_left_mm": (-100, 200, -900), "top_right_mm": (700, 150, -500), "bottom_left_mm": (-150, -200, -800)}
KINDS = {
    "flat": FLAT,
    "flat, askew": ASKEW,
    "curved monitor": MONITOR,
    "curved, askew": ASKEW | {"curve_radius_mm": 800},
    "seen from outside its circle": corners(-200, 200, 100, -100, -2000) | {"curve_radius_mm": 400},
    **{f"{arc_deg}°": wall(arc_deg) for arc_deg in (170, 180, 200, 350)},
    "dome": {"dome": DOME},
    "tilted dome": {"dome": DOME | {"yaw_deg": (-130, 230), "centre_mm": (500, 300, 0), "rotation_deg": (5, 20, 10)}},
    "collimated window": FLAT | {"collimated": True},
    "collimated cylinder": wall(200) | {"collimated": True},
    "collimated dome": {"dome": DOME | {"centre_mm": (500, 0, 0)}, "collimated": True},
}
RIGS = {name: rig_with([fields]) for name, fields in KINDS.items()}


@settings(max_examples=200, derandomize=True)
@given(st.sampled_from(list(RIGS)), st.floats(0.1, 1999.9), st.floats(0.1, 999.9), st.tuples(*[st.floats(-90, 90)] * 3))
def test_a_pixel_its_point_and_its_ray_agree(kind, x_px, y_px, eye_mm):
    rig, eye_mm = RIGS[kind], np.array(eye_mm)
    point_mm, direction = rig.target_mm(ScreenPoint(1, x_px, y_px)), rig.screens[0].direction(x_px, y_px, eye_mm)
    hit = rig.surfaces.intersect(eye_mm, direction, 3.0)
    assert vars(hit.point) == pytest.approx(vars(ScreenPoint(1, x_px, y_px)), abs=1e-6)
    assert math.dist(eye_mm + hit.distance_mm * direction, point_mm) < 1e-9 * hit.distance_mm
    assert rig.surfaces.vergence_distance_mm(eye_mm, direction) == hit.distance_mm


@pytest.mark.parametrize("kind", [kind for kind, fields in KINDS.items() if "dome" not in fields])
def test_a_screen_passes_through_its_corners(kind):
    assert RIGS[kind].screens[0].corners_mm == pytest.approx(np.array(list(KINDS[kind].values())[:3]), abs=1e-6)


@pytest.mark.parametrize("arc_deg", [30, 179, 180, 181, 200, 300])
def test_a_cylinder_about_the_seat_has_its_pixels_evenly_spaced_in_yaw(arc_deg):
    for yaw_deg in np.linspace(-0.49, 0.49, 7) * arc_deg:
        hit = Surfaces([], [screen(wall(arc_deg))]).intersect(SEAT, Angles(yaw_deg, 10).direction())
        y_px = 500 - 2000 * math.tan(math.radians(10)) / 1.6
        assert (hit.point.x_px, hit.point.y_px) == pytest.approx((1000 + 2000 * yaw_deg / arc_deg, y_px))


def test_a_curved_monitor_bulges_away_from_the_seat_by_its_sagitta():
    assert screen(MONITOR).middle_mm == pytest.approx([0, -50, -600 - (1000 - math.sqrt(1000**2 - 400**2))])


def test_the_longer_or_shorter_arc_can_be_chosen():
    behind_the_chord = corners(-1900, 1900, 800, -800, -100) | {"curve_radius_mm": 2000}
    arcs_mm = [screen(behind_the_chord | more).shape.size_mm[0] for more in ({}, {"over_180_deg": True})]
    assert arcs_mm[0] < 2000 * math.pi < arcs_mm[1]
    assert sum(arcs_mm) == pytest.approx(4000 * math.pi)


def test_a_domes_pixels_are_evenly_spaced_in_yaw_and_pitch():
    dome = DOME | {"yaw_deg": (-40, 160)}
    hit = rig_with([{"dome": dome}]).surfaces.intersect(SEAT, Angles(110, 20).direction())
    assert (hit.point.x_px, hit.point.y_px, hit.distance_mm) == pytest.approx((1500, 200, 3000))
    raised = screen({"dome": DOME | {"rotation_deg": (0, 40, 0)}})
    assert raised.direction(1000, 600) == pytest.approx(Angles(0, 40).direction())


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "collimated" in kind])
def test_a_collimated_pixel_is_in_one_direction_from_every_seat(kind):
    plain, direction = screen(KINDS[kind] | {"collimated": False}), Angles(20, 5).direction()
    hits = RIGS[kind].surfaces.intersect_all([[0, 0, 0], [600, -100, 200]], [direction] * 2)
    assert hits.pixel == pytest.approx(np.array([plain.intersect(SEAT, direction)[0]] * 2), abs=0.01)


@pytest.mark.parametrize(("fields", "edge_deg"), [(FLAT, 45), (wall(200), 100), ({"dome": DOME}, 100)])
def test_a_near_miss_goes_to_the_edge_and_a_far_one_to_nothing(fields, edge_deg):
    surfaces, direction = rig_with([fields]).surfaces, Angles(edge_deg + 2, 0).direction()
    assert surfaces.intersect(SEAT, direction, 2.5).point.x_px == 1999
    assert surfaces.intersect(SEAT, direction, 1.5).point is None
    assert surfaces.vergence_distance_mm(SEAT, direction) == surfaces.intersect(SEAT, direction, 2.5).distance_mm


@pytest.mark.parametrize("direction", [[0, 0, 1], [0, 1, 0], [np.nan] * 3, [0, 0, 0]])
@pytest.mark.parametrize("fields", [FLAT, wall(200), {"dome": DOME}])
def test_a_ray_along_or_away_from_a_screen_or_with_no_direction_misses(fields, direction):
    hits = rig_with([fields], [{"name": "a"} | FLAT]).surfaces.intersect_all(SEAT, direction, 5)
    assert (hits.screen.tolist(), hits.areas.tolist(), hits.panel.tolist()) == ([0], [], [-1])
    assert rig_with([fields]).surfaces.intersect(SEAT, np.array(direction, float), 5).point is None
    assert np.isnan([*hits.pixel[0], *hits.panel_mm[0], *hits.distance_mm]).all()


def test_the_nearer_of_two_screens_hides_the_other():
    surfaces = rig_with([wall(200), corners(-100, 100, 100, -100, -500)]).surfaces
    assert [surfaces.intersect(SEAT, Angles(yaw, 0).direction(), 1).point.screen for yaw in (0, 20)] == [2, 1]


@pytest.mark.parametrize("transparent", [False, True])
def test_a_panel_gives_a_position_and_hides_the_outside_view_unless_it_is_a_window(transparent):
    panel = {"name": "Glass", "transparent": transparent} | corners(-300, 300, 200, -100, -700)
    dial = {"name": "dial", "panel": "glass", "centre_mm": (400, 150), "radius_mm": 40}
    hit = rig_with([KINDS["collimated cylinder"]], [panel, dial]).surfaces.intersect(SEAT, unit(np.array([9, 4, -70])))
    assert (hit.areas, hit.panel_point.panel) == (("dial", "Glass"), "Glass")
    assert (hit.panel_point.x_mm, hit.panel_point.y_mm) == pytest.approx((390, 160))
    assert (hit.point is not None, hit.distance_mm > 1e6) == (transparent, transparent)


def test_a_rig_may_have_panels_and_points_and_no_screen():
    rig = rig_with([], [{"name": "panel"} | FLAT], points=[{"name": "Gear lever", "position_mm": (200, -300, -600)}])
    assert rig.target_mm("gear lever").tolist() == [200, -300, -600]
    assert [rig.surfaces.vergence_distance_mm(SEAT, np.array([0, 0, z])) for z in (-1, 1)] == pytest.approx([500, 2000])
    with pytest.raises(GazeError, match='no point "flaps"'):
        rig.target_mm("flaps")


def test_a_copy_of_a_rig_with_other_areas_has_other_surfaces():
    assert (len(COCKPIT.surfaces.names), COCKPIT.model_copy(update={"areas": []}).surfaces.names) == (2, ())


def random_areas(rng, count):
    """With a test of each one's inside that does not use the code under test."""
    for number in range(count):
        centre, reach = rng.integers(200, [1800, 800]), int(rng.integers(20, 200))
        area = {"name": f"a{number}", "screen": 1, "groups": ["odd"] * (number % 2)}
        if number % 3 == 0:
            keys = {"top_left_px": (centre - reach).tolist(), "size_px": [2 * reach] * 2}
            yield area | keys, lambda px, c=centre, r=reach: (abs(px - c) < r).all(axis=1)
        elif number % 3 == 1:
            keys = {"centre_px": centre.tolist(), "radius_px": reach}
            yield area | keys, lambda px, c=centre, r=reach: np.linalg.norm(px - c, axis=1) < r
        else:
            star = rng.uniform(0.2, 1, 9) * reach * np.exp(1j * (np.arange(9) + rng.random(9)) * 2 * np.pi / 9)
            polygon = centre + np.column_stack([star.real, star.imag])
            yield area | {"polygon_px": polygon.tolist()}, Outline(polygon).contains_points


def test_rectangles_circles_polygons_and_their_groups_hold_the_right_rays():
    rng = np.random.default_rng(1)
    areas, tests = zip(*random_areas(rng, 60), strict=True)
    rig, pixels = rig_with([wall(200)], areas), rng.uniform(0, [2000, 1000], (9000, 2))
    eyes_mm = rng.normal(0, 50, (len(pixels), 3))
    hits = rig.surfaces.intersect_all(eyes_mm, rig.screens[0].point_mm(*pixels.T) - eyes_mm)
    expected = np.array([test(pixels) for test in tests])
    assert expected.any(axis=1).mean() > 0.9
    assert (np.array([hits.inside(area["name"]) for area in areas]) == expected).all()
    assert (hits.inside("odd") == expected[1::2].any(axis=0)).all()
    with pytest.raises(GazeError, match='no area or group "even"'):
        hits.inside("even")


def test_many_rays_at_once_hit_what_each_does_alone_and_no_panel_is_overlooked():
    rng, panels = np.random.default_rng(2), []
    for number in range(40):
        turned = np.array(list(corners(-90, 90, 50, -50, -rng.uniform(400, 2500)).values()))
        turned = turned @ Angles(*rng.normal(0, [40, 15, 30])).rotation().T
        panels.append({"name": f"p{number}", "transparent": True} | dict(zip(FLAT, turned.tolist(), strict=True)))
    eyes_mm, directions = rng.normal(0, 50, (5000, 3)), unit(rng.normal([0, 0, -1], [0.8, 0.3, 0.3], (5000, 3)))
    windows = rig_with([], panels)
    hits = windows.surfaces.intersect_all(eyes_mm, directions)
    for panel in windows.panels:
        shares = np.array(panel.shape.intersect(eyes_mm.T, directions.T)[:2])
        assert (hits.inside(panel.name) == (abs(shares - 0.5) < 0.5).all(axis=0)).all()

    areas = [area for area, _ in random_areas(rng, 30)] + [each | {"transparent": False} for each in panels]
    surfaces = rig_with(
        [wall(120), ASKEW, {"dome": DOME | {"yaw_deg": (-50, 0), "pitch_deg": (20, 40)}}], areas
    ).surfaces
    hits = surfaces.intersect_all(eyes_mm, directions, 2.0)
    assert {0, 1, 2, 3} == set(hits.screen[::5])
    for ray in range(0, 5000, 5):
        hit = surfaces.intersect(eyes_mm[ray], directions[ray], 2.0)
        assert hit.areas == tuple(hits.names[area] for area in hits.areas[hits.rays == ray])
        assert hit.areas[:1] == tuple(hits.names[area] for area in hits.areas[hits.rays == ray][:1])
        on_screen = list(vars(hit.point).values()) if hit.point else [0, np.nan, np.nan]
        assert on_screen == pytest.approx([hits.screen[ray], *hits.pixel[ray]], nan_ok=True)
        on_panel = list(vars(hit.panel_point).values()) if hit.panel_point else [None, np.nan, np.nan]
        assert on_panel == pytest.approx([(*hits.names, None)[hits.panel[ray]], *hits.panel_mm[ray]], nan_ok=True)
    assert len(surfaces.intersect_all(np.zeros((0, 3)), np.zeros((0, 3))).screen) == 0


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (MONITOR | {"curve_radius_mm": 1.0}, "800 mm apart, so curve_radius_mm must be at least 400"),
        (MONITOR | {"curve_radius_mm": -1000}, "curve_radius_mm: Input should be greater than 0"),
        (MONITOR | corners(400, -400, 100, -200, -600), "hollow side faces away.*313° round"),
        (MONITOR | corners(-400, 400, 100, -200, 2600), "hollow side faces away"),
        (MONITOR | {"top_right_mm": (400, 400, -600)}, "corner is 110°"),
        (MONITOR | {"top_right_mm": (-400, 400, -600)}, "in line with its left edge"),
        (FLAT | {"over_180_deg": True}, "needs curve_radius_mm"),
        (FLAT | {"dome": DOME}, "both a dome and top_left_mm"),
        ({"collimated": True}, "top_left_mm is missing"),
        ({"dome": DOME | {"radius_mm": 3}}, "in millimetres"),
        ({"dome": DOME | {"centre_mm": (0, 0, -3500)}}, "the seat is outside it"),
        ({"dome": DOME | {"yaw_deg": (100, -100)}}, "left edge and then the right"),
        ({"dome": DOME | {"pitch_deg": (30, -20)}}, "bottom edge and then the top"),
    ],
)
def test_an_impossible_screen_is_refused(fields, cause):
    with pytest.raises(GazeError, match=cause):
        rig_with([fields])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"screen": 1, "polygon_px": [(0, 0), (90, 90), (90, 0), (0, 50)]}, "two sides of polygon_px cross"),
        ({"screen": 1, "polygon_px": [(0, 0), (5, 5), (9, 9)]}, "encloses nothing"),
        ({"screen": 1, "polygon_px": []}, "encloses nothing"),
        ({"screen": 1, "polygon_px": [(0, 0), (-50, 5), (9, 9)]}, "reaches beyond screen 1, which is 2000×1000"),
        ({"screen": 1, "centre_px": (50, 50)}, "radius_px is missing"),
        ({"screen": 1, "centre_px": (50, 50), "radius_px": 9, "size_px": (9, 9)}, "needs one shape"),
        ({"centre_mm": (50, 50), "radius_mm": 9}, "on a panel panel: Field required"),
        ({"panel": "other", "centre_mm": (50, 50), "radius_mm": 9}, 'on panel "other", which the rig does not have'),
        ({"panel": "main", "top_left_mm": (900, 0), "size_mm": (200, 9)}, 'beyond panel "main"'),
        (FLAT | {"groups": "Main"}, '2 groups or areas are named "main"'),
        (FLAT | {"groups": ["Inside"]}, '2 groups or areas are named "inside"'),
    ],
)
def test_an_impossible_area_is_refused(fields, cause):
    with pytest.raises(GazeError, match=cause):
        rig_with([FLAT], [{"name": "main", "groups": ["inside"]} | FLAT, {"name": "a"} | fields])
