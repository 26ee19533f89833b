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

# MERGED The last two seconds of frame sets.

SPAN_NS = 2_000_000_000
MAX_MISS_NS = 100_000_000  # any further from the time asked for, and the eyes may have been elsewhere
PATIENCE_S = 1.0  # for a frame set that is exposed but not yet tracked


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

    def miss_ns(self, time_ns: int) -> int:
        """A client names a moment of a recording that has fallen behind by its sample's time, or by its own clock."""
        return min(self.time_ns - time_ns, self.played_ns - time_ns, key=abs)


class FrameRingBuffer:
    def __init__(self) -> None:
        self._moments: deque[BufferedFrames] = deque()
        self._changed = threading.Condition()

    def add(self, moment: BufferedFrames) -> None:
        with self._changed:
            self._moments.append(moment)
            while self._moments[0].played_ns < moment.played_ns - SPAN_NS:
                self._moments.popleft()
            self._changed.notify_all()

    def clear(self) -> None:
        with self._changed:
            self._moments.clear()

    def nearest(self, time_ns: int) -> BufferedFrames:
        with self._changed:
            self._changed.wait_for(lambda: self._moments and self._moments[-1].played_ns >= time_ns, PATIENCE_S)
            seen = [moment for moment in self._moments if moment.frames.images]
        if not seen:
            raise GazeError("the recording has had no picture in the last 2 s; check the cameras")
        moment = min(seen, key=lambda moment: abs(moment.miss_ns(time_ns)))
        if abs(miss_ns := moment.miss_ns(time_ns)) > MAX_MISS_NS:
            raise GazeError(
                f"the nearest picture is {abs(miss_ns) / 1e9:.2f} s {'after' if miss_ns > 0 else 'before'} that time;"
                " store a target within 2 s, and give its time on the server's clock"
            )
        return moment


# MERGED Writes frame sets and targets in the layout that `track` reads. A row is added only once its picture is whole.

# PNG is exact, but too slow for every frame of three cameras.
QUICK, EXACT = (".jpg", (cv2.IMWRITE_JPEG_QUALITY, 95)), (".png", ())


class FrameWriter:
    """Makes no file before the first frame set. Use it from one thread, and give every camera a time."""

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
