"""Gaze points on a sphere, their noise, and their angular velocity, smoothed no more than that noise demands.

Vectors are tuples of floats. These steps run for every sample, and NumPy takes several times as long for three numbers.
"""

import math
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from cockpit_gaze.rig import Array

RADIUS_DEG = math.degrees(1)
MS = 1_000_000
MAX_GAP_NS = 100 * MS
"""Two directions that are further apart in time say nothing about each other. It spans one lost frame at 25 Hz."""
REACH_MM = 700.0
"""The usual distance of a screen. Saccades are found at this one distance, since the real one jumps at every edge."""

UNKNOWN_DEG = 1.5
FLOOR_DEG = 0.01
SWITCH_RATIO = 2.0

FAST_DEG_S = 20.0
NOISE_SIGMAS = 4.2
MIN_WINDOW_NS = 6 * MS
MAX_WINDOW_NS = 100 * MS
PURSUIT_MEMORY_S = 0.12


Vector: TypeAlias = tuple[float, float, float]
ZERO: Vector = 0.0, 0.0, 0.0


def plus(a: Vector, b: Vector, factor: float = 1.0) -> Vector:
    """a + factor × b."""
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


def minus(a: Vector, b: Vector, divisor: float = 1.0) -> Vector:
    """(a - b) / divisor."""
    return (a[0] - b[0]) / divisor, (a[1] - b[1]) / divisor, (a[2] - b[2]) / divisor


def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@dataclass(slots=True)  # a frozen one takes four times as long to make
class Point:
    """A direction on a sphere whose arcs are degrees, so that small angles are distances and yaw has no seam."""

    time_ns: int
    position_deg: Vector
    """As seen from the rig's origin, so it holds still while the head travels and the eyes stay on a target."""
    parallax_deg: Vector = ZERO
    """Added to the position, it gives the gaze from the eyes."""
    parallax_share: float = 0.0
    """How much of the parallax to add for a target at its real distance: 0 at `REACH_MM`, and 1 at infinity."""


def point_of(
    time_ns: int, direction: Array | None, eye_position_mm: Array | None = None, distance_mm: float | None = None
) -> Point | None:
    if direction is None or not 0 < (norm := math.hypot(*(components := direction.tolist()))) < math.inf:
        return None
    gaze_deg = scaled(components, RADIUS_DEG / norm)
    if eye_position_mm is None:
        return Point(time_ns, gaze_deg)
    target_mm = plus(eye_position_mm.tolist(), gaze_deg, REACH_MM / RADIUS_DEG)
    position_deg = scaled(target_mm, RADIUS_DEG / (math.hypot(*target_mm) or 1))
    return Point(time_ns, position_deg, minus(gaze_deg, position_deg), 1 - REACH_MM / (distance_mm or REACH_MM))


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
        on_line_deg = plus(scaled(first.position_deg, 1 - share), last.position_deg, share)
        residual_deg = math.dist(on_line_deg, middle.position_deg) / math.hypot(1, share, 1 - share)
        usual, recent = self._usual, self._recent
        usual.add(point.time_ns, residual_deg)
        recent.add(point.time_ns, residual_deg)
        if recent.deviation_deg > SWITCH_RATIO * usual.deviation_deg:
            usual.keep(recent.count)
        # Too low an estimate invents saccades, so one from few samples is raised.
        self.noise_deg = max(usual.deviation_deg * (1 + 3 / usual.count), recent.deviation_deg)


