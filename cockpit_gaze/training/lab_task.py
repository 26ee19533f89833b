"""The hybrid as a lab trains it: to give a direction, or directly a screen and a point on it, as in the paper."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cockpit_gaze.gazenet.normalisation import CropSettings
from cockpit_gaze.networks import shipped
from cockpit_gaze.rig import Array, Screen
from cockpit_gaze.training.augment import degraded
from cockpit_gaze.training.export import load_exported
from cockpit_gaze.training.gazenet_task import INPUTS
from cockpit_gaze.training.hybrid import DEGREES, FUSED_FEATURES, LARGE, SHIPPED, Hybrid, minkowski
from cockpit_gaze.training.recipe import Heads, Preset, Recipe, Variant
from cockpit_gaze.training.task import Batch, Task

POSES = 12
DEGRADED_SHARE = 0.3
PX_PER_DEG = 45.0  # roughly, so that points and angles give losses of one size


class LabTask(Task):
    inputs = INPUTS | {"poses": (POSES,)}
    mixed_precision = True

    def __init__(self, recipe: Recipe, screens: Sequence[Screen]) -> None:
        super().__init__()
        self._p, tuned = recipe.p, recipe.preset is Preset.TUNE
        sizes = LARGE if recipe.preset is Preset.PAPER else SHIPPED
        vit, fpn = recipe.variant is not Variant.FPN, recipe.variant is not Variant.VIT
        self.hybrid = Hybrid(CropSettings(), not tuned, sizes, vit, fpn)
        for unused in (self.hybrid.head, self.hybrid.lids, self.hybrid.uncovered, self.hybrid.spread):
            unused.requires_grad_(False)
        if tuned:
            load_exported(self, shipped("gazenet", exact=True))
        self.outputs, self.direct = ("gaze_deg",), None
        if recipe.heads is Heads.DIRECT:
            self.outputs = ("screen_logits", "points_px")
            self.direct = nn.Sequential(
                nn.Linear(FUSED_FEATURES + 2 + POSES, 128), nn.SiLU(), nn.Linear(128, 3 * len(screens))
            )
        self.middles_px = nn.Buffer(torch.tensor([screen.size_px for screen in screens]) / 2)

    def forward(self, faces: Tensor, eyes: Tensor, poses: Tensor) -> tuple[Tensor, ...]:
        gaze_deg, *_, features = self.hybrid(faces, eyes)
        if self.direct is None:
            return (gaze_deg,)
        with torch.autocast(faces.device.type, enabled=False):
            each = self.direct(torch.cat([features, gaze_deg / DEGREES, poses], dim=1)).unflatten(1, (-1, 3))
        return 3 * each[..., 0], self.middles_px * (1 + each[..., 1:])

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        if self.direct is None:
            return {"loss": minkowski(outputs[0], batch["gaze"], self._p).mean()}
        screens = batch["screen"].long()
        points_px = outputs[1][torch.arange(len(screens)), screens]
        distance = minkowski(points_px / PX_PER_DEG, batch["point"] / PX_PER_DEG, self._p).mean()
        return {"loss": distance + functional.cross_entropy(outputs[0], screens)}


def drawn(views: Sequence[dict[str, Array]], count: int, rng: np.random.Generator) -> list[dict[str, Array]]:
    samples = [dict(views[number]) for number in rng.integers(len(views), size=count)]
    for sample in samples:
        if rng.random() < DEGRADED_SHARE:
            sample["faces"] = degraded(sample["faces"], rng, 1.0)
            sample["eyes"] = degraded(np.concatenate(sample["eyes"]), rng, 1.0).reshape(sample["eyes"].shape)
    return samples
