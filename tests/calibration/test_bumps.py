from dataclasses import replace

import cv2
import numpy as np
import pytest

from cockpit_gaze.calibration.bumps import bump_warnings
from cockpit_gaze.calibration.looks import Look
from cockpit_gaze.rig import Camera
from cockpit_gaze.rig.geometry import rotation_of_vector
from cockpit_gaze.tracking import Tracker


def warnings_after(rig, profile, stills, targets, name, turn_deg):
    """A camera that turns about its centre sees the same picture through a homography."""
    camera, tracker = next(each for each in rig.cameras if each.name == name), Tracker(rig, profile)
    warp = camera.view.matrix @ rotation_of_vector(np.radians(turn_deg)) @ np.linalg.inv(camera.view.matrix)
    looks = []
    for frames in stills:
        images = frames.images | {name: cv2.warpPerspective(frames.images[name], warp, camera.size_px)}
        looks.append(Look.of(rig, tracker.track(replace(frames, images=images)), targets[frames.number]))
    return " ".join(bump_warnings(rig, list(filter(None, looks)), profile))


@pytest.mark.parametrize(
    ("name", "turn_deg", "warning"),
    [
        ("left", (1, 0, 0), 'camera "left" has probably moved'),
        ("centre", (0, 1, 0), 'camera "centre" has probably moved'),
        ("right", (0, 5, 0), 'camera "right" has probably moved'),
        ("centre", (4, 0, 0), 'camera "centre" has probably moved'),
    ],
)
def test_a_turned_camera_is_named(rig, profile, stills, still_targets, name, turn_deg, warning):
    assert warning in warnings_after(rig, profile, stills, still_targets, name, turn_deg)


def test_an_untouched_rig_has_no_warning(rig, profile, stills, still_targets):
    assert warnings_after(rig, profile, stills, still_targets, "left", (0, 0, 0)) == ""


def test_a_lone_camera_that_has_slid_shows_as_one_shift_at_every_target(rig, profile, stills, still_targets):
    def warnings(x_mm):
        fields = rig.cameras[1].model_dump()
        camera = Camera(**fields | {"position_mm": (x_mm, *fields["position_mm"][1:])})
        lone = rig.model_copy(update={"cameras": [camera], "lamps_mm": []})
        return warnings_after(lone, profile, stills[9:18], still_targets, "centre", (0, 0, 0))

    assert "in the same direction at every target" in warnings(40)
    assert warnings(0) == ""
