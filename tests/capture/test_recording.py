import shutil
import time

import cv2
import numpy as np
import pytest

from cockpit_gaze.capture import Recording, played
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.errors import GazeError
from tests.recordings import CAMERAS, DEMO, copy_stills, write_image


@pytest.fixture
def folder(tmp_path):
    return copy_stills(tmp_path / "séance 1")


def test_images_are_stills_in_natural_order_whatever_their_colour(tmp_path):
    folder = copy_stills(tmp_path / "r", frames=())
    for camera in CAMERAS:
        for number in (10, 2, 1):
            write_image(folder / camera / f"shot{number}.PNG", np.full((1024, 1280, 3), number, np.uint8))
        for stray in ("Thumbs.db", "._shot1.png"):
            (folder / camera / stray).write_text("not a frame")
    frame_sets = list(Recording(folder).frame_sets())
    assert [frames.images["left"][0, 0] for frames in frame_sets] == [1, 2, 10]
    assert {(frames.time_ns, frames.still) for frames in frame_sets} == {(None, True)}


@pytest.mark.parametrize("shift", [4, 8])
def test_images_of_12_and_16_bits_keep_their_contrast(folder, stills, shift):
    (folder / "left/0.jpg").unlink()
    write_image(folder / "left/0.tif", stills[4].images["left"].astype(np.uint16) << shift)
    assert np.array_equal(next(Recording(folder).frame_sets()).images["left"], stills[4].images["left"])


def test_a_videos_rate_gives_the_time_and_it_can_be_read_again(flight):
    recording = Recording(DEMO / "flight")
    assert (len(recording.frames), flight[30].time_ns, flight[30].still) == (192, 10**9, False)
    for _ in range(2):
        for frames in recording.frame_sets([40, 3]):
            assert np.array_equal(frames.images["left"], flight[frames.number].images["left"])


def test_frames_csv_gives_times_and_gaps(folder):
    (folder / "left/2.jpg").unlink()
    table = "frame,camera,time_ns,index\n0,left,100,0\n0,Centre,300,0\n"
    table += "1,left,,\n1,centre,900000,1\n2,left,950000,\n5,left,2000000,1\n"
    (folder / "frames.csv").write_text(table)
    frame_sets = list(Recording(folder).frame_sets())
    told = [(frames.number, frames.time_ns, set(frames.images)) for frames in frame_sets]
    assert told == [(0, 200, {"left", "centre"}), (1, 900000, {"centre"}), (2, 950000, set()), (5, 2000000, {"left"})]
    assert [frames.times_ns for frames in frame_sets[:3]] == [{"left": 100, "centre": 300}, {"centre": 900000}, {}]
    assert frame_sets[0].faults == {"right": "missing: the recording has no picture"}
    live, *_ = played(Recording(folder), loop=False)
    assert (live.times_ns["left"] - live.time_ns, live.skew_ns) == (-100, 200)
    assert np.array_equal(frame_sets[3].images["left"], cv2.imread(str(DEMO / "calibration/left/00013.jpg"), 0))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("0,top,0,0", "line 2: the rig has no camera 'top'"),
        ("0,left,0,3", "left has only 3 frames"),
        ("0,left,0,0\n0,left,0,1", "listed twice"),
        ("0,left,9,0\n1,left,8,1", "runs backwards at frame 1"),
        ("0,left,0,0\n1,left,33,1", "rises by only 33 in 2 frames; it is in nanoseconds"),
        ("0,left,0,0\n0,right,1000000000000,0", 'camera "right" is 1e.03 s from another'),
        ("", "holds no frames"),
    ],
)
def test_a_wrong_frames_csv_is_refused(folder, lines, cause):
    (folder / "frames.csv").write_text("frame,camera,time_ns,index\n" + lines)
    with pytest.raises(GazeError, match=cause):
        Recording(folder)


def test_pictures_that_only_some_cameras_lack_are_not_paired(tmp_path):
    folder = copy_stills(tmp_path / "r", frames=range(6))
    for camera, lost in zip(CAMERAS, (2, 2, 4), strict=True):
        (folder / camera / f"{lost}.jpg").unlink()
    with pytest.raises(GazeError, match="file numbers skip before frame 2"):
        Recording(folder)
    (folder / "right/2.jpg").rename(folder / "right/4.jpg")
    assert len(Recording(folder).frames) == 5


def test_a_folder_of_recordings_names_one(folder):
    with pytest.raises(GazeError, match=r"name one, such as .*séance 1"):
        Recording(folder.parent)


def test_only_a_playback_that_ends_has_a_last_frame_set(folder):
    assert [frames.last for frames in played(Recording(folder), loop=False)] == [False, False, True]


def test_footage_must_be_there_once(folder):
    shutil.copy(DEMO / "flight/left.mp4", folder)
    with pytest.raises(GazeError, match=r"both left and left\.mp4"):
        Recording(folder)
    (folder / "left.mp4").unlink()
    shutil.rmtree(folder / "left")
    with pytest.raises(GazeError, match='named after camera "left"'):
        Recording(folder)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("3,1,0,0", "no frame 3"),
        ("0,4,0,0", "no screen 4"),
        ("0,1,2000,0", "outside screen 1"),
        ("0,1,0.1,0.5\n1,1,0.9,0.5", "between 0 and 1, but must be pixels"),
        ("0,1,5,5\n0,1,6,6", "already has another target"),
    ],
)
def test_a_wrong_target_is_refused(folder, lines, cause):
    (folder / "targets.csv").write_text("frame,screen,x_px,y_px\n" + lines)
    with pytest.raises(GazeError, match=cause):
        read_targets(Recording(folder))


def test_looped_stills_keep_their_order_and_at_most_30_hz(folder):
    source = played(Recording(folder), loop=True)
    frame_sets = [next(source) for _ in range(7)]
    source.close()
    assert [frames.number for frames in frame_sets] == [0, 1, 2, 0, 1, 2, 0]
    assert all(frames.still and not frames.last for frames in frame_sets)
    assert np.diff([frames.time_ns for frames in frame_sets]).min() >= 10**9 // 30


@pytest.mark.parametrize("stray", ["t0 - Copy", "background"])
def test_a_stray_picture_shifts_no_frame(folder, stills, stray):
    for number in range(3):
        (folder / f"left/{number}.jpg").rename(folder / f"left/t{33 * number}.jpg")
    shutil.copy(folder / "left/t0.jpg", folder / f"left/{stray}.jpg")
    (folder / "frames.csv").write_text("frame,camera,time_ns,index\n0,left,0,0\n1,left,900000,1\n")
    assert np.array_equal(next(Recording(folder).frame_sets([1])).images["left"], stills[13].images["left"])


def test_a_slow_reader_gets_the_recorded_intervals_and_each_pass_starts_at_the_present(folder):
    (folder / "frames.csv").write_text("frame,camera,time_ns,index\n0,left,0,0\n1,left,1000000,1\n2,left,4000000,2\n")
    source, times_ns = played(Recording(folder), loop=True), []
    for _ in range(3):
        asked_ns, frames = now_ns(), next(source)
        assert asked_ns <= frames.time_ns + frames.late_ns <= now_ns()
        times_ns.append(frames.time_ns)
        time.sleep(0.03)
    assert np.diff(times_ns).tolist() == [1_000_000, 3_000_000]
    assert now_ns() <= next(source).time_ns
    source.close()
