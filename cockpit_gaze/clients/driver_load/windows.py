"""Trailing windows on a grid that is tied to the clock, so that a value does not depend on where a log begins.

Tick k is the time k / TICK_HZ. Nothing here looks ahead.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cockpit_gaze.clients.driver_load.drive import Drive, Flags, Indices
from cockpit_gaze.rig import Array

TICK_HZ = 10  # the paper's rows
CONTEXT_S = 60
HISTORY_S = CONTEXT_S + 10  # all that any measure looks back
BLOCK_S = 600
MOVING_M_S = 0.5
MIN_MEASURED_S = 5


def blocks(drive: Drive, every_ticks: int = 1) -> Iterator[Indices]:
    """The drive's ticks, in parts that keep memory small."""
    start_s, end_s = drive.span_s
    first = math.ceil(start_s * TICK_HZ / every_ticks) * every_ticks
    ticks = np.arange(first, math.floor(end_s * TICK_HZ) + 1, every_ticks, dtype=np.int64)
    size = max(BLOCK_S * TICK_HZ // every_ticks, 1)
    return (ticks[start : start + size] for start in range(0, len(ticks), size))


class TimeGrid:
    """Runs from well before the first of `ticks` to the last. `rows` are the ticks' places in it."""

    def __init__(self, drive: Drive, ticks: Indices, rate_hz: int = TICK_HZ) -> None:
        self.drive, self.ticks, self.rate_hz = drive, ticks, rate_hz
        steps = ticks * (rate_hz // TICK_HZ)
        first = steps[0] - HISTORY_S * rate_hz
        self.rows: Indices = steps - first
        self.time_s: Array = np.arange(first, steps[-1] + 1) / rate_hz
        self.stopped: Flags = np.abs(self["speed_m_s"]) < MOVING_M_S

    def __getitem__(self, signal: str) -> Array:
        return self.drive.at(signal, self.time_s)

    def earlier(self, values: Array, seconds: float) -> Array:
        steps = round(seconds * self.rate_hz)
        return np.concatenate([np.full(steps, np.nan), values[:-steps]])

    def change(self, values: Array, seconds: float) -> Array:
        return values - self.earlier(values, seconds)

    def windows(self, values: Array, seconds: float) -> Array:
        steps = round(seconds * self.rate_hz)
        return sliding_window_view(values, steps)[self.rows - steps + 1]

    def total_s(self, flags: Flags, seconds: float) -> Array:
        """At each tick, for how long the flags were true in the last `seconds`."""
        counts = np.cumsum(flags)
        return np.asarray((counts[self.rows] - counts[self.rows - round(seconds * self.rate_hz)]) / self.rate_hz)

    def mean(self, values: Array, seconds: float) -> Array:
        """The trailing mean at each tick, without stops. NaN if too little of the window was measured."""
        measured = ~(np.isnan(values) | self.stopped)
        measured_s = self.total_s(measured, seconds)
        enough_s = np.where(measured_s >= min(seconds / 2, MIN_MEASURED_S), measured_s, np.nan)
        mean: Array = self.windows(np.where(measured, values, 0), seconds).sum(axis=1) / (enough_s * self.rate_hz)
        return mean

    def variance(self, values: Array, seconds: float) -> Array:
        return np.asarray(np.maximum(self.mean(values**2, seconds) - self.mean(values, seconds) ** 2, 0))


def indicator(flags: Flags, source: Array) -> Array:
    """The flags as 0 and 1, for taking a share. It is NaN where `source` is NaN."""
    return np.where(np.isnan(source), np.nan, flags)


def run_lengths(flags: Flags) -> Indices:
    """At each place, how many in a row have been true."""
    places = np.arange(len(flags), dtype=np.int64)
    return places - np.maximum.accumulate(np.where(flags, -1, places))
