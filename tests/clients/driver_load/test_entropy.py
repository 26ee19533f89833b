import math

import numpy as np
import pytest

from cockpit_gaze.clients.driver_load.assessment import LoadEstimator
from cockpit_gaze.clients.driver_load.entropy import error_bins, estimate_alpha, histogram_entropy, prediction_errors
from cockpit_gaze.clients.driver_load.extraction import DriverBaseline, measure_baseline
from tests.clients.driver_load.drives import sampled


def steering_entropy(errors, alpha_deg):
    return histogram_entropy(error_bins(errors, alpha_deg), 9)


def entropy(errors, alpha_deg=1):
    return steering_entropy(np.array([errors], float), alpha_deg)[0]


def entropies(drive, baseline=None):
    return np.array([each.steering_entropy for each in LoadEstimator(baseline=baseline).all_readings(drive)], float)


def test_prediction_errors_worked_by_hand():
    # After 0, 1, 4 comes 4 + 3 + (3 - 1) / 2 = 8. After 1, 4, 9 comes 9 + 5 + (5 - 3) / 2 = 15.
    assert prediction_errors(np.array([0, 1, 4, 9, 10.0])).tolist() == [1, -5]
    assert not prediction_errors(np.arange(9.0)).any()


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ([0, 0.4, -0.4], 0),
        ([-9, -3, -2, -0.7, 0, 0.7, 2, 3, 9], 1),
        ([-2, 0, 2], 0.5),
        ([0, 0, 0.7, 100], 1.5 * math.log(2, 9)),
        ([0.5, -0.5, 0, math.nan], 0),
    ],
)
def test_entropy_worked_by_hand(errors, expected):
    assert entropy(errors) == pytest.approx(expected)


def test_gaussian_errors_give_0_542_and_short_windows_0_527():
    errors = np.random.default_rng(0).normal(0, 3, 66 * 10_000)
    assert entropy(errors, estimate_alpha(errors)) == pytest.approx(0.542, abs=0.001)
    windows = steering_entropy(errors.reshape(-1, 66), estimate_alpha(errors))
    assert (windows.mean(), windows.std()) == pytest.approx((0.527, 0.048), abs=0.002)


def test_a_drive_is_measured_against_its_frozen_baseline():
    calm, same = np.random.default_rng(1).normal(size=(2, 4000))
    baseline = measure_baseline(sampled(20 / 3, steering_deg=calm))
    assert np.nanmean(entropies(sampled(20 / 3, steering_deg=same), baseline)) == pytest.approx(0.527, abs=0.02)
    assert np.nanmean(entropies(sampled(20 / 3, steering_deg=2 * same), baseline)) > 0.7


def test_without_a_baseline_the_first_30_s_serve():
    wheel = np.random.default_rng(2).normal(size=2000) * np.repeat([1, 3], 1000)
    found = entropies(sampled(20, steering_deg=wheel))
    assert np.isnan(found[:300]).all()
    assert found[320:500].max() < 0.68 < found[620:].min()


def test_alpha_is_no_finer_than_the_sensor():
    assert estimate_alpha(np.zeros(100)) == 0.1


@pytest.mark.parametrize(
    "drive", [sampled(1, steering_deg=range(99)), sampled(20, steering_deg=[0] * 999, speed_m_s=[0] * 999)]
)
def test_a_slow_wheel_or_a_standing_car_has_no_entropy(drive):
    assert np.isnan(entropies(drive, DriverBaseline(alpha_deg=1))).all()
