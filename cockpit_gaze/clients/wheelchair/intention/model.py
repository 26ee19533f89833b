"""A trained intention model, on the runtime of the project's other networks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from cockpit_gaze.clients.wheelchair.intention.features import COLUMNS, STEP_S, STRIDE
from cockpit_gaze.clients.wheelchair.senses import MAX_RANGE_M
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

MAX_DWELL_S = 4.0
BATCH = 4096
_CEILINGS = np.array([MAX_DWELL_S if "dwell" in column else np.inf for column in COLUMNS], np.float32)


@dataclass(frozen=True)
class Settings:
    """Stored with the weights."""

    window_samples: int
    simulated: bool
    """Whether any ride that it learned from was simulated."""
    riders: list[str]


class Network(Protocol):
    settings: dict[str, Any]

    def __call__(self, **inputs: Array) -> list[Array]: ...


class IntentionModel:
    def __init__(self, network: Network, name: str) -> None:
        try:
            self.settings = Settings(**network.settings)
        except TypeError as error:
            raise GazeError(f"{name}: is no intention model; make one with `cockpit-gaze wheelchair train`") from error
        self._network, self.name = network, name

    def probabilities(self, windows: Array) -> Array:
        """Of each `Intention`, for each window."""
        flat = windows.reshape(len(windows), -1)
        return np.concatenate([self._network(window=flat[n : n + BATCH])[0] for n in range(0, len(flat), BATCH)])


def window_samples(window_s: float) -> int:
    return math.ceil(round(window_s / (STRIDE * STEP_S), 6))


def windows_of(rows: Array, ends: Sequence[int] | Array, samples: int) -> Array:
    """At 5 Hz, out of unbroken rows. The first row stands in for what came before it."""
    windows = rows[np.maximum(np.asarray(ends)[:, None] - STRIDE * np.arange(samples)[::-1], 0)]
    bounded: Array = np.minimum(np.nan_to_num(windows, nan=MAX_RANGE_M), _CEILINGS)
    return bounded
