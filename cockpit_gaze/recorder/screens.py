"""The pictures of the cockpit's displays, which arrive as H.264, as videos in a recording."""

import threading
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.video import START_TAG, EncodedFrame, VideoWriter


class ScreenVideos:
    """Each stretch in which a display sends its picture becomes one video."""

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
