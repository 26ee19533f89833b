"""Turns samples into fixations, saccades and blinks as they arrive."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from cockpit_gaze.api.sample import Event, Movement
from cockpit_gaze.events.fixations import FixationDetector
from cockpit_gaze.events.saccades import CALM_NS, BurstDetector, saccade_of
from cockpit_gaze.events.velocity import MAX_GAP_NS, MS, NoiseMeter, Point, VelocityEstimator, VelocitySample, point_of
from cockpit_gaze.rig import Array

MIN_CLOSED_NS = 30 * MS
MAX_CLOSED_NS = 500 * MS
# Lids open about half as fast as they close.
MAX_CLOSING_NS = 100 * MS
MAX_OPENING_NS = 200 * MS


@dataclass
class Outage:
    """A spell without gaze, which may be a blink. Glimpses of gaze that never settle do not end it."""

    steady_until_ns: int
    start_ns: int
    end_ns: int
    closed_ns: int = 0
    lost_ns: int = 0

    def blink(self, steady_from_ns: int) -> Event | None:
        if self.closed_ns < max(MIN_CLOSED_NS, self.lost_ns) or self.end_ns - self.start_ns > MAX_CLOSED_NS:
            return None
        return Event(
            Movement.BLINK,
            max(self.steady_until_ns, self.start_ns - MAX_CLOSING_NS),
            min(steady_from_ns, self.end_ns + MAX_OPENING_NS),
        )


class Stretch:
    """Finds the fixations and saccades in unbroken gaze.

    Fast movement at either edge is no saccade: half of it is unseen, and beside a blink it is the eyelid's doing.
    """

    def __init__(self, first: Point) -> None:
        self.steady_from_ns = self.steady_until_ns = self.last_ns = first.time_ns
        self.settled = False
        """Whether `steady_from_ns` is final. `steady_until_ns` is, after `finish`."""
        self._velocities, self._bursts = VelocityEstimator(first), BurstDetector()
        self._fixations = FixationDetector(first.time_ns)
        self._free_from_ns = first.time_ns

    def add(self, point: Point, noise_deg: float) -> Iterator[Event]:
        self.last_ns = point.time_ns
        return self._take(self._velocities.add(point, noise_deg), noise_deg)

    def finish(self, end_ns: int, noise_deg: float) -> Iterator[Event]:
        yield from self._take(self._velocities.finish(noise_deg), noise_deg)
        held = self._bursts.held
        self.steady_until_ns = max(self._free_from_ns, held[0].end.time_ns if held else end_ns)
        if self.settled:
            yield from self._fixations.finish(self.steady_until_ns, noise_deg)

    def _take(self, samples: Iterable[VelocitySample], noise_deg: float) -> Iterator[Event]:
        for sample in samples:
            burst, slow = self._bursts.add(sample)
            if burst and not self.settled:
                self.settled, self.steady_from_ns = True, burst[-1].end.time_ns
                self._resume(self.steady_from_ns)
            elif burst and (saccade := saccade_of(burst, noise_deg)) and saccade.end_ns > self._free_from_ns:
                saccade = replace(saccade, start_ns=max(saccade.start_ns, self._free_from_ns))
                yield from self._dwell((part for part in burst if part.end.time_ns < saccade.start_ns), noise_deg)
                yield from self._fixations.finish(saccade.start_ns, noise_deg)
                yield saccade
                self._resume(_at_rest_ns(saccade, burst[-1]))
            elif slow and sample.end.time_ns - self.steady_from_ns >= CALM_NS:
                self.settled = True
            yield from self._dwell(burst + slow, noise_deg)

    def _resume(self, time_ns: int) -> None:
        self._fixations, self._free_from_ns = FixationDetector(time_ns), time_ns

    def _dwell(self, samples: Iterable[VelocitySample], noise_deg: float) -> Iterator[Event]:
        for sample in samples:
            if sample.end.time_ns >= self._free_from_ns:
                yield from self._fixations.add(sample.end, noise_deg)


def _at_rest_ns(saccade: Event, last: VelocitySample) -> int:
    """The wobble after a landing is no part of the fixation, and would pass for pursuit in a short one."""
    wobbles = last.start.time_ns - last.smear_ns >= saccade.end_ns
    return last.end.time_ns - last.smear_ns if wobbles else saccade.end_ns


class EventDetector:
    """Events come in the order of time and never overlap. Pursuit, lost tracking and long closures lie between them."""

    def __init__(self) -> None:
        self._start_afresh()

    def step(
        self,
        time_ns: int,
        direction: Array | None,
        closed: bool,
        eye_position_mm: Array | None = None,
        distance_mm: float | None = None,
    ) -> tuple[Event, ...]:
        """The events that have just become final. A repeated time is passed over, and an earlier one starts afresh.

        `direction` starts at `eye_position_mm`, or else at the rig's origin. So do the events' directions.
        `distance_mm` is that of what the gaze hits, if it is known.
        """
        if time_ns == self._last_ns:
            return ()
        ended = self.finish() if self._last_ns is not None and time_ns < self._last_ns else ()
        point = None if closed else point_of(time_ns, direction, eye_position_mm, distance_mm)
        return (*ended, *self._take(time_ns, point, closed))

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
