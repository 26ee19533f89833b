import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from cockpit_gaze.api import Status
from cockpit_gaze.calibration.person import calibrate_person
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import CAMERAS, DEMO, rows, true_eye_mm, true_gaze

FLIGHT, STILLS = rows(DEMO / "flight/targets.csv"), rows(DEMO / "calibration/targets.csv")
BLANKS = {
    "black": np.zeros((1024, 1280), np.uint8),
    "white": np.full((1024, 1280), 255, np.uint8),
    "lens cap": np.random.default_rng(0).poisson(4, (1024, 1280)).astype(np.uint8),
    "clutter": cv2.resize(np.random.default_rng(1).integers(0, 255, (30, 40), np.uint8), (1280, 1024)),
}


@pytest.mark.parametrize(("calibrated", "limit_deg"), [(True, 2.0), (False, 5.0)])
def test_a_flight_is_tracked_and_a_blink_has_no_gaze(rig, flight, profile, calibrated, limit_deg):
    tracker, errors_deg, shut = TrackingPipeline(rig, profile if calibrated else None), [], []
    for sample, truth in zip(map(tracker.track, flight), FLIGHT, strict=False):
        if float(truth["blink"]) == 1:
            shut.append((sample.status, sample.gaze, sample.head is not None))
        elif float(truth["blink"]) == 0:
            errors_deg.append(angle_between_deg(sample.gaze.direction, true_gaze(rig, truth)))
            assert sample.gaze.point.screen == int(truth["screen"])
    assert shut == [(Status.EYES_CLOSED, None, True)] * 3
    assert np.mean(errors_deg) < limit_deg


@pytest.mark.parametrize("blank", BLANKS)
def test_without_a_face_there_is_a_reason_and_no_last_value(rig, flight, blank):
    tracker = TrackingPipeline(rig)
    assert tracker.track(flight[0]).status is Status.OK
    sample = tracker.track(replace(flight[1], images=dict.fromkeys(CAMERAS, BLANKS[blank])))
    assert (sample.status, sample.head, sample.gaze, sample.camera) == (Status.NO_FACE, None, None, None)
    assert tracker.track(flight[2]).status is Status.OK


def test_without_pictures_the_reason_says_so(rig):
    assert TrackingPipeline(rig).track(FrameSet(0, 0, {})).status is Status.NO_FRAMES


def test_the_other_cameras_stand_in_for_a_covered_one(rig, stills, profile):
    frames = replace(stills[13], images={**stills[13].images, "centre": BLANKS["lens cap"]})
    sample = TrackingPipeline(rig, profile).track(frames)
    assert sample.camera != "centre"
    assert angle_between_deg(sample.gaze.direction, true_gaze(rig, STILLS[13])) < 5


@pytest.mark.parametrize("grey", [10, 170])
def test_covered_eyes_give_no_gaze(rig, stills, grey):
    images = {}
    for camera in rig.cameras:
        x, y = camera.view.project(true_eye_mm(STILLS[13])).astype(int)
        images[camera.name] = stills[13].images[camera.name].copy()
        images[camera.name][y - 45 : y + 45, x - 160 : x + 160] = grey
    sample = TrackingPipeline(rig).track(replace(stills[13], images=images))
    assert (sample.status, sample.gaze) == (Status.EYES_HIDDEN, None)


def test_a_profile_view_gives_no_gaze(rig, stills):
    sample = TrackingPipeline(rig).track(replace(stills[1], images={"right": stills[1].images["right"]}))
    assert (sample.status, sample.gaze) == (Status.HEAD_TURNED, None)


def test_swapped_cameras_give_no_gaze_and_are_named(rig, stills, caplog):
    tracker, statuses = TrackingPipeline(rig), set()
    for frames in stills:
        swapped = {**frames.images, "left": frames.images["right"], "right": frames.images["left"]}
        statuses.add(tracker.track(replace(frames, images=swapped)).status)
    assert statuses - {Status.HEAD_TURNED} == {Status.CAMERAS_DISAGREE}
    assert "cameras are swapped" in caplog.text


def test_a_still_does_not_depend_on_the_one_before(rig, stills):
    tracker = TrackingPipeline(rig)
    tracker.track(stills[0])
    assert np.array_equal(
        tracker.track(stills[20]).gaze.direction, TrackingPipeline(rig).track(stills[20]).gaze.direction
    )


def test_two_trackers_share_no_thread_and_do_not_change_each_others_results(rig, flight, profile):
    def directions(tracker):
        return [tracker.track(frames).gaze.direction for frames in flight[:6]]

    alone, before = directions(TrackingPipeline(rig, profile)), set(threading.enumerate())
    trackers = [TrackingPipeline(rig, profile), TrackingPipeline(rig)]
    with ThreadPoolExecutor(2) as pool:
        beside, _ = pool.map(directions, trackers)
    assert np.array_equal(alone, beside)
    threads = set(threading.enumerate()) - before
    assert len(threads) == 2
    trackers.clear()
    gc.collect()
    for thread in threads:
        thread.join(60)
        assert not thread.is_alive()


@pytest.mark.parametrize("lamps", [True, False])
def test_a_seat_beside_the_cockpits_origin_is_tracked_as_one_at_the_origin(rig, stills, still_targets, flight, lamps):
    def tracked(shift_mm):
        stored = rig.model_dump()
        for part in (*stored["cameras"], *stored["screens"]):
            part |= {key: (value + shift_mm).tolist() for key, value in part.items() if key.endswith("_mm")}
        seat = {"name": "captain", "eye_point_mm": shift_mm.tolist(), "cameras": list(CAMERAS)}
        moved = Rig(**stored | {"lamps_mm": (rig.lamps + shift_mm).tolist() * lamps, "seats": [seat], "areas": []})
        results = map(TrackingPipeline(moved, every_view=True).track, stills[::4])
        tracker = TrackingPipeline(
            moved, calibrate_person(moved, results, still_targets, Gazenet().fingerprint).profile
        )
        return [[*each.gaze.direction, each.gaze.uncertainty_deg] for each in map(tracker.track, flight[:6])]

    assert np.array(tracked(np.array([-530.0, 0, 40]))) == pytest.approx(np.array(tracked(np.zeros(3))), abs=2e-3)
