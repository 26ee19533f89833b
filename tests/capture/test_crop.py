from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.rig import View

CAMERA = View.aimed(np.array([200.0, -200, -600]), np.zeros(3), (800, 600), 500)
ROWS, COLUMNS = np.mgrid[:600, :800]


@given(st.floats(-120, 120), st.floats(60, 500), st.sampled_from([0.0, -0.3]), st.booleans())
def test_a_spot_lands_where_the_view_projects_it(x_mm, width_mm, k1, mirrored):
    camera, spot_mm = replace(CAMERA, distortion=(k1, 0, 0.01, 0.02), mirrored=mirrored), np.array([x_mm, 60, 0])
    lens = camera.matrix, np.array(camera.distortion)
    x, y = cv2.projectPoints(camera.to_view_mm(spot_mm), np.zeros(3), np.zeros(3), *lens)[0].ravel()
    image = (255 * np.exp(-((COLUMNS - x) ** 2 + (ROWS - y) ** 2) / 150)).astype(np.uint8)
    view = View.aimed(camera.position_mm, spot_mm + 5, (96, 96), width_mm, up=np.array([0.3, 1, 0]))
    moments = cv2.moments(crop(cv2.flip(image, 1) if mirrored else image, camera, view))
    assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] == pytest.approx(view.project(spot_mm), abs=0.15)


def test_fine_stripes_do_not_alias():
    stripes = (COLUMNS % 2 * 255).astype(np.uint8)
    assert np.ptp(crop(stripes, CAMERA, View.aimed(CAMERA.position_mm, np.zeros(3), (64, 64), 250))) <= 1


def test_a_view_beside_the_picture_is_black():
    view = View.aimed(CAMERA.position_mm, np.array([0.0, 900, 0]), (32, 32), 200)
    assert not crop(np.full((600, 800), 255, np.uint8), CAMERA, view).any()
