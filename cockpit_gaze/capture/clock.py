"""Maps a camera's clock, which drifts and may jump, to the host's."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

KEPT_READINGS = 64
USUAL_DRIFT = 100e-6
MAX_DRIFT = 500e-6
MIN_UNCERTAINTY_NS = 20_000  # even the quickest reading is no better than this
JUMP_NS = 1_000_000


@dataclass(frozen=True)
class ClockReading:
    """The camera's clock showed `camera_ns` at some moment between two times of the host's."""

    camera_ns: int
    asked_ns: int
    answered_ns: int

    @property
    def host_ns(self) -> int:
        return (self.asked_ns + self.answered_ns) // 2

    @property
    def uncertainty_ns(self) -> int:
        return (self.answered_ns - self.asked_ns) // 2 + MIN_UNCERTAINTY_NS


@dataclass(frozen=True)
class ClockMap:
    """A line through recent readings. Times stay integers, since a float rounds PTP's to 256 ns."""

    camera_origin_ns: int
    host_origin_ns: int
    drift: float  # what the host's clock gains in each unit of the camera's time
    readings: tuple[ClockReading, ...] = field(repr=False)

    @classmethod
    def fitted(cls, *readings: ClockReading) -> Self:
        """Least squares, in which slow readings count for little, and a short span claims little drift."""
        last = readings[-1]
        elapsed_ns = np.array([each.camera_ns - last.camera_ns for each in readings], float)
        gained_ns = np.array([each.host_ns - last.host_ns for each in readings], float) - elapsed_ns
        weights = np.array([each.uncertainty_ns for each in readings], float) ** -2
        middle_ns, mean_gain_ns = np.average(elapsed_ns, weights=weights), np.average(gained_ns, weights=weights)
        lever_ns = elapsed_ns - middle_ns
        drift = float(weights @ (lever_ns * gained_ns) / (weights @ lever_ns**2 + USUAL_DRIFT**-2))
        return cls(last.camera_ns, last.host_ns + round(mean_gain_ns - drift * middle_ns), drift, readings)

    def updated(self, reading: ClockReading) -> Self:
        """Starts afresh if the camera's clock has jumped, as it does when PTP finds a master."""
        reference = min(self.readings[-4:], key=lambda each: each.uncertainty_ns)
        elapsed_ns = reading.host_ns - reference.host_ns
        allowed_ns = JUMP_NS + reading.uncertainty_ns + reference.uncertainty_ns + MAX_DRIFT * elapsed_ns
        jumped = abs(reading.camera_ns - reference.camera_ns - elapsed_ns) > allowed_ns
        return self.fitted(*(() if jumped else self.readings[1 - KEPT_READINGS :]), reading)

    def host_ns(self, camera_ns: int) -> int:
        elapsed_ns = camera_ns - self.camera_origin_ns
        return self.host_origin_ns + elapsed_ns + round(elapsed_ns * self.drift)

    def camera_ns(self, host_ns: int) -> int:
        return self.camera_origin_ns + round((host_ns - self.host_origin_ns) / (1 + self.drift))
