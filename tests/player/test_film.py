import av
import numpy as np
import pytest

from cockpit_gaze.errors import GazeError
from cockpit_gaze.player import Film, Playback
from cockpit_gaze.player.film import arranged
from cockpit_gaze.video import START_TAG, VideoEncoder, VideoWriter
from cockpit_gaze.web.cockpit import displays_of
from tests.player.recordings import LOW, MIDDLE, frames_of, gaze_in, on_clock


def capture_flash(path, start_s, flash_s):
    """As `record screen` stores it: black until the flash, and then white."""
    encoder, writer = (
        VideoEncoder((64, 36), "yuv420p", 20),
        VideoWriter(path, (64, 36), {START_TAG: str(on_clock(start_s))}),
    )
    for time_s in np.arange(start_s, flash_s + 1.5, 0.04).round(3):
        picture = av.VideoFrame.from_ndarray(np.full((36, 64, 3), 255 * (time_s >= flash_s), np.uint8))
        writer.add(encoder.encode(picture), round((time_s - start_s) * 1e9))
    writer.close()


def test_the_gaze_moves_in_the_frame_of_the_flash_and_ordinary_players_can_open_it(
    recording, rig, in_process, tmp_path
):
    capture_flash(recording / "screen-2-001.mkv", 0.6, 2)
    options = "--start", "0:01.91", "--end", 2.07, "--screen", 2, "--scan-path", 0
    in_process("replay", recording, "--video", video := tmp_path / "clip.mp4", *options)
    with av.open(video) as container:
        codec, rate_hz = container.streams.video[0].codec_context, container.streams.video[0].average_rate
        assert (codec.name, codec.pix_fmt, codec.width % 2, codec.height % 2, rate_hz) == ("h264", "yuv420p", 0, 0, 30)
    tile = arranged([displays_of(rig)[1]])["screen 2"]
    views = [tile.of(frame) for frame in frames_of(video)]
    assert [view[20, 20, 0] > 128 for view in views] == [False, False, False, True, True]
    wanted = [(each.x_px / 1920, each.y_px / 1080) for each in (MIDDLE, MIDDLE, MIDDLE, LOW, LOW)]
    assert np.array([gaze_in(view) for view in views]) == pytest.approx(np.array(wanted), abs=0.002)


def test_a_video_has_no_gaze_where_none_was_measured_and_replaces_only_its_own_kind(recording, rig, tmp_path):
    film, video = Film(Playback.open(recording), 2.98, 3.03, trail_s=0), tmp_path / "clip.mp4"
    for _ in range(2):
        film.write(video)
    tile = arranged(displays_of(rig))["screen 2"]
    assert [gaze_in(tile.of(frame)) is not None for frame in frames_of(video)] == [True, False]

    video.write_bytes(b"a holiday")
    refused = {video: "exists already", recording / "clip.mp4": "one of the inputs", tmp_path / "a.avi": "end its name"}
    for path, cause in refused.items():
        with pytest.raises(GazeError, match=cause):
            film.write(path)
    assert video.read_bytes() == b"a holiday"
