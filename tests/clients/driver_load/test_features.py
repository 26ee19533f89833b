import numpy as np
import pytest

from cockpit_gaze.clients.driver_load.drive import Drive, EyeState
from cockpit_gaze.clients.driver_load.extraction import LoadFeatureExtractor, measure_baseline
from cockpit_gaze.clients.driver_load.features import actions
from cockpit_gaze.clients.driver_load.times import LabelledInterval
from cockpit_gaze.clients.driver_load.windows import TimeGrid
from cockpit_gaze.errors import GazeError
from tests.clients.driver_load.drives import between, looking, sampled


def acts(**signals):
    grid = TimeGrid(sampled(10, **signals), np.arange(1, len(next(iter(signals.values())))))
    return [name for row in grid.rows for name, values in actions(grid).items() if values[row] == 1]


def last(drive):
    return {name: values[-1] for name, values in LoadFeatureExtractor().all_features(drive, 0.1).values.items()}


def test_the_pedals():
    assert acts(accelerator_percent=[0, 0, 9, 9, 5, 0, 0, 0, 0, 0, 7], brake=[0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0]) == [
        *("coast", "accelerator_plus", "accelerator_hold", "accelerator_minus", "accelerator_minus"),
        *("accelerator_to_brake", "brake_plus", "brake_minus", "coast", "brake_to_accelerator"),
    ]


def test_the_wheel_and_the_gears():
    assert acts(steering_deg=[0, 2, 2.5, 0]) == ["steer_left", "steer_stationary", "steer_right"]
    assert acts(gear=[3, 4, 4, 3, 1]) == ["gear_up", "gear_stationary", "gear_down_1", "gear_down_2"]


def test_the_cars_state_across_north():
    found = last(sampled(10, speed_m_s=np.arange(21) / 5, heading_deg=(354 + np.arange(21) / 2) % 360))
    assert (found["acceleration_m_s2"], found["yaw_rate_deg_s"]) == pytest.approx((2, -5))


def test_the_variance_of_position_and_of_direction():
    to_and_fro = last(sampled(10, gaze_yaw_deg=[-3, 9] * 100, gaze_pitch_deg=[0] * 200))
    assert [to_and_fro[f"gaze_{name}_variance"] for name in ("yaw", "pitch", "direction")] == pytest.approx([36, 0, 1])
    assert (to_and_fro["road_centre_share_10s"], to_and_fro["gaze_entropy_10s"]) == pytest.approx(
        (0.5, 1 / np.log2(117))
    )
    leftwards = last(sampled(10, gaze_yaw_deg=-np.arange(100), gaze_pitch_deg=[0, 0.001] * 50))
    assert leftwards["gaze_direction_variance"] == pytest.approx(0, abs=1e-6)


def test_a_target_lasts_through_a_blink():
    found = last(looking(("road", 5), ("hud|road", 1), (EyeState.CLOSED, 0.2), ("hud|road", 0.82)))
    assert (found["target:hud"], found["target:road"], found["target_duration_s"]) == (1, 0, 2.02)


@pytest.mark.parametrize("shut", [EyeState.CLOSED, EyeState.HIDDEN])
def test_blinks_are_counted_with_one_eye_too(shut):
    found = last(looking(*[("road", 2), (shut, 0.2), ("road", 2.8)] * 7, (shut, 2), ("road", 3)))
    assert found["blinks_per_min_30s"] == pytest.approx(10)


def test_no_feature_looks_ahead(drivers):
    drive, baseline = drivers[0]
    whole = LoadFeatureExtractor(baseline).all_features(drive)
    for tick in (870, 2130):
        cut = LoadFeatureExtractor(baseline).features(
            Drive(between(drive, -1, tick / 10), drive.targets), np.array([tick])
        )
        np.testing.assert_equal(
            {n: v[0] for n, v in cut.values.items()}, {n: v[tick // 10] for n, v in whole.values.items()}
        )


def test_examples_leave_out_stops_and_the_first_minute(dataset):
    assert dataset.time_s.min() == 60
    assert not ((dataset.time_s > 200) & (dataset.time_s < 210)).any()
    assert set(dataset.interval) == {f"{drive} #{n}" for drive in range(3) for n in (1, 2)}


def test_a_baseline_needs_a_minute_of_driving():
    with pytest.raises(GazeError, match="needs 60 s of driving, but the car moves for 20 s"):
        measure_baseline(sampled(10, speed_m_s=[0] * 900 + [9] * 200))


def test_a_baseline_leaves_out_gaps_and_tasks(drivers):
    drive = drivers[0][0]
    with pytest.raises(GazeError, match=r"the car moves for 3\d s"):
        measure_baseline(drive, excluded=[LabelledInterval(20, 390)])
    calm = measure_baseline(drive, excluded=[LabelledInterval(70, 400)])
    assert calm.alpha_deg == pytest.approx(
        measure_baseline(Drive(between(drive, -1, 70), drive.targets)).alpha_deg, 0.01
    )
