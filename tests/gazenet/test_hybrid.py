import numpy as np
import pytest

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.crop import crop
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.gazenet.hybrid import CropSettings, Normalised, eyes_status
from cockpit_gaze.landmarks import Face, HeadTracker
from cockpit_gaze.landmarks.face_model import AVERAGE_FACE_MM, EYE_CORNERS
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Angles


def test_normalised_eyes_are_level_and_centred_and_the_camera_is_at_zero():
    rotation, camera_mm = Angles(30, -10, 25).rotation(), np.array([100.0, -200, -600])
    face = Face(camera_mm, AVERAGE_FACE_MM @ rotation.T, rotation)
    views, eyes_mm = Normalised.of(face, CropSettings()), face.landmarks_mm[EYE_CORNERS].mean(axis=1)
    (right_x, right_y), (left_x, left_y) = views.face.project(eyes_mm)
    assert right_x < left_x
    assert right_y == pytest.approx(left_y, abs=0.5)
    assert [*views.eyes[0].project(eyes_mm[0]), *views.eyes[1].project(eyes_mm[1])] == pytest.approx([39.5, 23.5] * 2)
    assert vars(Angles.of_direction(views.frontal_from_rig @ camera_mm)) == pytest.approx(vars(Angles(0, 0)))


def test_a_mirrored_picture_flips_yaw_alone(rig, stills):
    gazenet = Gazenet()

    def gaze(image):
        head = HeadTracker(rig).follow(FrameSet(0, None, {"centre": image}, still=True))
        prediction = gazenet.predict(gazenet.crop(image, head.observations[0], head.eye_position_mm))
        return Angles.of_direction(prediction.gaze.direction() @ prediction.frontal_from_rig)

    image = stills[9].images["centre"]
    plain, mirrored = gaze(image), gaze(np.ascontiguousarray(image[:, ::-1]))
    assert plain.yaw_deg < -10
    assert (mirrored.yaw_deg, mirrored.pitch_deg) == pytest.approx((-plain.yaw_deg, plain.pitch_deg), abs=3)


def test_both_branches_move_the_answer(rig, stills):
    inputs = []
    for frames in (stills[9], stills[17]):
        observation = HeadTracker(rig).follow(frames).observations[0]
        image, camera = frames.images[observation.camera.name], observation.camera.view
        views = Normalised.of(observation.face, CropSettings())
        inputs.append((crop(image, camera, views.face), views.eye_crops(image, camera)))
    (face, eyes), (other_face, other_eyes) = inputs
    gazes = Network(shipped("gazenet"))(
        faces=np.stack([face, other_face, face]), eyes=np.stack([eyes, eyes, other_eyes])
    )[0]
    assert np.linalg.norm(gazes[1:] - gazes[0], axis=1).min() > 0.5


@pytest.mark.parametrize(
    ("openings_mm", "sd_deg", "status"),
    [
        ([1.5, 0], 3, "eyes_closed"),
        ([3, 0], 5, "ok"),
        ([3, 3], 10, "eyes_closed"),
        ([3, 3], 16, "eyes_closed"),
        ([8, 8], 16, "eyes_hidden"),
        ([8], 5, "ok"),
        ([1], 5, "eyes_hidden"),
        ([], 5, "eyes_hidden"),
    ],
)
def test_eyes_are_closed_if_both_are_seen_and_shut_or_too_narrow_to_read(openings_mm, sd_deg, status):
    assert eyes_status(np.array(openings_mm), sd_deg) == status
