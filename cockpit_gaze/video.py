"""H.264 video: encoding without delay, files that survive a kill, and finding the frame at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.video.reformatter import ColorRange

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import create_private, replacing

TICK_S, TICK_NS = Fraction(1, 1000), 1_000_000  # Matroska's
START_TAG = "start_ns"  # of a display's video: the time of its first frame, on the service's clock
DENOISED_TAG = "cockpit_gaze_camera"  # of a camera's video, whose pictures had their noise until it was encoded
KEY_FRAME_INTERVAL = 30  # a reader that seeks decodes up to this many frames
MP4_TICKS_PER_S = 90_000
BT_601 = 6  # the colour matrix by which PyAV converts. Without being told, players assume another for large pictures
MAX_STEP_S = 1.0  # seeking is quicker than decoding further ahead than this


class EncodedFrame(NamedTuple):
    h264: bytes  # in Annex B format. A key frame brings its parameter sets
    key_frame: bool


class VideoEncoder:
    """Gives each frame's bytes at once, and uses one core. `quantiser` is x264's: a lower one keeps more detail."""

    def __init__(self, size_px: tuple[int, int], pixel_format: str, quantiser: int) -> None:
        self._codec = av.VideoCodecContext.create("libx264", "w")
        self._codec.width, self._codec.height = size_px
        self._codec.pix_fmt, self._codec.thread_count = pixel_format, 1
        self._codec.framerate, self._codec.gop_size = Fraction(30), KEY_FRAME_INTERVAL
        self._codec.color_range = ColorRange.JPEG if pixel_format == "gray" else ColorRange.MPEG
        self._codec.colorspace = BT_601
        self._codec.options = {"preset": "ultrafast", "tune": "zerolatency", "qp": str(quantiser)}

    def encode(self, frame: av.VideoFrame) -> EncodedFrame:
        """The frame is scaled and converted as needed."""
        (packet,) = self._codec.encode(frame)
        return EncodedFrame(bytes(packet), packet.is_keyframe)


class VideoWriter:
    """A private Matroska file. A frame reaches the disk when the next is added, and closing only adds the index."""

    def __init__(self, path: Path, size_px: tuple[int, int], tags: Mapping[str, str] | None = None) -> None:
        create_private(path).close()
        options = {"cluster_size_limit": "0", "flush_packets": "1"}
        self._container = av.open(path.absolute(), "w", format="matroska", container_options=options)
        self._container.metadata.update(tags or {})
        self._stream = self._container.add_mux_stream("h264", width=size_px[0], height=size_px[1], time_base=TICK_S)
        self._tick = -1

    def add(self, frame: EncodedFrame, elapsed_ns: int) -> None:
        """`elapsed_ns` counts from the start of the video. A frame that is out of order follows the last by 1 ms."""
        self._tick = max(round(elapsed_ns / TICK_NS), self._tick + 1)
        packet = av.Packet(frame.h264)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, TICK_S, frame.key_frame
        packet.pts = packet.dts = self._tick
        self._container.mux(packet)

    def close(self) -> None:
        self._container.close()


@contextmanager
def mp4_writer(path: Path, comment: str, rate_hz: int | None = None) -> Iterator[Callable[[Any, float], None]]:
    """A private file for ordinary players, which appears once it is whole.

    Give it RGB pictures of one size with even sides, each with its time since the start in seconds.
    """
    with replacing(path, private=True) as scratch, av.open(scratch.absolute(), "w", format="mp4") as container:
        container.metadata["comment"] = comment
        stream, tick = None, -1

        def add(picture: Any, time_s: float) -> None:
            nonlocal stream, tick
            if stream is None:
                stream = container.add_stream("libx264", rate_hz, {"preset": "veryfast", "crf": "20", "bf": "0"})
                encoder = stream.codec_context
                encoder.height, encoder.width = picture.shape[:2]
                encoder.time_base, encoder.colorspace = Fraction(1, MP4_TICKS_PER_S), BT_601
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = tick = max(round(time_s * MP4_TICKS_PER_S), tick + 1)
            container.mux(stream.encode(frame))

        yield add
        if stream:
            container.mux(stream.encode(None))


class _TimedFrame(NamedTuple):
    time_s: float
    frame: av.VideoFrame


class VideoReader:
    """Any video that FFmpeg reads, by the time since its first frame. Use it from one thread at a time."""

    def __init__(self, path: Path) -> None:
        try:
            self._container = av.open(path.absolute())
            self._stream = self._container.streams.video[0]
            self._frames: Iterator[av.VideoFrame] = self._container.decode(self._stream)
            first = next(self._frames)
        except (av.FFmpegError, IndexError, StopIteration) as error:
            raise GazeError(f"{path}: is not a readable video; it may be damaged or cut short") from error
        if first.time is None:
            raise GazeError(f"{path}: has no time stamps; save it as an MP4 or Matroska file")
        self.tags = {name.lower(): value for name, value in self._container.metadata.items()}
        self._first_s, self._shown, self._next = first.time, _TimedFrame(first.time, first), self._decoded()

    def frame_at(self, time_s: float, max_age_s: float | None = None) -> av.VideoFrame | None:
        """The last frame at or before that time. None outside the video, or if that frame is older than `max_age_s`."""
        if time_s < 0:
            return None
        time_s += self._first_s + float(TICK_S) / 2  # time stamps are rounded
        if time_s < self._shown.time_s or (self._next is not None and time_s > self._next.time_s + MAX_STEP_S):
            self._seek(time_s)
        while self._next is not None and self._next.time_s <= time_s:
            self._shown, self._next = self._next, self._decoded()
        if max_age_s is None and self._next is None:
            max_age_s = self._shown.frame.duration * float(self._stream.time_base) or MAX_STEP_S
        age_s = time_s - self._shown.time_s
        return self._shown.frame if age_s >= 0 and (max_age_s is None or age_s <= max_age_s) else None

    def close(self) -> None:
        self._container.close()

    def _seek(self, time_s: float) -> None:
        """Some formats land after the time that is asked for, so it asks for ever earlier ones."""
        lead_s = 0.0
        while True:
            with suppress(av.FFmpegError):
                self._container.seek(round((time_s - lead_s) * av.time_base))
            self._frames = self._container.decode(self._stream)
            found = self._decoded()
            if (found is not None and found.time_s <= time_s) or time_s - lead_s < self._first_s:
                break
            lead_s = 2 * lead_s + MAX_STEP_S
        self._shown, self._next = found or self._shown, self._decoded()

    def _decoded(self) -> _TimedFrame | None:
        """The next frame that has a time. None at the end, or at damage."""
        with suppress(av.FFmpegError):
            return next((_TimedFrame(frame.time, frame) for frame in self._frames if frame.time is not None), None)
        return None
