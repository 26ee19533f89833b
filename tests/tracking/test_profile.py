import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tracking import Profile


def test_a_saved_profile_opens_whole(tmp_path, rig, profile):
    profile.save(tmp_path / "p.json")
    assert Profile.load(tmp_path / "p.json", rig) == profile


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"network": "0123"}, "another gaze network"),
        ({"camera_shifts_deg": {"webcam": (0, 0)}}, "another rig, with cameras webcam"),
        ({"version": 9}, "format version 9"),
        ({"shifts_deg": []}, "shifts_deg: .*at least"),
    ],
)
def test_a_profile_that_does_not_fit_is_refused(tmp_path, rig, profile, changes, cause):
    profile.model_copy(update=changes).save(tmp_path / "p.json")
    with pytest.raises(GazeError, match=cause):
        Profile.load(tmp_path / "p.json", rig)
