"""Groups the slow gaze between two saccades into fixations and smooth pursuits."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import chain

import numpy as np

from cockpit_gaze.api.sample import Event, Movement
from cockpit_gaze.events.velocity import MS, ZERO, Point, plus, scaled
from cockpit_gaze.rig import Angles, Array

MIN_DRIFT_DEG = 1.2
MAX_DRIFT_DEG = 4.5
DRIFT_SIGMAS = 15.0
TRAVEL_SIGMAS = 4.0
BEND_SIGMAS = 3.0
MIN_REST_NS = 150 * MS
KNOT_SPACING_NS = 30 * MS

MIN_FIXATION_NS = 50 * MS
WINDOW_NS = 600 * MS
JUDGE_EVERY_NS = 100 * MS
CREEP_DEG = 2.0


def drift_deg(noise_deg: float) -> float:
    """How far a fixation may seem to travel. A noisy tracker's error also wanders, above all while the head turns."""
    return min(max(MIN_DRIFT_DEG, DRIFT_SIGMAS * noise_deg), MAX_DRIFT_DEG)


def pursued(times_ns: Array, positions_deg: Array, noise_deg: float) -> Array:
    """Which samples are pursuit: all of a line, none of a step, or the moving part of a line that bends to rest."""
    none = np.zeros(len(times_ns), bool)
    if len(times_ns) < 3:
        return none
    times_ns, offsets_deg = times_ns - times_ns[0], positions_deg - positions_deg.sum(axis=0) / len(times_ns)
    span_ns, total = int(times_ns[-1]), float(np.vdot(offsets_deg, offsets_deg))
    centred_ns = times_ns - int(times_ns.sum()) / len(times_ns)
    squares_ns2 = float(centred_ns @ centred_ns)
    speed_deg_ns = math.hypot(*(centred_ns @ offsets_deg).tolist()) / squares_ns2
    by_line = speed_deg_ns**2 * squares_ns2
    variance = max(0.0, total - by_line) / (2 * (len(times_ns) - 2))
    if speed_deg_ns * span_ns < drift_deg(noise_deg) or by_line < TRAVEL_SIGMAS**2 * variance:
        return none

    since_knots_ns = times_ns - np.arange(0, span_ns, KNOT_SPACING_NS)[:, None]
    by_step, _ = _best(since_knots_ns > 0, offsets_deg)
    rests = math.ceil(MIN_REST_NS / KNOT_SPACING_NS)
    by_bend, bend = 0.0, times_ns
    if len(since_knots_ns) > rests + 1:
        starting, stopping = np.maximum(since_knots_ns[rests:], 0), np.minimum(since_knots_ns[1:-rests], 0)
        by_bend, bend = _best(np.vstack([starting, stopping]), offsets_deg)
    if by_step > max(by_line, by_bend):  # a saccade too small to stand out of the noise
        return none
    return bend != 0 if by_bend > by_line + BEND_SIGMAS**2 * variance else ~none


def _best(shapes: Array, offsets_deg: Array) -> tuple[float, Array]:
    """The largest sum of squares that any one of the shapes explains, and that shape."""
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    explained = ((centred @ offsets_deg) ** 2).sum(axis=1) / (centred**2).sum(axis=1)
    return float(explained.max()), shapes[explained.argmax()]


class FixationDetector:
    """Judges each sample by the window around it. Those near either end share the nearest full window."""

    def __init__(self, start_ns: int) -> None:
        self._window: deque[Point] = deque()
        self._judged_ns = start_ns
        self._start_ns: int | None = start_ns
        self._sum_deg, self._parallax_sum_deg, self._count = ZERO, ZERO, 0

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
        # At the target's mean distance, so that eyes which hold it while the head travels do not seem to pursue.
        share = sum(point.parallax_share for point in self._window) / len(self._window)
        positions = (plus(point.position_deg, point.parallax_deg, share) for point in self._window)
        positions_deg = np.fromiter(chain.from_iterable(positions), float).reshape(-1, 3)
        moving = pursued(np.array([point.time_ns for point in self._window]), positions_deg, noise_deg).tolist()
        # A creep too slow for pursuit must not stretch one fixation across a screen.
        mean_deg = scaled(positions_deg.sum(axis=0).tolist(), 1 / len(positions_deg))
        sum_deg = plus(self._sum_deg, self._parallax_sum_deg, share)
        crept_deg = math.dist(mean_deg, scaled(sum_deg, 1 / self._count)) if self._count else 0
        if crept_deg > max(CREEP_DEG, drift_deg(noise_deg)) and not any(moving):
            yield from self._end_fixation(self._judged_ns)
            self._start_ns = self._judged_ns
        for point, is_pursuit in zip(self._window, moving, strict=True):
            if not self._judged_ns <= point.time_ns < until_ns:
                continue
            if is_pursuit:
                yield from self._end_fixation(point.time_ns)
            else:
                self._start_ns = point.time_ns if self._start_ns is None else self._start_ns
                self._sum_deg = plus(self._sum_deg, point.position_deg)
                self._parallax_sum_deg = plus(self._parallax_sum_deg, point.parallax_deg)
                self._count += 1
        self._judged_ns = until_ns

    def _end_fixation(self, end_ns: int) -> Iterator[Event]:
        if self._count and self._start_ns is not None and end_ns - self._start_ns >= MIN_FIXATION_NS:
            gaze = Angles.of_direction(np.add(self._sum_deg, self._parallax_sum_deg))
            yield Event(Movement.FIXATION, self._start_ns, end_ns, gaze)
        self._start_ns, self._sum_deg, self._parallax_sum_deg, self._count = None, ZERO, ZERO, 0
