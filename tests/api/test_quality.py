import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.api.quality import LOST, Quality, gaze_offset_deg
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import angle_between_deg

angles = st.builds(Angles, st.floats(-170, 170), st.floats(-80, 80))


@given(angles, angles)
def test_a_miss_is_as_long_as_the_angle(gaze, true):
    angle_deg = angle_between_deg(gaze.direction(), true.direction())
    assert math.hypot(*gaze_offset_deg(gaze.direction(), 700 * true.direction())) == pytest.approx(angle_deg, abs=1e-6)


def test_a_miss_runs_right_and_up():
    assert gaze_offset_deg(Angles(42, 0).direction(), Angles(40, 0).direction()) == pytest.approx((2, 0))
    assert gaze_offset_deg(Angles(40, -7).direction(), Angles(40, -10).direction()) == pytest.approx((0, 3))


def test_a_case_by_hand_in_which_no_step_spans_a_lost_sample():
    quality = Quality.of([(3, 4), (3, 5), LOST, (3, 3)])
    assert vars(quality) == pytest.approx(
        {"accuracy_deg": 5, "precision_rms_deg": 1, "precision_sd_deg": 1, "data_loss": 0.25}
    )
    assert Quality.of([LOST, LOST]) == Quality(None, None, None, 1)


def test_white_noise_has_steps_of_root_two_deviations():
    quality = Quality.of(np.random.default_rng(0).normal(0, 0.1, (20_000, 2)))
    assert quality.precision_sd_deg == pytest.approx(0.1 * math.sqrt(2), rel=0.02)
    assert quality.precision_rms_deg == pytest.approx(0.2, rel=0.02)
