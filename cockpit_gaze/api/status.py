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
    """What a warning is about."""

    CAMERA_FROZEN = auto()
    """A camera repeats its picture, or a live one has been frozen for 0.3 s."""
    CAMERA_MOVED = auto()
    """A camera is no longer where the rig says."""
    CAMERA_MIRRORED = auto()
    """A camera's picture is mirrored and the rig says that it is not, or the other way round."""
    CAMERA_TURNED = auto()
    """A camera sees a face in the seat that is on its side or upside down."""
    CAMERAS_DISAGREE = auto()
    """Two cameras contradict each other, and nothing shows which is right."""
    WRONG_PROFILE = auto()
    """The head or the eyes are not those of the profile."""
    OUTSIDE_SEAT = auto()
    """The seat is empty, and a face or a portrait is seen outside it."""
    NEIGHBOUR_LEANING = auto()
    """The seat is empty, and the person in the next seat has left theirs towards it."""


@dataclass(frozen=True)
class TrackerWarning:
    """Something that the tracker has found wrong with its cameras, its profile or the seat."""

    cause: str  # a `Cause`, or a word that a later server has added
    text: str
    camera: str | None = None
