"""Estimates the samples' jitter from the signal itself."""

import math
from bisect import bisect_left, insort
from collections import deque

from cockpit_gaze.events.point import MAX_GAP_NS, MS, Point, length

UNKNOWN_DEG = 1.5
FLOOR_DEG = 0.01
SWITCH_RATIO = 2.0


class NoiseMeter:
    """Measures how far each sample is from the line through its neighbours, which pursuit does not change."""

    def __init__(self) -> None:
        self.noise_deg = UNKNOWN_DEG
        """The standard deviation along one axis."""
        self._points: deque[Point] = deque(maxlen=3)
        # Low quantiles, since at 25 Hz saccades touch a third of all samples.
        self._usual = _Spread(quantile=0.4, span_ns=1500 * MS, least=40)
        self._recent = _Spread(quantile=0.25, span_ns=150 * MS, least=10)

    def add(self, point: Point) -> None:
        if self._points and point.time_ns - self._points[-1].time_ns > MAX_GAP_NS:
            self._points.clear()
        self._points.append(point)
        if len(self._points) < 3:
            return
        first, middle, last = self._points
        share = (middle.time_ns - first.time_ns) / (last.time_ns - first.time_ns)
        miss_deg = length(first.place_deg * (1 - share) + last.place_deg * share - middle.place_deg)
        miss_deg /= math.hypot(1, share, 1 - share)
        self._usual.add(point.time_ns, miss_deg)
        self._recent.add(point.time_ns, miss_deg)
        recent_deg = self._recent.deviation_deg()
        if recent_deg > SWITCH_RATIO * self._usual.deviation_deg():
            self._usual.keep(len(self._recent))
        # Too low an estimate invents saccades, so one from few samples is raised.
        self.noise_deg = max(self._usual.deviation_deg() * (1 + 3 / len(self._usual)), recent_deg)


class _Spread:
    """A moving quantile of distances, scaled by Rayleigh's distribution to one axis's standard deviation."""

    def __init__(self, quantile: float, span_ns: int, least: int) -> None:
        self._quantile, self._span_ns, self._least = quantile, span_ns, least
        self._scale = 1 / math.sqrt(-2 * math.log(1 - quantile))
        self._by_time: deque[tuple[int, float]] = deque()
        self._by_size: list[float] = []

    def __len__(self) -> int:
        return len(self._by_size)

    def add(self, time_ns: int, distance_deg: float) -> None:
        self._by_time.append((time_ns, distance_deg))
        insort(self._by_size, distance_deg)
        while len(self._by_size) > self._least and time_ns - self._by_time[0][0] > self._span_ns:
            self.keep(len(self._by_size) - 1)

    def keep(self, newest: int) -> None:
        while len(self._by_size) > newest:
            del self._by_size[bisect_left(self._by_size, self._by_time.popleft()[1])]

    def deviation_deg(self) -> float:
        return max(FLOOR_DEG, self._scale * self._by_size[int(self._quantile * len(self._by_size))])
