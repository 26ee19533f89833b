"""Groups the frames that cameras deliver, each on its own thread, into frame sets."""

import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from cockpit_gaze.capture.device import CameraFrame
from cockpit_gaze.capture.feed import FrameSet, mean_ns, now_ns

GRACE_NS = 50_000_000  # on top of a frame period, for which a set waits for a working camera
SILENCE_NS = 250_000_000  # likewise, before working cameras that all say nothing give an empty set
START_NS = 2_000_000_000
STALE_NS = 500_000_000
FROZEN_NS = 1_000_000_000
QUEUED_FRAMES = 4
# Windows rounds a wait on a lock up to 15.6 ms, which would turn 60 triggers a second into 51. Its sleep is finer.
WINDOWS_TICK_NS, POLL_NS = 16_000_000, 1_000_000
WAIT_TICK_NS = WINDOWS_TICK_NS if sys.platform == "win32" else 0


class _QueuedFrame(NamedTuple):
    frame: CameraFrame
    arrival_ns: int
    place: int  # among all the pictures that its camera took


@dataclass
class _CameraQueue:
    heard_ns: int
    queue: deque[_QueuedFrame] = field(default_factory=lambda: deque(maxlen=QUEUED_FRAMES))
    count: int = -1
    lead: int = 0  # of its count over the set's number, when it was last in a set
    awaited: bool = True
    fault: str | None = None  # until its next picture
    skip_reason: str | None = None  # for the next set alone


