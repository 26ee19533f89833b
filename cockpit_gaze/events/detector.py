"""Turns samples into events as they arrive."""

from collections.abc import Iterator

from cockpit_gaze.api.event import Event
from cockpit_gaze.events.blinks import MIN_CLOSED_NS, Outage
from cockpit_gaze.events.noise import NoiseMeter
from cockpit_gaze.events.point import MAX_GAP_NS, Point, point_of
from cockpit_gaze.events.stretch import Stretch
from cockpit_gaze.rig import Array


class EventDetector:
    """Events come in the order of time and never overlap. Pursuit, lost tracking and long closures lie between them."""

    def __init__(self) -> None:
        self._start_afresh()

    def step(
        self, time_ns: int, direction: Array | None, closed: bool, eye_position_mm: Array | None = None
    ) -> tuple[Event, ...]:
        """The events that have just become final. A repeated time is passed over, and an earlier one starts afresh.

        `direction` starts at `eye_position_mm`, or else at the rig's origin. So do the events' directions.
        """
        if time_ns == self._last_ns:
            return ()
        ended = self.finish() if self._last_ns is not None and time_ns < self._last_ns else ()
        return (*ended, *self._take(time_ns, None if closed else point_of(time_ns, direction, eye_position_mm), closed))

    def finish(self) -> tuple[Event, ...]:
        """The events that were still open. The detector is then as new."""
        events = list(self._end_stretch())
        if self._outage and self._missing_from_ns is None and (blink := self._outage.blink(self._outage.end_ns)):
            events.append(blink)
        self._start_afresh()
        return tuple(events)

    def _start_afresh(self) -> None:
        self._noise = NoiseMeter()
        self._stretch: Stretch | None = None
        self._outage: Outage | None = None
        self._last_ns: int | None = None
        self._missing_from_ns: int | None = None
        self._closed_ns, self._was_closed = 0, False

    def _take(self, time_ns: int, point: Point | None, closed: bool) -> Iterator[Event]:
        if self._last_ns is not None and time_ns - self._last_ns <= MAX_GAP_NS:
            if self._was_closed:
                self._closed_ns += time_ns - self._last_ns
            if not point and self._missing_from_ns is None:
                self._missing_from_ns = time_ns
        elif self._missing_from_ns is None:
            self._missing_from_ns = self._last_ns
        self._last_ns, self._was_closed = time_ns, closed
        if self._stretch and (self._closed_ns >= MIN_CLOSED_NS or time_ns - self._stretch.last_ns > MAX_GAP_NS):
            yield from self._end_stretch()
        if point:
            yield from self._see(point)

    def _see(self, point: Point) -> Iterator[Event]:
        self._noise.add(point)
        if self._stretch:
            events = list(self._stretch.add(point, self._noise.noise_deg))
            yield from self._blink(self._stretch)
            yield from events
        else:
            self._stretch = Stretch(point)
            if self._outage and self._missing_from_ns is not None:
                self._outage.end_ns = point.time_ns
                self._outage.closed_ns += self._closed_ns
                self._outage.lost_ns += point.time_ns - self._missing_from_ns - self._closed_ns
        self._missing_from_ns, self._closed_ns = None, 0

    def _end_stretch(self) -> Iterator[Event]:
        stretch, self._stretch = self._stretch, None
        if not stretch:
            return
        end_ns = stretch.last_ns if self._missing_from_ns is None else self._missing_from_ns
        events = list(stretch.finish(end_ns, self._noise.noise_deg))
        yield from self._blink(stretch)
        yield from events
        if stretch.settled:
            self._outage = Outage(stretch.steady_until_ns, end_ns, end_ns)

    def _blink(self, after: Stretch) -> Iterator[Event]:
        if self._outage and after.settled:
            outage, self._outage = self._outage, None
            if blink := outage.blink(after.steady_from_ns):
                yield blink
