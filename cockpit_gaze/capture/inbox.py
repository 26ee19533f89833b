"""Where the cameras' threads leave their pictures and faults, and frame sets are collected."""

import sys
import threading
import time
from collections.abc import Iterable

from cockpit_gaze.capture.device import Shot
from cockpit_gaze.capture.feed import FrameSet, now_ns
from cockpit_gaze.capture.grouping import Grouper

# Windows rounds a wait on a lock up to 15.6 ms, which would turn 60 triggers a second into 51. Its sleep is finer.
WINDOWS_TICK_NS, NAP_NS = 16_000_000, 1_000_000
WAIT_TICK_NS = WINDOWS_TICK_NS if sys.platform == "win32" else 0


class Inbox:
    def __init__(self, names: Iterable[str], period_ns: int) -> None:
        self._grouper, self._changed = Grouper(names, period_ns, now_ns()), threading.Condition()

    def add(self, name: str, shot: Shot) -> None:
        with self._changed:
            self._grouper.add(name, shot, now_ns())
            self._changed.notify()

    def skip(self, name: str, reason: str) -> None:
        with self._changed:
            self._grouper.skip(name, reason, now_ns())
            self._changed.notify()

    def drop(self, name: str, reason: str) -> None:
        with self._changed:
            self._grouper.drop(name, reason)
            self._changed.notify()

    def take(self, until_ns: int | None) -> FrameSet | None:
        """The next frame set, or None if `until_ns` comes first."""
        while True:
            with self._changed:
                if (frames := self._grouper.take(now_ns())) or (until_ns is not None and now_ns() >= until_ns):
                    return frames
                due_ns = self._grouper.due_ns()
                left_ns = min(due_ns, until_ns or due_ns) - now_ns()
                if left_ns > WAIT_TICK_NS:
                    self._changed.wait((left_ns - WAIT_TICK_NS) / 1e9)
                    continue
            time.sleep(max(min(left_ns, NAP_NS), 0) / 1e9)
