from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.landmarks import HeadTracker
from cockpit_gaze.landmarks.face_detector import FaceDetector
from cockpit_gaze.rig import Angles, Camera
from tests.recordings import DEMO, rows, true_eye_mm, true_head

TRUTH = rows(DEMO / "calibration/targets.csv")


def test_unrelated_stills_give_the_pose_and_the_frontal_camera(rig, stills):
    tracker = HeadTracker(rig)
    heads = [tracker.follow(frames) for frames in stills]
    assert np.mean([np.linalg.norm(h.eye_position_mm - true_eye_mm(t)) for h, t in zip(heads, TRUTH, strict=True)]) < 6
    for axis in ("yaw_deg", "pitch_deg", "roll_deg"):
        pairs = ((Angles.of_rotation(h.rig_from_head), true_head(t)) for h, t in zip(heads, TRUTH, strict=True))
        assert np.mean([abs(getattr(ours, axis) - getattr(true, axis)) for ours, true in pairs]) < 5
    assert [heads[frame].observations[0].camera.name for frame in (1, 13, 25)] == ["left", "centre", "right"]


def test_a_moving_head_is_searched_for_once_and_the_view_does_not_flicker(rig, flight, monkeypatch):
    searches, find = [], FaceDetector.find
    monkeypatch.setattr(FaceDetector, "find", lambda *arguments: searches.append(1) or find(*arguments))
    tracker = HeadTracker(rig)
    cameras = [tracker.follow(frames).observations[0].camera.name for frames in flight]
    assert len(searches) == 1
    assert [pair for pair in pairwise(cameras) if pair[0] != pair[1]] == [("left", "centre")]


def test_a_head_that_jumps_is_found_again_in_the_same_frame_set(rig, stills):
    tracker = HeadTracker(rig)
    for step, frame in enumerate((0, 26, 13, 1)):
        head = tracker.follow(replace(stills[frame], time_ns=step * 33_000_000, still=False))
        assert head.eye_position_mm == pytest.approx(true_eye_mm(TRUTH[frame]), abs=10)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_camera_may_be_mounted_on_its_side_or_upside_down(rig, stills, turns):
    camera, image = rig.cameras[1], np.ascontiguousarray(np.rot90(stills[13].images["centre"], turns))
    rotation = np.linalg.matrix_power(np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]]), turns) @ camera.view.view_from_rig
    size = image.shape[::-1]
    changes = {"size_px": size, "centre_px": (np.array(size) - 1) / 2, "rotation": cv2.Rodrigues(rotation)[0].ravel()}
    turned = rig.model_copy(update={"cameras": [Camera(**camera.model_dump() | changes)]})
    upright = HeadTracker(rig).follow(FrameSet(0, None, {"centre": stills[13].images["centre"]}, still=True))
    head = HeadTracker(turned).follow(FrameSet(0, None, {"centre": image}, still=True))
    assert head.eye_position_mm == pytest.approx(upright.eye_position_mm, abs=8)


class TestSeatLock:
    """One wide camera, and copies of the pilot beside one another, about 2.8 pixels to the millimetre."""

    @pytest.fixture
    def follow(self, rig, stills):
        wide = Camera(**rig.cameras[1].model_dump() | {"size_px": (3200, 1024), "centre_px": (1599.5, 511.5)})
        tracker = HeadTracker(rig.model_copy(update={"cameras": [wide]}))
        own_x_mm = true_eye_mm(TRUTH[13])[0]

        def follow(time_s, *shifts_mm):
            image = np.zeros((1024, 3200), np.uint8)
            for shift_mm in shifts_mm:
                left = 960 - round(2.85 * (shift_mm - own_x_mm))
                part = image[:, left : left + 1280]
                np.maximum(part, stills[13].images["centre"], out=part)
            head = tracker.follow(FrameSet(0, round(time_s * 1e9), {"centre": image}))
            return head and head.eye_position_mm[0]

        return follow

    def test_the_operator_is_chosen_and_kept_while_someone_leans_in(self, follow):
        assert [follow(step / 30, 0, 230) for step in range(3)] == pytest.approx([0] * 3, abs=30)

    def test_a_bystander_is_not_taken_for_an_operator_who_is_hidden_for_a_moment(self, follow):
        assert follow(0, 0, 230) == pytest.approx(0, abs=30)
        assert [follow(time_s, 230) for time_s in (0.1, 1, 3)] == [None] * 3
        assert follow(3.1, 0, 230) == pytest.approx(0, abs=30)

    def test_an_operator_who_leans_is_followed(self, follow):
        shifts_mm = range(0, 250, 20)
        assert [follow(n / 30, mm) for n, mm in enumerate(shifts_mm)] == pytest.approx(list(shifts_mm), abs=35)

    def test_an_operator_who_sits_down_takes_over_from_a_bystander(self, follow):
        assert follow(0, 230) == pytest.approx(230, abs=35)
        assert [follow(step / 5, 0, 230) for step in range(1, 9)][-1] == pytest.approx(0, abs=30)


@pytest.mark.parametrize("scale", [0.74, 1.17])
def test_a_very_small_or_large_head_is_seen_by_two_cameras(rig, stills, scale):
    """Scaling the cameras' places scales the head that the same pictures show."""
    cameras = [
        Camera(**camera.model_dump() | {"position_mm": (scale * camera.view.position_mm).tolist()})
        for camera in rig.cameras
    ]
    tracker = HeadTracker(rig.model_copy(update={"cameras": cameras}))
    for frames in stills[9:18]:
        head = tracker.follow(frames)
        assert len(head.observations) == 2
        assert head.size == pytest.approx(1.07 * scale, abs=0.05)
