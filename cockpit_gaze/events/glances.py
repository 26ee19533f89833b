"""What a glance is, for the analysis of a study and for the driver report alike.

A glance is an unbroken look at one thing, of at least `MIN_GLANCE_S`. Neither a loss of gaze of up to `BLINK_S` nor a
look away of under `MIN_GLANCE_S` breaks it, provided that the gaze comes back.

The functions take N steps of time, which need not be equally long, and `edges_s`, the N + 1 times between which they
lie. NaN stands for a step in which the gaze was not measured.
"""

from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cockpit_gaze.rig import Array

Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.int64]

BLINK_S = 0.5  # a loss of gaze up to this long does not end a glance
MIN_GLANCE_S = 0.1  # anything shorter is the gaze passing over
PACE_STEPS, SLOWEST_PACE_S = 9, 0.25  # most of so many steps set a slower pace; rows further apart are stragglers
ROUNDING_S = 1e-3  # six samples at 60 Hz are 0.1 s, however a file has rounded their times


def runs(flags: Flags) -> tuple[Indices, Indices]:
    """Where each run of true starts, and the place after its end."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).astype(np.int64)
    return edges[::2], edges[1::2]


def sample_ends_s(time_s: Array, before_drop: Flags | bool = False) -> Array:
    """A sample lasts until the next one. The last, and one before missing rows, last for the usual interval.

    Rows are missing where a step is well over the usual interval, and either could hide a glance or comes after a
    sample that is known to be `before_drop`. So a tracker that keeps to every other frame loses nothing.
    """
    if not (steps_s := np.diff(time_s)).any():
        return time_s.astype(float)
    usual_s, steps_s = _usual_intervals_s(steps_s), np.append(steps_s, np.inf)
    is_followed = steps_s <= np.maximum(1.5 * usual_s, np.where(before_drop, 0, MIN_GLANCE_S)) + ROUNDING_S
    return np.where(is_followed, np.roll(time_s, -1), time_s + usual_s)


def _usual_intervals_s(steps_s: Array) -> Array:
    """For each sample, the median of all steps or, where the rate has fallen for a while, of those around it."""
    median_s = float(np.median(steps_s[steps_s > 0]))
    usual_s, slow = np.full(len(steps_s), median_s), np.flatnonzero(steps_s > 1.5 * median_s)
    around_s = sliding_window_view(np.pad(steps_s, PACE_STEPS // 2, constant_values=median_s), PACE_STEPS)[slow]
    paces_s = np.median(around_s, axis=1)
    usual_s[slow] = np.where(paces_s <= SLOWEST_PACE_S + ROUNDING_S, np.maximum(paces_s, median_s), median_s)
    return np.append(usual_s, usual_s[-1])


def bridged(looking: Array, edges_s: Array) -> Array:
    """`looking` is 1, 0 or NaN in each step. Whatever does not break a look becomes part of it.

    A short loss of gaze between two looks elsewhere becomes 0, since no glance is taken to hide in a blink.
    """
    lost, steps_s = np.isnan(looking), np.diff(edges_s)
    lost_s, away_s = (np.append(0, np.cumsum(steps_s * flags)) for flags in (lost, looking == 0))
    padded, filled = np.concatenate([[np.nan], looking, [np.nan]]), looking.astype(float)
    for value, gaps in ((0, lost), (1, looking != 1)):
        starts, ends = runs(gaps)
        is_short = (lost_s[ends] - lost_s[starts] <= BLINK_S + ROUNDING_S) & ~is_glance(away_s[ends] - away_s[starts])
        is_enclosed = (padded[starts] == value) & (padded[ends + 1] == value)
        filled[np.flatnonzero(gaps)[np.repeat(is_short & is_enclosed, ends - starts)]] = value
    return filled


def is_glance(lengths_s: Array) -> Flags:
    """Which looks are long enough to count."""
    return lengths_s >= MIN_GLANCE_S - ROUNDING_S
