"""Runs capture on a thread of its own, so that it overlaps with tracking."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

from cockpit_gaze.capture.feed import FrameSet

READ_AHEAD = 3


class FramePrefetcher:
    """Iterates over every frame set or, with `newest_only`, over the newest, counting those that it drops."""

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
                        if self._newest_only and self._waiting:
                            dropped = self._waiting.pop().dropped_before + 1
                            frames = replace(frames, dropped_before=frames.dropped_before + dropped)
                        self._changed.wait_for(lambda: len(self._waiting) < READ_AHEAD or self._ended)
                        if self._ended:
                            return
                        self._waiting.append(frames)
                        self._changed.notify_all()
        except Exception as error:
            self._failure = error
        finally:
            self._end()

    def _end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()
