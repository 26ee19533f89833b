import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.landmarks import Face, FaceObservation, Head
from cockpit_gaze.landmarks.face_model import AVERAGE_FACE_MM, MIRRORED, fit_face, landmarks_in
from cockpit_gaze.rig import Angles, View

poses = st.builds(Angles, st.floats(-70, 70), st.floats(-40, 40), st.floats(-40, 40))
places = st.tuples(*[st.floats(-100, 100)] * 3).map(np.array)


def seen(camera, pose, place_mm, size=1.0):
    view = View.aimed(camera.view.position_mm, place_mm + 10, (96, 96), 200)
    return FaceObservation(
        camera, fit_face(view, landmarks_in(view, size * AVERAGE_FACE_MM @ pose.rotation().T + place_mm)), np.zeros(3)
    )


def test_the_average_face_is_its_own_mirror_image():
    assert np.array_equal(AVERAGE_FACE_MM[MIRRORED] * (-1, 1, 1), AVERAGE_FACE_MM)


@given(poses, places)
def test_exact_landmarks_give_the_exact_pose(rig, pose, place_mm):
    face: Face = seen(rig.cameras[1], pose, place_mm).face
    assert face.rig_from_head == pytest.approx(pose.rotation(), abs=1e-6)
    assert face.eye_position_mm == pytest.approx(place_mm, abs=1e-4)


@given(poses, places, st.floats(0.8, 1.25))
def test_two_views_measure_the_place_and_size_of_any_head(rig, pose, place_mm, size):
    head = Head.from_two(*(seen(camera, pose, place_mm, size) for camera in rig.cameras[:2]), size=1.0)
    assert head.eye_position_mm == pytest.approx(place_mm, abs=1e-4)
    assert head.size == pytest.approx(size)


@pytest.mark.parametrize("other_mm", [(0, 120, 0), (-300, 0, 0)])
def test_two_cameras_that_see_different_people_make_no_head(rig, other_mm):
    first, second = (
        seen(rig.cameras[1], Angles(0, 0), np.zeros(3)),
        seen(rig.cameras[2], Angles(0, 0), np.array(other_mm)),
    )
    assert Head.from_two(first, second, size=1.0) is None
