from fractions import Fraction

import av
import numpy as np
import pytest

from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.video import Video
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.saving import rig_toml

NOISE = np.random.default_rng(0).integers(0, 40, (48, 64), np.uint8)


@pytest.fixture
def camera(rig):
    return rig.cameras[0].model_copy(update={"size_px": (64, 48)})


def write(path, codec="mpeg4", first=0, spoil=lambda number, packet: packet, ticks=range(60), aspect=None):
    """Sixty frames with a white line at the frame's number. Those at negative times are trimmed away."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=30, width=64, height=48, pix_fmt="yuv420p")
        if codec == "vp8":
            stream.codec_context.options = {"deadline": "realtime"}
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for number in range(61):
            frame = None
            if number < 60:
                frame = av.VideoFrame.from_ndarray(
                    np.where(np.arange(64) == number, 255, NOISE).astype(np.uint8), format="gray"
                )
                frame.pts, frame.time_base = first + ticks[number], Fraction(1, 30)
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
    assert video.times_ns == [round(number * 1e9 / 30) for number in range(60)]
    assert [number_shown(video, index) for index in (0, 59, 7, 7)] == [0, 59, 7, 7]


def test_a_tag_that_is_not_utf_8_does_not_stop_a_video(tmp_path, camera):
    path = write(tmp_path / "a.avi")
    assert b"Lavf" in path.read_bytes()  # the encoder's name
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Käse".encode("cp1252")))
    assert number_shown(Video(path, camera), 7) == 7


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


SLOWING = [*range(30), *range(30, 120, 3)]  # from 30 to 10 frames a second


def without(dropped):
    return [tick for tick in range(61) if tick != dropped]


@pytest.mark.parametrize("ticks", [SLOWING, without(20), without(57)], ids=["slowing", "dropped", "dropped late"])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "mpeg4"), ("a.avi", "h264"), ("a.mkv", "h264"), ("a.mp4", "h264"), ("a.webm", "vp8")]
)
def test_an_uneven_video_keeps_its_own_time_stamps(tmp_path, camera, name, codec, ticks):
    path = write(tmp_path / name, codec, ticks=ticks)
    video = Video(path, camera)
    assert np.divide(video.times_ns, 1e9) == pytest.approx(np.divide(ticks, 30), abs=1e-3)
    assert number_shown(video, 45) == 45


def recording_of(folder, rig, *ticks):
    cameras = [each.model_copy(update={"size_px": (64, 48), "centre_px": (32, 24)}) for each in rig.cameras]
    cameras = [each.model_copy(update={"focal_px": (100, 100)}) for each in cameras[: len(ticks)]]
    (folder / "rig.toml").write_text(rig_toml(rig.model_copy(update={"cameras": cameras})))
    for each, own in zip(cameras, ticks, strict=True):
        write(folder / f"{each.name}.mp4", ticks=own)
    return Recording(folder)


def test_videos_are_paired_only_if_they_dropped_the_same_frames(tmp_path, rig):
    (frames,) = recording_of(tmp_path, rig, SLOWING, SLOWING).frame_sets([39])
    assert frames.time_ns == 1_900_000_000
    with pytest.raises(GazeError, match=r"left\.mp4 and centre\.mp4 diverge at frame 20"):
        recording_of(tmp_path, rig, without(20), without(40))
    with pytest.raises(GazeError, match=r"frame rates differ \(30 Hz, 15 Hz\)"):
        recording_of(tmp_path, rig, range(60), range(0, 120, 2))


@pytest.mark.parametrize(
    ("size_px", "focal_px", "column"), [((96, 48), (90, 90), 61), ((64, 32), (60, 60), 41), ((64, 48), (60, 90), 41)]
)
def test_pixels_that_are_not_square_are_read_as_the_rig_describes_them(tmp_path, camera, size_px, focal_px, column):
    camera = camera.model_copy(update={"size_px": size_px, "focal_px": focal_px})
    video = Video(write(tmp_path / "a.mp4", "h264", aspect=Fraction(3, 2)), camera)
    assert video.picture(41).shape == size_px[::-1]
    assert number_shown(video, 41) == pytest.approx(column + 0.5, abs=0.5)


def test_a_rig_that_takes_stretched_pixels_for_square_ones_is_refused(tmp_path, camera):
    with pytest.raises(GazeError, match=r"not square.*at 96×48"):
        Video(write(tmp_path / "a.mp4", aspect=Fraction(3, 2)), camera).picture(0)


@pytest.mark.parametrize("full_range", [False, True])
def test_every_grey_level_is_as_ffmpeg_converts_it(tmp_path, full_range):
    planes = np.resize(np.arange(256, dtype=np.uint8), (72, 70))  # its rows are padded in memory
    with av.open(tmp_path / "v.mkv", "w") as container:
        stream = container.add_stream("ffv1", rate=30, width=70, height=48, pix_fmt="yuv420p")
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.color_range = stream.codec_context.color_range = 2 if full_range else 1
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with av.open(tmp_path / "v.mkv") as container:
        expected = next(container.decode(video=0)).to_ndarray(format="gray")
    assert np.array_equal(expected, planes[:48]) == full_range
    assert np.array_equal(Video(tmp_path / "v.mkv").picture(0), expected)
