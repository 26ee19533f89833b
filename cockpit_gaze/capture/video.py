"""One camera's footage as a video. PyAV reads it, since OpenCV paints over damaged frames without a word."""

from bisect import bisect_right
from collections.abc import Generator
from contextlib import suppress
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path
from statistics import median_low
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from cockpit_gaze.capture.feed import checked
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera
from cockpit_gaze.video import DENOISED_TAG

BLACK, WHITE = 16, 235  # the luminance of a video with the usual, limited range
MAX_SHORTFALL_S = 0.25
MIN_STRETCH = 1.05  # pixels that are nearer to square than this are taken as the rig describes them


class Video:
    """`times_ns` has each frame's own time stamp, counted from the first frame's."""

    def __init__(self, path: Path, camera: Camera | None = None) -> None:
        """Without a camera, its pictures are as a player shows them."""
        self.path, self._camera = path, camera
        try:
            self.times_ns, self._pixel_aspect = self._survey()
        except (av.FFmpegError, IndexError) as error:
            raise GazeError(f"{path}: is not a readable video; it may be damaged or cut short") from error
        self.count = len(self.times_ns)
        self._frame: av.VideoFrame | None = None
        self._frames, self._index = self._decoded(0), -1

    def picture(self, index: int, pixel_format: str = "gray") -> Array:
        """A video without a camera may also be read in colour, as `rgb24`."""
        key_frame = self._key_frames[bisect_right(self._key_frames, index) - 1]
        if index < self._index or key_frame > self._index + 1:
            self._restart(key_frame)
        while self._index < index:
            self._index, self._frame = self._index + 1, next(self._frames, None)
            if self._frame is None or self._frame.is_corrupt:
                break
        if self._frame is None or self._frame.is_corrupt:
            raise GazeError(f"{self.path}: is damaged at about frame {self._index} of {self.count}")
        turns = round(self._frame.rotation / 90)
        upright: Array = np.ascontiguousarray(np.rot90(_pixels(self._frame, pixel_format), turns))
        stretch = 1 / self._pixel_aspect if turns % 2 else self._pixel_aspect
        if self._camera is None:
            return upright if stretch == 1 else cv2.resize(upright, None, fx=stretch, fy=1)
        return checked(_stretched(upright, stretch, self._camera, self.path), self._camera, self.path)

    def close(self) -> None:
        self._restart(0)

    def _restart(self, key_frame: int) -> None:
        self._frames.close()
        self._frames, self._index = self._decoded(key_frame), key_frame - 1

    def _survey(self) -> tuple[list[int], float]:
        """The frames' times and the pixels' aspect ratio. The times come from packets, which needs no decoding."""
        with av.open(self.path.absolute()) as container:
            stream, stamps, key_stamps, reached_s = container.streams.video[0], [], set(), 0.0
            is_avi = container.format.name == "avi"  # it stores only the order of decoding, and FFmpeg guesses the rest
            for packet in container.demux():
                if packet.size and not packet.is_discard:
                    stamp = (packet.dts if is_avi or packet.pts is None else packet.pts) or 0
                    if packet.stream is stream:
                        stamps.append(stamp)
                        if packet.is_keyframe and packet.pts is not None and not is_avi:
                            key_stamps.add(stamp)
                    reached_s = max(reached_s, (stamp + (packet.duration or 0)) * float(packet.time_base))
            rate_hz, stated_s = float(stream.average_rate or stream.guessed_rate), (container.duration or 0) / 1e6
            if is_avi and len(stamps) > 1:  # a picture is shown this many packets after its own
                usual_step = median_low(after - before for before, after in pairwise(stamps[-6:]))
                for _ in range(stream.codec_context.reorder_depth):
                    stamps = [*stamps[1:], stamps[-1] + usual_step]
            if is_avi and rate_hz:
                stated_s = stream.frames / rate_hz  # FFmpeg shortens an AVI's duration to suit the file
            self.is_unfinished = container.duration is None  # as when its writer was killed
            self.is_denoised = DENOISED_TAG.upper() in container.metadata
            self._stamps = sorted(stamps)
            can_seek = len(set(stamps)) == len(stamps)  # else a stamp does not tell which frame it is
            self._key_frames = [0, *(n for n, stamp in enumerate(self._stamps) if can_seek and stamp in key_stamps)]
            times_ns = _times_ns(self._stamps, float(stream.time_base), rate_hz)
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
        if reached_s < stated_s - MAX_SHORTFALL_S:
            raise GazeError(f"{self.path}: is cut short: it ends at {reached_s:.1f} s of {stated_s:.1f} s")
        return times_ns, pixel_aspect

    def _decoded(self, key_frame: int) -> Generator[av.VideoFrame]:
        """From that key frame on. It ends early at damage."""
        with suppress(av.FFmpegError), av.open(self.path.absolute()) as container:
            stream = container.streams.video[0]
            stream.codec_context.options = {"err_detect": "explode"}
            stream.codec_context.thread_count = 1
            if key_frame == 0:
                yield from container.decode(stream)
                return
            stamp = self._stamps[key_frame]
            container.seek(stamp, stream=stream)
            frames = dropwhile(lambda frame: (frame.pts or 0) < stamp, container.decode(stream))
            if (first := next(frames, None)) is not None and first.pts == stamp:
                yield from chain([first], frames)
            else:  # seeking is not exact in every format, but starting again is
                yield from islice(self._decoded(0), key_frame, None)


