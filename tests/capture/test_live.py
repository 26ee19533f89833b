"""Basler cameras are pylon's emulator, and the webcam is a video file opened through the same OpenCV call."""

import os
import shutil
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from cockpit_gaze.api import Status
from cockpit_gaze.capture import live_frame_sets, watchdog
from cockpit_gaze.capture.live import opener, triggers_for
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.tracking import TrackingPipeline
from tests.capture.fixtures import PLAYED
from tests.capture.waiting import GIVE_UP_S, is_whole, says, until, whole_sets
from tests.recordings import CAMERAS, DEMO, EXAMPLES


@pytest.fixture
def mischief(emulated, monkeypatch):
    from tests.capture.emulator import Mischief

    monkeypatch.setattr(watchdog, "TIMEOUT_S", 0.4)
    monkeypatch.setattr(watchdog, "RETRY_S", 0.1)
    with Mischief() as entered:
        yield entered


def changed(rig_file, old, new):
    assert old in rig_file.read_text()
    rig_file.write_text(rig_file.read_text().replace(old, new))
    return Rig.load(rig_file)


@pytest.mark.parametrize("trigger", ["software", "free"])
def test_three_basler_cameras_are_grouped_and_tracked(emulated, flight, trigger):
    rig = changed(emulated, '.pfs"', f'.pfs", trigger = "{trigger}", exposure_us = 2000, gain_db = 0')
    tracker = TrackingPipeline(rig)
    with closing(live_frame_sets(rig)) as source:
        frame_sets = whole_sets(source, 4)
    for frames in frame_sets:
        for name, image in frames.images.items():
            assert image[0, 0] < PLAYED
            assert np.array_equal(image[1:], flight[image[0, 0]].images[name][1:])
        assert frames.skew_ns < 1e9 / rig.frame_rate_hz
        sample = tracker.track(frames)
        assert (sample.status, sample.gaze.point.screen) == (Status.OK, 1)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("camera ")]


def test_pictures_that_pylon_replaced_unread_are_counted(emulated):
    rig = changed(emulated, '.pfs"', '.pfs", trigger = "free"')
    with closing(opener(rig.cameras[0], triggers_for(rig))()) as device:
        device.start()
        before = device.read(GIVE_UP_S)
        for pause_s in (0.2, 0.4, 0.8, 1.6, 3.2, 6.4):
            time.sleep(pause_s)
            shot = device.read(GIVE_UP_S)
            assert shot.image[0, 0] == (int(before.image[0, 0]) + 1 + shot.skipped) % PLAYED
            if (before := shot).skipped:
                break
    assert shot.skipped


def test_a_region_lands_where_the_intrinsics_expect_it(emulated, flight):
    rig = changed(emulated, 'left.pfs"', 'left.pfs", region_px = [64, 32, 800, 600]')
    with closing(live_frame_sets(rig)) as source:
        image = whole_sets(source, 1)[0].images["left"].copy()
    assert image.shape == (1024, 1280)
    inside = np.s_[32:632, 64:864]
    assert any(np.array_equal(image[inside], frames.images["left"][inside]) for frames in flight[:PLAYED])
    image[inside] = 0
    assert not image.any()


@pytest.mark.parametrize("fault", ["removed", "silent", "stuck", "damaged", "erring"])
def test_a_faulty_camera_is_reported_and_left_out_and_rejoins(emulated, mischief, fault, caplog):
    from tests.capture.emulator import FAULTS

    rig = Rig.load(emulated)
    with closing(live_frame_sets(rig)) as source:
        until(source, is_whole)
        mischief.faults["centre"] = fault
        until(source, lambda frames: says(frames, "centre", FAULTS[fault]))
        meanwhile = [until(source, lambda frames: len(frames.images) > 1)[-1] for _ in range(8)]
        assert {name for frames in meanwhile for name in frames.images} == {"left", "right"}
        mischief.faults.clear()
        until(source, is_whole)
    assert f'camera "centre": {FAULTS[fault]}:' in caplog.text
    assert TrackingPipeline(rig).track(meanwhile[-1]).status is Status.OK


def test_with_every_camera_gone_empty_sets_keep_coming(emulated, mischief, caplog):
    rig = Rig.load(emulated)
    with closing(live_frame_sets(rig)) as source:
        until(source, is_whole)
        mischief.faults.update(dict.fromkeys(CAMERAS, "removed"))
        gone = [
            until(source, lambda each: all(says(each, name, "unplugged") for name in CAMERAS))[-1] for _ in range(5)
        ]
        mischief.faults.clear()
        until(source, lambda _: caplog.text.count("is back") >= len(CAMERAS))
    assert (np.diff([frames.time_ns for frames in gone]) > 0).all()
    assert TrackingPipeline(rig).track(gone[-1]).status is Status.NO_FRAMES


