"""Where the cameras' threads leave their pictures and faults, and frame sets are collected."""

import threading
from collections.abc import Iterable

from cockpit_gaze.capture.device import Shot
from cockpit_gaze.capture.feed import FrameSet, now_ns
from cockpit_gaze.capture.grouping import Grouper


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
        with self._changed:
            while (frames := self._grouper.take(now_ns())) is None:
                if until_ns is not None and now_ns() >= until_ns:
                    break
                due_ns = self._grouper.due_ns()
                self._changed.wait((min(due_ns, until_ns or due_ns) - now_ns()) / 1e9)
            return frames
