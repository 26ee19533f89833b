"""What the training loop and the export need to know of a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from cockpit_gaze.rig import Array
from cockpit_gaze.training.examples import Examples
from cockpit_gaze.training.shards import Rows

Batch = Mapping[str, Tensor]
Source = Callable[[int, np.random.Generator], Rows]  # draws a number of examples, with inputs and labels


class Task(nn.Module, ABC):
    """A network together with its losses. `forward` takes `inputs` and gives `outputs`."""

    inputs: Mapping[str, tuple[int, ...]]  # with the shape of one example: grey levels, or a row of floats
    outputs: tuple[str, ...]
    free_axes: ClassVar[tuple[int, ...]] = (0,)
    settings: Any  # a dataclass that says how to prepare the inputs; it is stored with the weights
    mixed_precision: ClassVar[bool] = False  # on a CPU, where bfloat16 slows depthwise convolutions
    run_length: ClassVar[int] = 1  # a batch's examples come in runs that belong together

    @abstractmethod
    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        """`loss` is minimised; the other entries are reported."""

    def rate_scale(self, weight_name: str) -> float:
        """The factor on the schedule's learning rate for this weight."""
        return 1.0

    def served_inputs(self, example: Mapping[str, Array]) -> dict[str, Array]:
        """One training example, as the exported file takes it."""
        return {name: example[name] for name in self.inputs}

    def served(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """What the exported file computes."""
        outputs: tuple[Tensor, ...] = self(*inputs)
        return outputs


class ShippedTask(Task):
    """One of the networks in the package."""

    steps: ClassVar[int]
    batch: ClassVar[int] = 512
    exact_first_layer: ClassVar[bool] = False  # also in its 8-bit copy

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()

    @abstractmethod
    def sources(self, data: Path) -> tuple[Source, dict[str, Source]]:
        """What to train on, and what is held out, by kind."""


class FaceTask(ShippedTask):
    """Learns from renders and photos of whole faces."""

    rendered_share: ClassVar[float]

    @abstractmethod
    def sample(self, examples: Examples, rendered: bool, rng: np.random.Generator) -> dict[str, Array]:
        """One augmented example."""

    def sources(self, data: Path) -> tuple[Source, dict[str, Source]]:
        kept, held_out = Examples.split(data)
        kinds: dict[str, Source] = {"renders": partial(self._samples, held_out, 1.0)}
        if self.rendered_share < 1:
            kinds["photos"] = partial(self._samples, held_out, 0.0)
        return partial(self._samples, kept, self.rendered_share), kinds

    def _samples(self, examples: Examples, rendered_share: float, count: int, rng: np.random.Generator) -> Rows:
        pilots = [examples.of_one_pilot(rng) for _ in range(0, count, self.run_length)]
        return [self.sample(pilots[n // self.run_length], n < round(count * rendered_share), rng) for n in range(count)]
