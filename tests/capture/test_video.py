from fractions import Fraction

import av
import numpy as np
import pytest

from cockpit_gaze.capture.video import Video
from cockpit_gaze.errors import GazeError

NOISE = np.random.default_rng(0).integers(0, 40, (48, 64), np.uint8)


@pytest.fixture
def camera(rig):
    return rig.cameras[0].model_copy(update={"size_px": (64, 48)})


def write(path, codec="mpeg4", first=0, spoil=lambda number, packet: packet):
    """Sixty frames with a white line at the frame's number. Those at negative times are trimmed away."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=30, width=64, height=48, pix_fmt="yuv420p")
        for number in range(61):
            frame = None
            if number < 60:
                frame = av.VideoFrame.from_ndarray(
                    np.where(np.arange(64) == number, 255, NOISE).astype(np.uint8), format="gray"
                )
                frame.pts, frame.time_base = first + number, Fraction(1, 30)
            for packet in stream.encode(frame):
                container.mux(spoil(number, packet))
    return path


def number_shown(video, index):
    return video.picture(index).mean(axis=0).argmax()


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "mpeg4"), ("a.mkv", "h264"), ("a.mp4", "h264"), ("a.webm", "vp8")]
)
def test_every_frame_is_read_in_any_order(tmp_path, camera, name, codec):
    video = Video(write(tmp_path / name, codec), camera)
    assert (video.count, video.frame_rate_hz) == (60, 30)
    assert [number_shown(video, index) for index in (0, 59, 7, 7)] == [0, 59, 7, 7]


def test_a_trimmed_video_has_the_frames_that_a_player_shows(tmp_path, camera):
    video = Video(write(tmp_path / "a.mp4", first=-5), camera)
    assert (video.count, number_shown(video, 0), number_shown(video, 54)) == (55, 5, 59)


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_a_video_that_is_cut_short_is_refused(tmp_path, camera, name):
    path = write(tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(GazeError, match=r"is cut short: it ends at [01]\.\d s of 2\.0 s"):
        Video(path, camera)


def test_a_damaged_frame_is_refused_and_not_painted_over(tmp_path, camera):
    def spoil(number, packet):
        if number == 30:
            packet.update(bytes(packet)[:8].ljust(packet.size, b"\0"))
        return packet

    video = Video(write(tmp_path / "a.mp4", spoil=spoil), camera)
    assert number_shown(video, 28) == 28
    with pytest.raises(GazeError, match="is damaged at about frame 30 of 60"):
        video.picture(31)
