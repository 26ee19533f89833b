"""Basler cameras are pylon's emulator, and the webcam is a video file opened through the same OpenCV call."""

import re
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from cockpit_gaze.api import Status
from cockpit_gaze.capture import live_frame_sets
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.tracking import Tracker
from tests.recordings import CAMERAS, DEMO, EXAMPLES, write_image

PLAYED = 12


@pytest.fixture
def emulated(tmp_path, flight):
    """The example rig's file, with three emulated cameras that each play their own frames."""
    pylon = pytest.importorskip("pypylon.pylon", reason="needs the basler extra")
    transport = pylon.TlFactory.GetInstance().CreateTl("BaslerCamEmu")
    text = (EXAMPLES / "cockpit.toml").read_text()
    for number, (name, info) in enumerate(zip(CAMERAS, transport.EnumerateDevices(), strict=True), 1):
        (tmp_path / name).mkdir()
        for frames in flight[:PLAYED]:
            stamped = frames.images[name].copy()
            stamped[0, 0] = frames.number
            write_image(tmp_path / name / f"{frames.number:02}.bmp", stamped)
        device = pylon.InstantCamera(transport.CreateDevice(info))
        device.Open()
        device.Width.Value, device.Height.Value = 1280, 1024
        device.TestImageSelector.Value, device.ImageFileMode.Value = "Off", "On"
        device.ImageFilename.Value = str(tmp_path / name)
        pylon.FeaturePersistence.Save(str(tmp_path / f"{name}.pfs"), device.GetNodeMap())
        device.DestroyDevice()
        source = f'"emulator", serial = "{info.GetSerialNumber()}", settings = "{name}.pfs"'
        text = text.replace(f'"usb", serial = "4000000{number}"', source)
    assert '"usb"' not in text
    (tmp_path / "rig.toml").write_text(text)
    return tmp_path / "rig.toml"


def test_three_basler_cameras_stay_in_step_and_are_tracked(emulated, flight):
    rig = Rig.load(emulated)
    tracker, times_ns = Tracker(rig), []
    with closing(live_frame_sets(rig)) as source:
        for frames in islice(source, 2 * PLAYED):
            for name in CAMERAS:
                assert frames.images[name][0, 0] == frames.number % PLAYED
                assert np.array_equal(frames.images[name][1:], flight[frames.number % PLAYED].images[name][1:])
            sample = tracker.track(frames)
            assert (sample.status, sample.gaze.point.screen) == (Status.OK, 1)
            times_ns.append(sample.time_ns)
    assert (np.diff(times_ns) > 0).all()


def test_a_late_frame_never_passes_for_a_new_one(emulated):
    settings = emulated.parent / "centre.pfs"
    slow, count = re.subn(r"(?m)^(ExposureTime(Abs|Raw)\t).*$", r"\g<1>700000", settings.read_text())
    assert count
    settings.write_text(slow)
    with closing(live_frame_sets(Rig.load(emulated))) as source:
        assert {name for frames in islice(source, 15) for name in frames.images} == {"left", "right"}


def test_a_failed_grab_leaves_a_gap_and_the_cameras_in_step(emulated, caplog):
    (emulated.parent / "left/03.bmp").write_text("not a picture")
    with closing(live_frame_sets(Rig.load(emulated))) as source:
        for frames in source:
            expected = {
                name: frames.number % PLAYED for name in CAMERAS if (name, frames.number % PLAYED) != ("left", 3)
            }
            assert {name: image[0, 0] for name, image in frames.images.items()} == expected
            if frames.number > PLAYED:
                break
    assert 'camera "left" (Basler 0815-0000): is losing frames' in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0815-0002", "123", r'camera "right" \(Basler 123\): is not connected by emulator; found 0815-0000'),
        ("[1280, 1024]", "[1280, 960]", 'is 1280×1024, but the rig file says that camera "left" is 1280×960'),
        ("centre.pfs", "lost.pfs", r'camera "centre".*lost\.pfs'),
    ],
)
def test_a_camera_that_cannot_start_is_named(emulated, old, new, cause):
    emulated.write_text(emulated.read_text().replace(old, new))
    with pytest.raises(GazeError, match=cause):
        next(live_frame_sets(Rig.load(emulated)))


def webcam_rig(folder, device):
    text = (EXAMPLES / "laptop.toml").read_text().replace("[1280, 720]", "[1280, 1024]")
    (folder / "rig.toml").write_text(text.replace("device = 0", f"device = '{device}'"), encoding="utf-8")
    return Rig.load(folder / "rig.toml")


def test_a_webcam_gives_grey_frames_and_empty_sets_once_it_is_gone(tmp_path):
    with closing(live_frame_sets(webcam_rig(tmp_path, DEMO / "flight/centre.mp4"))) as source:
        assert next(source).images["webcam"].shape == (1024, 1280)
        assert next(frames for frames in source if not frames.images).number >= 192


def test_a_missing_webcam_or_source_is_named(tmp_path, rig):
    with pytest.raises(GazeError, match='cannot be opened for camera "webcam"'):
        next(live_frame_sets(webcam_rig(tmp_path, tmp_path / "video9")))
    with pytest.raises(GazeError, match='gives camera "left" no source'):
        next(live_frame_sets(rig))
