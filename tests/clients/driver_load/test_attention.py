import numpy as np
import pytest

from cockpit_gaze.clients.driver_load import Alert, AttentionState, Load
from cockpit_gaze.clients.driver_load.assessment import DriveAssessment, LoadEstimator
from cockpit_gaze.clients.driver_load.drive import EyeState
from cockpit_gaze.clients.driver_load.extraction import DriverBaseline
from cockpit_gaze.errors import GazeError
from tests.clients.driver_load.drives import looking, sampled


def alerts(*script, **options):
    return [
        (round(start_s, 1), kind)
        for start_s, _, kind in DriveAssessment.of(looking(*script, **options), LoadEstimator()).alerts()
    ]


def last(drive, **options):
    return list(LoadEstimator(**options).all_readings(drive))[-1]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ([("radio", 2.9)], []),
        ([("radio", 3.1)], [(8, Alert.LONG_GLANCE)]),
        ([("", 3.1)], [(8, Alert.LONG_GLANCE)]),
        ([("pedestrian", 4), ("road|screen", 4)], []),
        ([("hud|road", 3.1)], [(8, Alert.LONG_GLANCE)]),
        ([("radio", 2), (EyeState.CLOSED, 0.2), ("radio", 1)], [(8, Alert.LONG_GLANCE)]),
        ([("radio", 2), (EyeState.HIDDEN, 0.2), ("radio", 1)], [(8, Alert.LONG_GLANCE)]),
        ([("radio", 1), (EyeState.TURNED_AWAY, 2.5)], [(8, Alert.LONG_GLANCE)]),
        ([("radio", 2.2), ("road", 2.8)] * 5, [(26.2, Alert.ACCUMULATED_GLANCES)]),
        ([("radio", 1.9), ("road", 4.1)] * 12, []),
        ([(EyeState.CLOSED, 1.2)], [(6, Alert.EYES_CLOSED)]),
        ([(EyeState.CLOSED, 0.6), (EyeState.HIDDEN, 0.1), (EyeState.CLOSED, 0.5)], [(6, Alert.EYES_CLOSED)]),
        ([(EyeState.CLOSED, 0.6), ("road", 1.4)] * 14, [(30, Alert.PERCLOS)]),
    ],
)
def test_scripted_glances(script, expected):
    assert alerts(("road", 5), *script, ("road", 1)) == expected


def test_a_standing_driver_may_look_anywhere():
    assert alerts(("radio", 20), speed_m_s=0) == []


@pytest.mark.parametrize("eyes", [EyeState.LOST, EyeState.HIDDEN])
def test_eyes_that_are_not_seen_are_unknown(eyes):
    assert last(looking(("road", 5))).attention is AttentionState.ATTENTIVE
    reading = last(looking(("road", 5), (eyes, 1)))
    assert (reading.attention, reading.glance_s, reading.closure_s) == (AttentionState.UNKNOWN, None, None)
    assert (reading.load, reading.reason, reading.free) == (Load.UNKNOWN, "no model", False)


@pytest.mark.parametrize(
    "script",
    [[("road", 0.02), (EyeState.LOST, 0.4)] * 9, [("radio", 2.5), (EyeState.LOST, 0.7), ("radio", 2.5)]],
    ids=["rare frames", "a broken glance"],
)
def test_glimpses_of_the_eyes_are_not_called_attentive(script):
    assert last(looking(("road", 5), *script)).attention is AttentionState.UNKNOWN


def test_drowsiness_behind_one_covered_eye_is_not_called_attentive():
    reading = last(looking(*[(EyeState.HIDDEN, 0.4), ("road", 1)] * 50))
    assert (reading.attention, reading.perclos) == (AttentionState.UNKNOWN, None)


def test_without_areas_the_road_is_around_the_baselines_centre():
    drive = sampled(10, gaze_yaw_deg=[25] * 50, gaze_pitch_deg=[0] * 50)
    assert last(drive).alerts == (Alert.LONG_GLANCE,)
    assert last(drive, baseline=DriverBaseline(road_yaw_deg=15)).attention is AttentionState.ATTENTIVE
    assert last(drive).perclos is None


def test_a_road_that_is_no_area_is_refused():
    with pytest.raises(GazeError, match="has no such area; it has: hud, pedestrian, radio, road, screen"):
        last(looking(("road", 1)), road=["raod"])


def test_a_long_drives_blocks_leave_no_seams(monkeypatch):
    drive = looking(*[("road", 1.3), ("radio", 3.3), (EyeState.CLOSED, 0.2)] * 9)
    whole = DriveAssessment.of(drive, LoadEstimator())
    monkeypatch.setattr("cockpit_gaze.clients.driver_load.windows.BLOCK_S", 7)
    parts = DriveAssessment.of(drive, LoadEstimator())
    assert parts.readings == whole.readings
    np.testing.assert_equal(vars(parts.timeline), vars(whole.timeline))
