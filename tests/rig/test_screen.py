import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.rig import Angles, Screen, ScreenPoint, point_looked_at
from cockpit_gaze.rig.geometry import unit


def upright(number, half_mm, z_mm):
    corners = {"top_left_mm": (-1, 1), "top_right_mm": (1, 1), "bottom_left_mm": (-1, -1)}
    corners = {name: (x * half_mm, y * half_mm, z_mm) for name, (x, y) in corners.items()}
    return Screen(number=number, size_px=(1000, 1000), **corners)


@given(st.integers(0, 2), st.floats(1, 1919), st.floats(1, 1079), st.tuples(*[st.floats(-80, 80)] * 3))
def test_a_ray_to_a_pixel_lands_on_it(rig, index, x_px, y_px, eye_mm):
    screen, eye_mm = rig.screens[index], np.array(eye_mm)
    point = point_looked_at(rig.screens, eye_mm, unit(screen.point_mm(x_px, y_px) - eye_mm), 3.0)
    assert vars(point) == pytest.approx(vars(ScreenPoint(screen.number, x_px, y_px)))


def test_a_near_miss_goes_to_the_edge_and_a_far_one_to_nothing():
    screens, direction = [upright(1, 500, -500)], Angles(47, 0).direction()
    assert vars(point_looked_at(screens, np.zeros(3), direction, 2.5)) == pytest.approx(vars(ScreenPoint(1, 999, 500)))
    assert point_looked_at(screens, np.zeros(3), direction, 1.5) is None


@pytest.mark.parametrize("yaw_deg", [90, 180])
def test_a_ray_along_or_away_from_a_screen_misses(yaw_deg):
    assert point_looked_at([upright(1, 500, -500)], np.zeros(3), Angles(yaw_deg, 0).direction(), 5) is None


def test_the_nearer_of_two_screens_hides_the_other():
    screens = [upright(1, 900, -2000), upright(2, 100, -500)]
    assert point_looked_at(screens, np.zeros(3), Angles(0, 0).direction(), 1).screen == 2
    assert point_looked_at(screens, np.zeros(3), Angles(20, 0).direction(), 1).screen == 1
