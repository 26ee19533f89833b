"""Tells pursuit from fixation by the shape that best fits a window of slow gaze."""

import math

import numpy as np

from cockpit_gaze.events.point import MS, length
from cockpit_gaze.rig import Array

MIN_DRIFT_DEG = 1.2
MAX_DRIFT_DEG = 4.5
DRIFT_SIGMAS = 15.0
TRAVEL_SIGMAS = 4.0
BEND_SIGMAS = 3.0
MIN_REST_NS = 150 * MS
KNOT_SPACING_NS = 30 * MS


def drift_deg(noise_deg: float) -> float:
    """How far a fixation may seem to travel. A noisy tracker's error also wanders, above all while the head turns."""
    return min(max(MIN_DRIFT_DEG, DRIFT_SIGMAS * noise_deg), MAX_DRIFT_DEG)


def pursued(times_ns: Array, places_deg: Array, noise_deg: float) -> Array:
    """Which samples are pursuit: all of a line, none of a step, or the moving part of a line that bends to rest."""
    none = np.zeros(len(times_ns), bool)
    if len(times_ns) < 3:
        return none
    times_ns, offsets_deg = times_ns - times_ns[0], places_deg - places_deg.mean(axis=0)
    span_ns, total = int(times_ns[-1]), float(np.vdot(offsets_deg, offsets_deg))
    centred_ns = times_ns - times_ns.mean()
    speed_deg_ns = length(centred_ns @ offsets_deg) / (centred_ns @ centred_ns)
    by_line = speed_deg_ns**2 * (centred_ns @ centred_ns)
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
    moving: Array = bend != 0 if by_bend > by_line + BEND_SIGMAS**2 * variance else ~none
    return moving


def _best(shapes: Array, offsets_deg: Array) -> tuple[float, Array]:
    """The largest sum of squares that any one of the shapes explains, and that shape."""
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    explained = ((centred @ offsets_deg) ** 2).sum(axis=1) / (centred**2).sum(axis=1)
    return float(explained.max()), shapes[explained.argmax()]
