"""Hands each sample to every stream, without ever waiting for one. Streams live on the event loop."""

import asyncio
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.server.limits import MAX_STREAMS, OverloadError, RateLimiter

MAX_BACKLOG = 600  # samples; ten seconds at 60 Hz
MAX_CARRIED_EVENTS = 2000  # about five minutes of them

StreamType = type[pb.StreamGazeResponse] | type[pb.StreamAnglesResponse]


class EncodedSample:
    """A sample serialised once for each kind of stream, however many clients there are."""

    def __init__(self, sample: pb.Sample) -> None:
        self.time_ns, self.events = sample.time_ns, tuple(sample.events)
        self.wire: dict[StreamType, bytes] = {}
        whole = sample.SerializeToString()
        for stream_type in (pb.StreamGazeResponse, pb.StreamAnglesResponse):
            part = stream_type.FromString(whole)
            part.DiscardUnknownFields()
            self.wire[stream_type] = part.SerializeToString()


class Subscription:
    """One stream's backlog. A sample that is skipped or dropped leaves its events to the next one."""

    def __init__(self, stream_type: StreamType, max_rate_hz: float) -> None:
        self.dropped = 0
        self.changed = asyncio.Event()
        self._type = stream_type
        # The lead absorbs the cameras' jitter.
        self._limiter = RateLimiter(max_rate_hz, lead=0.5) if max_rate_hz else None
        # Each sample follows the events that it carries.
        self._backlog: deque[tuple[Sequence[pb.EyeEvent], EncodedSample]] = deque()
        self._skipped: EncodedSample | None = None
        self._of_skipped: deque[pb.EyeEvent] = deque(maxlen=MAX_CARRIED_EVENTS)
        self._of_dropped: deque[pb.EyeEvent] = deque(maxlen=MAX_CARRIED_EVENTS)

    def offer(self, sample: EncodedSample) -> None:
        if self._skipped:
            self._of_skipped.extend(self._skipped.events)
        self._skipped = sample
        if self._limiter is None or self._limiter.admits(sample.time_ns):
            self._queue(sample)

    def finish(self) -> None:
        if self._skipped and (self._of_skipped or self._skipped.events):
            self._queue(self._skipped)
        self.changed.set()

    def take(self) -> bytes | None:
        if not self._backlog:
            return None
        carried, sample = self._backlog.popleft()
        if not (carried or self.dropped):
            return sample.wire[self._type]
        own = self._type(events=[*self._of_dropped, *carried], dropped_samples=self.dropped)
        self._of_dropped.clear()
        return own.SerializeToString() + sample.wire[self._type]  # protobuf merges messages that are joined

    def _queue(self, sample: EncodedSample) -> None:
        if len(self._backlog) >= MAX_BACKLOG:
            carried, oldest = self._backlog.popleft()
            self._of_dropped.extend((*carried, *oldest.events))
            self.dropped += 1
        self._backlog.append((tuple(self._of_skipped), sample))
        self._of_skipped.clear()
        self._skipped = None
        self.changed.set()


class Broadcast:
    def __init__(self, subscribed: threading.Event | None = None) -> None:
        self.subscribed = subscribed or threading.Event()
        self.closed = False
        self.failure: str | None = None  # why the samples ended, unless they ended well
        self._subscriptions: list[Subscription] = []
        self._dropped_by_closed = 0

    def __len__(self) -> int:
        return len(self._subscriptions)

    @property
    def dropped(self) -> int:
        return self._dropped_by_closed + sum(each.dropped for each in self._subscriptions)

    def publish(self, sample: EncodedSample) -> None:
        for subscription in self._subscriptions:
            subscription.offer(sample)

    def close(self, failure: str | None) -> None:
        if not self.closed:
            self.closed, self.failure = True, failure
            for subscription in self._subscriptions:
                subscription.finish()

    @contextmanager
    def subscription(self, stream_type: StreamType, max_rate_hz: float = 0) -> Iterator[Subscription]:
        if len(self) >= MAX_STREAMS:
            raise OverloadError(f"the server already has its limit of {MAX_STREAMS} streams")
        subscription = Subscription(stream_type, max_rate_hz)
        self._subscriptions.append(subscription)
        self.subscribed.set()
        try:
            yield subscription
        finally:
            self._subscriptions.remove(subscription)
            self._dropped_by_closed += subscription.dropped
