"""The landmark network: sub-pixel points with depth, and whether the crop holds a face at all."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.landmarks.face_model import FACE_WIDTH_MM, MIRRORED, landmarks_in
from cockpit_gaze.landmarks.hourglass import HourglassSettings
from cockpit_gaze.rig import Angles, Array, View
from cockpit_gaze.training.augment import degraded, occluded, pasted, random_cover, with_random_mask
from cockpit_gaze.training.examples import Example, Examples
from cockpit_gaze.training.layers import WIDTH, HourglassNet, soft_argmax, weighted_mean
from cockpit_gaze.training.task import Batch, FaceTask

POINTS = len(MIRRORED)
EMPHASIS = np.r_[np.full(12, 2.0), np.ones(9), 0.5, 0.3, 0.3]  # the eyes matter most; chin and cheeks are vague
FACELESS_SHARE = 0.13


class LandmarksTask(FaceTask):
    settings = HourglassSettings()
    inputs, outputs = {"crops": (settings.crop_px,) * 2}, ("landmarks_px", "face_logit")
    steps, rendered_share = 10_000, 0.5

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.hourglass = HourglassNet(3, pretrained)
        self.maps = nn.Conv2d(WIDTH, POINTS, 1)
        cells = (self.settings.crop_px // 32) ** 2
        self.waist = nn.Sequential(nn.Conv2d(self.hourglass.waist_channels, 32, 1), nn.Flatten(), nn.ReLU())
        self.whole = nn.Linear(32 * cells, POINTS + 1)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        fine, waist = self.hourglass(crops)
        whole = self.whole(self.waist(waist)).float()
        points = soft_argmax(3 * self.maps(fine), stride=4)
        return torch.cat([points, 10 * whole[:, :POINTS, None]], dim=-1), whole[:, POINTS]

    def sample(self, examples: Examples, rendered: bool, rng: np.random.Generator) -> dict[str, Array]:
        side_px = self.settings.crop_px
        size_px = side_px, side_px
        example = with_random_mask(Example.of(examples.row(rng, rendered)), examples.backgrounds, rng)
        face, faceless = example.face, rng.random() < FACELESS_SHARE
        slack = rng.choice([0.4, 1.0])  # a tracked crop is close; the face detector's is rough
        # A crop without a face misses it, shows the mere shape of a head, or is on its side or upside down.
        fault = rng.choice(["missed", "blank", "turned"], p=[0.5, 0.2, 0.3]) if faceless else None
        roll_deg = rng.uniform(75, 285) if fault == "turned" else rng.normal(0, 16 * slack)
        up = face.rig_from_head @ Angles(0, 0, roll_deg).rotation()[:, 1]
        width_mm = FACE_WIDTH_MM * np.exp(rng.normal(0, 0.13 * slack))
        view = View.aimed(face.camera_mm, face.centre_mm + rng.normal(0, 14 * slack, 3), size_px, width_mm, up=up)
        behind = random_cover(examples.backgrounds, size_px, rng)
        if fault == "missed":
            bearing = rng.uniform(0, 2 * np.pi)
            away_px = np.array([np.cos(bearing), np.sin(bearing)]) * side_px * rng.uniform(0.55, 1.6)
            view = view.window(view.centre_px + away_px, size_px, rng.uniform(1, 1.5))
        plain = rng.random() < (0.6 if rendered else 0.1)
        image = crop(example.head_image, example.head_view, view) if plain else pasted(example, view, behind, rng)
        if fault == "blank":
            cover = random_cover(examples.backgrounds, size_px, rng)
            image = occluded(image, cover, view.project(face.centre_mm), rng.uniform(38, 48, 2), rng)
        elif rng.random() < 0.3:
            cover = random_cover(examples.backgrounds, size_px, rng)
            image = occluded(image, cover, rng.uniform(0, side_px, 2), rng.uniform(3, 22, 2), rng)
        points = landmarks_in(view, face.landmarks_mm)
        if rng.random() < 0.5:
            image, points = image[:, ::-1].copy(), points[MIRRORED] * (-1, 1, 1) + (side_px - 1, 0, 0)
        inside = ((points[:, :2] > 0) & (points[:, :2] < side_px - 1)).all(axis=1)
        return {
            "crops": degraded(image, rng, rng.uniform(0.5, 2.5)),
            "points": points,
            "weights": EMPHASIS * inside * (not faceless),
            "depth_weight": np.array((1.0 if rendered else 0.4) * (not faceless)),
            "is_face": np.array(float(not faceless)),
        }

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        errors = outputs[0] - batch["points"]
        distances = (errors[..., :2].square().sum(dim=-1) + 0.01).sqrt()
        # The logarithm keeps MediaPipe's outliers from outweighing the small errors.
        place = weighted_mean(2 * torch.log1p(distances / 2), batch["weights"])
        depth = weighted_mean(errors[..., 2].abs(), batch["depth_weight"][:, None])
        presence = functional.binary_cross_entropy_with_logits(outputs[1], batch["is_face"])
        eyes = weighted_mean(distances[:, :12], batch["weights"][:, :12])
        return {"loss": place + 0.4 * depth + 2 * presence, "eyes_px": eyes, "depth_px": depth, "presence": presence}
