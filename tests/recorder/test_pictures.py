"""Stored frame sets and targets, read back by the commands that they are for."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from cockpit_gaze.calibration.samples import recordings_by_person, samples_in
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.clients import GazeClient, ScreenPoint, ServiceError, Status
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.library.recordings import calibrate
from cockpit_gaze.recorder.frames import FrameWriter
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.rig.saving import rig_toml
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.tracking.frozen import FreezeCheck
from cockpit_gaze.tracking.sample import message_of
from tests.recordings import rows, write_csv
from tests.service import PERIOD_NS, blank, retimed, running, sample, until

TARGET = ScreenPoint(1, 10, 20)


@pytest.fixture
def service(rig, tmp_path):
    with (
        closing(Recorder(tmp_path, rig)) as recorder,
        running(TrackingPipeline(rig), recorder=recorder) as (server, feed),
        GazeClient(server.address) as client,
    ):
        yield client, feed


def test_track_replays_recorded_frames_as_export_gives_them(service, flight, tmp_path):
    client, feed = service
    frame_sets = retimed(flight[:8])
    frame_sets[3] = replace(frame_sets[3], images={"left": frame_sets[3].images["left"]})
    frame_sets[5] = replace(frame_sets[5], dropped_before=1)
    del frame_sets[4]
    client.start_recording(frames=True)
    feed(*frame_sets)
    recording = Recording(tmp_path / client.stop_recording().folder)
    write_csv(
        map(message_of, map(TrackingPipeline(recording.rig).track, recording.frame_sets())), tmp_path / "tracked.csv"
    )
    write_csv(RecordedLog(recording.folder).samples(), tmp_path / "live.csv")
    assert recording.frames == [0, 1, 2, 3, 5, 6, 7]
    for tracked, live in zip(rows(tmp_path / "tracked.csv"), rows(tmp_path / "live.csv"), strict=True):
        assert [tracked[key] == live[key] for key in ("frame", "time_s", "status")] == [True] * 3
        assert float(tracked["gaze_yaw_deg"]) == pytest.approx(float(live["gaze_yaw_deg"]), abs=1)


def test_a_recording_that_plays_late_gives_fresh_samples_and_targets_by_either_time(service, stills):
    client, feed = service
    client.start_recording()
    samples = client.gaze(max_age_s=30)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(next, samples)
        until(lambda: feed(blank()) or first.done())
    frame_sets = [replace(each, time_ns=each.time_ns - 60 * 10**9, late_ns=60 * 10**9) for each in retimed(stills[:2])]
    feed(*frame_sets)
    late = next(each for each in samples if each.time_ns == frame_sets[1].time_ns)
    assert not late.stale
    asked_ns = late.local_time_ns - PERIOD_NS, late.local_time_ns - 60 * 10**9
    assert [client.store_target(TARGET, each).time_ns for each in asked_ns] == [each.time_ns for each in frame_sets]


def test_stored_targets_make_a_recording_to_calibrate_and_train_on(service, stills, still_targets, tmp_path):
    client, feed = service
    client.start_recording()
    frame_sets = retimed(stills[::2])
    feed(*frame_sets)
    for number, frames in reversed(list(enumerate(frame_sets))):
        offset_ns = client.clock_offset(1).offset_ns
        stored = client.store_target(still_targets[frames.number], frames.time_ns - offset_ns - PERIOD_NS // 3)
        assert (stored.frame, stored.time_ns, stored.status) == (number, frames.time_ns, Status.OK)
    recording = Recording(tmp_path / client.stop_recording().folder)
    assert read_targets(recording)[13].screen == 3
    assert np.array_equal(next(recording.frame_sets([1])).images["right"], stills[2].images["right"])
    assert calibrate(recording).held_out_deg < 3
    ((found,),) = (own.values() for own in recordings_by_person([tmp_path]).values())
    assert sum(look is not None for _, look in samples_in(found, Gazenet())) >= 12


def test_a_target_is_refused_rather_than_put_on_the_wrong_picture(service, flight, tmp_path):
    client, feed = service
    with pytest.raises(ServiceError, match="no recording is running"):
        client.store_target(TARGET)
    client.start_recording()
    old, *_, last = frame_sets = retimed([flight[0], *[blank()] * 65, flight[1]])
    feed(*frame_sets)
    with pytest.raises(ServiceError, match="store a target within 2 s"):
        client.store_target(TARGET, old.time_ns)
    near_ns = last.time_ns - PERIOD_NS // 3
    assert client.store_target(TARGET, near_ns) == client.store_target(TARGET, near_ns)
    with pytest.raises(ServiceError, match="already has another target"):
        client.store_target(ScreenPoint(2, 0, 0), near_ns)
    stopped = client.stop_recording()
    assert (stopped.targets, stopped.frame_sets) == (1, 1)
    assert read_targets(Recording(tmp_path / stopped.folder)) == {66: TARGET}


def test_a_slow_disk_costs_counted_pictures_but_no_samples(rig, flight, tmp_path, monkeypatch):
    released, add = threading.Event(), FrameWriter.add
    monkeypatch.setattr(FrameWriter, "add", lambda *arguments: released.wait() and add(*arguments))
    monkeypatch.setattr("cockpit_gaze.recorder.recorder.MAX_PICTURE_LAG_NS", 3 * PERIOD_NS)
    recorder = Recorder(tmp_path, rig)
    recorder.start(frames=True)
    for number in range(40):
        recorder.add_sample(sample(number), flight[number])
    released.set()
    status = recorder.stop()
    assert (status.samples, status.frame_sets, status.skipped_frame_sets) == (40, 3, 37)


def test_video_keeps_gaps_and_times_and_a_still_person_is_no_frozen_camera(rig, flight, tmp_path):
    partial = [flight[0].without({"left"})]
    frame_sets = retimed(partial * 2 + flight[:1] * 22)
    (tmp_path / "rig.toml").write_text(rig_toml(rig))
    with closing(FrameWriter(tmp_path, rig.cameras, as_video=True)) as writer:
        for number, frames in enumerate(frame_sets):
            writer.add(replace(frames, number=number, times_ns=dict.fromkeys(flight[0].images, frames.time_ns)))
    read, freezes = list(Recording(tmp_path).frame_sets()), FreezeCheck(rig)
    assert [(each.time_ns, set(each.images)) for each in read] == [
        (each.time_ns, set(each.images)) for each in frame_sets
    ]
    assert np.abs(read[2].images["left"] - flight[0].images["left"].astype(int)).mean() < 1
    assert np.array_equal(read[-1].images["centre"], read[-12].images["centre"])
    assert not any(freezes.frozen(each, None) for each in read)
