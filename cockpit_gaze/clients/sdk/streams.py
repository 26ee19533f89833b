"""The time of a stream's samples on this machine's clock, their age, and the gaps between them."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from cockpit_gaze.api.sample import Event, Gap, Sample
from cockpit_gaze.api.wire import from_message

MAX_AGE_S = 0.25
MAX_CARRIED_EVENTS = 2000

now_ns = time.perf_counter_ns


class Probe(NamedTuple):
    sent_ns: int
    server_ns: int
    received_ns: int

    @property
    def round_trip_ns(self) -> int:
        return self.received_ns - self.sent_ns

    @property
    def offset_ns(self) -> int:
        return self.server_ns - (self.sent_ns + self.received_ns) // 2


@dataclass(frozen=True)
class ClockOffset:
    """How the server's clock stands to this machine's."""

    offset_ns: int
    """The server's clock less `now_ns`, from the quickest probe. It is wrong by at most half of `round_trip_ns`."""
    spread_ns: int
    """The standard deviation of all the probes' offsets."""
    round_trip_ns: int
    measured_ns: int
    run_id: str

    @classmethod
    def of(cls, probes: Sequence[Probe], run_id: str) -> Self:
        best = min(probes, key=lambda probe: probe.round_trip_ns)
        spread_ns = round(statistics.pstdev(probe.offset_ns - best.offset_ns for probe in probes))
        return cls(best.offset_ns, spread_ns, best.round_trip_ns, best.received_ns, run_id)

    def drift_ppm(self, earlier: "ClockOffset") -> float:
        """How much faster the server's clock runs. Measure minutes apart, or the round trips' noise swamps it."""
        return 1e6 * (self.offset_ns - earlier.offset_ns) / (self.measured_ns - earlier.measured_ns)


class StreamState:
    """What a stream knows between its samples: their age, and what was lost. It does no I/O."""

    def __init__(self, rate_hz: float | None, max_age_s: float, fresh_only: bool) -> None:
        self.rate_hz, self._max_age_s, self._fresh_only = rate_hz, max_age_s, fresh_only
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

    def sample(self, message: Any, clock: ClockOffset, now_ns: int) -> Sample | None:
        """The message as a sample, or None if it is left out as stale. Its events then go with the next."""
        self._count_losses(message, clock.run_id)
        self._last, self._run_id, self._down_since_ns = message, clock.run_id, None
        self._events.extend(from_message(Event, event) for event in message.events)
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
        return Sample.of(message, events=events, local_time_ns=local_time_ns, age_s=age_s, stale=stale, gap=gap)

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


class Newest:
    """Reads a `GazeClient`'s stream on a thread of its own, until the stream ends or the client is closed."""

    def __init__(self, samples: Iterator[Sample]) -> None:
        self._sample: Sample | None = None
        self._failure: Exception | None = None
        threading.Thread(target=self._read, args=(samples,), name="newest", daemon=True).start()

    def get(self, max_age_s: float = MAX_AGE_S) -> Sample | None:
        """Never waits. None if there is no sample that young, as while the service is away or hangs."""
        if self._failure:
            raise self._failure
        if (sample := self._sample) and (age_s := (now_ns() - sample.local_time_ns) / 1e9) <= max_age_s:
            return replace(sample, age_s=age_s, stale=False)
        return None

    def _read(self, samples: Iterator[Sample]) -> None:
        try:
            for sample in samples:
                self._sample = sample
        except Exception as error:
            self._failure = error
