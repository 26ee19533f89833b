"""The chair's state: what its sensors report, and why it is held still.

Times are seconds on `now_s`, or on a simulation's clock.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from cockpit_gaze.clients import Sample, Status, now_ns
from cockpit_gaze.clients.wheelchair.chair import Joystick, Pose, Velocity
from cockpit_gaze.rig import Angles, Array

MAX_RANGE_M = 5.6


def now_s() -> float:
    return now_ns() / 1e9


@dataclass(frozen=True)
class EyeHeadSample:
    """The angles of the gaze and the head in the rig's frame, which is the chair's. Its time is the exposure."""

    time_s: float
    status: Status
    gaze: Angles | None = None
    head: Angles | None = None

    @classmethod
    def of(cls, sample: Sample) -> Self:
        return cls(sample.local_time_ns / 1e9, sample.status, sample.gaze, sample.head)

    @property
    def valid(self) -> bool:
        return self.status is Status.OK and all(
            each and abs(each.yaw_deg) <= 180 and abs(each.pitch_deg) <= 90 for each in (self.gaze, self.head)
        )


@dataclass(frozen=True)
class LaserScan:
    """Bearings rise, anticlockwise from straight ahead. A beam that was not measured has the range NaN."""

    time_s: float
    bearings_rad: Array
    ranges_m: Array
    no_echo: Array  # those of the unmeasured beams from which nothing came back


@dataclass(frozen=True)
class WheelState:
    time_s: float
    odometry: Pose
    velocity: Velocity
    stick: Joystick  # the rider's own
    healthy: bool = True

    @property
    def valid(self) -> bool:
        return self.healthy and self.odometry.finite and self.velocity.finite


class StopReason(StrEnum):
    """Why the chair is held still."""

    DISARMED = "not armed"
    NO_LOOK_AHEAD = "waiting for a look ahead"
    NO_STOP_LOOK = "waiting for a stop look"
    GAZE_LOST = "no valid gaze"
    EYES_SHUT = "eyes shut"
    LOOK_DOWN = "looking down"
    SERVER_LOST = "gaze service lost"
    SCAN_STALE = "no fresh scan"
    SCAN_FAULTY = "faulty scan"
    NO_ECHO = "no echo ahead"
    OBSTACLE = "obstacle"
    BLIND_SIDE = "no distances on the side of the turn"
    CHAIR = "chair silent or faulty"
    COMMAND_MISMATCH = "the wheels contradict the command"
    LASER_MISMATCH = "the wheels contradict the laser"
    PLANNER = "no fresh command"
    CLOCK = "clock stepped back"
    # The next two come from the rider's command and the planner, not from the safety layer.
    NO_ROOM = "no room ahead"
    LOST = "lost on the map"

    @property
    def explained(self) -> str:
        """The reason with its remedy, where that is not plain."""
        return f"{self}; {_REMEDIES[self]}" if self in _REMEDIES else self.value


# The rider steers away from these, so they neither halt nor disarm.
OBSTRUCTIONS = StopReason.OBSTACLE, StopReason.BLIND_SIDE
_HALL = "if the walls are beyond the laser's range, set no_echo_is_clear = true in the chair file"
_REMEDIES = {
    StopReason.NO_LOOK_AHEAD: "look steadily ahead for a second, as when driving",
    StopReason.NO_STOP_LOOK: "look well down for a second with open eyes, as you would to stop",
    StopReason.NO_ECHO: _HALL,
    StopReason.BLIND_SIDE: _HALL,
    StopReason.COMMAND_MISMATCH: "check that the chair rolls freely, and the speeds and braking in the chair file",
    StopReason.LASER_MISMATCH: "check that the wheels grip, and that the laser is upright and faces forward",
    StopReason.NO_ROOM: "look to one side to turn away",
    StopReason.LOST: "check --start, and that the map shows this place",
}