def test_incomplete_buffers_are_counted(emulated):
    (emulated.parent / "left/03.bmp").write_text("not a picture")
    with closing(live_frame_sets(Rig.load(emulated))) as source:
        until(source, lambda frames: says(frames, "left", "incomplete") and "(1 so far)" not in frames.faults["left"])
        until(source, is_whole)


def test_cameras_that_wait_for_a_missing_pulse_say_so(emulated, mischief):
    with closing(live_frame_sets(changed(emulated, 'left.pfs"', 'left.pfs", trigger = "hardware"'))) as source:
        frames = until(source, lambda frames: says(frames, "left", "frozen") and len(frames.images) == 2)[-1]
    assert "check the trigger's wiring" in frames.faults["left"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0815-0002", "123", r'camera "right" \(Basler 123\): is not connected by emulator; found 0815-0000'),
        ("0815-0002", "0815-0001", "gives Basler 0815-0001 to 2 cameras"),
        ("[1280, 1024]", "[1280, 960]", 'is 1280×1024, but the rig file says that camera "left" is 1280×960'),
        ("centre.pfs", "lost.pfs", r'camera "centre".*lost\.pfs does not exist'),
        ("centre.pfs", "rig.toml", r'camera "centre".*cannot load .*rig\.toml'),
        ('left.pfs"', 'left.pfs", gain_db = 99', r"cannot set Gain to 99.0: .* smaller than or equal 48[^:]*$"),
        ('left.pfs"', 'left.pfs", region_px = [640, 0, 641, 10]', "region_px reaches beyond size_px"),
        ('left.pfs"', 'left.pfs", trigger = "action"', 'need transport = "gige"'),
        ('left.pfs"', 'left.pfs", trigger_line = 3', 'need trigger = "hardware"'),
        ('left.pfs"', 'left.pfs", gain_db = 1, gain_raw = 200', "keep one"),
    ],
)
def test_a_camera_that_cannot_start_is_named(emulated, old, new, cause):
    with pytest.raises(GazeError, match=cause) as raised:
        next(live_frame_sets(changed(emulated, old, new)))
    assert "\n" not in str(raised.value)


def test_pylon_is_refused_in_a_forked_process(emulated, monkeypatch):
    from cockpit_gaze.capture.basler_bus import transport_layer

    transport_layer("emulator")
    child = os.getpid() + 1
    monkeypatch.setattr(os, "getpid", lambda: child)
    with pytest.raises(GazeError, match="does not survive a fork"):
        next(live_frame_sets(Rig.load(emulated)))


def webcam_rig(folder, device, size="[1280, 1024]"):
    text = "frame_rate_hz = 200\n" + (EXAMPLES / "laptop.toml").read_text().replace("[1280, 720]", size)
    (folder / "rig.toml").write_text(text.replace("device = 0", f"device = '{device}'"), encoding="utf-8")
    return Rig.load(folder / "rig.toml")


def test_a_webcam_gives_grey_frames_and_rejoins_after_it_was_gone(tmp_path):
    shutil.copy(DEMO / "flight/centre.mp4", tmp_path)
    with closing(live_frame_sets(webcam_rig(tmp_path, "centre.mp4"))) as source:
        assert until(source, lambda frames: frames.images)[-1].images["webcam"].shape == (1024, 1280)
        until(source, lambda frames: says(frames, "webcam", "unplugged"))  # the file's end
        until(source, lambda frames: frames.images)


def test_a_webcam_that_repeats_a_picture_is_frozen(tmp_path):
    import cv2

    writer = cv2.VideoWriter(str(tmp_path / "still.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    for _ in range(100):
        writer.write(np.full((48, 64, 3), 90, np.uint8))
    writer.release()
    with closing(live_frame_sets(webcam_rig(tmp_path, tmp_path / "still.avi", "[64, 48]"))) as source:
        until(source, lambda frames: says(frames, "webcam", "frozen"))
        assert not any(next(source).images for _ in range(20))


def test_a_missing_or_wrong_webcam_or_source_is_named(tmp_path, rig):
    with pytest.raises(GazeError, match='cannot be opened for camera "webcam"'):
        next(live_frame_sets(webcam_rig(tmp_path, tmp_path / "video9")))
    with pytest.raises(GazeError, match='is 1280×1024, but the rig file says that camera "webcam" is 640×480'):
        next(live_frame_sets(webcam_rig(tmp_path, DEMO / "flight/centre.mp4", "[640, 480]")))
    with pytest.raises(GazeError, match='gives camera "left" no source'):
        next(live_frame_sets(rig))
