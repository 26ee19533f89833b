"""Trains the wheelchair's intention model and its baselines: networks, cross-validation and hyperparameter search."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import optuna
import torch
from torch import Tensor, nn

from cockpit_gaze.clients.wheelchair.intention.evaluation import SplitBy, cross_entropy, folds, macro_f1
from cockpit_gaze.clients.wheelchair.intention.features import COLUMNS
from cockpit_gaze.clients.wheelchair.intention.model import Intention, IntentionSettings, window_samples
from cockpit_gaze.clients.wheelchair.intention.rides import LabelledWindows, Ride
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array
from cockpit_gaze.training.loop import Schedule, train
from cockpit_gaze.training.task import Batch, Task

BATCH, DROP_AT, PATIENCE = 128, 0.75, 6
_MIRROR = np.array([-1 if "yaw" in column else 1 for column in COLUMNS], np.float32)
_MIRRORED = np.array([Intention.FORWARD, Intention.RIGHT, Intention.LEFT, Intention.STOP])


class Architecture(StrEnum):
    CNN_LSTM = "cnn-lstm"
    CNN = auto()
    LSTM = auto()


class FeatureSet(StrEnum):
    BOTH = auto()
    EYE = auto()
    HEAD = auto()
    TEN = auto()  # both, without the pitches: the paper's count of ten variables

    def takes(self, column: str) -> bool:
        return "pitch" not in column if self is FeatureSet.TEN else self is FeatureSet.BOTH or column.startswith(self)


@dataclass(frozen=True)
class Hyperparameters:
    architecture: Architecture
    inputs: FeatureSet
    window_s: float
    steps: int
    seed: int
    convolution_scale: float = 1.0  # times the widths in the paper's appendix, as are the next two
    lstm_scale: float = 1.0
    dense_scale: float = 1.0
    dropout: float = 0.05
    rate: float = 3e-3


WIDTHS = {  # of the convolutions, the LSTMs and the dense layers
    Architecture.CNN_LSTM: ((40,), (64, 64), (40, 16)),
    Architecture.CNN: ((40, 50), (), (64, 64, 32)),
    Architecture.LSTM: ((), (48,), (64,)),
}


class IntentionNet(Task):
    """The 1DCNN-LSTM or a baseline, as in the intention paper's tables A1 to A3.

    It takes every feature, picks its own, and standardises them by the (windows, samples, features) that it is given.
    """

    outputs = ("probabilities",)
    mean: Tensor
    gain: Tensor

    def __init__(self, config: Hyperparameters, settings: IntentionSettings, windows: Array) -> None:
        super().__init__()
        self.settings, self.inputs = settings, {"window": (settings.window_samples * len(COLUMNS),)}
        self._taken = [number for number, column in enumerate(COLUMNS) if config.inputs.takes(column)]
        latest = windows[:, -1, self._taken]
        self.register_buffer("mean", torch.tensor(latest.mean(axis=0)))
        self.register_buffer("gain", torch.tensor(1 / np.maximum(latest.std(axis=0), 1e-2)))
        filters, units, dense = WIDTHS[config.architecture]
        width, steps = len(self._taken), settings.window_samples
        self.convolutions, self.lstms, self.dense = nn.Sequential(), nn.ModuleList(), nn.Sequential()
        for before, after in _chained(width, filters, config.convolution_scale):
            # Padded at the old end where it must be, so that pooling never drops the newest sample.
            padding = 2 if steps == 1 else 1 - steps % 2
            self.convolutions.append(nn.ConstantPad1d((padding, 0), 0.0))
            self.convolutions.extend([nn.Conv1d(before, after, 2), nn.ReLU(), nn.MaxPool1d(2)])
            width, steps = after, (steps + padding - 1) // 2
        for before, after in _chained(width, units, config.lstm_scale):
            self.lstms.append(nn.LSTM(before, after, batch_first=True))
            width = after
        for before, after in _chained(width * steps, dense, config.dense_scale):
            self.dense.extend([nn.Linear(before, after), nn.ReLU(), nn.Dropout(config.dropout)])
        self.dense.append(nn.Linear(after, len(Intention)))

    def forward(self, window: Tensor) -> tuple[Tensor, ...]:
        series = (torch.unflatten(window, 1, (-1, len(COLUMNS)))[..., self._taken] - self.mean) * self.gain
        series = self.convolutions(series.transpose(1, 2)).transpose(1, 2)
        for lstm in self.lstms:
            series, _ = lstm(series)
        return (self.dense(series.flatten(1)),)

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        return {"loss": nn.functional.cross_entropy(outputs[0], batch["label"].long())}

    def served(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return (self(*inputs)[0].softmax(dim=1),)

    @torch.no_grad()
    def probabilities(self, windows: Array) -> Array:
        was_training, flat = self.training, torch.from_numpy(windows).flatten(1).to(self.mean.device)
        self.eval()
        found = torch.cat([self.served(part)[0] for part in torch.split(flat, 2048)])
        self.train(was_training)
        return found.cpu().numpy()


def _chained(width: int, widths: Sequence[int], scale: float) -> list[tuple[int, int]]:
    return list(pairwise([width, *(max(4, round(each * scale)) for each in widths)]))


def fit(
    config: Hyperparameters,
    training: LabelledWindows,
    held_out: LabelledWindows,
    simulated: bool,
    log: Callable[[str], None],
) -> IntentionNet:
    """Trains with Adam, and keeps the weights that did best on the validation windows."""
    torch.manual_seed(config.seed)
    settings = IntentionSettings(training.windows.shape[1], simulated, np.unique(training.riders).tolist())
    net = IntentionNet(config, settings, training.windows)
    losses, best = list[float](), {}

    def source(count: int, rng: np.random.Generator) -> list[dict[str, Array]]:
        """Half of them mirrored, left for right."""
        chosen = rng.integers(len(training.labels), size=count)
        windows, labels = training.windows[chosen], training.labels[chosen]
        windows[::2], labels[::2] = windows[::2] * _MIRROR, _MIRRORED[labels[::2]]
        return [{"window": window.ravel(), "label": label} for window, label in zip(windows, labels, strict=True)]

    def should_stop() -> bool:
        loss = cross_entropy(net.probabilities(held_out.windows), held_out.labels)
        if loss < min(losses, default=math.inf):
            best.update(deepcopy(net.state_dict()))
        losses.append(loss)
        log(f"  check {len(losses)}: validation loss {loss:.4f}")
        return len(losses) - 1 - int(np.argmin(losses)) >= PATIENCE

    with TemporaryDirectory() as folder:
        schedule = Schedule(config.steps, BATCH, config.rate, DROP_AT, config.seed)
        train(net, source, schedule, Path(folder, "checkpoint"), lambda _: None, should_stop=should_stop)
    net.load_state_dict(best)
    return net.eval()


@dataclass(frozen=True)
class CrossValidation:
    rides: Sequence[Ride]
    validation: SplitBy
    fold_count: int
    log: Callable[[str], None]

    def validated(self, config: Hyperparameters, test: Sequence[Ride] = ()) -> Iterator[tuple[IntentionNet, float]]:
        """Each fold's network, and its macro F1 on the test rides or, without them, on the fold's validation part."""
        samples, simulated = window_samples(config.window_s), any(ride.simulated for ride in self.rides)
        examples, tested = LabelledWindows.of(self.rides, samples), LabelledWindows.of(test, samples) if test else None
        if missing := [each.name.lower() for each in Intention if each not in examples.labels]:
            raise GazeError(f"the rides never show {' or '.join(missing)}; record some that do")
        for training, held_out in folds(examples, self.validation)[: self.fold_count]:
            net = fit(config, examples.only(training), examples.only(held_out), simulated, self.log)
            scored = tested or examples.only(held_out)
            yield net, macro_f1(scored.labels, net.probabilities(scored.windows).argmax(axis=1))

    def searched(self, config: Hyperparameters, trials: int) -> Hyperparameters:
        """By tree-structured Parzen estimators, as the paper's Hyperopt is. The first trial is `config` itself."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        scales = zip(("convolution_scale", "lstm_scale", "dense_scale"), WIDTHS[config.architecture], strict=True)
        ranges = {name: (0.5, 2.0) for name, widths in scales if widths}
        ranges |= {"dropout": (0.01, 0.5), "rate": (3e-4, 1e-2)}

        def score(trial: optuna.Trial) -> float:
            values = {name: trial.suggest_float(name, *limits, log=True) for name, limits in ranges.items()}
            f1 = float(np.mean([f1 for _, f1 in self.validated(replace(config, **values))]))  # type: ignore[arg-type]
            settings = ", ".join(f"{name} {value:.3g}" for name, value in values.items())
            self.log(f"trial {trial.number + 1} of {trials}: macro F1 {f1:.3f} with {settings}")
            return f1

        search = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=config.seed))
        search.enqueue_trial({name: getattr(config, name) for name in ranges})
        search.optimize(score, trials)
        return replace(config, **search.best_params)
