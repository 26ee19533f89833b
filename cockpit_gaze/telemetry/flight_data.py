"""Turns a simulator's datagrams into rows of variables, gaps and markers. It takes the time as an argument."""

import math
import statistics
from collections import deque
from enum import StrEnum, auto
from typing import NamedTuple

from cockpit_gaze.telemetry.datagrams import Values
from cockpit_gaze.telemetry.flight_map import MAX_VARIABLES, PAUSED, SIM_TIME, FlightMap
from cockpit_gaze.telemetry.rules import RuleEngine, RuleMarker

FIRST_INTERVAL_NS = 10**9  # is assumed until one has been measured
TIMEOUT_INTERVALS = 2.5  # a slow sender gets this many of its own intervals, if that is longer than the map's time-out
CLOCK_STEP_S = 1.0  # the simulator's clock may count whole seconds, and datagrams may overtake each other


class GapCause(StrEnum):
    WAITING = auto()  # nothing has come yet
    SILENT = auto()
    UNREADABLE = auto()
    PAUSED = auto()
    RESTARTED = auto()


class VariableRow(NamedTuple):
    """The values hold until the next row. A row with a `gap` has none."""

    time_ns: int
    values: Values
    gap: GapCause | None = None


FlightEntry = VariableRow | RuleMarker


class FlightData:
    def __init__(self, flight_map: FlightMap) -> None:
        self._timeout_ns = flight_map.timeout_s * 1e9
        self.rules = RuleEngine(flight_map.phases, flight_map.events)
        self.row = VariableRow(0, {}, GapCause.WAITING)
        """The latest."""
        self.gaps = self._ended_gaps_ns = 0
        self._latest: dict[str, tuple[int, float]] = {}  # a sender may spread its variables over several datagrams
        self._came_ns: dict[str, int] = {}  # every variable so far, and when it last came
        self._intervals_ns = deque[int](maxlen=15)
        self._heard_ns: int | None = None
        self._unreadable_when_heard = 0
        self._clock: tuple[int, float] | None = None  # the simulator's, and when it last moved

    def gaps_s(self, time_ns: int) -> float:
        """The length of all gaps so far. The wait for the first datagram is not one."""
        is_open = self.row.gap not in (None, GapCause.WAITING)
        return (self._ended_gaps_ns + is_open * max(time_ns - self.row.time_ns, 0)) / 1e9

    def step(self, time_ns: int, values: Values | None, unreadable: int = 0) -> list[FlightEntry]:
        """With a datagram's values, or with None as time passes. `unreadable` counts all such datagrams so far."""
        entries: list[FlightEntry] = []
        interval_ns = int(statistics.median_low(self._intervals_ns or [FIRST_INTERVAL_NS]))
        timeout_ns = max(self._timeout_ns, TIMEOUT_INTERVALS * interval_ns)
        if self._heard_ns is not None and time_ns - self._heard_ns > timeout_ns:
            cause = GapCause.UNREADABLE if unreadable > self._unreadable_when_heard else GapCause.SILENT
            entries += self._begin_gap(min(self._heard_ns + interval_ns, time_ns), cause)
        if values is None:
            return entries
        # An interval runs until the same variables come again, so that a burst is not taken for a fast sender.
        if values and values.keys() <= self._came_ns.keys():
            self._intervals_ns.append(time_ns - min(self._came_ns[name] for name in values))
        self._heard_ns, self._unreadable_when_heard = time_ns, unreadable
        self._latest = {name: each for name, each in self._latest.items() if time_ns - each[0] <= timeout_ns}
        for name, value in values.items():
            if name in self._came_ns or len(self._came_ns) < MAX_VARIABLES:
                self._came_ns[name] = time_ns
                self._latest[name] = time_ns, value
        fresh = {name: value for name, (_, value) in self._latest.items() if not math.isnan(value)}
        stands_ns, restarted = self._follow_clock(time_ns, values.get(SIM_TIME, math.nan))
        if restarted:
            entries += self._begin_gap(self.row.time_ns + 1, GapCause.RESTARTED)
        if fresh.get(PAUSED) or stands_ns > timeout_ns + CLOCK_STEP_S * 1e9:
            return entries + self._begin_gap(time_ns, GapCause.PAUSED)
        self._ended_gaps_ns = round(self.gaps_s(time_ns) * 1e9)
        self.row = VariableRow(time_ns, {name: value for name, value in fresh.items() if name != PAUSED})
        return [*entries, self.row, *self.rules.step(time_ns, fresh)]

    def restate(self, time_ns: int) -> list[FlightEntry]:
        """What holds now, for a recording that starts at this time."""
        if self.row.gap is None:  # so that a gap which is noticed later is not dated before it
            self.row = self.row._replace(time_ns=time_ns)
        return [self.row._replace(time_ns=time_ns), *self.rules.restate(time_ns)]

    def _follow_clock(self, time_ns: int, clock_s: float) -> tuple[int, bool]:
        """For how long the simulator's clock has stood still, and whether it has just gone back."""
        before = self._clock
        if not math.isnan(clock_s) and (before is None or clock_s != before[1]):
            self._clock = time_ns, clock_s
        stands_ns = time_ns - self._clock[0] if self._clock and SIM_TIME in self._latest else 0
        return stands_ns, before is not None and clock_s < before[1] - CLOCK_STEP_S

    def _begin_gap(self, time_ns: int, cause: GapCause) -> list[FlightEntry]:
        """A gap that has begun keeps its first cause."""
        time_ns = max(time_ns, self.row.time_ns + 1)
        markers = self.rules.interrupt(time_ns, same_flight=cause is GapCause.PAUSED)
        if self.row.gap:
            return []
        self.row, self.gaps = VariableRow(time_ns, {}, cause), self.gaps + 1
        return [self.row, *markers]
