"""The interface of a live camera, and the triggers that the host gives it."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, Protocol

from cockpit_gaze.capture.bandwidth import CameraLink
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

FaultKind = Literal["unplugged", "busy", "frozen", "incomplete", "failing"]
ACTION_LEAD_NS = 10_000_000  # for the command to reach every camera before it is due
SAME_CLOCK_NS = 2_000_000


class CameraError(GazeError):
    def __init__(self, label: str, kind: FaultKind, cause: str) -> None:
        super().__init__(f"{label}: {cause}")
        self.kind, self.reason = kind, f"{kind}: {cause}"


@dataclass(frozen=True, eq=False)
class CameraFrame:
    image: Array
    time_ns: int  # when the exposure began, on the host's clock
    tolerance_ns: int  # pictures that are this far apart are of different moments
    trigger: int | None = None  # the number of the software trigger that it answers
    skipped: int = 0  # pictures that it replaced in the driver before they were read


@dataclass(frozen=True)
class CameraInfo:
    """What an open camera says of itself. What it does not say is None."""

    model: str
    link: CameraLink | None = None
    exposure_us: float | None = None
    has_clock: bool = False
    ptp_state: str | None = None
    ptp_locked: bool = False


class CameraDevice(Protocol):
    """Open from the moment that it is made. One thread makes it, uses it and closes it."""

    info: CameraInfo

    def start(self) -> None: ...

    def read(self, timeout_s: float) -> CameraFrame | None:
        """The next picture, or None if none was asked for in that time. A lost one is a `CameraError`."""

    def close(self) -> None: ...


class ActionReceiver(Protocol):
    """Neither method talks to the camera, so a camera that hangs holds up no other."""

    group: tuple[str, int]  # the subnet and the key: one command reaches all who share them

    def ptp_ns(self, host_ns: int) -> int | None:
        """None unless its clock is locked."""

    def send(self, ptp_ns: int | None) -> None: ...


class Triggers:
    """Each camera's own thread gives its software trigger, since that call blocks if the camera is gone."""

    def __init__(self, period_ns: int) -> None:
        self.period_ns = period_ns
        self._changed = threading.Condition()
        self._number, self._fired_ns, self._closed = -1, 0, False
        self._receivers: set[ActionReceiver] = set()

    def fire(self) -> None:
        with self._changed:
            self._number, self._fired_ns = self._number + 1, now_ns()
            self._changed.notify_all()
            groups = defaultdict[tuple[str, int], list[ActionReceiver]](list)
            for receiver in self._receivers:
                groups[receiver.group].append(receiver)
        action_ns = now_ns() + min(ACTION_LEAD_NS, self.period_ns // 2)
        for receivers in groups.values():
            # A camera on another clock would wait for years, or not at all; an unscheduled command reaches it too.
            times_ns = [time_ns for each in receivers if (time_ns := each.ptp_ns(action_ns)) is not None]
            agreed = len(times_ns) == len(receivers) and max(times_ns) - min(times_ns) < SAME_CLOCK_NS
            receivers[0].send(times_ns[0] if agreed else None)

    def wait(self, after: int, timeout_s: float) -> int | None:
        """The number of a trigger later than `after` that it is not too late to follow."""

        def is_open() -> bool:
            return self._number > after and now_ns() - self._fired_ns < self.period_ns // 2

        with self._changed:
            is_due = self._changed.wait_for(lambda: self._closed or is_open(), timeout_s)
            return self._number if is_due and not self._closed else None

    def join(self, receiver: ActionReceiver) -> None:
        with self._changed:
            self._receivers.add(receiver)

    def leave(self, receiver: ActionReceiver) -> None:
        with self._changed:
            self._receivers.discard(receiver)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
