from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.landmarks import HeadTracker
from cockpit_gaze.landmarks.hourglass import Hourglass
from cockpit_gaze.rig.geometry import angle_between_deg, rotation_of_vector
from tests.recordings import DEMO, rows, true_eye_mm, true_head


@pytest.fixture(scope="module")
def seen(rig, stills):
    observation = HeadTracker(rig).follow(stills[13]).observations[0]
    return observation.keyframe, observation.camera.view, stills[13].images[observation.camera.name]


@given(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5), st.floats(-2, 2))
def test_a_face_is_carried_to_where_a_turn_of_the_camera_puts_it(seen, tilt_deg, pan_deg, roll_deg):
    keyframe, camera, image = seen
    turn = rotation_of_vector(np.radians([tilt_deg, pan_deg, roll_deg]))
    warped = cv2.warpPerspective(image, camera.matrix @ turn @ np.linalg.inv(camera.matrix), camera.size_px)
    face, true_mm = keyframe.carried(warped, keyframe.face), camera.to_view_mm(keyframe.face.eye_position_mm) @ turn.T
    assert camera.to_view_mm(face.eye_position_mm)[:2] == pytest.approx(true_mm[:2], abs=0.7)
    axes = camera.view_from_rig @ face.rig_from_head, turn @ camera.view_from_rig @ keyframe.face.rig_from_head
    assert max(map(angle_between_deg, axes[0].T, axes[1].T)) < 0.6


@pytest.mark.parametrize("cover", ["dark", "noise", "upside down", "half"])
def test_a_covered_face_is_not_carried(seen, cover):
    keyframe, camera, image = seen
    half = image.copy()
    half[:, : round(camera.project(keyframe.face.eye_position_mm)[0])] = 90
    noise = np.random.default_rng(0).integers(256, size=image.shape, dtype=np.uint8)
    covered = {"dark": 0 * image, "noise": noise, "upside down": image[::-1].copy(), "half": half}[cover]
    assert keyframe.carried(covered, keyframe.face) is None


def test_a_face_is_followed_further_than_one_step_of_the_flow_reaches(seen):
    keyframe, camera, image = seen
    face, step_px = keyframe.face, 20
    for steps in range(1, 5):
        face = keyframe.carried(np.roll(image, steps * step_px, axis=1), face)
    moved_px = camera.project(face.eye_position_mm) - camera.project(keyframe.face.eye_position_mm)
    assert moved_px == pytest.approx([4 * step_px, 0], abs=2)


@pytest.mark.parametrize(("wary", "moving", "longest_rest"), [(False, True, 10), (True, True, 4), (False, False, 4)])
def test_the_network_rests_longest_once_the_face_has_moved_and_nobody_waits_for_it(
    rig, flight, wary, moving, longest_rest
):
    tracker, shown = HeadTracker(rig), [*flight[: 32 * moving], *[flight[31]] * 25]
    measured = []
    for number, frames in enumerate(shown):
        tracker.follow(replace(frames, time_ns=number * 10**9 // 30), wary=wary)
        measured.append(tracker.measured)
    assert np.diff(np.flatnonzero(measured)).max() == longest_rest


def test_in_a_video_the_network_rests_and_the_pose_holds(rig, flight, monkeypatch):
    frames_read, locate, tracker = set(), Hourglass.locate, HeadTracker(rig)
    monkeypatch.setattr(Hourglass, "locate", lambda *given: frames_read.add(len(heads)) or locate(*given))
    heads = []
    for frames in flight:
        heads.append(tracker.follow(frames))
    assert len(frames_read) < len(flight) / 2
    for head, truth in zip(heads, rows(DEMO / "flight/targets.csv"), strict=False):
        assert head.eye_position_mm == pytest.approx(true_eye_mm(truth), abs=8)
        assert angle_between_deg(-head.rig_from_head[:, 2], true_head(truth).direction()) < 7


def test_a_camera_that_drops_out_between_two_runs_of_the_network_is_left_out_at_once(rig, flight):
    tracker = HeadTracker(rig)
    first, second = (each.camera.name for each in tracker.follow(flight[0]).observations)
    head = tracker.follow(replace(flight[1], images={second: flight[1].images[second]}))
    assert [each.camera.name for each in head.observations] == [second] != [first]
