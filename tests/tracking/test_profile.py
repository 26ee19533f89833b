import json

import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tracking import Profile


def test_a_saved_profile_opens_whole(tmp_path, rig, profile):
    profile.save(tmp_path / "p.json")
    assert Profile.load(tmp_path / "p.json", rig, profile.network) == profile


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"network": "0123"}, "another gaze network"),
        ({"hybrid": {"camera_shifts_deg": {"webcam": (0, 0)}}}, "another rig, with cameras webcam"),
        ({"version": 9}, "format version 9"),
        ({"hybrid": {"shifts_deg": []}}, "shifts_deg: .*at least"),
        ({"glints": {"eyes": {"cornea_radius_mm": 0}}}, "cornea_radius_mm: .*greater than"),
    ],
)
def test_a_profile_that_does_not_fit_is_refused(tmp_path, rig, profile, changes, cause):
    stored = profile.model_dump()
    stored |= {name: stored[name] | part if isinstance(part, dict) else part for name, part in changes.items()}
    (tmp_path / "p.json").write_text(json.dumps(stored))
    with pytest.raises(GazeError, match=cause):
        Profile.load(tmp_path / "p.json", rig, profile.network)
