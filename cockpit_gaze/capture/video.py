"""One camera's footage as a video. PyAV reads it, since OpenCV paints over damaged frames without a word."""

from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from cockpit_gaze.capture.feed import checked
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera

MAX_SHORTFALL_S = 0.25


class Video:
    def __init__(self, path: Path, camera: Camera) -> None:
        self.path, self._camera = path, camera
        try:
            self.count, self.frame_rate_hz = self._survey()
        except (av.FFmpegError, IndexError) as error:
            raise GazeError(f"{path}: is not a readable video; it may be damaged or cut short") from error
        self._frames, self._index = self._decoded(), -1

    def picture(self, index: int) -> Array:
        if index <= self._index:  # seeking is not exact in every codec, but starting again is
            self.close()
        while self._index < index:
            self._index += 1
            frame = next(self._frames, None)
            if frame is None or frame.is_corrupt:
                raise GazeError(f"{self.path}: is damaged at about frame {self._index} of {self.count}")
        assert frame is not None
        upright = np.rot90(frame.to_ndarray(format="gray"), round(frame.rotation / 90))
        return checked(np.ascontiguousarray(upright), self._camera, self.path)

    def close(self) -> None:
        self._frames.close()
        self._frames, self._index = self._decoded(), -1

    def _survey(self) -> tuple[int, float]:
        """The count and the rate. A container may state no count, so this counts packets, which needs no decoding."""
        with av.open(self.path.absolute(), metadata_errors="ignore") as container:
            stream, count, reached_s = container.streams.video[0], 0, 0.0
            for packet in container.demux():
                if packet.size and not packet.is_discard:
                    count += packet.stream is stream
                    ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                    reached_s = max(reached_s, float(ticks * (packet.time_base or 0)))
            rate_hz, stated_s = float(stream.average_rate or stream.guessed_rate or 0), (container.duration or 0) / 1e6
            if container.format.name == "avi" and rate_hz:
                stated_s = stream.frames / rate_hz  # FFmpeg shortens an AVI's duration to suit the file
        if reached_s < stated_s - MAX_SHORTFALL_S:
            raise GazeError(f"{self.path}: is cut short: it ends at {reached_s:.1f} s of {stated_s:.1f} s")
        return count, rate_hz

    def _decoded(self) -> Generator[av.VideoFrame]:
        """Ends early at damage."""
        with suppress(av.FFmpegError), av.open(self.path.absolute(), metadata_errors="ignore") as container:
            stream = container.streams.video[0]
            stream.codec_context.options = {"err_detect": "explode"}
            stream.codec_context.thread_count = 1
            yield from container.decode(stream)
