import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.rig import Angles, View
from cockpit_gaze.rig.geometry import nearest_point, nearest_rotation, rotation_of_vector, unit

angles = st.builds(Angles, st.floats(-179, 179), st.floats(-85, 85), st.floats(-179, 179))
vectors = st.tuples(*[st.floats(-3, 3)] * 3).map(np.array)


def test_signs_follow_the_conventions():
    assert Angles(0, 0).direction() == pytest.approx([0, 0, -1])
    assert Angles(90, 0).direction() == pytest.approx([1, 0, 0])
    assert Angles(0, 90).direction() == pytest.approx([0, 1, 0])
    crown = Angles(0, 0, 90).rotation() @ (0, 1, 0)
    assert crown == pytest.approx([1, 0, 0])


def test_pitch_is_about_the_axis_that_yaw_has_turned():
    assert Angles(90, 30).direction() == pytest.approx([np.sqrt(3) / 2, 0.5, 0])


@given(angles)
def test_angles_survive_a_rotation_matrix(given_angles):
    assert vars(Angles.of_rotation(given_angles.rotation())) == pytest.approx(vars(given_angles), abs=1e-6)


@given(vectors)
def test_rotation_vectors_are_opencvs(vector):
    assert rotation_of_vector(vector) == pytest.approx(cv2.Rodrigues(vector)[0], abs=1e-9)


@given(angles)
def test_the_nearest_rotation_is_never_a_mirror(given_angles):
    rotation = given_angles.rotation()
    assert nearest_rotation(rotation @ np.diag([3, 2, -0.1])) == pytest.approx(rotation, abs=1e-9)


@given(vectors)
def test_two_rays_meet_at_their_point(vector):
    origins, point = np.array([[-400.0, -200, -500], [0, -200, -700]]), 50 * vector
    assert nearest_point(origins, unit(point - origins)) == pytest.approx(point, abs=1e-6)


@given(vectors, st.floats(0.2, 4))
def test_a_window_is_centred_on_its_pixel_and_rays_undo_projection(vector, zoom):
    view, point = View.aimed(np.array([100.0, -200, -600]), np.zeros(3), (640, 480), 400), 40 * vector
    window = view.window(view.project(point), (81, 41), zoom)
    assert window.project(point) == pytest.approx([40, 20])
    assert unit(window.rays(np.array([40, 20]))) == pytest.approx(unit(point - view.position_mm))
