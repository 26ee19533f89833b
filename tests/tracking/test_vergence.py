"""Exact lines of sight, from one eye or both, to targets at any distance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.rig import Angles, Panel, Screen, Surfaces
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.tracking.fusion import consensus, converged

CORNEAS_MM = np.array([[32.0, 0, -5], [-32.0, 0, -5]])
SIZE = {"number": 1, "size_px": (1920, 1080)}


def corners(half_width_mm, top_mm, bottom_mm, z_mm):
    left, right = (-half_width_mm, top_mm, z_mm), (half_width_mm, top_mm, z_mm)
    return {"top_left_mm": left, "top_right_mm": right, "bottom_left_mm": (-half_width_mm, bottom_mm, z_mm)}


MONITOR = Screen(**SIZE, **corners(300, 170, -170, -700))
COLLIMATED = Screen(**SIZE, **corners(1200, 700, -700, -2000), collimated=True)
SCREENS = {
    "monitor": MONITOR,
    "cylinder": Screen(**SIZE, **corners(2954, 900, -900, 521), curve_radius_mm=3000, over_180_deg=True),
    "dome": Screen(**SIZE, dome={"radius_mm": 1500, "yaw_deg": (-100, 100), "pitch_deg": (-20, 40)}),
    "collimated": COLLIMATED,
}
PANEL = Panel(name="glareshield", **corners(400, -100, -400, -600))


def error_and_claim_deg(surfaces, origin_mm, target_mm, eyes, bias_deg=0.0):
    towards = Angles.of_direction(target_mm - origin_mm)
    starts_mm = origin_mm + CORNEAS_MM[eyes] @ Angles(towards.yaw_deg / 2, 0).rotation().T
    axes, variances = unit(unit(target_mm - starts_mm) + np.radians([0, bias_deg, 0])), 0.05 * (1.0 + np.array(eyes))
    directions, sd_deg = converged(origin_mm, starts_mm, axes, variances, surfaces, None)
    return angle_between_deg(consensus(directions, variances)[0], target_mm - origin_mm), sd_deg


@pytest.mark.parametrize("kind", SCREENS)
@given(st.tuples(*[st.floats(0, 1)] * 2), st.tuples(*[st.floats(-80, 80)] * 3), st.sampled_from([[0], [1], [0, 1]]))
def test_one_eye_is_as_good_as_two_on_any_screen(kind, shares, origin_mm, eyes):
    target_mm = SCREENS[kind].point_mm(*np.multiply(shares, (1919, 1079)))
    error_deg, sd_deg = error_and_claim_deg(Surfaces([], [SCREENS[kind]]), np.array(origin_mm), target_mm, eyes)
    assert (error_deg, sd_deg) == pytest.approx((0, 0), abs=0.01)


@pytest.mark.parametrize("eyes", [[0], [0, 1]])
def test_the_eyes_converge_on_a_panel_before_a_collimated_display(eyes):
    surfaces, target_mm = Surfaces([PANEL], [COLLIMATED]), np.array([100.0, -150, -600])
    assert error_and_claim_deg(surfaces, np.zeros(3), target_mm, eyes)[0] < 0.01


@pytest.mark.parametrize(("y_mm", "scale", "bias_deg"), [(-102, 1, 0.4), (-98, 1e6, -0.4)])
def test_two_eyes_tell_which_side_of_a_panels_edge_is_looked_at(y_mm, scale, bias_deg):
    surfaces, target_mm = Surfaces([PANEL], [COLLIMATED]), scale * np.array([0.0, y_mm, -600])
    assert error_and_claim_deg(surfaces, np.zeros(3), target_mm, [0, 1], bias_deg)[0] < 0.45


@pytest.mark.parametrize("screens", [[], [MONITOR]])
@pytest.mark.parametrize("distance_mm", [400, 700, 3000, 1e6])
def test_where_nothing_is_hit_two_eyes_measure_the_distance_and_one_admits_its_error(screens, distance_mm):
    surfaces, target_mm = Surfaces([], screens), distance_mm * Angles(10, 25).direction()
    error_deg, sd_deg = error_and_claim_deg(surfaces, np.zeros(3), target_mm, [0, 1])
    assert max(error_deg, sd_deg) < 0.1
    error_deg, sd_deg = error_and_claim_deg(surfaces, np.zeros(3), target_mm, [0])
    assert error_deg < 1.5 * sd_deg < 4
