"""The interface that every kind of camera has, and the frame set that several make together."""

import time
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from operator import methodcaller
from typing import Protocol

import cv2

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera

now_ns = time.perf_counter_ns  # monotonic, and fine-grained on Windows too


@dataclass(frozen=True, eq=False)
class FrameSet:
    """Grey pictures of one moment, by camera name. A camera that gave none is absent."""

    number: int
    time_ns: int | None
    images: Mapping[str, Array]
    still: bool = False  # unrelated to the frame set before it
    dropped_before: int = 0  # live frame sets that this one replaced before they were tracked
    times_ns: Mapping[str, int] = field(default_factory=dict)  # of each picture's exposure, where that is known
    faults: Mapping[str, str] = field(default_factory=dict)  # why a live camera gave no picture

    @property
    def skew_ns(self) -> int | None:
        return max(self.times_ns.values()) - min(self.times_ns.values()) if len(self.times_ns) > 1 else None


class Feed(Protocol):
    """One camera's frames. All waiting is in `prepare` and `read`, so that cameras can expose together."""

    def prepare(self) -> None:
        """Waits until the camera can expose."""

    def expose(self, frame: int) -> int | None:
        """Starts a frame, and returns its time if it has one."""

    def read(self) -> Array | None:
        """The frame that was last started, or None if it was lost."""

    def close(self) -> None: ...


def take(feeds: Mapping[str, Feed], numbers: Iterable[int]) -> Generator[FrameSet]:
    with ThreadPoolExecutor(len(feeds), "read") as pool:
        for number in numbers:
            for feed in feeds.values():
                feed.prepare()
            times_ns = [time_ns for feed in feeds.values() if (time_ns := feed.expose(number)) is not None]
            read = zip(feeds, pool.map(methodcaller("read"), feeds.values()), strict=True)
            images = {name: image for name, image in read if image is not None}
            mean_ns = sum(times_ns) // len(times_ns) if times_ns else None
            yield FrameSet(number, mean_ns, images, still=bool(images) and not times_ns)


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
