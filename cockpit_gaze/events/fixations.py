"""Gathers the slow gaze between two saccades into fixations."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from cockpit_gaze.api.event import Event, Movement
from cockpit_gaze.events.point import MS, Point, length
from cockpit_gaze.events.pursuit import drift_deg, pursued
from cockpit_gaze.rig import Angles

MIN_FIXATION_NS = 50 * MS
WINDOW_NS = 600 * MS
JUDGE_EVERY_NS = 100 * MS
CREEP_DEG = 2.0


class FixationFinder:
    """Judges each sample by the window around it. Those near either end share the nearest full window."""

    def __init__(self, start_ns: int) -> None:
        self._window: deque[Point] = deque()
        self._judged_ns = start_ns
        self._start_ns: int | None = start_ns
        self._sum_deg, self._parallax_sum_deg, self._count = np.zeros(3), np.zeros(3), 0

    def add(self, point: Point, noise_deg: float) -> Iterator[Event]:
        self._window.append(point)
        if point.time_ns - self._window[0].time_ns >= WINDOW_NS:
            yield from self._judge(point.time_ns - (WINDOW_NS - JUDGE_EVERY_NS) // 2, noise_deg)
            while point.time_ns - self._window[0].time_ns > WINDOW_NS - JUDGE_EVERY_NS:
                self._window.popleft()

    def finish(self, end_ns: int, noise_deg: float) -> Iterator[Event]:
        if self._window:
            yield from self._judge(end_ns, noise_deg)
        yield from self._end_fixation(end_ns)

    def _judge(self, until_ns: int, noise_deg: float) -> Iterator[Event]:
        places_deg = np.array([point.place_deg for point in self._window])
        moving = pursued(np.array([point.time_ns for point in self._window]), places_deg, noise_deg)
        # A creep too slow for pursuit must not stretch one fixation across a screen.
        crept_deg = length(places_deg.mean(axis=0) - self._sum_deg / self._count) if self._count else 0
        if crept_deg > max(CREEP_DEG, drift_deg(noise_deg)) and not moving.any():
            yield from self._end_fixation(self._judged_ns)
            self._start_ns = self._judged_ns
        for point, is_pursuit in zip(self._window, moving.tolist(), strict=True):
            if not self._judged_ns <= point.time_ns < until_ns:
                continue
            if is_pursuit:
                yield from self._end_fixation(point.time_ns)
            else:
                self._start_ns = point.time_ns if self._start_ns is None else self._start_ns
                self._sum_deg += point.place_deg
                self._parallax_sum_deg += point.parallax_deg
                self._count += 1
        self._judged_ns = until_ns

    def _end_fixation(self, end_ns: int) -> Iterator[Event]:
        if self._count and self._start_ns is not None and end_ns - self._start_ns >= MIN_FIXATION_NS:
            gaze = Angles.of_direction(self._sum_deg + self._parallax_sum_deg)
            yield Event(Movement.FIXATION, self._start_ns, end_ns, gaze)
        self._start_ns, self._sum_deg, self._parallax_sum_deg, self._count = None, np.zeros(3), np.zeros(3), 0
