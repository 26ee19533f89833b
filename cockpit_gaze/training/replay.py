"""Feeds a GPU, which learns several times as fast as the CPU's cores can augment examples."""

import threading
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from cockpit_gaze.rig import Array
from cockpit_gaze.training.task import Batch, Source, Task

CAPACITY, CHUNK, FEWEST = 524_288, 128, 2048  # examples
MAX_USES = 12  # of an example, on average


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
            runs = torch.randint(
                min(self.made, CAPACITY) // self._run_length, (size // self._run_length, 1), device=self._device
            )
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
