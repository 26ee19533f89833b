"""Stills and other recorders' videos behind a screen."""

from fractions import Fraction

import av
import numpy as np
import polars as pl
import pytest
from PIL import Image

from cockpit_gaze import Session
from cockpit_gaze.screen_pictures import ScreenPicture, ScreenPictures


@pytest.fixture
def session(rig, tmp_path):
    markers = pl.DataFrame({"text": ["clap", "clap"], "time_s": [110.0, 120.0]})
    return Session(tmp_path, pl.DataFrame({"time_s": [100.0, 130.0]}), markers, rig)


def write_video(path, codec="libx264"):
    """Six seconds at 10 Hz, with a white line at the frame's number."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=10, width=64, height=48, pix_fmt="yuv420p", gop_size=12)
        for number in range(60):
            frame = av.VideoFrame.from_ndarray(np.tile(np.arange(64) == number, (48, 1)) * np.uint8(255), "gray")
            frame.pts, frame.time_base = number, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def number_at(pictures, time_s):
    return None if (picture := pictures.at(2, time_s)) is None else picture.mean(axis=(0, 2)).argmax()


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.avi", "mpeg4")]
)
def test_a_video_gives_the_frame_of_any_time_in_any_order(session, name, codec):
    picture = ScreenPicture(screen=2, file=write_video(session.path / name, codec), start_s=-2)
    numbers = [*np.random.default_rng(0).permutation(60)[:20], 59, 0, 1, 1, 2]
    with ScreenPictures(session, [picture]) as pictures:
        for late_s in (0, 0.09):
            assert [number_at(pictures, 98 + number / 10 + late_s) for number in numbers] == numbers
        assert [number_at(pictures, time_s) for time_s in (97.9, 104.2, 500, np.nan, 99)] == [None] * 4 + [10]


def test_a_video_is_scaled_down_but_never_up(session):
    write_video(session.path / "screen-2.mp4")
    with ScreenPictures(session) as pictures:
        small = pictures.at(2, 102.1, width_px=32)
        assert (small.shape, small.mean(axis=(0, 2)).argmax()) == ((24, 32, 3), 10)
        assert pictures.at(2, 102.15, width_px=32) is small
        assert pictures.at(2, 102.15, width_px=100).shape == (48, 64, 3)


def test_a_video_starts_at_a_marker_and_a_still_fills_in_around_it(session):
    Image.new("RGB", (8, 4), "red").save(session.path / "Screen 2.PNG")
    video = ScreenPicture(screen=2, file=write_video(session.path / "a.mp4"), marker="clap", start_s=-1)
    with ScreenPictures(session, [video]) as pictures:
        assert number_at(pictures, 110) == 10
        assert pictures.at(2, 108).tolist() == [[[255, 0, 0]] * 8] * 4


def test_a_picture_that_cannot_be_used_is_named_and_the_rest_are_shown(session):
    write_video(session.path / "screen-2.mp4")
    for name in ("screen-1.png", "screen-3-001.mkv", "screen-9.png"):
        (session.path / name).write_bytes(b"no picture")
    extra = [ScreenPicture(screen=1, file=session.path / name, marker="go") for name in ("lost.mp4", "screen-2.mp4")]
    with ScreenPictures(session, extra) as pictures:
        assert (pictures.screens, number_at(pictures, 100.5)) == ([2], 5)
    causes = "no such file", 'no marker "go"', "rig does not have", "not a readable video", "not a readable image"
    assert [cause in warning for cause, warning in zip(causes, pictures.warnings, strict=True)] == [True] * 5


def test_a_video_without_time_stamps_is_named_as_such(session):
    picture = ScreenPicture(screen=2, file=write_video(session.path / "raw.h264"))
    with ScreenPictures(session, [picture]) as pictures:
        assert pictures.screens == []
    assert "has no time stamps" in pictures.warnings[0]
