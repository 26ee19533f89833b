import base64
import json

import cv2
import numpy as np
import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tracking import Profile
from cockpit_gaze.tracking.profile import MAX_BYTES
from cockpit_gaze.tracking.snapshot import Patch


def test_a_saved_profile_opens_whole(tmp_path, profile):
    profile.save(tmp_path / "p.json")
    assert Profile.load(tmp_path / "p.json") == profile
    assert (tmp_path / "p.json").stat().st_size < MAX_BYTES / 2


def test_a_profile_outlives_a_camera_or_a_lamp_but_not_a_move(rig, profile):
    profile.check_rig(rig.model_copy(update={"cameras": rig.cameras[1:], "lamps_mm": rig.lamps_mm[1:]}), "p.json")
    moved = rig.cameras[0].model_copy(update={"position_mm": (-400.0, -200.0, -500.0)})
    with pytest.raises(GazeError, match='camera "left" is new or has changed'):
        profile.check_rig(rig.model_copy(update={"cameras": [moved]}), "p.json")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"cameras": {"centre": "0123"}}, 'another rig: camera "centre" is new or has changed'),
        ({"screens": {2: "0123"}}, "another rig: screen 2 is new or has changed"),
        ({"glints": {"lamps_mm": [(0, 0, -700)]}}, "another rig: a lamp is new"),
        ({"hybrid": {"uncertainty_scale": 1e-200}}, "uncertainty_scale: .*greater than"),
        ({"version": 9}, "format version 9"),
        ({"hybrid": {"correction": {"local_deg": [1]}}}, "correction: its lists differ in length"),
        ({"glints": {"eyes": {"cornea_radius_mm": 0}}}, "cornea_radius_mm: .*greater than"),
    ],
)
def test_a_profile_that_does_not_fit_is_refused(rig, profile, changes, cause):
    def merged(old, new):
        return old | {name: merged(old.get(name), each) for name, each in new.items()} if isinstance(new, dict) else new

    text = json.dumps(merged(profile.without_snapshots().model_dump(), changes))
    with pytest.raises(GazeError, match=cause):
        Profile.parse(text, "p.json").check_rig(rig, "p.json")


def test_a_snapshot_shows_the_head_alone_and_the_eyes_nearly_as_they_were(rig, stills, profile):
    snapshot = profile.snapshots[13]
    restored, original = snapshot.frame_set(rig, 0).images["centre"], stills[13].images["centre"]
    left, top, right, bottom = snapshot.patches["centre"][1].box_px
    assert np.abs(restored.astype(int) - original)[top:bottom, left:right].mean() < 2
    assert restored[:, :200].max() == 0 < original[:, :200].max()


@pytest.mark.parametrize(
    ("jpeg", "cause"), [(b"text", "damaged"), (cv2.imencode(".jpg", np.zeros((2000, 8), "u1"))[1], "wrong size")]
)
def test_a_bad_picture_is_named(jpeg, cause):
    with pytest.raises(GazeError, match=cause):
        Patch(box_px=(0, 0, 8, 8), jpeg=base64.b64encode(jpeg)).paint(np.zeros((8, 8), "u1"))
