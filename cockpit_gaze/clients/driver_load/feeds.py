"""Live inputs. Each stamps its samples on the monitor's clock, and keeps them until they are taken."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from cockpit_gaze.clients import now_ns
from cockpit_gaze.clients.driver_load.drive import Drive, Series

MAX_WAITING = 200_000  # ten seconds of the busiest bus
POLL_S = 0.1
MAX_DRIFT, MAX_JUMP_S = 2e-4, 2.0
_UNIX_AT_ZERO_S = time.time() - now_ns() / 1e9


def clock_s(time_ns: int | None = None) -> float:
    """Unix time, but one that never steps when the machine's clock is set."""
    return _UNIX_AT_ZERO_S + (now_ns() if time_ns is None else time_ns) / 1e9


class SenderClock:
    """Carries a sender's own stamps over to ours, by the quickest delivery so far. Arrival times alone would jitter."""

    def __init__(self) -> None:
        self._offset_s, self._arrived_s, self._quick_s = math.inf, 0.0, 0.0

    def ours(self, stamp_s: float, arrived_s: float) -> float:
        allowed_s = self._offset_s + MAX_DRIFT * (arrived_s - self._arrived_s)
        offset_s, self._arrived_s = arrived_s - stamp_s, arrived_s
        if offset_s < allowed_s + POLL_S:
            self._quick_s = arrived_s
        restarted = offset_s > allowed_s + MAX_JUMP_S or arrived_s - self._quick_s > MAX_JUMP_S  # or it had paused
        self._offset_s = offset_s if restarted else min(offset_s, allowed_s)
        return stamp_s + self._offset_s


class Feed(AbstractContextManager["Feed"]):
    """`_receive` runs on a thread of its own, and `_signals` on the monitor's."""

    targets: tuple[str, ...] = ()

    def __init__(self) -> None:
        self._waiting: deque[Any] = deque(maxlen=MAX_WAITING)
        self._closing, self._failure = threading.Event(), list[Exception]()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(5)

    def take(self) -> list[Mapping[str, Series]]:
        if self._failure:
            raise self._failure[0]
        return self._signals([self._waiting.popleft() for _ in range(len(self._waiting))])

    def notes(self) -> list[str]:
        return []

    def _run(self) -> None:
        try:
            for item in self._receive():
                self._waiting.append(item)
        except Exception as error:
            self._failure.append(error)

    def _receive(self) -> Iterator[Any]:
        raise NotImplementedError

    def _signals(self, items: list[Any]) -> list[Mapping[str, Series]]:
        return items


def series_of(rows: Iterable[tuple[float, Mapping[str, float | None]]]) -> dict[str, Series]:
    pairs = defaultdict(list)
    for time_s, values in rows:
        for name, value in values.items():
            pairs[name].append((time_s, value))
    return {name: Series(*np.array(each, float).T) for name, each in pairs.items()}


class ReplayFeed(Feed):
    """Plays a drive once, from now."""

    def __init__(self, drive: Drive) -> None:
        self._drive, self.targets = drive, drive.targets
        super().__init__()

    def _receive(self) -> Iterator[Mapping[str, Series]]:
        shift_s, sent = clock_s() - self._drive.span_s[0], dict.fromkeys(self._drive.signals, 0)
        while not self._closing.wait(POLL_S / 2):
            due = {}
            for name, series in self._drive.signals.items():
                part = slice(sent[name], int(np.searchsorted(series.time_s, clock_s() - shift_s)))
                due[name], sent[name] = Series(series.time_s[part] + shift_s, series.values[part]), part.stop
            yield due
