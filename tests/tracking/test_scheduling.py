from dataclasses import replace

import numpy as np
import pytest

from cockpit_gaze.api import Method, Status
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.gazenet.iris import EyeFeatureDetector
from cockpit_gaze.rig.geometry import angle_between_deg, rotation_between_deg
from cockpit_gaze.tracking import TrackingPipeline, scheduling


class Counting(Gazenet):
    faces = eyes = 0

    def read_face(self, crops):
        self.faces += 1
        return super().read_face(crops)

    def read_eyes(self, crops):
        self.eyes += 1
        return super().read_eyes(crops)


@pytest.fixture(scope="module")
def saccade(flight):
    return flight[8:32]


def tracked(rig, frame_sets, rate_hz):
    """By the hybrid alone, on one view."""
    tracker = TrackingPipeline(rig.model_copy(update={"lamps_mm": []}), gazenet=Counting())
    timed = (replace(each, time_ns=n * 10**9 // rate_hz).of(["centre"]) for n, each in enumerate(frame_sets))
    return tracker.gazenet, [tracker.track(frames) for frames in timed]


def test_the_eyes_are_read_in_every_frame_and_the_face_only_as_often_as_the_gaze_needs(rig, saccade, monkeypatch):
    gazenet, results = tracked(rig, saccade, 30)
    monkeypatch.setattr(scheduling, "MAX_FACE_AGE_NS", 0)
    always, exact = tracked(rig, saccade, 30)
    assert gazenet.eyes == always.eyes == always.faces == len(saccade)
    assert gazenet.faces < 0.6 * len(saccade)
    assert [(each.status, each.eye_opening_mm) for each in results] == [(e.status, e.eye_opening_mm) for e in exact]
    directions = [(a.gaze.direction, b.gaze.direction) for a, b in zip(results, exact, strict=True) if a.gaze]
    assert angle_between_deg(directions[0][0], directions[-1][0]) > 5
    assert np.max([angle_between_deg(*pair) for pair in directions]) < 1


def test_the_face_is_read_at_30_hz_at_most_however_fast_the_cameras_are(rig, saccade):
    gazenet, _ = tracked(rig, saccade, 120)
    assert gazenet.eyes == len(saccade)
    assert 2 <= gazenet.faces <= len(saccade) / 4


def test_at_120_hz_locked_glints_carry_most_frames_and_every_blink_and_saccade_is_still_seen(rig, profile, flight):
    shown = flight[8:40]
    slow, fast = (TrackingPipeline(rig, profile, Counting()) for _ in range(2))
    between_deg, statuses = [], set()
    for frames in shown:
        expected = slow.track(frames)
        for step in range(3):  # the picture is held, which makes each change as abrupt as it can be
            eyes_before = fast.gazenet.eyes
            result = fast.track(replace(frames, time_ns=(3 * frames.number + step) * 10**9 // 120))
            statuses.add(result.status)
            if fast.gazenet.eyes == eyes_before:
                assert result.status is expected.status is Status.OK
                assert (result.eye_opening_mm, result.gaze.method) == (None, Method.GLINTS)
                between_deg.append(angle_between_deg(result.gaze.direction, expected.gaze.direction))
            else:
                assert result.eye_opening_mm == pytest.approx(expected.eye_opening_mm, abs=2)
    assert statuses == {Status.OK, Status.EYES_CLOSED}
    assert slow.gazenet.eyes >= len(shown)
    assert 0.4 < len(between_deg) / (3 * len(shown)) < 0.8
    assert np.mean(between_deg) < 0.3
    assert max(between_deg) < 1.5


def test_a_tracker_that_drops_every_other_frame_of_fast_cameras_still_spares_the_hybrid(rig, profile, flight):
    tracker = TrackingPipeline(rig, profile)
    halved = (replace(each, number=2 * n, time_ns=n * 10**9 // 70) for n, each in enumerate(flight[:10]))
    results = list(map(tracker.track, halved))
    assert sum(each.gaze is not None and each.eye_opening_mm is None for each in results) >= 3


def test_irises_that_were_read_ahead_are_used_once_and_give_the_same_gaze(rig, profile, flight, monkeypatch):
    reads, detect = [], EyeFeatureDetector.detect
    monkeypatch.setattr(EyeFeatureDetector, "detect", lambda *given: reads.append(given) or detect(*given))
    ahead = list(map(TrackingPipeline(rig, profile).track, flight[8:40]))
    assert len(reads) < 1.4 * len(ahead)
    monkeypatch.setattr(scheduling, "MAX_AHEAD_MM", 0)
    waiting = list(map(TrackingPipeline(rig, profile).track, flight[8:40]))
    assert [each.status for each in ahead] == [each.status for each in waiting]
    pairs = [(a.gaze.direction, b.gaze.direction) for a, b in zip(ahead, waiting, strict=True) if a.gaze]
    assert 0 < np.mean([angle_between_deg(*pair) for pair in pairs]) < 0.15


def test_the_face_is_read_again_when_the_head_has_turned_under_a_steady_gaze(rig, profile, flight, monkeypatch):
    poses, read_face = [], Gazenet.read_face
    monkeypatch.setattr(
        Gazenet, "read_face", lambda *given: poses.append(given[1].observation.face.rig_from_head) or read_face(*given)
    )
    tracker = TrackingPipeline(rig, profile)
    for frames in flight[20:36]:
        face = tracker.track(frames).head.observations[0].face
        assert rotation_between_deg(face.rig_from_head, poses[-1]) < scheduling.TURNED_DEG + 0.01
    assert rotation_between_deg(poses[0], poses[-1]) > 2 * scheduling.TURNED_DEG
