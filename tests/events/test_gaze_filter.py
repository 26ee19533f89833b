import numpy as np
import pytest

from cockpit_gaze.events.gaze_filter import GazeFilter
from cockpit_gaze.rig import Angles
from tests.events.signals import Script, errors_deg


def error_ratio(signal, chosen=slice(None)):
    filtered, raw = (errors_deg(gaze, signal.truth)[chosen] for gaze in (signal.filtered(), signal.measured))
    return np.sqrt(np.mean(filtered**2) / np.mean(raw**2))


@pytest.mark.parametrize("rate_hz", [25, 60, 500])
@pytest.mark.parametrize("noise_deg", [0.02, 0.3, 1.5])
class TestAtEveryRateAndNoise:
    def test_a_fixation_is_steadied(self, rate_hz, noise_deg):
        assert error_ratio(Script(30, -10).hold(4000).sampled(rate_hz, noise_deg, unevenness=0.5)) < 0.5

    def test_a_saccade_is_followed_at_once(self, rate_hz, noise_deg):
        signal = Script().hold(2000).saccade(20).hold(300).sampled(rate_hz, noise_deg)
        landed = signal.times_ns > 2_065_000_000
        assert errors_deg(signal.filtered(), signal.truth)[landed][1:].max() < 0.1 + 3.5 * noise_deg

    def test_pursuit_is_not_left_behind(self, rate_hz, noise_deg):
        signal = Script(-30).hold(1000).pursue(3000, 20).sampled(rate_hz, noise_deg)
        assert error_ratio(signal, signal.times_ns > 1_500_000_000) < (0.8 if noise_deg > 0.1 else 1.01)


def test_it_adapts_when_the_noise_rises():
    signal = Script().hold(5000).sampled(60, lambda ms: np.where(ms < 2000, 0.1, 1.0))
    assert error_ratio(signal, signal.times_ns > 2_500_000_000) < 0.4


@pytest.mark.parametrize("resume_ms", [1200, 0])
def test_nothing_is_carried_over_a_gap_or_back_in_time(resume_ms):
    gaze_filter = GazeFilter()
    for time_ns, direction, _ in Script().hold(1000).sampled(60, 1.0).samples():
        gaze_filter.step(time_ns, direction)
    assert gaze_filter.step(1_000_000_000, None) is None
    nearby = Angles(0.5, 0).direction()
    assert gaze_filter.step(resume_ms * 1_000_000, nearby) == pytest.approx(nearby)


def test_the_callers_arrays_are_not_shared():
    gaze_filter, direction = GazeFilter(), Angles(0, 0).direction()
    gaze_filter.step(0, direction)[:] = np.nan
    direction[:] = np.nan
    assert gaze_filter.step(10_000_000, Angles(0, 0).direction()) == pytest.approx([0, 0, -1])
