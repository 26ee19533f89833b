"""Whether a sample has a gaze and, if not, why; and what a gaze was measured by."""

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


class Method(StrEnum):
    """`GazeMethod` in `gaze.proto` says what each means."""

    HYBRID = auto()
    GLINTS = auto()
    LAB_MODEL = auto()
