"""The rules for attention alerts."""

from dataclasses import dataclass

import numpy as np

from cockpit_gaze.clients.driver_load.drive import Eyes, Flags
from cockpit_gaze.clients.driver_load.glances import RATE_HZ, Glances
from cockpit_gaze.clients.driver_load.reading import Alert
from cockpit_gaze.clients.driver_load.windows import CONTEXT_S, run_lengths
from cockpit_gaze.rig import Array

ACCUMULATING_S = 30
PERCLOS_S = CONTEXT_S
RECENT_S = 2  # the gaze must have been measured for half of this


@dataclass(frozen=True)
class Limits:
    """The two for glances are those that Euro NCAP is reported to use."""

    glance_s: float = 3.0
    off_road_s: float = 10.0
    closure_s: float = 1.0
    perclos: float = 0.15


MOST = Limits(CONTEXT_S, ACCUMULATING_S, CONTEXT_S, 1)  # that the measures can reach


@dataclass(frozen=True)
class Watch:
    """At each tick. Durations stop growing at a minute."""

    measures: dict[str, Array]
    alerts: dict[Alert, Flags]
    known: Flags
    """Whether the lack of an alert means anything."""


def watch(glances: Glances, limits: Limits) -> Watch:
    grid, rows = glances.grid, glances.grid.rows

    def lasted_s(flags: Flags) -> Array:
        return np.minimum(run_lengths(flags)[rows] / RATE_HZ, CONTEXT_S)

    off_road, seen = (glances.off_road == 1) & ~grid.stopped, ~np.isnan(glances.off_road)
    glance_s = np.where(seen[rows], lasted_s(off_road), np.nan)
    accumulated_s = np.where(grid.total_s(seen, ACCUMULATING_S) > 0, grid.total_s(off_road, ACCUMULATING_S), np.nan)

    # A tracker wavers between closed and hidden on shut eyes. A spell counts up to the last time that they were closed.
    spell = run_lengths(glances.closed | glances.hidden)
    closure = np.maximum(spell - run_lengths(~glances.closed), 0)
    lids_seen = glances.closed | (glances.eyes == Eyes.OPEN)
    closure_s = np.where((lids_seen | (closure > 0))[rows], np.minimum(closure[rows] / RATE_HZ, CONTEXT_S), np.nan)
    closed_s, hidden_s, lids_s = (grid.total_s(each, PERCLOS_S) for each in (glances.closed, glances.hidden, lids_seen))
    perclos = closed_s / np.where(lids_s >= PERCLOS_S / 2, lids_s, np.nan)
    # Hidden eyes may be shut. Where that could decide the matter, there is no answer.
    doubtful = (closed_s + hidden_s >= limits.perclos * np.maximum(lids_s + hidden_s, PERCLOS_S / 2)) & ~(
        perclos >= limits.perclos
    )
    perclos[doubtful] = np.nan

    alerts = {
        Alert.LONG_GLANCE: glance_s >= limits.glance_s,
        Alert.ACCUMULATED_GLANCES: (accumulated_s >= limits.off_road_s) & ~grid.stopped[rows],
        Alert.EYES_CLOSED: closure_s >= limits.closure_s,
        Alert.PERCLOS: perclos >= limits.perclos,
    }
    measures = {"glance_s": glance_s, "off_road_s": accumulated_s, "closure_s": closure_s, "perclos": perclos}
    # A glance may have gone on while it was not seen.
    doubtful |= off_road[rows] & (lasted_s(off_road | ~seen) >= limits.glance_s)
    return Watch(measures, alerts, seen[rows] & ~doubtful & (grid.total_s(glances.measured, RECENT_S) >= RECENT_S / 2))
