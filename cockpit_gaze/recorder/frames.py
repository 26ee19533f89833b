"""The camera frames of a recording: the newest in a ring buffer, and those that are written to disk."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import GrowingFile, make_private_folder, write_private
from cockpit_gaze.rig import ScreenPoint
from cockpit_gaze.tables.recordings import FRAMES, HEADERS, TARGETS, frame_line, target_line
from cockpit_gaze.tracking import Profile

SPAN_NS = 2_000_000_000
MAX_OFFSET_NS = 100_000_000  # any further from the time asked for, and the eyes may have been elsewhere
TIMEOUT_S = 1.0  # for a frame set that is exposed but not yet tracked
# PNG is exact, but too slow for every frame of three cameras.
QUICK, EXACT = (".jpg", (cv2.IMWRITE_JPEG_QUALITY, 95)), (".png", ())


@dataclass(eq=False)
class BufferedFrames:
    sample: pb.Sample
    frames: FrameSet
    profile: Profile | None
    stored: bool = False

    @property
    def time_ns(self) -> int:
        return self.sample.time_ns

    @property
    def played_ns(self) -> int:
        return self.time_ns + self.frames.late_ns

    def offset_ns(self, time_ns: int) -> int:
        """A client names a moment of a recording that has fallen behind by its sample's time, or by its own clock."""
        return min(self.time_ns - time_ns, self.played_ns - time_ns, key=abs)


class FrameRingBuffer:
    """The last two seconds of frame sets."""

    def __init__(self) -> None:
        self._buffered: deque[BufferedFrames] = deque()
        self._changed = threading.Condition()

    def add(self, buffered: BufferedFrames) -> None:
        with self._changed:
            self._buffered.append(buffered)
            while self._buffered[0].played_ns < buffered.played_ns - SPAN_NS:
                self._buffered.popleft()
            self._changed.notify_all()

    def clear(self) -> None:
        with self._changed:
            self._buffered.clear()

    def nearest(self, time_ns: int) -> BufferedFrames:
        with self._changed:
            self._changed.wait_for(lambda: self._buffered and self._buffered[-1].played_ns >= time_ns, TIMEOUT_S)
            seen = [buffered for buffered in self._buffered if buffered.frames.images]
        if not seen:
            raise GazeError("the recording has had no picture in the last 2 s; check the cameras")
        buffered = min(seen, key=lambda buffered: abs(buffered.offset_ns(time_ns)))
        if abs(offset_ns := buffered.offset_ns(time_ns)) > MAX_OFFSET_NS:
            side = "after" if offset_ns > 0 else "before"
            raise GazeError(
                f"the nearest picture is {abs(offset_ns) / 1e9:.2f} s {side} that time;"
                " store a target within 2 s, and give its time on the server's clock"
            )
        return buffered


class FrameWriter:
    """Writes frame sets and targets in the layout that `track` reads. A row is added only once its picture is whole.

    It makes no file before the first frame set. Use it from one thread, and give every camera a time.
    """

    def __init__(self, folder: Path, cameras: Sequence[str]) -> None:
        self._folder, self._counts = folder, dict.fromkeys(cameras, 0)
        self._tables: dict[str, GrowingFile] = {}
        self._targets: dict[int, ScreenPoint] = {}
        self.frame_sets = 0

    @property
    def targets(self) -> int:
        return len(self._targets)

    def add(self, frames: FrameSet, encoding: tuple[str, Sequence[int]] = QUICK) -> None:
        if not self._tables:
            for camera in self._counts:
                make_private_folder(self._folder / camera)
        lines = ""
        for camera, index in self._counts.items():
            if seen := camera in frames.images:
                picture = cv2.imencode(encoding[0], frames.images[camera], encoding[1])[1]
                write_private(self._folder / camera / f"{index:07}{encoding[0]}", picture.tobytes())
                self._counts[camera] += 1
            lines += frame_line(frames.number, camera, frames.times_ns[camera], index if seen else None)
        self._append(FRAMES, lines)
        self.frame_sets += 1

    def add_target(self, frames: FrameSet, target: ScreenPoint, stored: bool) -> None:
        """`stored` says that `add` has had this frame set."""
        if earlier := self._targets.get(frames.number):
            if earlier != target:
                raise GazeError(f"frame {frames.number}, the nearest to that time, already has another target")
            return
        if not stored:
            self.add(frames, EXACT)
        self._append(TARGETS, target_line(frames.number, **vars(target)))
        self._targets[frames.number] = target

    def close(self) -> None:
        for table in self._tables.values():
            table.close()

    def _append(self, name: str, text: str) -> None:
        if name not in self._tables:
            self._tables[name], text = GrowingFile(self._folder / name), HEADERS[name] + text
        self._tables[name].append(text.encode())
