"""Judges whether a spell without gaze was a blink."""

from dataclasses import dataclass

from cockpit_gaze.api.event import Event, Movement
from cockpit_gaze.events.point import MS

MIN_CLOSED_NS = 30 * MS
MAX_CLOSED_NS = 500 * MS
# Lids open about half as fast as they close.
MAX_CLOSING_NS = 100 * MS
MAX_OPENING_NS = 200 * MS


@dataclass
class Outage:
    """Glimpses of gaze that never settle do not end it."""

    steady_until_ns: int
    start_ns: int
    end_ns: int
    closed_ns: int = 0
    lost_ns: int = 0

    def blink(self, steady_from_ns: int) -> Event | None:
        if self.closed_ns < max(MIN_CLOSED_NS, self.lost_ns) or self.end_ns - self.start_ns > MAX_CLOSED_NS:
            return None
        return Event(
            Movement.BLINK,
            max(self.steady_until_ns, self.start_ns - MAX_CLOSING_NS),
            min(steady_from_ns, self.end_ns + MAX_OPENING_NS),
        )
