"""The choices that a lab has in training on its own recordings."""

from dataclasses import dataclass
from enum import StrEnum, auto


class OutputHeads(StrEnum):
    DIRECTION = auto()
    DIRECT = auto()


class Variant(StrEnum):
    HYBRID = auto()
    VIT = auto()
    FPN = auto()


class Preset(StrEnum):
    TUNE = auto()  # from the shipped weights
    FRESH = auto()  # the shipped sizes, from ImageNet's weights
    PAPER = auto()


class Split(StrEnum):
    HOLD_OUT = "80/20"
    TEN_FOLD = "10-fold"
    PERSON = "person"


EPOCHS = {Preset.TUNE: 20, Preset.FRESH: 60, Preset.PAPER: 500}


@dataclass(frozen=True)
class LabRecipe:
    heads: OutputHeads
    variant: Variant
    preset: Preset
    split: Split
    p: float
    epochs: float
    seed: int