class FrameSynchroniser:
    """A camera that misses a set is not waited for again until it has shown that it keeps up."""

    def __init__(self, names: Iterable[str], period_ns: int, now_ns: int) -> None:
        self._cameras = {name: _CameraQueue(now_ns + START_NS) for name in names}
        self._period_ns, self._timeout_ns = period_ns, period_ns + GRACE_NS
        self._number, self._trigger = 0, -1
        self._closed_ns, self._last_arrival_ns = now_ns, now_ns + START_NS
        self._latest_ns = self._floor_ns = 0
        self._latency_ns = 0

    def add(self, name: str, frame: CameraFrame, now_ns: int) -> None:
        camera = self._cameras[name]
        alone = not any(other.awaited for other in self._cameras.values() if other is not camera)
        camera.heard_ns, camera.fault, camera.count = now_ns, None, camera.count + 1 + frame.skipped
        camera.awaited = not self._is_stale(frame, now_ns) and (
            alone or not self._is_passed(frame) or now_ns - frame.time_ns < self._latency_ns + self._timeout_ns
        )
        if camera.awaited:
            self._last_arrival_ns = now_ns
            camera.queue.append(_QueuedFrame(frame, now_ns, camera.count))

    def skip(self, name: str, reason: str, now_ns: int) -> None:
        """The camera lost one picture."""
        camera = self._cameras[name]
        camera.heard_ns, camera.fault, camera.skip_reason = now_ns, reason, reason

    def drop(self, name: str, reason: str) -> None:
        """The camera is out until its next picture."""
        self._cameras[name].awaited, self._cameras[name].fault = False, reason

    def due_ns(self) -> int:
        """When the next set closes, if nothing more arrives."""
        arrivals_ns = [camera.queue[0].arrival_ns for camera in self._cameras.values() if camera.queue]
        awaited = [camera for camera in self._cameras.values() if camera.awaited]
        answered = all(camera.queue or camera.skip_reason for camera in awaited)
        if arrivals_ns:
            return min(arrivals_ns) + (0 if answered else self._timeout_ns)
        if answered:
            return self._closed_ns + (0 if awaited else self._period_ns)
        return max(self._closed_ns, self._last_arrival_ns) + self._period_ns + SILENCE_NS

    def take(self, now_ns: int) -> FrameSet | None:
        for camera in self._cameras.values():
            while camera.queue and (self._is_passed(frame := camera.queue[0].frame) or self._is_stale(frame, now_ns)):
                camera.queue.popleft()
        if now_ns < self.due_ns():
            return None
        for camera in self._cameras.values():
            camera.awaited &= bool(camera.queue or camera.skip_reason)
        taken = self._earliest_moment()
        frames, dropped = {name: each.frame for name, each in taken.items()}, self._count_dropped(taken)
        times_ns = {name: frame.time_ns for name, frame in frames.items()}
        faults = {name: self._reason(camera, now_ns) for name, camera in self._cameras.items() if name not in frames}
        self._move_past(list(frames.values()), now_ns)
        images = {name: frames[name].image for name in self._cameras if name in frames}
        time_ns = mean_ns(times_ns) or self._latest_ns
        return FrameSet(self._number - 1, time_ns, images, dropped_before=dropped, times_ns=times_ns, faults=faults)

    def _earliest_moment(self) -> dict[str, _QueuedFrame]:
        heads = [(name, camera.queue[0]) for name, camera in self._cameras.items() if camera.queue]
        taken: dict[str, _QueuedFrame] = {}
        for name, head in sorted(heads, key=lambda each: each[1].frame.time_ns):
            if not taken:
                self._latency_ns = head.arrival_ns - head.frame.time_ns
            if all(_are_simultaneous(head.frame, other.frame) for other in taken.values()):
                taken[name] = self._cameras[name].queue.popleft()
        return taken

    def _count_dropped(self, taken: dict[str, _QueuedFrame]) -> int:
        """Moments that every one of these cameras took and no set holds, as after a stall of the host."""
        gains = [each.place - self._number - self._cameras[name].lead for name, each in taken.items()]
        dropped = max(min(gains, default=0), 0)
        self._number += dropped
        for name, each in taken.items():
            self._cameras[name].lead = each.place - self._number
        return dropped

    def _move_past(self, frames: list[CameraFrame], now_ns: int) -> None:
        self._number, self._closed_ns = self._number + 1, now_ns
        for camera in self._cameras.values():
            camera.skip_reason = None
        if not frames:
            self._latest_ns = max(now_ns, self._latest_ns + 1)
            return
        self._latest_ns = frames[-1].time_ns
        self._trigger = max([self._trigger] + [frame.trigger for frame in frames if frame.trigger is not None])
        self._floor_ns = frames[0].time_ns + min(frames[0].tolerance_ns, self._period_ns // 2)
        if len(frames) > 1 and all(frame.tolerance_ns >= self._period_ns for frame in frames):
            # Free-running cameras are closest when sets are cut at the widest gap between their phases.
            gap_ns, after_ns = max((b.time_ns - a.time_ns, b.time_ns) for a, b in pairwise(frames))
            outer_gap_ns = self._period_ns - (frames[-1].time_ns - frames[0].time_ns)
            if gap_ns > outer_gap_ns + self._period_ns // 5:
                self._floor_ns = after_ns + self._period_ns - gap_ns // 2

    def _is_passed(self, frame: CameraFrame) -> bool:
        if frame.time_ns <= self._latest_ns:
            return True
        return frame.time_ns < self._floor_ns if frame.trigger is None else frame.trigger <= self._trigger

    def _is_stale(self, frame: CameraFrame, now_ns: int) -> bool:
        return now_ns - frame.time_ns > STALE_NS + 2 * self._period_ns

    def _reason(self, camera: _CameraQueue, now_ns: int) -> str:
        if reason := camera.skip_reason or camera.fault:
            return reason
        if now_ns - camera.heard_ns > FROZEN_NS + 2 * self._period_ns:
            return "frozen: its driver does not answer"
        return "late: it gave no picture of this moment in time"


def _are_simultaneous(one: CameraFrame, other: CameraFrame) -> bool:
    same_trigger = one.trigger is None or other.trigger is None or one.trigger == other.trigger
    return same_trigger and abs(one.time_ns - other.time_ns) < max(one.tolerance_ns, other.tolerance_ns)


class FrameCollector:
    """Where the cameras' threads leave their frames and faults, and frame sets are taken."""

    def __init__(self, names: Iterable[str], period_ns: int) -> None:
        self._synchroniser, self._changed = FrameSynchroniser(names, period_ns, now_ns()), threading.Condition()

    def add(self, name: str, frame: CameraFrame) -> None:
        with self._changed:
            self._synchroniser.add(name, frame, now_ns())
            self._changed.notify()

    def skip(self, name: str, reason: str) -> None:
        with self._changed:
            self._synchroniser.skip(name, reason, now_ns())
            self._changed.notify()

    def drop(self, name: str, reason: str) -> None:
        with self._changed:
            self._synchroniser.drop(name, reason)
            self._changed.notify()

    def take(self, until_ns: int | None) -> FrameSet | None:
        """The next frame set, or None if `until_ns` comes first."""
        while True:
            with self._changed:
                if (frames := self._synchroniser.take(now_ns())) or (until_ns is not None and now_ns() >= until_ns):
                    return frames
                due_ns = self._synchroniser.due_ns()
                left_ns = min(due_ns, until_ns or due_ns) - now_ns()
                if left_ns > WAIT_TICK_NS:
                    self._changed.wait((left_ns - WAIT_TICK_NS) / 1e9)
                    continue
            time.sleep(max(min(left_ns, POLL_NS), 0) / 1e9)
