"""The interface that every kind of live camera has."""

from dataclasses import dataclass
from typing import Literal, Protocol

from cockpit_gaze.capture.bandwidth import CameraLink
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

Word = Literal["unplugged", "busy", "frozen", "incomplete", "failing"]


class CameraError(GazeError):
    def __init__(self, label: str, word: Word, cause: str) -> None:
        super().__init__(f"{label}: {cause}")
        self.word, self.reason = word, f"{word}: {cause}"


@dataclass(frozen=True, eq=False)
class CameraFrame:
    image: Array
    time_ns: int  # when the exposure began, on the host's clock
    reach_ns: int  # pictures that are this far apart are of different moments
    trigger: int | None = None  # the number of the software trigger that it answers
    skipped: int = 0  # pictures that it replaced in the driver before they were read


@dataclass(frozen=True)
class CameraInfo:
    """What an open camera says of itself. What it does not say is None."""

    model: str
    link: CameraLink | None = None
    exposure_us: float | None = None
    has_clock: bool = False
    ptp_state: str | None = None
    ptp_locked: bool = False


class CameraDevice(Protocol):
    """Open from the moment that it is made. One thread makes it, uses it and closes it."""

    facts: CameraInfo

    def start(self) -> None: ...

    def read(self, timeout_s: float) -> CameraFrame | None:
        """The next picture, or None if none was asked for in that time. A lost one is a `CameraError`."""

    def close(self) -> None: ...
