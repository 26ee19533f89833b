"""One step of training: call by call, or replayed as a CUDA graph, which takes a fifth of the time."""

from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from cockpit_gaze.training.task import Batch, Task

MAX_GRADIENT = 5.0
WARM_UP_STEPS = 8  # before a graph is recorded, so that the kernels and the optimiser's state exist


class Stepper:
    def __init__(self, task: Task, network: Any, optimiser: torch.optim.Optimizer) -> None:
        """`network` is `task`, as Accelerate has wrapped it."""
        self._task, self._network, self._optimiser = task, network, optimiser

    def step(self, batch: Batch, rate: float) -> Tensor:
        """Returns the loss."""
        for group in self._optimiser.param_groups:
            group["lr"] = group["share"] * rate
        loss = self._task.losses(self._network(*(batch[name] for name in self._task.inputs)), batch)["loss"]
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self._task.parameters(), MAX_GRADIENT)
        self._optimiser.step()
        return loss.detach()


class GraphStepper:
    """A graph fixes the learning rate, so each step is taken at the peak rate and then shortened."""

    def __init__(self, eager: Stepper, task: Task, peak_rate: float, device_lock: AbstractContextManager[Any]) -> None:
        self._eager, self._peak_rate, self._device_lock = eager, peak_rate, device_lock
        self._weights = [weight.detach() for weight in task.parameters() if weight.requires_grad]
        self._before = [weight.clone() for weight in self._weights]
        self._graph, self._steps = torch.cuda.CUDAGraph(), 0
        self._batch: Batch = {}
        self._loss = torch.zeros(())

    def step(self, batch: Batch, rate: float) -> Tensor:
        self._steps += 1
        if self._steps <= WARM_UP_STEPS:
            return self._eager.step(batch, rate)
        if not self._batch:
            self._batch = batch
            with self._device_lock, torch.cuda.graph(self._graph):
                torch._foreach_copy_(self._before, self._weights)
                self._loss = self._eager.step(batch, self._peak_rate)
        for name, values in batch.items():
            self._batch[name].copy_(values)
        torch.cuda.synchronize()  # the schedule goes by the clock, so the queue of work must stay short
        self._graph.replay()
        torch._foreach_lerp_(self._weights, self._before, 1 - rate / self._peak_rate)
        return self._loss
