"""The choices in training an intention model."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Architecture(StrEnum):
    CNN_LSTM = "cnn-lstm"
    CNN = auto()
    LSTM = auto()


class Inputs(StrEnum):
    BOTH = auto()
    EYE = auto()
    HEAD = auto()
    TEN = auto()  # both, without the pitches: the paper's count of ten variables

    def takes(self, column: str) -> bool:
        return "pitch" not in column if self is Inputs.TEN else self is Inputs.BOTH or column.startswith(self)


class Validation(StrEnum):
    RIDER = auto()
    TIME = auto()


@dataclass(frozen=True)
class Design:
    architecture: Architecture
    inputs: Inputs
    window_s: float
    steps: int
    seed: int
    convolution_scale: float = 1.0  # times the widths in the paper's appendix, as are the next two
    lstm_scale: float = 1.0
    dense_scale: float = 1.0
    dropout: float = 0.05
    rate: float = 3e-3
