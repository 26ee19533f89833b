"""The four intentions, and a trained model that estimates them from a window of features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Protocol

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import Joystick
from cockpit_gaze.clients.wheelchair.intention.features import COLUMNS, STEP_S, STRIDE
from cockpit_gaze.clients.wheelchair.state import MAX_RANGE_M
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

DEAD_ZONE = 0.1
FORWARD_WITHIN_DEG = 10.0

MAX_DWELL_S = 4.0
BATCH = 4096
_CEILINGS = np.array([MAX_DWELL_S if "dwell" in column else np.inf for column in COLUMNS], np.float32)


class Intention(IntEnum):
    FORWARD = 0
    LEFT = 1
    RIGHT = 2
    STOP = 3


def label_of(stick: Joystick) -> Intention | None:
    """The paper's equation 23, with the dead zone tested first. Reverse has no label."""
    if math.hypot(stick.front, stick.right) < DEAD_ZONE:
        return Intention.STOP
    if not stick.front > -DEAD_ZONE:
        return None
    if abs(math.degrees(math.atan2(stick.right, stick.front))) <= FORWARD_WITHIN_DEG:
        return Intention.FORWARD
    return Intention.RIGHT if stick.right > 0 else Intention.LEFT


@dataclass(frozen=True)
class IntentionSettings:
    """Stored with the weights."""

    window_samples: int
    simulated: bool  # whether any ride that it learned from was simulated
    riders: list[str]


class InferenceFunction(Protocol):
    settings: dict[str, Any]

    def __call__(self, **inputs: Array) -> list[Array]: ...


class IntentionModel:
    def __init__(self, network: InferenceFunction, name: str) -> None:
        try:
            self.settings = IntentionSettings(**network.settings)
        except TypeError as error:
            raise GazeError(
                f"{name}: is not an intention model; make one with `cockpit-gaze wheelchair train`"
            ) from error
        self._network, self.name = network, name

    def probabilities(self, windows: Array) -> Array:
        """Takes (windows, samples, features), and gives (windows, intentions)."""
        flat = windows.reshape(len(windows), -1)
        return np.concatenate([self._network(window=flat[n : n + BATCH])[0] for n in range(0, len(flat), BATCH)])


def window_samples(window_s: float) -> int:
    return math.ceil(round(window_s / (STRIDE * STEP_S), 6))


def windows_of(rows: Array, ends: Sequence[int] | Array, samples: int) -> Array:
    """(windows, samples, features) at 5 Hz, out of unbroken rows. The first row stands in for earlier ones."""
    windows = rows[np.maximum(np.asarray(ends)[:, None] - STRIDE * np.arange(samples)[::-1], 0)]
    bounded: Array = np.minimum(np.nan_to_num(windows, nan=MAX_RANGE_M), _CEILINGS)
    return bounded
