"""A recording's pictures: the cameras' newest in a ring buffer, those that are stored, and the displays' videos."""

import threading
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import av
import cv2
import numpy as np

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import GrowingFile, make_private_folder, write_private
from cockpit_gaze.rig import Array, Camera, ScreenPoint
from cockpit_gaze.tables.recordings import FRAMES, HEADERS, TARGETS, frame_line, target_line
from cockpit_gaze.tracking import Profile
from cockpit_gaze.video import DENOISED_TAG, START_TAG, EncodedFrame, VideoEncoder, VideoWriter

SPAN_NS = 2_000_000_000
MAX_OFFSET_NS = 100_000_000  # any further from the time asked for, and the eyes may have been elsewhere
TIMEOUT_S = 1.0  # for a frame set that is exposed but not yet tracked
# PNG is exact, but too slow for every frame of three cameras.
QUICK, EXACT = (".jpg", (cv2.IMWRITE_JPEG_QUALITY, 95)), (".png", ())
VIDEO_QUANTISER = 24  # the lowest that does not spend most of its bytes on a sensor's noise

Encoding = tuple[str, Sequence[int]]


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


class _ImageStore:
    """One camera's pictures, as a folder of images."""

    def __init__(self, folder: Path, camera: Camera) -> None:
        self._folder, self._count = folder / camera.name, 0
        make_private_folder(self._folder)

    def add(self, image: Array | None, time_ns: int, encoding: Encoding) -> int | None:
        """Returns the picture's index."""
        if image is None:
            return None
        suffix, settings = encoding
        write_private(self._folder / f"{self._count:07}{suffix}", cv2.imencode(suffix, image, settings)[1].tobytes())
        self._count += 1
        return self._count - 1

    def close(self) -> None:
        pass


class _VideoStore:
    """One camera's pictures, as a video. It starts black if the camera is down, since a video needs a frame."""

    def __init__(self, folder: Path, camera: Camera) -> None:
        self._size_px, self._count, self._start_ns = camera.size_px, 0, 0
        self._encoder = VideoEncoder(camera.size_px, "gray", VIDEO_QUANTISER)
        self._video = VideoWriter(folder / f"{camera.name}.mkv", camera.size_px, {DENOISED_TAG: camera.name})

    def add(self, image: Array | None, time_ns: int, _: Encoding) -> int | None:
        """Returns the picture's index."""
        if self._count == 0:
            self._start_ns = time_ns
        elif image is None:
            return None
        frame = av.VideoFrame.from_ndarray(np.zeros(self._size_px[::-1], np.uint8) if image is None else image, "gray")
        self._video.add(self._encoder.encode(frame), time_ns - self._start_ns)
        self._count += 1
        return None if image is None else self._count - 1

    def close(self) -> None:
        with suppress(OSError):  # it only adds an index, which readers can do without
            self._video.close()


class FrameWriter:
    """Writes frame sets and targets in the layout that `track` reads. Rows follow their pictures.

    It makes no file before the first frame set. Use it from one thread, and give every camera a time.
    """

    def __init__(self, folder: Path, cameras: Sequence[Camera], as_video: bool = False) -> None:
        self._open = partial(_VideoStore if as_video else _ImageStore, folder)
        self._folder, self._cameras = folder, cameras
        self._stores: dict[str, _ImageStore | _VideoStore] = {}
        self._tables: dict[str, GrowingFile] = {}
        self._targets: dict[int, ScreenPoint] = {}
        self.frame_sets = 0

    @property
    def targets(self) -> int:
        return len(self._targets)

    def add(self, frames: FrameSet, encoding: Encoding = QUICK) -> None:
        lines = ""
        for camera in self._cameras:
            name, image = camera.name, frames.images.get(camera.name)
            if name not in self._stores:
                self._stores[name] = self._open(camera)
            index = self._stores[name].add(image, frames.times_ns[name], encoding)
            lines += frame_line(frames.number, name, frames.times_ns[name], index)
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
        for store in self._stores.values():
            store.close()

    def _append(self, name: str, text: str) -> None:
        if name not in self._tables:
            self._tables[name], text = GrowingFile(self._folder / name), HEADERS[name] + text
        self._tables[name].append(text.encode())


class ScreenVideos:
    """Each stretch in which a display sends its picture, as H.264, becomes one video."""

    def __init__(self, folder: Path) -> None:
        self.frames = Counter[int]()  # by screen
        self._folder, self._closed = folder, False
        self._reserved: set[int] = set()
        self._videos: dict[int, tuple[VideoWriter, int]] = {}  # by screen, each with its first frame's time
        self._lock = threading.RLock()

    def reserve(self, screen: int) -> None:
        """Until `finish`. It never waits for the disk, and is for one thread alone."""
        if screen in self._reserved:
            raise GazeError(f"screen {screen} is being recorded already; end that command, or check the number")
        self._reserved.add(screen)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for screen in list(self._videos):
                self.finish(screen)

    def add(self, screen: int, size_px: tuple[int, int], frame: EncodedFrame, time_ns: int) -> None:
        """Once the recording has ended, frames are dropped."""
        with self._lock:
            if self._closed or screen not in self._reserved:
                return
            try:
                if screen not in self._videos:
                    paths = (self._folder / f"screen-{screen}-{number:03}.mkv" for number in count(1))
                    path = next(path for path in paths if not path.exists())
                    self._videos[screen] = VideoWriter(path, size_px, {START_TAG: str(time_ns)}), time_ns
                video, start_ns = self._videos[screen]
                video.add(frame, time_ns - start_ns)
            except (OSError, ValueError) as error:  # PyAV's errors derive from these
                cause = getattr(error, "strerror", error)
                raise GazeError(f"the picture of screen {screen} cannot be stored: {cause}") from error
            self.frames[screen] += 1

    def finish(self, screen: int) -> None:
        with self._lock, suppress(OSError, ValueError):  # it only adds an index, which readers can do without
            video = self._videos.pop(screen, None)
            self._reserved.discard(screen)
            if video:
                video[0].close()