def _pixels(frame: av.VideoFrame, pixel_format: str) -> Array:
    """Most videos hold the grey picture as their first plane, whose levels OpenCV widens twice as fast as FFmpeg."""
    if (pixel_format, frame.format.name) != ("gray", "yuv420p") or frame.color_range == ColorRange.JPEG:
        return frame.to_ndarray(format=pixel_format)
    plane: Any = frame.planes[0]  # its type stub does not say that it is a buffer
    luminance, gain = np.frombuffer(plane, np.uint8).reshape(frame.height, -1)[:, : frame.width], 255 / (WHITE - BLACK)
    grey: Array = cv2.addWeighted(luminance, gain, luminance, 0, -gain * BLACK)
    return grey


def _stretched(image: Array, stretch: float, camera: Camera, path: Path) -> Array:
    """`stretch` is a pixel's width over its height. The rig may give the size as shown, or as stored."""
    (height, width), size_px, (across_px, down_px) = image.shape, camera.size_px, camera.focal_px
    shown = (round(width * stretch), height), (width, round(height / stretch))
    if size_px != (width, height):
        is_shown = stretch != 1 and np.abs(np.subtract(shown, size_px)).max(axis=1).min() <= 2  # players round
        return cv2.resize(image, size_px, interpolation=cv2.INTER_CUBIC) if is_shown else image
    if _ratio(stretch) > MIN_STRETCH and _ratio(across_px / down_px) < _ratio(stretch * across_px / down_px):
        raise GazeError(
            f'{path}: has pixels that are not square, but camera "{camera.name}" has square ones;'
            f" describe it in the rig as a player shows it, at {shown[0][0]}×{shown[0][1]}"
        )
    return image


def _times_ns(stamps: list[int], tick_s: float, rate_hz: float) -> list[int]:
    """Stamps that differ from an even rate only by their rounding, as to Matroska's milliseconds, are made even."""
    times_s = np.subtract(stamps, stamps[:1]) * tick_s
    if rate_hz:
        even_s = np.arange(len(stamps)) / rate_hz
        if np.all(np.abs(times_s - even_s) <= min(tick_s, 0.25 / rate_hz)):
            times_s = even_s
    return [round(time_s * 1e9) for time_s in times_s.tolist()]


def _ratio(factor: float) -> float:
    """How far a factor is from 1, either way."""
    return max(factor, 1 / factor)
