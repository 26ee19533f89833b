"""Steering entropy, after Nakayama, Futami, Nakamura and Boer (1999)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import entr

from cockpit_gaze.clients.driver_load.drive import Indices
from cockpit_gaze.clients.driver_load.windows import HISTORY_S, MOVING_M_S, TICK_HZ, TimeGrid
from cockpit_gaze.rig import Array

STEP_MS = 150
LAG_MS = 200  # interpolation needs the next sample, so a window ends this long ago, and the wheel needs over 5 Hz
WINDOW_S = 10
MIN_ERRORS = 50  # of the 66 in a window
EDGES = np.array([0.5, 1, 2.5, 5])
RESOLUTION_DEG = 0.1


def prediction_errors(angles_deg: Array) -> Array:
    """Each angle, less its second-order Taylor prediction from the three before. The first three have none."""
    return np.asarray(angles_deg[3:] - (2.5 * angles_deg[2:-1] - 2 * angles_deg[1:-2] + 0.5 * angles_deg[:-3]))


def estimate_alpha(errors_deg: Array, resolution_deg: float = RESOLUTION_DEG) -> float:
    """Alpha: nine prediction errors in ten lie within ± this angle."""
    return max(float(np.percentile(np.abs(errors_deg), 90)), resolution_deg)


def histogram_entropy(bins: Array, count: int) -> Array:
    """The entropy of each row of bin numbers, to the base `count`, so from 0 to 1. NaN is passed over."""
    rows, places = np.nonzero(~np.isnan(bins))
    counts = np.bincount(rows * count + bins[rows, places].astype(int), minlength=len(bins) * count).reshape(-1, count)
    totals = counts.sum(axis=1, keepdims=True)
    entropy: Array = entr(counts / np.where(totals, totals, np.nan)).sum(axis=1) / np.log(count)
    return entropy


def error_bins(errors_deg: Array, alpha_deg: float) -> Array:
    """Each error's bin, from 0 to 8, or NaN. An error on an edge goes to the bin nearer to zero."""
    # A sensor's steps put many errors right on an edge, where the last digit of a float must not decide.
    return 4 + np.sign(errors_deg) * np.searchsorted(EDGES, np.abs(errors_deg) / alpha_deg - 1e-6)


class SteeringErrors:
    """The prediction errors up to a grid's last tick. Step j is the time j × 150 ms. NaN at stops and gaps."""

    def __init__(self, grid: TimeGrid) -> None:
        ends = (grid.ticks * (1000 // TICK_HZ) - LAG_MS) // STEP_MS
        self.steps: Indices = np.arange(ends[0] - HISTORY_S * 1000 // STEP_MS, ends[-1] + 1)
        self.ends: Indices = ends
        time_s, wheel = self.steps * STEP_MS / 1000, grid.drive.signals.get("steering_deg")
        angles_deg = wheel.interpolate(time_s, LAG_MS / 1000) if wheel else np.full(len(time_s), np.nan)
        angles_deg[np.abs(grid.drive.at("speed_m_s", time_s)) < MOVING_M_S] = np.nan
        self.errors_deg = np.concatenate([np.full(3, np.nan), prediction_errors(angles_deg)])

    def by_step(self) -> dict[int, float]:
        measured = ~np.isnan(self.errors_deg)
        return dict(zip(self.steps[measured].tolist(), self.errors_deg[measured].tolist(), strict=True))

    def entropy(self, alpha_deg: float, seconds: int = WINDOW_S) -> tuple[Array, Indices]:
        """The steering entropy at each tick, and the number of errors that it rests on."""
        size = seconds * 1000 // STEP_MS
        windows = sliding_window_view(error_bins(self.errors_deg, alpha_deg), size)[
            self.ends - self.steps[0] - size + 1
        ]
        counts = np.count_nonzero(~np.isnan(windows), axis=1)
        return np.where(counts >= MIN_ERRORS, histogram_entropy(windows, 9), np.nan), counts
