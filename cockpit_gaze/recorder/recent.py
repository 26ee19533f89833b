"""The last two seconds of frame sets."""

import threading
from collections import deque
from dataclasses import dataclass

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tracking import Profile

SPAN_NS = 2_000_000_000
MAX_MISS_NS = 100_000_000  # any further from the time asked for, and the eyes may have been elsewhere
PATIENCE_S = 1.0  # for a frame set that is exposed but not yet tracked


@dataclass(eq=False)
class Moment:
    sample: pb.Sample
    frames: FrameSet
    profile: Profile | None
    stored: bool = False

    @property
    def time_ns(self) -> int:
        return self.sample.time_ns

    @property
    def played_ns(self) -> int:
        return self.time_ns + self.frames.late_ns

    def miss_ns(self, time_ns: int) -> int:
        """A client names a moment of a recording that has fallen behind by its sample's time, or by its own clock."""
        return min(self.time_ns - time_ns, self.played_ns - time_ns, key=abs)


class Recent:
    def __init__(self) -> None:
        self._moments: deque[Moment] = deque()
        self._changed = threading.Condition()

    def add(self, moment: Moment) -> None:
        with self._changed:
            self._moments.append(moment)
            while self._moments[0].played_ns < moment.played_ns - SPAN_NS:
                self._moments.popleft()
            self._changed.notify_all()

    def clear(self) -> None:
        with self._changed:
            self._moments.clear()

    def nearest(self, time_ns: int) -> Moment:
        with self._changed:
            self._changed.wait_for(lambda: self._moments and self._moments[-1].played_ns >= time_ns, PATIENCE_S)
            seen = [moment for moment in self._moments if moment.frames.images]
        if not seen:
            raise GazeError("the recording has had no picture in the last 2 s; check the cameras")
        moment = min(seen, key=lambda moment: abs(moment.miss_ns(time_ns)))
        if abs(miss_ns := moment.miss_ns(time_ns)) > MAX_MISS_NS:
            raise GazeError(
                f"the nearest picture is {abs(miss_ns) / 1e9:.2f} s {'after' if miss_ns > 0 else 'before'} that time;"
                " store a target within 2 s, and give its time on the server's clock"
            )
        return moment
