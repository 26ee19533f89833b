"""What the tracker, the laser and the chair report. Times are seconds on `now_s`, or a simulation's."""

from dataclasses import dataclass
from typing import Self

from cockpit_gaze.clients import AngleSample, Status, now_ns
from cockpit_gaze.clients.wheelchair.motion import Pose, Stick, Velocity
from cockpit_gaze.rig import Angles, Array

MAX_RANGE_M = 5.6


def now_s() -> float:
    return now_ns() / 1e9


@dataclass(frozen=True)
class Look:
    """In the rig's frame, which is the chair's. Its time is the exposure."""

    time_s: float
    status: Status
    gaze: Angles | None = None
    head: Angles | None = None

    @classmethod
    def of(cls, sample: AngleSample) -> Self:
        return cls(sample.local_time_ns / 1e9, sample.status, sample.gaze, sample.head)

    @property
    def valid(self) -> bool:
        return self.status is Status.OK and all(
            each and abs(each.yaw_deg) <= 180 and abs(each.pitch_deg) <= 90 for each in (self.gaze, self.head)
        )


@dataclass(frozen=True)
class Scan:
    """Bearings rise, anticlockwise from straight ahead. A beam that was not measured has the range NaN."""

    time_s: float
    bearings_rad: Array
    ranges_m: Array
    no_echo: Array
    """Those of the unmeasured beams from which nothing came back."""


@dataclass(frozen=True)
class Wheels:
    time_s: float
    odometry: Pose
    velocity: Velocity
    stick: Stick
    """The rider's own."""
    healthy: bool = True

    @property
    def sound(self) -> bool:
        return self.healthy and self.odometry.finite and self.velocity.finite
