"""What the training loop and the export need to know of a network."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from cockpit_gaze.rig import Array
from cockpit_gaze.training.examples import Examples

Batch = Mapping[str, Tensor]


class Task(nn.Module, ABC):
    """A network together with its examples and its losses. `forward` takes `inputs` and gives `outputs`."""

    inputs: ClassVar[Mapping[str, tuple[int, ...]]]  # grey levels, with the shape of one example
    outputs: ClassVar[tuple[str, ...]]
    free_axes: ClassVar[tuple[int, ...]] = (0,)
    settings: ClassVar[Any]  # a dataclass that says how to prepare the inputs; it is stored with the weights
    steps: ClassVar[int]
    rendered_share: ClassVar[float]
    run_length: ClassVar[int] = 1  # a batch's renders come in runs of one pilot
    mixed_precision: ClassVar[str] = "no"  # bfloat16 slows depthwise convolutions on a CPU

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()

    @abstractmethod
    def sample(self, examples: Examples, rendered: bool, rng: np.random.Generator) -> dict[str, Array]:
        """One augmented example: the inputs and the labels."""

    @abstractmethod
    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        """`loss` is minimised; the other entries are reported."""
