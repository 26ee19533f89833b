"""The library's tracker, with good pictures and with bad ones."""

import doctest
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import cockpit_gaze
from cockpit_gaze import GazeError, Tracker
from cockpit_gaze.clients import Sample
from tests.recordings import DEMO, rows

ROOT = Path(__file__).parents[2]
RIG = DEMO / "flight/rig.toml"
GREY = np.zeros((1024, 1280), np.uint8)


@pytest.fixture(scope="module")
def tracker():
    tracker = Tracker(str(RIG))
    tracker.track({}, time_ns=10**9)
    return tracker


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(
        str(ROOT / "docs/library.md"), False, optionflags=doctest.ELLIPSIS, encoding="utf-8"
    )
    assert (failed, tried > 10) == (0, True)


def test_it_gives_the_numbers_of_the_command_from_one_reused_buffer(in_process, tmp_path, flight, profile):
    profile.save(str(tmp_path / "pilot.json"))
    in_process("track", DEMO / "flight", "--profile", tmp_path / "pilot.json", "--out", tmp_path / "gaze.csv")
    tracker = Tracker(cockpit_gaze.Rig.load(str(RIG)), cockpit_gaze.Profile.load(str(tmp_path / "pilot.json")))
    buffers = {name: GREY.copy() for name in flight[0].images}
    for frames, row in zip(flight[:40], rows(tmp_path / "gaze.csv"), strict=False):
        for name, image in frames.images.items():
            buffers[name][:] = image
        sample = tracker.track(buffers, time_ns=np.int64(frames.time_ns))
        assert (type(sample), sample.frame, sample.status) == (Sample, int(row["frame"]), row["status"])
        if sample.gaze:
            ours = sample.point.x_px, sample.gaze.pitch_deg, sample.head.roll_deg, sample.filtered_point.y_px
            assert [f"{value:.3f}" for value in ours] == [
                row[name] for name in ("x_px", "gaze_pitch_deg", "head_roll_deg", "filtered_y_px")
            ]


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR),
        lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA).astype(np.uint16) * 257,
        lambda grey: (grey.astype(np.uint16) << 4).astype(">u2"),
        lambda grey: np.asfortranarray(grey)[..., None],
    ],
)
def test_colour_depth_and_layout_make_no_difference(stills, convert):
    expected = Tracker(RIG).track(stills[13].images)
    assert (expected.status, expected.point.screen, expected.time_ns, expected.filtered_gaze) == ("ok", 2, None, None)
    assert Tracker(RIG).track({name: convert(image) for name, image in stills[13].images.items()}) == expected


@pytest.mark.parametrize(
    ("images", "time_ns", "cause"),
    [
        ({"left": GREY[:480, :640]}, None, 'is 640×480, but the rig file says that camera "left" is 1280×1024'),
        ({"left": GREY.T}, None, "is 1024×1280"),
        ({"center": GREY}, None, "no camera 'center'; its cameras are 'left', 'centre', 'right'"),
        ({"left": GREY.astype(float)}, None, "has dtype float64, but must have uint8 or uint16"),
        ({"left": GREY.astype(np.int16)}, None, "has dtype int16"),
        ({"left": np.stack([GREY] * 3)}, None, r"has shape \(3, 1024, 1280\)"),
        ({"left": GREY.ravel()}, None, "has shape"),
        ({"left": None}, None, "is None, as when a read has failed"),
        ({"left": "left.png"}, None, "is str, but must be a NumPy array"),
        (GREY, None, "images is ndarray, but must map cameras to pictures"),
        ({}, 10**9 - 1, "time_ns goes back"),
        ({}, 10**9 + 33, "rises by only 33 between frames; it is in nanoseconds"),
        ({}, 1.5, "must be an integer"),
        ({}, 2e9, r"is 2000000000.0, but must be an integer from 0 to 2\*\*63; use round"),
        ({}, np.timedelta64(5, "s"), "must be an integer"),
        ({}, 2**63, "must be an integer"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_changes_nothing(tracker, images, time_ns, cause):
    before = tracker.track({}, 10**9).frame
    with pytest.raises(GazeError, match=cause):
        tracker.track(images, time_ns)
    assert tracker.track({}, 10**9).frame == before + 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Tracker("nowhere.toml"), "nowhere.toml: cannot be read"),
        (lambda: Tracker(None), "the rig is NoneType, but must be a path"),
        (lambda: Tracker(RIG, ""), "the profile is '', which is not a valid path"),
        (lambda: Tracker(RIG, RIG), "rig.toml: cannot be parsed"),
        (lambda: Tracker(RIG, model=RIG), "is not an ONNX model"),
        (lambda: Tracker(RIG, model="nowhere.onnx"), "nowhere.onnx: there is no such file"),
        (lambda: cockpit_gaze.calibrate(str(DEMO)), "is not a recording"),
        (lambda: cockpit_gaze.track(3), "the source is int"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(call, cause):
    with pytest.raises(GazeError, match=cause):
        call()


def test_a_recording_without_pictures_is_for_export(tmp_path):
    for name in ("rig.toml", "samples.mcap"):
        shutil.copy(ROOT / "tests/released/session/recording" / name, tmp_path)
    with pytest.raises(GazeError, match="`export` writes the samples that it holds"):
        cockpit_gaze.track(tmp_path)


def test_a_parquet_file_is_not_taken_for_text(tmp_path):
    (tmp_path / "gaze.parquet").write_bytes(b"PAR1\0")
    with pytest.raises(GazeError, match="is Parquet"):
        cockpit_gaze.read_session(tmp_path / "gaze.parquet")


def test_a_loaded_profile_of_another_rig_is_refused(profile):
    with pytest.raises(GazeError, match="the profile"):
        Tracker(ROOT / "examples/laptop.toml", profile)


def test_the_package_and_the_sdk_load_neither_opencv_nor_the_networks():
    code = "import sys, cockpit_gaze.clients; from cockpit_gaze import Rig, Sample; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "grpc" in modules
    assert not modules & {"cv2", "onnxruntime", "torch", "polars", "cockpit_gaze.networks"}
