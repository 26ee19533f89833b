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

# MERGED Groups the pictures that cameras deliver, each in its own time, into frame sets. Time is an argument.

GRACE_NS = 50_000_000  # on top of a frame period, for which a set waits for a working camera
SILENCE_NS = 250_000_000  # likewise, before working cameras that all say nothing give an empty set
START_NS = 2_000_000_000
STALE_NS = 500_000_000
FROZEN_NS = 1_000_000_000
QUEUED_SHOTS = 4


class _Queued(NamedTuple):
    shot: CameraFrame
    arrival_ns: int
    place: int  # among all the pictures that its camera took


@dataclass
class _Lane:
    heard_ns: int
    queue: deque[_Queued] = field(default_factory=lambda: deque(maxlen=QUEUED_SHOTS))
    count: int = -1
    lead: int = 0  # of its count over the set's number, when it was last in a set
    awaited: bool = True
    fault: str | None = None  # until its next picture
    excuse: str | None = None  # for the next set alone


class FrameSynchroniser:
    """A camera that misses a set is not waited for again until it has shown that it keeps up."""

    def __init__(self, names: Iterable[str], period_ns: int, now_ns: int) -> None:
        self._lanes = {name: _Lane(now_ns + START_NS) for name in names}
        self._period_ns, self._patience_ns = period_ns, period_ns + GRACE_NS
        self._number, self._trigger = 0, -1
        self._closed_ns, self._stirred_ns = now_ns, now_ns + START_NS
        self._latest_ns = self._floor_ns = 0
        self._latency_ns = 0

    def add(self, name: str, shot: CameraFrame, now_ns: int) -> None:
        lane = self._lanes[name]
        alone = not any(other.awaited for other in self._lanes.values() if other is not lane)
        lane.heard_ns, lane.fault, lane.count = now_ns, None, lane.count + 1 + shot.skipped
        lane.awaited = not self._is_stale(shot, now_ns) and (
            alone or not self._is_passed(shot) or now_ns - shot.time_ns < self._latency_ns + self._patience_ns
        )
        if lane.awaited:
            self._stirred_ns = now_ns
            lane.queue.append(_Queued(shot, now_ns, lane.count))

    def skip(self, name: str, reason: str, now_ns: int) -> None:
        """The camera lost one picture."""
        lane = self._lanes[name]
        lane.heard_ns, lane.fault, lane.excuse = now_ns, reason, reason

    def drop(self, name: str, reason: str) -> None:
        """The camera is out until its next picture."""
        self._lanes[name].awaited, self._lanes[name].fault = False, reason

    def due_ns(self) -> int:
        """When the next set closes, if nothing more arrives."""
        arrivals_ns = [lane.queue[0].arrival_ns for lane in self._lanes.values() if lane.queue]
        awaited = [lane for lane in self._lanes.values() if lane.awaited]
        answered = all(lane.queue or lane.excuse for lane in awaited)
        if arrivals_ns:
            return min(arrivals_ns) + (0 if answered else self._patience_ns)
        if answered:
            return self._closed_ns + (0 if awaited else self._period_ns)
        return max(self._closed_ns, self._stirred_ns) + self._period_ns + SILENCE_NS

    def take(self, now_ns: int) -> FrameSet | None:
        for lane in self._lanes.values():
            while lane.queue and (self._is_passed(shot := lane.queue[0].shot) or self._is_stale(shot, now_ns)):
                lane.queue.popleft()
        if now_ns < self.due_ns():
            return None
        for lane in self._lanes.values():
            lane.awaited &= bool(lane.queue or lane.excuse)
        taken = self._earliest_moment()
        shots, dropped = {name: each.shot for name, each in taken.items()}, self._count_dropped(taken)
        times_ns = {name: shot.time_ns for name, shot in shots.items()}
        faults = {name: self._reason(lane, now_ns) for name, lane in self._lanes.items() if name not in shots}
        self._move_past(list(shots.values()), now_ns)
        images = {name: shots[name].image for name in self._lanes if name in shots}
        time_ns = mean_ns(times_ns) or self._latest_ns
        return FrameSet(self._number - 1, time_ns, images, dropped_before=dropped, times_ns=times_ns, faults=faults)

    def _earliest_moment(self) -> dict[str, _Queued]:
        heads = [(name, lane.queue[0]) for name, lane in self._lanes.items() if lane.queue]
        taken: dict[str, _Queued] = {}
        for name, head in sorted(heads, key=lambda each: each[1].shot.time_ns):
            if not taken:
                self._latency_ns = head.arrival_ns - head.shot.time_ns
            if all(_go_together(head.shot, other.shot) for other in taken.values()):
                taken[name] = self._lanes[name].queue.popleft()
        return taken

    def _count_dropped(self, taken: dict[str, _Queued]) -> int:
        """Moments that every one of these cameras took and no set holds, as after a stall of the host."""
        gains = [each.place - self._number - self._lanes[name].lead for name, each in taken.items()]
        dropped = max(min(gains, default=0), 0)
        self._number += dropped
        for name, each in taken.items():
            self._lanes[name].lead = each.place - self._number
        return dropped

    def _move_past(self, shots: list[CameraFrame], now_ns: int) -> None:
        self._number, self._closed_ns = self._number + 1, now_ns
        for lane in self._lanes.values():
            lane.excuse = None
        if not shots:
            self._latest_ns = max(now_ns, self._latest_ns + 1)
            return
        self._latest_ns = shots[-1].time_ns
        self._trigger = max([self._trigger] + [shot.trigger for shot in shots if shot.trigger is not None])
        self._floor_ns = shots[0].time_ns + min(shots[0].reach_ns, self._period_ns // 2)
        if len(shots) > 1 and all(shot.reach_ns >= self._period_ns for shot in shots):
            # Free-running cameras are closest when sets are cut at the widest gap between their phases.
            gap_ns, after_ns = max((b.time_ns - a.time_ns, b.time_ns) for a, b in pairwise(shots))
            outer_gap_ns = self._period_ns - (shots[-1].time_ns - shots[0].time_ns)
            if gap_ns > outer_gap_ns + self._period_ns // 5:
                self._floor_ns = after_ns + self._period_ns - gap_ns // 2

    def _is_passed(self, shot: CameraFrame) -> bool:
        if shot.time_ns <= self._latest_ns:
            return True
        return shot.time_ns < self._floor_ns if shot.trigger is None else shot.trigger <= self._trigger

    def _is_stale(self, shot: CameraFrame, now_ns: int) -> bool:
        return now_ns - shot.time_ns > STALE_NS + 2 * self._period_ns

    def _reason(self, lane: _Lane, now_ns: int) -> str:
        if reason := lane.excuse or lane.fault:
            return reason
        if now_ns - lane.heard_ns > FROZEN_NS + 2 * self._period_ns:
            return "frozen: its driver does not answer"
        return "late: it gave no picture of this moment in time"


def _go_together(one: CameraFrame, other: CameraFrame) -> bool:
    same_trigger = one.trigger is None or other.trigger is None or one.trigger == other.trigger
    return same_trigger and abs(one.time_ns - other.time_ns) < max(one.reach_ns, other.reach_ns)


# MERGED Where the cameras' threads leave their pictures and faults, and frame sets are collected.

# Windows rounds a wait on a lock up to 15.6 ms, which would turn 60 triggers a second into 51. Its sleep is finer.
WINDOWS_TICK_NS, NAP_NS = 16_000_000, 1_000_000
WAIT_TICK_NS = WINDOWS_TICK_NS if sys.platform == "win32" else 0


class FrameCollector:
    def __init__(self, names: Iterable[str], period_ns: int) -> None:
        self._grouper, self._changed = FrameSynchroniser(names, period_ns, now_ns()), threading.Condition()

    def add(self, name: str, shot: CameraFrame) -> None:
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
