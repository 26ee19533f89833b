"""One showing of a target: when a key or a dwell confirms it, and when a fault spoils it.

It does no I/O, and its times are the server's.
"""

from collections import Counter, deque

from cockpit_gaze.api import Status
from cockpit_gaze.clients import GazeSample
from cockpit_gaze.clients.experiment.plan import Planned
from cockpit_gaze.clients.experiment.trial import Fault

MIN_REACTION_NS = 150_000_000  # an earlier key was not an answer to this target
MAX_DWELL_GAP_NS = 300_000_000  # a blink does not end a dwell
MAX_SAMPLES = 6000
MAX_STEP_NS = MAX_DWELL_GAP_NS  # between two samples; any longer, and the tracker has stalled
MAX_LOST_SHARE = 0.1  # of the time limit
FAULTS = {
    Status.NO_FRAMES: Fault.NO_PICTURES,
    Status.NO_FACE: Fault.EMPTY_SEAT,
    Status.OUTSIDE_SEAT: Fault.EMPTY_SEAT,
    Status.CAMERAS_DISAGREE: Fault.CAMERAS_DISAGREE,
}


class Attempt:
    def __init__(self, planned: Planned, shown_ns: int) -> None:
        self._planned, self.shown_ns = planned, shown_ns
        self.limit_ns = shown_ns + round(1e9 * planned.block.time_limit_s)
        self.confirmed_ns: int | None = None
        self.samples: deque[GazeSample] = deque(maxlen=MAX_SAMPLES)
        self._inside_ns: tuple[int, int] | None = None  # the first and the latest sample of a dwell
        self._lost_ns, self._latest_ns = Counter[Fault](), shown_ns

    @property
    def ended_ns(self) -> int:
        return self.confirmed_ns or self.limit_ns

    def fault(self, finished: bool) -> Fault | None:
        """What took the most time, once faults have taken too much. If `finished`, no more samples are to come."""
        silence_ns = self.ended_ns - self._latest_ns if finished else 0
        lost_ns = self._lost_ns + Counter({Fault.STALLED: silence_ns if silence_ns > MAX_STEP_NS else 0})
        spoilt = lost_ns.total() > MAX_LOST_SHARE * (self.limit_ns - self.shown_ns)
        return lost_ns.most_common(1)[0][0] if spoilt else None

    def press(self, key: str, time_ns: int) -> None:
        if self._planned.block.confirm == "key" and key == "space" and time_ns >= self.shown_ns + MIN_REACTION_NS:
            self._confirm(time_ns)

    def see(self, sample: GazeSample) -> None:
        if not self.shown_ns <= sample.time_ns <= self.ended_ns:
            return
        self.samples.append(sample)
        step_ns, self._latest_ns = sample.time_ns - self._latest_ns, sample.time_ns
        if fault := FAULTS.get(sample.status, Fault.STALLED if step_ns > MAX_STEP_NS else None):
            self._lost_ns[fault] += step_ns
        if self._planned.block.confirm != "dwell" or sample.gaze is None:
            return
        point, button, time_ns = sample.filtered_point or sample.point, self._planned.button, sample.time_ns
        if point is None or not button.holds(point):
            self._inside_ns = None
            return
        unbroken = self._inside_ns and time_ns - self._inside_ns[1] <= MAX_DWELL_GAP_NS
        self._inside_ns = (self._inside_ns[0] if self._inside_ns and unbroken else time_ns), time_ns
        if time_ns - self._inside_ns[0] >= 1e9 * self._planned.block.dwell_s:
            self._confirm(time_ns)

    def _confirm(self, time_ns: int) -> None:
        if self.confirmed_ns is None and time_ns <= self.limit_ns:
            self.confirmed_ns = time_ns
