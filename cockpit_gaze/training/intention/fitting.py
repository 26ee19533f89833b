"""Fits one network with Adam, and keeps its weights from when it did best on the validation windows."""

import math
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from cockpit_gaze.clients.wheelchair.intention.design import Design
from cockpit_gaze.clients.wheelchair.intention.features import COLUMNS
from cockpit_gaze.clients.wheelchair.intention.labels import Intention
from cockpit_gaze.clients.wheelchair.intention.model import Settings
from cockpit_gaze.clients.wheelchair.intention.rides import Examples
from cockpit_gaze.clients.wheelchair.intention.scores import cross_entropy
from cockpit_gaze.rig import Array
from cockpit_gaze.training.intention.networks import IntentionNet
from cockpit_gaze.training.loop import Schedule, train

BATCH, DROP_AT, PATIENCE = 128, 0.75, 6
_MIRROR = np.array([-1 if "yaw" in column else 1 for column in COLUMNS], np.float32)
_MIRRORED = np.array([Intention.FORWARD, Intention.RIGHT, Intention.LEFT, Intention.STOP])


def fit(design: Design, kept: Examples, held: Examples, simulated: bool, log: Callable[[str], None]) -> IntentionNet:
    torch.manual_seed(design.seed)
    net = IntentionNet(
        design, Settings(kept.windows.shape[1], simulated, np.unique(kept.riders).tolist()), kept.windows
    )
    losses, best = list[float](), {}

    def source(count: int, rng: np.random.Generator) -> list[dict[str, Array]]:
        """Half of them mirrored, left for right."""
        chosen = rng.integers(len(kept.labels), size=count)
        windows, labels = kept.windows[chosen], kept.labels[chosen]
        windows[::2], labels[::2] = windows[::2] * _MIRROR, _MIRRORED[labels[::2]]
        return [{"window": window.ravel(), "label": label} for window, label in zip(windows, labels, strict=True)]

    def enough() -> bool:
        loss = cross_entropy(net.probabilities(held.windows), held.labels)
        if loss < min(losses, default=math.inf):
            best.update(deepcopy(net.state_dict()))
        losses.append(loss)
        log(f"  check {len(losses)}: validation loss {loss:.4f}")
        return len(losses) - 1 - int(np.argmin(losses)) >= PATIENCE

    with TemporaryDirectory() as folder:
        schedule = Schedule(design.steps, BATCH, design.rate, DROP_AT, design.seed)
        train(net, source, schedule, Path(folder, "checkpoint"), lambda _: None, enough=enough)
    net.load_state_dict(best)
    return net.eval()
