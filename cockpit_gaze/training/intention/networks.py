"""The 1DCNN-LSTM and its two baselines, as in the intention paper's tables A1 to A3."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from cockpit_gaze.clients.wheelchair.intention.design import Architecture, Design
from cockpit_gaze.clients.wheelchair.intention.features import COLUMNS
from cockpit_gaze.clients.wheelchair.intention.labels import Intention
from cockpit_gaze.clients.wheelchair.intention.model import Settings
from cockpit_gaze.rig import Array
from cockpit_gaze.training.task import Batch, Task

WIDTHS = {  # of the convolutions, the LSTMs and the dense layers
    Architecture.CNN_LSTM: ((40,), (64, 64), (40, 16)),
    Architecture.CNN: ((40, 50), (), (64, 64, 32)),
    Architecture.LSTM: ((), (48,), (64,)),
}


class IntentionNet(Task):
    """It takes every feature, picks its own, and scales them as the windows that it is given are spread."""

    outputs = ("probabilities",)
    mean: Tensor
    gain: Tensor

    def __init__(self, design: Design, settings: Settings, windows: Array) -> None:
        super().__init__()
        self.settings, self.inputs = settings, {"window": (settings.window_samples * len(COLUMNS),)}
        self._taken = [number for number, column in enumerate(COLUMNS) if design.inputs.takes(column)]
        latest = windows[:, -1, self._taken]
        self.register_buffer("mean", torch.tensor(latest.mean(axis=0)))
        self.register_buffer("gain", torch.tensor(1 / np.maximum(latest.std(axis=0), 1e-2)))
        filters, units, dense = WIDTHS[design.architecture]
        width, steps = len(self._taken), settings.window_samples
        self.convolutions, self.lstms, self.dense = nn.Sequential(), nn.ModuleList(), nn.Sequential()
        for before, after in _chained(width, filters, design.convolution_scale):
            # Padded at the old end where it must be, so that pooling never drops the newest sample.
            padding = 2 if steps == 1 else 1 - steps % 2
            self.convolutions.append(nn.ConstantPad1d((padding, 0), 0.0))
            self.convolutions.extend([nn.Conv1d(before, after, 2), nn.ReLU(), nn.MaxPool1d(2)])
            width, steps = after, (steps + padding - 1) // 2
        for before, after in _chained(width, units, design.lstm_scale):
            self.lstms.append(nn.LSTM(before, after, batch_first=True))
            width = after
        for before, after in _chained(width * steps, dense, design.dense_scale):
            self.dense.extend([nn.Linear(before, after), nn.ReLU(), nn.Dropout(design.dropout)])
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
        training, flat = self.training, torch.from_numpy(windows).flatten(1).to(self.mean.device)
        self.eval()
        found = torch.cat([self.served(part)[0] for part in torch.split(flat, 2048)])
        self.train(training)
        return found.cpu().numpy()


def _chained(width: int, widths: Sequence[int], scale: float) -> list[tuple[int, int]]:
    return list(pairwise([width, *(max(4, round(each * scale)) for each in widths)]))
