"""The triggers that the host gives: software triggers, and GigE action commands."""

import threading
from collections import defaultdict
from typing import Protocol

from cockpit_gaze.capture.feed import now_ns

ACTION_LEAD_NS = 10_000_000  # for the command to reach every camera before it is due
SAME_CLOCK_NS = 2_000_000


class ActionListener(Protocol):
    """Neither method talks to the camera, so a camera that hangs holds up no other."""

    audience: tuple[str, int]  # the subnet and the key: one command reaches all who share them

    def ptp_ns(self, host_ns: int) -> int | None:
        """None unless its clock is locked."""

    def send(self, ptp_ns: int | None) -> None: ...


class Triggers:
    """Each camera's own thread gives its software trigger, since that call blocks if the camera is gone."""

    def __init__(self, period_ns: int) -> None:
        self.period_ns = period_ns
        self._changed = threading.Condition()
        self._number, self._fired_ns, self._closed = -1, 0, False
        self._listeners: set[ActionListener] = set()

    def fire(self) -> None:
        with self._changed:
            self._number, self._fired_ns = self._number + 1, now_ns()
            self._changed.notify_all()
            audiences = defaultdict[tuple[str, int], list[ActionListener]](list)
            for listener in self._listeners:
                audiences[listener.audience].append(listener)
        action_ns = now_ns() + min(ACTION_LEAD_NS, self.period_ns // 2)
        for listeners in audiences.values():
            # A camera on another clock would wait for years, or not at all; an unscheduled command reaches it too.
            times_ns = [time_ns for each in listeners if (time_ns := each.ptp_ns(action_ns)) is not None]
            agreed = len(times_ns) == len(listeners) and max(times_ns) - min(times_ns) < SAME_CLOCK_NS
            listeners[0].send(times_ns[0] if agreed else None)

    def wait(self, after: int, timeout_s: float) -> int | None:
        """The number of a trigger later than `after` that it is not too late to follow."""

        def is_open() -> bool:
            return self._number > after and now_ns() - self._fired_ns < self.period_ns // 2

        with self._changed:
            is_due = self._changed.wait_for(lambda: self._closed or is_open(), timeout_s)
            return self._number if is_due and not self._closed else None

    def join(self, listener: ActionListener) -> None:
        with self._changed:
            self._listeners.add(listener)

    def leave(self, listener: ActionListener) -> None:
        with self._changed:
            self._listeners.discard(listener)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
