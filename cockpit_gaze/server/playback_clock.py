"""Ties markers, flight data and displays' pictures to the samples of a recording that plays slower than it was made."""

import threading
from bisect import bisect_right
from collections import deque
from typing import NamedTuple

from cockpit_gaze.capture.feed import now_ns

MAX_FRAME_SETS = 108_000  # an hour at 30 Hz, which is as far back as a client may name a time
SLOWING = 1000  # time creeps on while a late frame set plays, so that what happens meanwhile keeps its order


class _Played(NamedTuple):
    played_ns: int
    time_ns: int
    from_ns: int
    """Where it starts on the samples' clock: at `time_ns`, unless a later time has been given out already."""


class PlaybackClock:
    """With live cameras, or a recording that keeps its pace, the samples' clock is the server's."""

    def __init__(self) -> None:
        self._played = deque[_Played](maxlen=MAX_FRAME_SETS)  # the late ones, and the first that is on time again
        self._was_late, self._given_ns, self._lock = False, 0, threading.Lock()

    def play(self, time_ns: int, late_ns: int) -> None:
        """Call it as each frame set arrives."""
        if late_ns or self._was_late:
            with self._lock:
                self._was_late = late_ns > 0
                self._played.append(_Played(time_ns + late_ns, time_ns, max(time_ns, self._given_ns + 1)))

    def sample_time_ns(self, server_ns: int) -> int:
        """The time of the sample that was playing at a time of the server's clock. A sample's own time stays."""
        with self._lock:
            played, time_ns = self._played, server_ns
            is_own = (own := bisect_right(played, server_ns, key=lambda each: each.time_ns)) and (
                played[own - 1].time_ns == server_ns
            )
            if not is_own and (count := bisect_right(played, server_ns, key=lambda each: each.played_ns)):
                then = played[count - 1]
                if then.played_ns > then.time_ns:
                    time_ns = then.from_ns + (server_ns - then.played_ns) // SLOWING
            if server_ns <= now_ns():
                self._given_ns = max(self._given_ns, time_ns)
            return time_ns
