"""The frame set that several cameras make together, the check of each picture, and reading ahead on a thread."""

import threading
import time
from collections import deque
from collections.abc import Collection, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, Self

import cv2

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera

now_ns = time.perf_counter_ns  # monotonic, and fine-grained on Windows too
READ_AHEAD = 3
MAX_WAIT_NS = 25_000_000  # lets a tracker catch up with fast cameras after one slow frame set


@dataclass(frozen=True, eq=False)
class FrameSet:
    """Grey pictures of one moment, by camera name. A camera that gave none is absent."""

    number: int
    time_ns: int | None
    images: Mapping[str, Array]
    still: bool = False  # unrelated to the frame set before it
    last: bool = False  # no frame set follows
    dropped_before: int = 0  # live frame sets that this one replaced before they were tracked; `number` counts them
    times_ns: Mapping[str, int] = field(default_factory=dict)  # of each picture's exposure, where that is known
    faults: Mapping[str, str] = field(default_factory=dict)  # why a camera gave no picture, as "word: cause"
    live: bool = False  # every camera is a real one that shows the present, and none plays a file
    denoised: bool = False  # from our own video, which may repeat the picture of a person who sits still
    late_ns: int = 0  # how long after its time a recording that has fallen behind played it

    def without(self, cameras: Collection[str]) -> Self:
        if not cameras:
            return self
        return replace(self, images={name: image for name, image in self.images.items() if name not in cameras})

    def of(self, cameras: Collection[str]) -> Self:
        """As if the rig had only these cameras. Its time stays that of all."""
        parts: dict[str, Any] = {"images": self.images, "times_ns": self.times_ns, "faults": self.faults}
        own: dict[str, Any] = {
            key: {name: part[name] for name in cameras if name in part} for key, part in parts.items()
        }
        return replace(self, **own)

    @property
    def skew_ns(self) -> int | None:
        return max(self.times_ns.values()) - min(self.times_ns.values()) if len(self.times_ns) > 1 else None


def mean_ns(times_ns: Mapping[str, int]) -> int | None:
    return sum(times_ns.values()) // len(times_ns) if times_ns else None


def checked(image: Array, camera: Camera, origin: object) -> Array:
    """The image in grey, if it has the size that the camera was calibrated at."""
    check_size((image.shape[1], image.shape[0]), camera, origin)
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image


def check_size(size_px: tuple[int, int], camera: Camera, origin: object) -> None:
    if size_px != camera.size_px:
        given, expected = ("×".join(map(str, size)) for size in (size_px, camera.size_px))
        raise GazeError(
            f'{origin}: is {given}, but the rig file says that camera "{camera.name}" is {expected};'
            " recalibrate or change size_px"
        )


class FramePrefetcher:
    """Iterates over every frame set.

    With `newest_only`, it drops and counts those that are `MAX_WAIT_NS` older than the newest, and never makes the
    source wait.
    """

    def __init__(self, source: Generator[FrameSet], newest_only: bool = False) -> None:
        self._newest_only = newest_only
        self._waiting: deque[FrameSet] = deque()
        self._changed = threading.Condition()
        self._ended = False
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._capture, args=(source,), name="capture", daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[FrameSet]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._ended)
                if not self._waiting:
                    break
                frames = self._waiting.popleft()
                self._changed.notify_all()
            yield frames
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._end()
        self._thread.join()

    def _capture(self, source: Generator[FrameSet]) -> None:
        try:
            with closing(source):
                for frames in source:
                    with self._changed:
                        if not self._newest_only:
                            self._changed.wait_for(lambda: len(self._waiting) < READ_AHEAD or self._ended)
                        if self._ended:
                            return
                        self._waiting.append(frames)
                        if self._newest_only:
                            self._drop_old()
                        self._changed.notify_all()
        except Exception as error:
            self._failure = error
        finally:
            self._end()

    def _drop_old(self) -> None:
        waiting = self._waiting
        while len(waiting) > 1 and not 0 < (waiting[-1].time_ns or 0) - (waiting[0].time_ns or 0) < MAX_WAIT_NS:
            dropped = waiting.popleft().dropped_before + 1
            waiting[0] = replace(waiting[0], dropped_before=waiting[0].dropped_before + dropped)

    def _end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()
