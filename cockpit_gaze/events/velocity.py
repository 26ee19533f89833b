"""Gaze points on a sphere, their noise, and their angular velocity, smoothed no more than that noise demands."""

import math
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cockpit_gaze.rig import Array

RADIUS_DEG = math.degrees(1)
MS = 1_000_000
MAX_GAP_NS = 100 * MS
"""Two directions that are further apart in time say nothing about each other. It spans one lost frame at 25 Hz."""
REACH_MM = 700.0
"""The usual distance of a screen. Saccades are found at this one distance, since the real one jumps at every edge."""
_NO_PARALLAX = np.zeros(3)

UNKNOWN_DEG = 1.5
FLOOR_DEG = 0.01
SWITCH_RATIO = 2.0

FAST_DEG_S = 20.0
NOISE_SIGMAS = 4.2
MIN_WINDOW_NS = 6 * MS
MAX_WINDOW_NS = 100 * MS
PURSUIT_MEMORY_S = 0.12


class Point(NamedTuple):
    """A direction on a sphere whose arcs are degrees, so that small angles are distances and yaw has no seam."""

    time_ns: int
    position_deg: Array
    """As seen from the rig's origin, so it holds still while the head travels and the eyes stay on a target."""
    parallax_deg: Array = _NO_PARALLAX
    """Added to the position, it gives the gaze from the eyes."""
    parallax_share: float = 0.0
    """How much of the parallax to add for a target at its real distance: 0 at `REACH_MM`, and 1 at infinity."""


def point_of(
    time_ns: int, direction: Array | None, eye_position_mm: Array | None = None, distance_mm: float | None = None
) -> Point | None:
    if direction is None or not 0 < (norm := length(direction)) < math.inf:
        return None
    gaze_deg = direction.astype(float) * (RADIUS_DEG / norm)
    if eye_position_mm is None:
        return Point(time_ns, gaze_deg)
    target_mm = eye_position_mm + gaze_deg * (REACH_MM / RADIUS_DEG)
    position_deg = target_mm * (RADIUS_DEG / (length(target_mm) or 1))
    return Point(time_ns, position_deg, gaze_deg - position_deg, 1 - REACH_MM / (distance_mm or REACH_MM))


def length(vector: Array) -> float:
    return math.hypot(*vector.tolist())


class NoiseMeter:
    """Measures how far each sample is from the line through its neighbours, which pursuit does not change."""

    def __init__(self) -> None:
        self.noise_deg = UNKNOWN_DEG
        """The standard deviation along one axis."""
        self._points: deque[Point] = deque(maxlen=3)
        # Low quantiles, since at 25 Hz saccades touch a third of all samples.
        self._usual = _MovingDeviation(quantile=0.4, span_ns=1500 * MS, least=40)
        self._recent = _MovingDeviation(quantile=0.25, span_ns=150 * MS, least=10)

    def add(self, point: Point) -> None:
        if self._points and point.time_ns - self._points[-1].time_ns > MAX_GAP_NS:
            self._points.clear()
        self._points.append(point)
        if len(self._points) < 3:
            return
        first, middle, last = self._points
        share = (middle.time_ns - first.time_ns) / (last.time_ns - first.time_ns)
        residual_deg = length(first.position_deg * (1 - share) + last.position_deg * share - middle.position_deg)
        residual_deg /= math.hypot(1, share, 1 - share)
        self._usual.add(point.time_ns, residual_deg)
        self._recent.add(point.time_ns, residual_deg)
        recent_deg = self._recent.deviation_deg()
        if recent_deg > SWITCH_RATIO * self._usual.deviation_deg():
            self._usual.keep(len(self._recent))
        # Too low an estimate invents saccades, so one from few samples is raised.
        self.noise_deg = max(self._usual.deviation_deg() * (1 + 3 / len(self._usual)), recent_deg)


class _MovingDeviation:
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


class VelocitySample(NamedTuple):
    """The movement from one point to the next."""

    start: Point
    end: Point
    before_deg: Array
    """The mean of the window that ends with `start`."""
    after_deg: Array
    """The mean of the window that begins with `end`."""
    window: int
    smear_ns: int
    """How much sooner than it happens a movement shows in the speed."""
    pursuit_deg_s: Array
    speed_ratio: float
    """The speed, less any pursuit, over the threshold for a saccade."""


class VelocityEstimator:
    """Gives each velocity once the window after it is full."""

    def __init__(self, first: Point) -> None:
        self._points = [first]
        self._sums = [Point(0, np.zeros(3)), first]
        self._next = 1
        self._pursuit_deg_s = np.zeros(3)

    def add(self, point: Point, noise_deg: float) -> Iterator[VelocitySample]:
        total = self._sums[-1]
        self._points.append(point)
        self._sums.append(Point(total.time_ns + point.time_ns, total.position_deg + point.position_deg))
        while point.time_ns - self._points[self._next].time_ns >= MAX_WINDOW_NS:
            yield self._next_sample(noise_deg)
        while self._points[self._next - 1].time_ns - self._points[0].time_ns > MAX_WINDOW_NS:
            del self._points[0], self._sums[0]
            self._next -= 1

    def finish(self, noise_deg: float) -> Iterator[VelocitySample]:
        while self._next < len(self._points):
            yield self._next_sample(noise_deg)

    def _next_sample(self, noise_deg: float) -> VelocitySample:
        points, at = self._points, self._next
        self._next += 1
        interval_ns = (points[-1].time_ns - points[0].time_ns) // (len(points) - 1)
        window = _window(noise_deg, interval_ns)
        behind, ahead = min(window, at), min(window, len(points) - at)
        before, after = self._mean(at - behind, at), self._mean(at, at + ahead)
        span_s = (after.time_ns - before.time_ns) / 1e9
        velocity_deg_s = (after.position_deg - before.position_deg) / span_s
        threshold_deg_s = max(FAST_DEG_S, NOISE_SIGMAS * noise_deg * math.sqrt(1 / behind + 1 / ahead) / span_s)

        pursuit_deg_s = self._pursuit_deg_s
        excess_deg_s = velocity_deg_s - pursuit_deg_s
        # The lesser of the two, or the end of a pursuit would pass for a saccade.
        speed_ratio = min(length(velocity_deg_s), excess := length(excess_deg_s)) / threshold_deg_s
        share = 1 - math.exp((points[at - 1].time_ns - points[at].time_ns) / 1e9 / PURSUIT_MEMORY_S)
        # Clipped, so that a saccade hardly moves the estimate.
        self._pursuit_deg_s = pursuit_deg_s + excess_deg_s * (share * FAST_DEG_S / max(excess, FAST_DEG_S))
        smear_ns = (window - 1) * interval_ns
        return VelocitySample(
            points[at - 1],
            points[at],
            before.position_deg,
            after.position_deg,
            window,
            smear_ns,
            pursuit_deg_s,
            speed_ratio,
        )

    def _mean(self, start: int, stop: int) -> Point:
        if (count := stop - start) == 1:
            return self._points[start]
        low, high = self._sums[start], self._sums[stop]
        return Point((high.time_ns - low.time_ns) // count, (high.position_deg - low.position_deg) / count)


def _window(noise_deg: float, interval_ns: int) -> int:
    """Two means of n samples are n intervals apart and differ by noise × √(2/n), which must not look fast."""
    needed = (NOISE_SIGMAS * noise_deg * math.sqrt(2) / (FAST_DEG_S * interval_ns / 1e9)) ** (2 / 3)
    return max(1, round(min(max(needed, MIN_WINDOW_NS / interval_ns), MAX_WINDOW_NS / interval_ns)))
