"""The paper's hybrid: a vision transformer and a feature pyramid side by side, fused in dense layers."""

from collections import OrderedDict
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torchvision.ops import FeaturePyramidNetwork

from cockpit_gaze.gazenet.normalisation import CropSettings
from cockpit_gaze.training.layers import soft_argmax, standardised

VIT, VIT_BLOCKS = "vit_tiny_patch16_224.augreg_in21k_ft_in1k", 2
RESNET = "resnet18.a1_in1k"
PYRAMID_WIDTH, FACE_FEATURES, EYE_FEATURES = 48, 64, 128
DEGREES = 20.0  # what a unit of the dense layers' output stands for


def minkowski(a: Tensor, b: Tensor, p: float = 4.0) -> Tensor:
    """The Minkowski distance over the last axis, guarded at zero, where its gradient is undefined."""
    distance: Tensor = ((a - b).abs().pow(p).sum(dim=-1) + 1e-8).pow(1 / p)
    return distance


class FaceBranch(nn.Module):
    """The first blocks of ViT-Tiny on the whole face, whose 32-pixel patches are averaged down to its 16."""

    def __init__(self, settings: CropSettings, pretrained: bool) -> None:
        super().__init__()
        vit: Any = timm.create_model(VIT, pretrained, img_size=settings.face_px // 2, in_chans=1, num_classes=0)
        vit.blocks = vit.blocks[:VIT_BLOCKS]
        for block in vit.blocks:
            block.attn.fused_attn = False  # the fused kernel is slower on a CPU for so few tokens
        self.vit = vit
        tokens = (settings.face_px // 32) ** 2 + 1
        self.summary = nn.Sequential(
            nn.Linear(192, 16), nn.Flatten(), nn.Linear(16 * tokens, FACE_FEATURES), nn.LayerNorm(FACE_FEATURES)
        )

    def forward(self, faces: Tensor) -> Tensor:
        halved = standardised(nn.functional.avg_pool2d(faces[:, None].float(), 2))
        features: Tensor = self.summary(self.vit.forward_features(halved / 2))
        return features


class EyeBranch(nn.Module):
    """A feature pyramid over the first block of three ResNet-18 stages, on one eye."""

    def __init__(self, settings: CropSettings, pretrained: bool) -> None:
        super().__init__()
        self.resnet = timm.create_model(RESNET, pretrained, features_only=True, out_indices=(1, 2, 3), in_chans=1)
        for stage in ("layer1", "layer2", "layer3"):
            setattr(self.resnet, stage, getattr(self.resnet, stage)[:1])
        self.pyramid = FeaturePyramidNetwork([64, 128, 256], PYRAMID_WIDTH, norm_layer=nn.BatchNorm2d)
        self.maps = nn.Conv2d(PYRAMID_WIDTH, 2, 1)
        cells = sum(settings.eye_width_px * settings.eye_height_px // stride**2 for stride in (8, 16))
        self.summary = nn.Sequential(
            nn.Linear(PYRAMID_WIDTH * cells, EYE_FEATURES), nn.BatchNorm1d(EYE_FEATURES), nn.SiLU()
        )

    def forward(self, eyes: Tensor) -> tuple[Tensor, Tensor]:
        """Features, and the centres of iris and eyeball in pixels."""
        stages = self.resnet(standardised(eyes)[:, None])
        fine, *coarse = self.pyramid(OrderedDict(zip("234", stages, strict=True))).values()
        features = self.summary(torch.cat([level.relu().flatten(1) for level in coarse], dim=1))
        return features, soft_argmax(3 * self.maps(fine.relu()), stride=4)


class Hybrid(nn.Module):
    def __init__(self, settings: CropSettings, pretrained: bool) -> None:
        super().__init__()
        self.face, self.eye = FaceBranch(settings, pretrained), EyeBranch(settings, pretrained)
        self.fusion = nn.Sequential(
            nn.Linear(FACE_FEATURES + 2 * (EYE_FEATURES + 2), 256), nn.SiLU(), nn.Linear(256, 128), nn.SiLU()
        )
        self.gaze, self.head, self.lids = nn.Linear(128, 2), nn.Linear(FACE_FEATURES, 2), nn.Linear(EYE_FEATURES, 2)
        self.spread = nn.Sequential(nn.Linear(128 + 2 * EYE_FEATURES, 32), nn.SiLU(), nn.Linear(32, 1))

    def forward(self, faces: Tensor, eyes: Tensor) -> tuple[Tensor, ...]:
        """Gaze, its spread, each eye's opening and visibility; then head and eye points, which guide training."""
        face = self.face(faces).float()
        eye, points_px = (part.float().unflatten(0, (-1, 2)) for part in self.eye(eyes.flatten(0, 1)))
        with torch.autocast(faces.device.type, enabled=False):  # bfloat16 would round the angles to 0.1°
            turn = (points_px[:, :, 0] - points_px[:, :, 1]) / 4
            fused = self.fusion(torch.cat([face, eye.flatten(1), turn.flatten(1)], dim=1))
            spread_deg = 2 * self.spread(torch.cat([fused, eye.flatten(1)], dim=1).detach())[:, 0].exp()
            opening, visible_logit = self.lids(eye).unbind(dim=-1)
            gaze_deg, head_deg = DEGREES * self.gaze(fused), DEGREES * self.head(face)
        return gaze_deg, spread_deg, 7 + 4 * opening, 3 * visible_logit, head_deg, points_px
