"""face-alignment's own code runs here, but its pretrained weights, which need the internet, do not."""

import os
from urllib.error import URLError

import numpy as np
import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.landmarks import HeadTracker, hourglass
from cockpit_gaze.landmarks.face_model import AVERAGE_FACE_MM, fit_face
from cockpit_gaze.rig import View

os.environ.setdefault("NUMBA_DISABLE_JIT", "1")  # compiling its helpers takes far longer than running them twice
api = pytest.importorskip("face_alignment.api", reason="needs the train extra")


@pytest.fixture
def untrained(monkeypatch):
    monkeypatch.setattr(api.FaceAlignment, "_load_native", lambda *_: api.FAN(1).eval())
    monkeypatch.setattr(api.FaceAlignment, "_load_native_depth", lambda *_: api.ResNetDepth(layers=[1, 1, 1, 1]).eval())
    return hourglass.Fan()


def test_the_rig_selects_it_and_a_failed_download_is_explained(rig, monkeypatch):
    def offline(url):
        raise URLError("no route")

    monkeypatch.setattr(api, "load_file_from_url", offline)
    with pytest.raises(GazeError, match=r"could not download face-alignment's weights.*no route"):
        HeadTracker(rig.model_copy(update={"landmarks": "fan"}))


def test_the_library_takes_our_crop_and_its_score_decides(untrained, monkeypatch):
    crop = np.random.default_rng(0).integers(0, 255, (256, 256), np.uint8)
    monkeypatch.setattr(hourglass, "MIN_SCORE", -np.inf)
    assert untrained.locate(crop).points_px.shape == AVERAGE_FACE_MM.shape
    monkeypatch.setattr(hourglass, "MIN_SCORE", np.inf)
    assert untrained.locate(crop) is None


def test_points_in_its_convention_give_a_face_that_looks_at_the_camera(untrained, monkeypatch):
    points = np.zeros((68, 3))
    points[hourglass.IBUG_POINTS] = -AVERAGE_FACE_MM + (128, 128, 0)  # the nose has the greatest depth value
    right_eye, left_eye, nose_tip, right_of_mouth, chin = points[[36, 45, 30, 48, 8]]  # iBUG's numbers
    assert right_eye[0] < right_of_mouth[0] < nose_tip[0] == chin[0] < left_eye[0]
    assert right_eye[1] == left_eye[1] < nose_tip[1] < right_of_mouth[1] < chin[1]
    assert points[:, 2].argmax() == 30
    monkeypatch.setattr(api.FaceAlignment, "get_landmarks_from_image", lambda *_, **__: ([points], [np.ones(68)], None))
    view = View.aimed(np.array([0, 0, -700.0]), np.zeros(3), (256, 256), 256)
    assert fit_face(view, untrained.locate(np.zeros((256, 256), np.uint8)).points_px).turn_deg < 3
