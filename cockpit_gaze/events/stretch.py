"""Finds the fixations and saccades in an unbroken stretch of gaze."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cockpit_gaze.api.event import Event
from cockpit_gaze.events.bursts import CALM_NS, BurstFinder
from cockpit_gaze.events.fixations import FixationFinder
from cockpit_gaze.events.point import Point
from cockpit_gaze.events.saccades import saccade_of
from cockpit_gaze.events.strides import Speedometer, Stride


class Stretch:
    """Fast movement at either edge is no saccade: half of it is unseen, and beside a blink it is the eyelid's doing."""

    def __init__(self, first: Point) -> None:
        self.steady_from_ns = self.steady_until_ns = self.last_ns = first.time_ns
        self.settled = False
        """Whether `steady_from_ns` is final. `steady_until_ns` is, after `finish`."""
        self._speedometer, self._bursts = Speedometer(first), BurstFinder()
        self._fixations = FixationFinder(first.time_ns)
        self._free_from_ns = first.time_ns

    def add(self, point: Point, noise_deg: float) -> Iterator[Event]:
        self.last_ns = point.time_ns
        return self._take(self._speedometer.add(point, noise_deg), noise_deg)

    def finish(self, end_ns: int, noise_deg: float) -> Iterator[Event]:
        yield from self._take(self._speedometer.finish(noise_deg), noise_deg)
        held = self._bursts.held
        self.steady_until_ns = max(self._free_from_ns, held[0].end.time_ns if held else end_ns)
        if self.settled:
            yield from self._fixations.finish(self.steady_until_ns, noise_deg)

    def _take(self, strides: Iterable[Stride], noise_deg: float) -> Iterator[Event]:
        for stride in strides:
            burst, slow = self._bursts.add(stride)
            if burst and not self.settled:
                self.settled, self.steady_from_ns = True, burst[-1].end.time_ns
                self._resume(self.steady_from_ns)
            elif burst and (saccade := saccade_of(burst, noise_deg)) and saccade.end_ns > self._free_from_ns:
                saccade = replace(saccade, start_ns=max(saccade.start_ns, self._free_from_ns))
                yield from self._dwell((part for part in burst if part.end.time_ns < saccade.start_ns), noise_deg)
                yield from self._fixations.finish(saccade.start_ns, noise_deg)
                yield saccade
                self._resume(_at_rest_ns(saccade, burst[-1]))
            elif slow and stride.end.time_ns - self.steady_from_ns >= CALM_NS:
                self.settled = True
            yield from self._dwell(burst + slow, noise_deg)

    def _resume(self, time_ns: int) -> None:
        self._fixations, self._free_from_ns = FixationFinder(time_ns), time_ns

    def _dwell(self, strides: Iterable[Stride], noise_deg: float) -> Iterator[Event]:
        for stride in strides:
            if stride.end.time_ns >= self._free_from_ns:
                yield from self._fixations.add(stride.end, noise_deg)


def _at_rest_ns(saccade: Event, last: Stride) -> int:
    """The wobble after a landing is no part of the fixation, and would pass for pursuit in a short one."""
    wobbles = last.start.time_ns - last.smear_ns >= saccade.end_ns
    return last.end.time_ns - last.smear_ns if wobbles else saccade.end_ns
