"""Keeps a GPU busy: steps that are replayed as CUDA graphs, and a buffer of augmented examples."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from cockpit_gaze.rig import Array
from cockpit_gaze.training.task import Batch, Source, Task

MAX_GRADIENT_NORM = 5.0
WARM_UP_STEPS = 8  # before a graph is recorded, so that the kernels and the optimiser's state exist

CAPACITY, CHUNK, FEWEST = 524_288, 128, 2048  # examples
MAX_USES = 12  # of an example, on average


class Stepper:
    def __init__(self, task: Task, network: Any, optimiser: torch.optim.Optimizer) -> None:
        """`network` is `task`, as Accelerate has wrapped it."""
        self._task, self._network, self._optimiser = task, network, optimiser

    def step(self, batch: Batch, rate: float) -> Tensor:
        """Returns the loss."""
        for group in self._optimiser.param_groups:
            group["lr"] = group["rate_scale"] * rate
        loss = self._task.losses(self._network(*(batch[name] for name in self._task.inputs)), batch)["loss"]
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self._task.parameters(), MAX_GRADIENT_NORM)
        self._optimiser.step()
        return loss.detach()


class GraphStepper:
    """Replays a step as a CUDA graph, which takes a fifth of the time.

    A graph fixes the learning rate, so each step is taken at the peak rate and then shortened.
    """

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


def stacked(task: Task, examples: list[dict[str, Array]]) -> dict[str, Array]:
    """The inputs keep their type, and the labels become floats."""
    columns = {name: np.stack([example[name] for example in examples]) for name in examples[0]}
    return {name: values if name in task.inputs else values.astype(np.float32) for name, values in columns.items()}


class _Chunks(IterableDataset[dict[str, Array]]):
    def __init__(self, task: Task, source: Source, seed: int) -> None:
        self._task, self._source, self._seed = task, source, seed

    def __iter__(self) -> Iterator[dict[str, Array]]:
        cv2.setNumThreads(0)
        worker = get_worker_info()
        rng = np.random.default_rng([self._seed, worker.id if worker else 0])
        while True:
            yield stacked(self._task, self._source(CHUNK, rng))


class ReplayBuffer:
    """Worker processes augment examples all the time. Batches are drawn from the newest, on the task's device."""

    def __init__(self, task: Task, source: Source, workers: int, seed: int) -> None:
        self._run_length, self._device = task.run_length, next(task.parameters()).device
        self._columns: dict[str, Tensor] = {}
        self.lock = threading.Condition()  # whoever holds it has the device to themselves
        self._closed, self._drawn, self.made = False, 0, 0
        loader: Any = DataLoader(
            _Chunks(task, source, seed),
            None,
            num_workers=workers,
            collate_fn=dict,
            in_order=False,
            multiprocessing_context="fork",
        )
        self._chunks = iter(loader)
        while self.made < FEWEST:
            self._store()
        self._thread = threading.Thread(target=self._fill, daemon=True)
        self._thread.start()

    def batch(self, size: int) -> Batch:
        with self.lock:
            self._drawn += size
            while self._drawn > MAX_USES * self.made:
                if not self.lock.wait(1) and not self._thread.is_alive():
                    raise RuntimeError("a worker that augments examples has failed")
            stored_runs = min(self.made, CAPACITY) // self._run_length
            runs = torch.randint(stored_runs, (size // self._run_length, 1), device=self._device)
            rows = (runs * self._run_length + torch.arange(self._run_length, device=self._device)).flatten()
            return {name: column[rows] for name, column in self._columns.items()}

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        del self._chunks

    def _fill(self) -> None:
        while not self._closed:
            self._store()

    def _store(self) -> None:
        chunk = {name: torch.from_numpy(values) for name, values in next(self._chunks).items()}
        with self.lock:
            first = self.made % CAPACITY
            for name, values in chunk.items():
                if name not in self._columns:
                    self._columns[name] = values.new_empty((CAPACITY, *values.shape[1:]), device=self._device)
                staged = values.pin_memory() if self._device.type == "cuda" else values
                self._columns[name][first : first + CHUNK].copy_(staged, non_blocking=True)
            self.made += CHUNK
            self.lock.notify()
