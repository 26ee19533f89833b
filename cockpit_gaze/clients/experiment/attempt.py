"""One showing of a target: when a key or a dwell confirms it. It does no I/O, and its times are the server's."""

from collections import deque

from cockpit_gaze.api import Status
from cockpit_gaze.clients import GazeSample
from cockpit_gaze.clients.experiment.plan import Planned

MIN_REACTION_NS = 150_000_000  # an earlier key was not an answer to this target
MAX_DWELL_GAP_NS = 300_000_000  # a blink does not end a dwell
MAX_SAMPLES = 6000


class Attempt:
    def __init__(self, planned: Planned, shown_ns: int) -> None:
        self._planned, self.shown_ns = planned, shown_ns
        self.limit_ns = shown_ns + round(1e9 * planned.block.time_limit_s)
        self.confirmed_ns: int | None = None
        self.samples: deque[GazeSample] = deque(maxlen=MAX_SAMPLES)
        self._inside_ns: tuple[int, int] | None = None  # the first and the latest sample of a dwell

    @property
    def ended_ns(self) -> int:
        return self.confirmed_ns or self.limit_ns

    @property
    def filmed(self) -> bool:
        return any(sample.status is not Status.NO_FRAMES for sample in self.samples)

    def press(self, key: str, time_ns: int) -> None:
        if self._planned.block.confirm == "key" and key == "space" and time_ns >= self.shown_ns + MIN_REACTION_NS:
            self._confirm(time_ns)

    def see(self, sample: GazeSample) -> None:
        if not self.shown_ns <= sample.time_ns <= self.ended_ns:
            return
        self.samples.append(sample)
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
