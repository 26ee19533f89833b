"""Groups fast strides that belong to one movement."""

from cockpit_gaze.events.point import MS
from cockpit_gaze.events.strides import Stride

CALM_NS = 40 * MS
"""A shorter pause is the eye's wobble as it lands."""
MAX_BURST_NS = 600 * MS


class BurstFinder:
    def __init__(self) -> None:
        self.held: list[Stride] = []
        """The burst under way, and the slow strides since."""
        self._fast = self._trough = 0
        self._peak = 0.0

    def add(self, stride: Stride) -> tuple[list[Stride], list[Stride]]:
        """A burst that has just ended, and the slow strides after it. Either may be empty."""
        held = self.held
        if not held and stride.haste <= 1:
            return [], [stride]
        held.append(stride)
        if stride.haste > 1:
            self._fast = len(held)
        if self._is_second_movement(stride):
            burst, self.held = held[: self._trough], held[self._trough :]
            self._fast, self._trough, self._peak = len(self.held), len(self.held) - 1, stride.haste
            return burst, []
        if stride.haste > self._peak or stride.haste < held[self._trough].haste:
            self._trough, self._peak = len(held) - 1, max(self._peak, stride.haste)
        calm_ns = stride.end.time_ns - held[self._fast - 1].end.time_ns
        if (calm_ns and calm_ns + stride.smear_ns >= CALM_NS) or (
            stride.end.time_ns - held[0].start.time_ns > MAX_BURST_NS
        ):
            self.held, self._trough, self._peak = [], 0, 0.0
            return held[: self._fast], held[self._fast :]
        return [], []

    def _is_second_movement(self, stride: Stride) -> bool:
        """Wide windows run two large saccades together, with only a dip in the speed between them."""
        lowest = self.held[self._trough].haste
        return stride.smear_ns >= CALM_NS and lowest < self._peak / 2 and stride.haste > lowest + 1