class _MovingDeviation:
    """A moving quantile of distances, scaled by Rayleigh's distribution to one axis's standard deviation."""

    def __init__(self, quantile: float, span_ns: int, least: int) -> None:
        self._quantile, self._span_ns, self._least = quantile, span_ns, least
        self._scale = 1 / math.sqrt(-2 * math.log(1 - quantile))
        self._by_time: deque[tuple[int, float]] = deque()
        self._by_size: list[float] = []
        self.count, self.deviation_deg = 0, FLOOR_DEG

    def add(self, time_ns: int, distance_deg: float) -> None:
        self._by_time.append((time_ns, distance_deg))
        insort(self._by_size, distance_deg)
        count = self.count + 1
        while count > self._least and time_ns - self._by_time[-count][0] > self._span_ns:
            count -= 1
        self.keep(count)

    def keep(self, newest: int) -> None:
        by_size = self._by_size
        while len(by_size) > newest:
            del by_size[bisect_left(by_size, self._by_time.popleft()[1])]
        self.count = count = len(by_size)
        self.deviation_deg = max(FLOOR_DEG, self._scale * by_size[int(self._quantile * count)])


@dataclass(slots=True)
class VelocitySample:
    """The movement from one point to the next."""

    start: Point
    end: Point
    before_deg: Vector
    """The mean of the window that ends with `start`."""
    after_deg: Vector
    """The mean of the window that begins with `end`."""
    window: int
    smear_ns: int
    """How much sooner than it happens a movement shows in the speed."""
    pursuit_deg_s: Vector
    speed_ratio: float
    """The speed, less any pursuit, over the threshold for a saccade."""


class VelocityEstimator:
    """Gives each velocity once the window after it is full."""

    def __init__(self, first: Point) -> None:
        self._points = [first]
        self._sums = [(0, ZERO), (first.time_ns, first.position_deg)]
        self._next = 1
        self._pursuit_deg_s = ZERO

    def add(self, point: Point, noise_deg: float) -> Iterator[VelocitySample]:
        total_ns, total_deg = self._sums[-1]
        self._points.append(point)
        self._sums.append((total_ns + point.time_ns, plus(total_deg, point.position_deg)))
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
        (before_ns, before_deg), (after_ns, after_deg) = self._mean(at - behind, at), self._mean(at, at + ahead)
        span_s = (after_ns - before_ns) / 1e9
        velocity_deg_s = minus(after_deg, before_deg, span_s)
        threshold_deg_s = max(FAST_DEG_S, NOISE_SIGMAS * noise_deg * math.sqrt(1 / behind + 1 / ahead) / span_s)

        pursuit_deg_s = self._pursuit_deg_s
        excess_deg_s = minus(velocity_deg_s, pursuit_deg_s)
        # The lesser of the two, or the end of a pursuit would pass for a saccade.
        speed_ratio = min(math.hypot(*velocity_deg_s), excess := math.hypot(*excess_deg_s)) / threshold_deg_s
        share = 1 - math.exp((points[at - 1].time_ns - points[at].time_ns) / 1e9 / PURSUIT_MEMORY_S)
        # Clipped, so that a saccade hardly moves the estimate.
        self._pursuit_deg_s = plus(pursuit_deg_s, excess_deg_s, share * FAST_DEG_S / max(excess, FAST_DEG_S))
        smear_ns = (window - 1) * interval_ns
        return VelocitySample(
            points[at - 1], points[at], before_deg, after_deg, window, smear_ns, pursuit_deg_s, speed_ratio
        )

    def _mean(self, start: int, stop: int) -> tuple[int, Vector]:
        """The time and the position."""
        if (count := stop - start) == 1:
            return self._points[start].time_ns, self._points[start].position_deg
        (low_ns, low_deg), (high_ns, high_deg) = self._sums[start], self._sums[stop]
        return (high_ns - low_ns) // count, minus(high_deg, low_deg, count)


def _window(noise_deg: float, interval_ns: int) -> int:
    """Two means of n samples are n intervals apart and differ by noise × √(2/n), which must not look fast."""
    needed = (NOISE_SIGMAS * noise_deg * math.sqrt(2) / (FAST_DEG_S * interval_ns / 1e9)) ** (2 / 3)
    return max(1, round(min(max(needed, MIN_WINDOW_NS / interval_ns), MAX_WINDOW_NS / interval_ns)))
