"""What the eyes did, and when."""

from dataclasses import dataclass
from enum import StrEnum, auto

from cockpit_gaze.rig import Angles


class Movement(StrEnum):
    FIXATION = auto()
    SACCADE = auto()
    BLINK = auto()


@dataclass(frozen=True)
class Event:
    """Lasts from `start_ns` up to, but not including, `end_ns`. Either may fall between two samples."""

    movement: Movement
    start_ns: int
    end_ns: int
    gaze: Angles | None = None
    """A fixation's mean direction, or where a saccade landed."""
    amplitude_deg: float | None = None
    peak_speed_deg_s: float | None = None
