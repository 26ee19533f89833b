"""The face detector: a heat map of face centres, with each one's offset and size."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cockpit_gaze.landmarks.face_detector import FaceDetectorSettings
from cockpit_gaze.landmarks.face_model import FACE_WIDTH_MM
from cockpit_gaze.rig import Angles, Array, View
from cockpit_gaze.training.augment import degraded, occluded, pasted, random_cover, with_random_mask
from cockpit_gaze.training.examples import Example, Examples
from cockpit_gaze.training.layers import WIDTH, HourglassNet, weighted_mean
from cockpit_gaze.training.shards import random_patch
from cockpit_gaze.training.task import Batch, FaceTask

SCENE_PX = 96
FACE_PX = (20, 140)


class FaceDetectorTask(FaceTask):
    inputs, outputs = {"images": (SCENE_PX, SCENE_PX)}, ("maps",)
    free_axes = (0, 1, 2)
    settings = FaceDetectorSettings()
    steps, rendered_share = 5000, 0.45

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.hourglass = HourglassNet(2, pretrained)
        self.head = nn.Conv2d(WIDTH, 4, 1)

    def forward(self, images: Tensor) -> tuple[Tensor]:
        """Per cell: a face's logit, its centre's offset in face widths, and the logarithm of its relative width."""
        levels = 70 * (images.float() + 8).log()  # so that a dark face keeps its contrast beside a window
        return (self.head(self.hourglass(levels)[0]).float(),)

    def sample(self, examples: Examples, rendered: bool, rng: np.random.Generator) -> dict[str, Array]:
        size_px, stride = (SCENE_PX, SCENE_PX), self.settings.stride_px
        scene = random_cover(examples.backgrounds, size_px, rng)
        for _ in range(rng.integers(3)):  # so that a pasted edge alone does not mean a face
            patch = random_patch(examples.backgrounds, size_px, rng)
            scene = occluded(scene, patch, rng.uniform(0, SCENE_PX, 2), rng.uniform(8, 45, 2), rng)
        cells_px = (np.stack(np.meshgrid(*[np.arange(SCENE_PX // stride)] * 2)) + 0.5) * stride - 0.5
        heat, boxes = np.zeros(cells_px.shape[1:]), np.zeros((3, *cells_px.shape[1:]))
        placed: list[tuple[Array, float]] = []
        for _ in range(rng.choice(3, p=[0.15, 0.55, 0.3])):
            width_px, centre_px = np.exp(rng.uniform(*np.log(FACE_PX))), rng.uniform(6, SCENE_PX - 6, 2)
            if any(np.linalg.norm(centre_px - other) < 0.35 * width + 0.65 * width_px for other, width in placed):
                continue
            example = with_random_mask(Example.of(examples.row(rng, rendered)), examples.backgrounds, rng)
            face = example.face
            up = face.rig_from_head @ Angles(0, 0, rng.normal(0, 16)).rotation()[:, 1]
            view = View.aimed(face.camera_mm, face.centre_mm, size_px, FACE_WIDTH_MM * SCENE_PX / width_px, up=up)
            scene = pasted(example, view.window(2 * view.centre_px - centre_px, size_px, 1.0), scene, rng)
            placed.append((centre_px, width_px))
            offsets = (centre_px[:, None, None] - cells_px) / width_px
            gaussian = np.exp(-(offsets**2).sum(axis=0) / (2 * max(0.1, 4.5 / width_px) ** 2))
            box = np.concatenate([offsets, np.full_like(gaussian[None], np.log(width_px / self.settings.face_px))])
            boxes, heat = np.where(gaussian > heat, box, boxes), np.maximum(heat, gaussian / gaussian.max())
        return {"images": degraded(scene, rng, rng.uniform(0.7, 2)), "heat": heat, "boxes": boxes}

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        logits, boxes, heat = outputs[0][:, 0], outputs[0][:, 1:], batch["heat"]
        entropies = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
        heat_loss = (entropies * (torch.sigmoid(logits) - heat).square()).sum() / heat.sum().clamp(min=1)
        box_error = weighted_mean((boxes - batch["boxes"]).abs(), heat[:, None].square())
        return {"loss": heat_loss + 3 * box_error, "heat": heat_loss, "box": box_error}
