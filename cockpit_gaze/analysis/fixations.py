"""Fixations and blinks of a whole session at once.

This is a second form of `events.EventDetector`, which must take one sample at a time and so is about ten times
slower. With that one, `analyse` would take over twice as long, and the player would show no scan path at first.
Both use the same thresholds, and a test holds their results together. This one leaves out a saccade's own measures.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cockpit_gaze.analysis.spans import Spans, index_ranges
from cockpit_gaze.events.detector import MAX_CLOSED_NS, MIN_CLOSED_NS
from cockpit_gaze.events.fixations import (
    BEND_SIGMAS,
    DRIFT_SIGMAS,
    MAX_DRIFT_DEG,
    MIN_DRIFT_DEG,
    MIN_FIXATION_NS,
    MIN_REST_NS,
    WINDOW_NS,
)
from cockpit_gaze.events.glances import ROUNDING_S, Flags, Indices, runs
from cockpit_gaze.events.saccades import AMPLITUDE_SIGMAS, CALM_NS, IN_FLIGHT_SHARE, IN_FLIGHT_SIGMAS, MIN_AMPLITUDE_DEG
from cockpit_gaze.events.velocity import (
    FAST_DEG_S,
    FLOOR_DEG,
    MAX_GAP_NS,
    MAX_WINDOW_NS,
    MIN_WINDOW_NS,
    NOISE_SIGMAS,
    RADIUS_DEG,
    REACH_MM,
)
from cockpit_gaze.rig import Array
from cockpit_gaze.rig.geometry import dot, unit

NS = 1e-9
PURSUIT_WINDOW_S = 0.4
NOISE_BLOCK_S, MIN_NOISE_SAMPLES, NOISE_QUANTILE = 1.5, 40, 0.4


@dataclass(frozen=True, eq=False)
class Fixations:
    spans: Spans
    origins_mm: Array  # (fixations, 3), the mean of each one's samples
    directions: Array
    middles: Indices
    """The sample in the middle of each."""


def find_blinks(measured: Spans, closed: Spans) -> Spans:
    """The losses of gaze of up to 0.5 s in which the eyes were mostly closed. A moment of gaze does not end one."""
    steady = measured[measured.lengths_s > CALM_NS * NS]
    gaps = Spans(steady.ends_s[:-1], steady.starts_s[1:])
    closed_s, seen_s = (each.covered_s(gaps.starts_s, gaps.ends_s) for each in (closed, measured))
    is_closed = closed_s + ROUNDING_S >= np.maximum(MIN_CLOSED_NS * NS, gaps.lengths_s - seen_s - closed_s)
    return gaps[is_closed & (gaps.lengths_s <= MAX_CLOSED_NS * NS + ROUNDING_S)]


def find_fixations(
    samples: Spans, origins_mm: Array, directions: Array, closed: Spans, distances_mm: Array | None = None
) -> Fixations:
    """From (N, 3) rays, and the (N,) distances of what they hit. NaN stands for no gaze, or for no hit."""
    rows = np.flatnonzero(~np.isnan(directions[:, 0]))
    if len(rows) < 3:
        return Fixations(samples[rows[:0]], origins_mm[:0], directions[:0], rows[:0])
    samples, origins_mm, directions = samples[rows], origins_mm[rows], directions[rows]
    time_s = samples.starts_s
    # A step leads from one sample to the next. A sample that starts a stretch has no step before it.
    broken = np.diff(time_s) > MAX_GAP_NS * NS + ROUNDING_S
    broken |= closed.covered_s(time_s[:-1], time_s[1:]) >= MIN_CLOSED_NS * NS
    # As seen from where the eyes usually are, so that every seat gives the same. See `events.velocity.Point`.
    positions_deg = unit(origins_mm - origins_mm.mean(axis=0) + directions * REACH_MM) * RADIUS_DEG
    trajectory = _Trajectory(time_s, positions_deg, broken)
    broken = broken | trajectory.saccade_steps()
    if distances_mm is not None:
        shares = _RunningSum(np.nan_to_num(1 - REACH_MM / distances_mm[rows, None])).mean(*_stretch_bounds(broken))
        positions_deg = positions_deg + shares * (directions * RADIUS_DEG - positions_deg)
    pursued = trajectory.pursued(_RunningSum(positions_deg), broken)
    firsts, lasts = runs(~(broken | pursued[:-1] | pursued[1:]))
    spans = Spans(time_s[firsts], samples.ends_s[lasts])
    kept = spans.lengths_s >= MIN_FIXATION_NS * NS - ROUNDING_S
    firsts, lasts = firsts[kept], lasts[kept]
    origins_mm, directions = (_RunningSum(each).mean(firsts, lasts + 1) for each in (origins_mm, directions))
    return Fixations(spans[kept], origins_mm, unit(directions), rows[(firsts + lasts) // 2])


class _RunningSum:
    def __init__(self, vectors: Array) -> None:
        self._sums = np.concatenate([np.zeros((1, vectors.shape[1])), vectors.cumsum(axis=0)])

    def mean(self, starts: Indices, stops: Indices) -> Array:
        means: Array = (self._sums.take(stops, axis=0) - self._sums.take(starts, axis=0)) / (stops - starts)[:, None]
        return means


class _Trajectory:
    """N positions on a sphere whose arcs are degrees, and the N - 1 steps between them."""

    def __init__(self, time_s: Array, positions_deg: Array, broken: Flags) -> None:
        self._time_s, self._positions_deg, self._broken = time_s - time_s[0], positions_deg, broken
        self._interval_s = float(np.median(np.diff(time_s)))
        self._positions, self._times = _RunningSum(positions_deg), _RunningSum(self._time_s[:, None])
        self._noise_deg = self._noise()

    def _noise(self) -> Array:
        """The jitter along one axis around each sample, from how far samples lie from their neighbours' line."""
        time_s, positions_deg = self._time_s, self._positions_deg
        share = ((time_s[1:-1] - time_s[:-2]) / (time_s[2:] - time_s[:-2]))[:, None]
        residuals_deg = _lengths(positions_deg[:-2] * (1 - share) + positions_deg[2:] * share - positions_deg[1:-1])
        residuals_deg /= np.sqrt(1 + share**2 + (1 - share) ** 2)[:, 0]
        size = min(max(round(NOISE_BLOCK_S / self._interval_s), MIN_NOISE_SAMPLES), len(residuals_deg))
        blocks_deg = np.quantile(
            residuals_deg[: len(residuals_deg) // size * size].reshape(-1, size), NOISE_QUANTILE, axis=1
        )
        rayleigh = np.sqrt(-2 * np.log(1 - NOISE_QUANTILE))
        noise_deg = np.interp(np.arange(len(time_s)), (np.arange(len(blocks_deg)) + 0.5) * size, blocks_deg / rayleigh)
        raised_deg: Array = np.maximum(noise_deg * (1 + 3 / size), FLOOR_DEG)  # too low an estimate invents saccades
        return raised_deg

    def saccade_steps(self) -> Flags:
        """The speed of a step is that between the means of a window before it and a window after it."""
        noise_deg, interval_s, ahead = self._noise_deg[1:], self._interval_s, np.arange(1, len(self._time_s))
        needed = (NOISE_SIGMAS * noise_deg * np.sqrt(2) / (FAST_DEG_S * interval_s)) ** (2 / 3)
        window = (
            needed.clip(MIN_WINDOW_NS * NS / interval_s, MAX_WINDOW_NS * NS / interval_s).round().clip(1).astype(int)
        )
        firsts, stops = _stretch_bounds(self._broken)
        starts, stops = np.maximum(ahead - window, firsts[:-1]), np.minimum(ahead + window, stops[1:])
        before_deg, after_deg = self._positions.mean(starts, ahead), self._positions.mean(ahead, stops)
        span_s = (self._times.mean(ahead, stops) - self._times.mean(starts, ahead))[:, 0]
        sd_deg = noise_deg * np.sqrt(1 / (ahead - starts) + 1 / (stops - ahead))
        velocities_deg_s = (after_deg - before_deg) / span_s[:, None]
        # Saccades are too brief to move a median, so it follows the pursuit alone.
        size = 2 * round(PURSUIT_WINDOW_S / 2 / interval_s) + 1
        medians = pl.all().rolling_median(size, center=True, min_samples=1)
        pursuit_deg_s = pl.DataFrame(velocities_deg_s, orient="row").select(medians).to_numpy()
        speeds_deg_s = np.minimum(_lengths(velocities_deg_s), _lengths(velocities_deg_s - pursuit_deg_s))
        fast = speeds_deg_s > np.maximum(FAST_DEG_S, NOISE_SIGMAS * sd_deg / span_s)
        starts, stops = runs(~fast)  # a short pause is the eye's wobble as it lands
        fast[~fast] = np.repeat((stops - starts + window[starts] - 1) * interval_s < CALM_NS * NS, stops - starts)

        starts, stops = runs(fast & ~self._broken)
        shifts_deg = after_deg[stops - 1] - before_deg[starts]
        amplitudes_deg = _lengths(shifts_deg)
        large = amplitudes_deg >= np.maximum(MIN_AMPLITUDE_DEG, AMPLITUDE_SIGMAS * sd_deg[starts])
        starts, stops, shifts_deg, amplitudes_deg = (
            each[large] for each in (starts, stops, shifts_deg, amplitudes_deg)
        )
        # Windows smear a saccade, so a step is part of it only between the last sample at rest and the first landed.
        bursts, steps = index_ranges(starts, stops - starts)
        margins = np.maximum(IN_FLIGHT_SHARE, IN_FLIGHT_SIGMAS * noise_deg[starts] / amplitudes_deg)[bursts]
        from_deg, along = before_deg[starts][bursts], (shifts_deg / amplitudes_deg[:, None] ** 2)[bursts]
        began, reached = (dot(self._positions_deg[at] - from_deg, along) for at in (steps, steps + 1))
        # They are counted, since noise can carry a sample across a margin and back.
        at_rest, landed = (np.bincount(bursts, each)[bursts] for each in (reached <= margins, began >= 1 - margins))
        last = np.maximum(stops[bursts] - 1 - landed, starts[bursts])
        in_flight = np.zeros(len(fast), bool)
        in_flight[steps] = (steps >= np.minimum(starts[bursts] + at_rest, last)) & (steps <= last)
        return in_flight

    def pursued(self, positions: _RunningSum, broken: Flags) -> Flags:
        """The samples around which the gaze travels further than a fixation drifts, unless it rests on one side."""
        bounds, samples = _stretch_bounds(broken), np.arange(len(self._time_s))
        size, rest = (max(round(length_ns * NS / self._interval_s), 2) for length_ns in (WINDOW_NS, MIN_REST_NS))
        speeds_deg, sizes = _speeds(positions, samples - size // 2, size, *bounds)
        pursued: Flags = speeds_deg * sizes >= (DRIFT_SIGMAS * self._noise_deg).clip(MIN_DRIFT_DEG, MAX_DRIFT_DEG)
        own, speeds_deg, bounds = samples[pursued], speeds_deg[pursued], (bounds[0][pursued], bounds[1][pursued])
        slowest_deg = np.minimum(*(_speeds(positions, starts, rest, *bounds)[0] for starts in (own - rest + 1, own)))
        sd_deg = 4 * self._noise_deg[own] / rest**1.5  # of a speed over so few samples
        pursued[own] = (slowest_deg > speeds_deg / 2) | (speeds_deg < BEND_SIGMAS * sd_deg)
        return pursued


def _speeds(
    positions: _RunningSum, starts: Indices, size: int, firsts: Indices, stops: Indices
) -> tuple[Array, Indices]:
    """The degrees per sample between the halves of windows, and their sizes. Each is kept in its stretch."""
    starts = np.maximum(np.minimum(starts, stops - size), firsts)
    sizes = np.minimum(size, stops - starts)
    half, stops = np.maximum(sizes // 2, 1), starts + sizes
    travel_deg = _lengths(positions.mean(stops - half, stops) - positions.mean(starts, starts + half))
    return travel_deg / np.maximum(sizes - half, 1), sizes


def _stretch_bounds(broken: Flags) -> tuple[Indices, Indices]:
    """For each sample, the first of its unbroken stretch, and the one after the last."""
    edges = np.concatenate([[0], np.flatnonzero(broken) + 1, [len(broken) + 1]])
    return edges[:-1].repeat(np.diff(edges)), edges[1:].repeat(np.diff(edges))


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths
