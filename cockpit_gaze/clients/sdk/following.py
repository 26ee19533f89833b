"""What a stream knows between its samples: their age, what was lost, and whether to reconnect. It does no I/O."""

from collections import deque
from typing import Any, Generic, TypeVar

from cockpit_gaze.api.event import Event
from cockpit_gaze.clients.sdk.clock import ClockOffset
from cockpit_gaze.clients.sdk.samples import Gap, Sample, event_of

MAX_AGE_S = 0.25
MAX_CARRIED_EVENTS = 2000

Kind = TypeVar("Kind", bound=Sample)


class Following(Generic[Kind]):
    def __init__(self, kind: type[Kind], rate_hz: float | None, max_age_s: float, fresh_only: bool) -> None:
        self.kind, self.rate_hz, self._max_age_s, self._fresh_only = kind, rate_hz, max_age_s, fresh_only
        self._last: Any = None  # the latest message, whether or not it was handed over
        self._run_id: str | None = None
        self._handed_ns: int | None = None
        self._events: deque[Event] = deque(maxlen=MAX_CARRIED_EVENTS)
        self._lost_samples: int | None = 0
        self._lost_frame_sets: int | None = 0
        self._reconnected = False
        self._down_since_ns: int | None = None

    def lost_connection(self, now_ns: int) -> float:
        """Returns the seconds since the first failure after the latest sample."""
        if self._down_since_ns is None:
            self._down_since_ns = now_ns
        return (now_ns - self._down_since_ns) / 1e9

    @property
    def down(self) -> bool:
        return self._down_since_ns is not None

    def sample(self, message: Any, clock: ClockOffset, now_ns: int) -> Kind | None:
        """None for one that is held back as stale. Its events go with the next."""
        self._count_losses(message, clock.run_id)
        self._last, self._run_id, self._down_since_ns = message, clock.run_id, None
        self._events.extend(map(event_of, message.events))
        local_time_ns = message.time_ns + message.late_ns - clock.offset_ns
        age_s = (now_ns - local_time_ns) / 1e9
        stale = age_s > self._max_age_s
        if stale and self._fresh_only:
            self._lose(1, 0)
            return None
        gap = None
        if self._reconnected or (self._lost_samples, self._lost_frame_sets) != (0, 0):
            duration_s = 0.0 if self._handed_ns is None else (local_time_ns - self._handed_ns) / 1e9
            gap = Gap(duration_s, self._lost_samples, self._lost_frame_sets, self._reconnected)
        events = tuple(self._events)
        self._events.clear()
        self._handed_ns, self._lost_samples, self._lost_frame_sets, self._reconnected = local_time_ns, 0, 0, False
        return self.kind.of(message, events=events, local_time_ns=local_time_ns, age_s=age_s, stale=stale, gap=gap)

    def _count_losses(self, message: Any, run_id: str) -> None:
        self._reconnected |= self.down
        if self._last is None:
            self._lose(None if self.down else message.dropped_samples, 0)
        elif run_id != self._run_id:
            self._lose(None, None)
        else:
            samples = message.dropped_samples - self._last.dropped_samples
            if self.down:
                samples = None if self.rate_hz else message.sequence - self._last.sequence - 1
            self._lose(samples, message.dropped_frame_sets - self._last.dropped_frame_sets)

    def _lose(self, samples: int | None, frame_sets: int | None) -> None:
        self._lost_samples = _sum(self._lost_samples, samples)
        self._lost_frame_sets = _sum(self._lost_frame_sets, frame_sets)


def _sum(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second
