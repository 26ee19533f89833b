import numpy as np
import pytest

from cockpit_gaze.events.glances import bridged, is_glance, sample_ends_s

VALUES = {"A": 1.0, ".": 0.0, "?": np.nan}


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        ("AA??????????AA", "AAAAAAAAAAAAAA"),
        ("AA???????????AA", "AA???????????AA"),
        ("AA??..", "AA??.."),
        ("??AA??", "??AA??"),
        ("..??..", "......"),
        ("AA.AA", "AAAAA"),
        ("AA..AA", "AA..AA"),
        ("AA.????AA", "AAAAAAAAA"),
        ("", ""),
    ],
)
def test_what_breaks_a_look_in_steps_of_50_ms(seen, expected):
    looking = bridged(np.array([VALUES[each] for each in seen]), np.arange(len(seen) + 1) * 0.05)
    np.testing.assert_array_equal(looking, [VALUES[each] for each in expected])


def test_six_samples_at_60_hz_are_a_glance_wherever_they_start():
    time_s = (1567 + np.arange(600) / 60).round(4)
    assert is_glance(time_s[6:] - time_s[:-6]).all()
    assert not is_glance(time_s[5:] - time_s[:-5]).any()


def test_a_sample_does_not_last_through_missing_rows():
    assert sample_ends_s(np.array([0, 0.02, 0.04, 3, 3.02])) == pytest.approx([0.02, 0.04, 0.06, 3.02, 3.04])
    assert sample_ends_s(np.array([])).size == 0
