"""Whether a sample has a gaze and, if not, why; what a gaze was measured by; and what the tracker warns of."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Status(StrEnum):
    """`SampleStatus` in `gaze.proto` says what each means."""

    OK = auto()
    NO_FRAMES = auto()
    NO_FACE = auto()
    HEAD_TURNED = auto()
    EYES_HIDDEN = auto()
    EYES_CLOSED = auto()
    CAMERAS_DISAGREE = auto()
    OUTSIDE_SEAT = auto()


class Method(StrEnum):
    """`GazeMethod` in `gaze.proto` says what each means."""

    HYBRID = auto()
    GLINTS = auto()
    LAB_MODEL = auto()


class Cause(StrEnum):
    """Of a warning. `docs/api.md` says what each means."""

    CAMERA_FROZEN = auto()
    CAMERA_MOVED = auto()
    CAMERA_MIRRORED = auto()
    CAMERA_TURNED = auto()
    CAMERAS_DISAGREE = auto()
    WRONG_PROFILE = auto()
    OUTSIDE_SEAT = auto()
    NEIGHBOUR_LEANING = auto()


@dataclass(frozen=True)
class TrackerWarning:
    """Something that the tracker has found wrong with its cameras, its profile or the seat."""

    cause: str  # a `Cause`, or a word that a later server has added
    text: str
    camera: str | None = None
