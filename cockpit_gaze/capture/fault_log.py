"""Logs each change in a camera's state once."""

import logging

from cockpit_gaze.capture.feed import FrameSet

STEADY_NS = 1_000_000_000  # a camera that loses every other picture has one outage, not fifteen a second

log = logging.getLogger(__name__)


class FaultLog:
    def __init__(self) -> None:
        self._words: dict[str, set[str]] = {}
        self._failed_ns: dict[str, int] = {}
        self._missed: dict[str, int] = {}

    def note(self, frames: FrameSet) -> None:
        time_ns = frames.time_ns or 0
        for name, reason in frames.faults.items():
            self._failed_ns[name], self._missed[name] = time_ns, self._missed.get(name, 0) + 1
            words, word = self._words.setdefault(name, set()), reason.partition(":")[0]
            if word not in words:
                words.add(word)
                log.warning('camera "%s": %s', name, reason, extra={"event": "camera_fault"})
        for name in frames.images:
            if name in self._words and time_ns - self._failed_ns[name] >= STEADY_NS:
                del self._words[name]
                missed = self._missed.pop(name)
                log.warning('camera "%s": is back; frame sets missed: %d', name, missed, extra={"event": "camera_back"})
