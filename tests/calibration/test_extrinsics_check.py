from dataclasses import replace

import pytest

from cockpit_gaze.calibration.extrinsics_check import extrinsics_warnings
from cockpit_gaze.calibration.person import calibrate_person
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Camera
from cockpit_gaze.tracking import TrackingPipeline
from tests.faults import bumped, mirrored, only


def warnings_after(rig, profile, frame_sets, targets):
    results = list(map(TrackingPipeline(rig, profile).track, frame_sets))
    samples = [CalibrationSample.of(rig, result, targets[result.frame]) for result in results]
    return " ".join(extrinsics_warnings(results, list(filter(None, samples)), profile))


@pytest.mark.parametrize(("name", "turn_deg"), [("left", (1, 0, 0)), ("centre", (0, 2, 0)), ("right", (0, 5, 0))])
def test_a_turned_camera_is_named(rig, profile, stills, still_targets, name, turn_deg):
    frame_sets = bumped(stills[1::2], rig, name, turn_deg)
    assert f'amera "{name}" has moved' in warnings_after(rig, profile, frame_sets, still_targets)


def test_an_untouched_rig_has_no_warning(rig, profile, stills, still_targets):
    assert warnings_after(rig, profile, stills[::2], still_targets) == ""


def test_a_lone_camera_that_has_slid_or_mirrors_shows_at_the_targets(rig, profile, stills, still_targets):
    def warnings(x_mm, frame_sets=stills[9:18]):
        fields = rig.cameras[1].model_dump()
        camera = Camera(**fields | {"position_mm": (x_mm, *fields["position_mm"][1:])})
        lone = rig.model_copy(update={"cameras": [camera], "lamps_mm": []})
        return warnings_after(lone, profile, frame_sets, still_targets)

    assert "in the same direction at every target" in warnings(40)
    assert "seems mirrored" in warnings(0, mirrored(stills[9:18], "centre"))
    assert warnings(0) == ""


def calibration(rig, frame_sets, targets):
    tracker = TrackingPipeline(rig, every_view=True)
    return calibrate_person(rig, map(tracker.track, frame_sets), targets, tracker.gazenet.fingerprint)


def test_a_mirrored_picture_is_refused_until_the_rig_says_so(rig, stills, still_targets):
    frame_sets = mirrored(stills[9:18], "centre")
    with pytest.raises(GazeError, match="seems mirrored, since the gaze goes left for targets on the right"):
        calibration(only(rig, "centre"), frame_sets, still_targets)
    plain = calibration(only(rig, "centre"), stills[9:18], still_targets)
    told = calibration(only(rig, "centre", mirrored=True), frame_sets, still_targets)
    assert told.uncorrected_deg == pytest.approx(plain.uncorrected_deg, abs=0.3)
    with pytest.raises(GazeError, match="another rig"):
        plain.profile.check_rig(only(rig, "centre", mirrored=True), "profile")


@pytest.mark.parametrize(
    ("names", "culprit"), [(["left"], 'camera "left"'), (["left", "centre", "right"], "every camera")]
)
def test_mirrored_cameras_among_several_are_named(rig, stills, still_targets, names, culprit):
    with pytest.raises(GazeError, match=f"{culprit} gives a mirrored picture"):
        calibration(rig, mirrored(stills[::5], *names), still_targets)


def test_pixels_that_count_from_the_bottom_are_refused(rig, stills, still_targets):
    targets = {frame: replace(each, y_px=1080 - each.y_px) for frame, each in still_targets.items()}
    with pytest.raises(GazeError, match="pixels count from the top"):
        calibration(only(rig, "centre"), stills[9:18], targets)
