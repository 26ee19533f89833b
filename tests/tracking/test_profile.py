import json

import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tracking import Profile


def test_a_saved_profile_opens_whole(tmp_path, rig, profile):
    profile.save(tmp_path / "p.json")
    assert Profile.load(tmp_path / "p.json", rig, profile.network).model_dump() == profile.model_dump()


def test_a_profile_outlives_a_camera_or_a_lamp_but_not_a_move(tmp_path, rig, profile):
    profile.save(tmp_path / "p.json")
    fewer = rig.model_copy(update={"cameras": rig.cameras[1:], "lamps_mm": rig.lamps_mm[1:]})
    assert Profile.load(tmp_path / "p.json", fewer, profile.network).glints == profile.glints
    moved = rig.cameras[0].model_copy(update={"position_mm": (-400.0, -200.0, -500.0)})
    with pytest.raises(GazeError, match='camera "left" is new or has changed'):
        Profile.load(tmp_path / "p.json", rig.model_copy(update={"cameras": [moved]}), profile.network)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"network": "0123"}, "another gaze network"),
        ({"cameras": {"centre": "0123"}}, 'another rig: camera "centre" is new or has changed'),
        ({"screens": {2: "0123"}}, "another rig: screen 2 is new or has changed"),
        ({"glints": {"lamps_mm": [(0, 0, -700)]}}, "another rig: a lamp is new"),
        ({"hybrid": {"uncertainty_scale": 1e-200}}, "uncertainty_scale: .*greater than"),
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
