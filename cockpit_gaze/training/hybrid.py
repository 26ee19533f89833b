"""The paper's hybrid: a vision transformer and a feature pyramid side by side, fused in dense layers."""

from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torchvision.ops import FeaturePyramidNetwork

from cockpit_gaze.gazenet.hybrid import CropSettings
from cockpit_gaze.training.layers import soft_argmax, standardised

FACE_FEATURES, EYE_FEATURES, FUSED_FEATURES = 64, 128, 128
DEGREES = 20.0  # what a unit of the dense layers' output stands for


@dataclass(frozen=True)
class Sizes:
    vit: str = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
    vit_blocks: int = 2
    face_pooling: int = 2
    resnet: str = "resnet18.a1_in1k"
    stage_blocks: int = 1
    pyramid_width: int = 48


SHIPPED = Sizes()
LARGE = Sizes("vit_base_patch16_224.augreg2_in21k_ft_in1k", 12, 1, "resnet50.a1_in1k", 6, 256)


def minkowski(a: Tensor, b: Tensor, p: float = 4.0) -> Tensor:
    """The Minkowski distance over the last axis, guarded at zero, where its gradient is undefined."""
    distance: Tensor = ((a - b).abs().pow(p).sum(dim=-1) + 0.01**p).pow(1 / p)
    return distance


class FaceBranch(nn.Module):
    """The first blocks of a ViT on the whole face, whose patches may be averaged down to its 16 pixels."""

    def __init__(self, settings: CropSettings, sizes: Sizes, pretrained: bool) -> None:
        super().__init__()
        self._side_px = side_px = settings.face_px // sizes.face_pooling
        vit: Any = timm.create_model(sizes.vit, pretrained, img_size=side_px, in_chans=1, num_classes=0)
        vit.blocks = vit.blocks[: sizes.vit_blocks]
        for block in vit.blocks:
            block.attn.fused_attn = False  # the fused kernel is slower on a CPU for so few tokens
        self.vit = vit
        tokens = (side_px // 16) ** 2 + 1
        self.summary = nn.Sequential(
            nn.Linear(vit.embed_dim, 16),
            nn.Flatten(),
            nn.Linear(16 * tokens, FACE_FEATURES),
            nn.LayerNorm(FACE_FEATURES),
        )

    def forward(self, faces: Tensor) -> Tensor:
        pooled = standardised(nn.functional.avg_pool2d(faces[:, None].float(), faces.shape[-1] // self._side_px))
        features: Tensor = self.summary(self.vit.forward_features(pooled / 2))
        return features


class EyeBranch(nn.Module):
    """A feature pyramid over the first blocks of three ResNet stages, on one eye."""

    def __init__(self, settings: CropSettings, sizes: Sizes, pretrained: bool) -> None:
        super().__init__()
        resnet: Any = timm.create_model(sizes.resnet, pretrained, features_only=True, out_indices=(1, 2, 3), in_chans=1)
        for stage in ("layer1", "layer2", "layer3"):
            setattr(resnet, stage, getattr(resnet, stage)[: sizes.stage_blocks])
        self.resnet, width = resnet, sizes.pyramid_width
        self.pyramid = FeaturePyramidNetwork(resnet.feature_info.channels(), width, norm_layer=nn.BatchNorm2d)
        self.maps = nn.Conv2d(width, 2, 1)
        cells = sum(settings.eye_width_px * settings.eye_height_px // stride**2 for stride in (8, 16))
        self.summary = nn.Sequential(nn.Linear(width * cells, EYE_FEATURES), nn.BatchNorm1d(EYE_FEATURES), nn.SiLU())

    def forward(self, eyes: Tensor) -> tuple[Tensor, Tensor]:
        """Features, and the centres of iris and eyeball in pixels."""
        stages = self.resnet(standardised(eyes)[:, None])
        fine, *coarse = self.pyramid(OrderedDict(zip("234", stages, strict=True))).values()
        features = self.summary(torch.cat([level.relu().flatten(1) for level in coarse], dim=1))
        return features, soft_argmax(3 * self.maps(fine.relu()), stride=4)


class Hybrid(nn.Module):
    """Without one of its branches, that branch's features are zero."""

    def __init__(
        self, settings: CropSettings, pretrained: bool, sizes: Sizes = SHIPPED, vit: bool = True, fpn: bool = True
    ) -> None:
        super().__init__()
        self.face: nn.Module | None = FaceBranch(settings, sizes, pretrained) if vit else None
        self.eye: nn.Module | None = EyeBranch(settings, sizes, pretrained) if fpn else None
        self.fusion = nn.Sequential(
            nn.Linear(FACE_FEATURES + 2 * (EYE_FEATURES + 2), 256), nn.SiLU(), nn.Linear(256, FUSED_FEATURES), nn.SiLU()
        )
        self.gaze, self.head = nn.Linear(FUSED_FEATURES, 2), nn.Linear(FACE_FEATURES, 2)
        self.lids = nn.Linear(EYE_FEATURES, 2)
        # An eye's crop has lost its brightness, so the face shows sunglasses better.
        self.uncovered = nn.Linear(FACE_FEATURES, 1)
        # It gives the standard deviation. The shipped files store its weights under this name.
        self.spread = nn.Sequential(nn.Linear(FUSED_FEATURES + 2 * EYE_FEATURES, 32), nn.SiLU(), nn.Linear(32, 1))

    def forward(self, faces: Tensor, eyes: Tensor) -> tuple[Tensor, ...]:
        """Gaze, its uncertainty, each eye's opening and visibility, the head, each eye's points, and the features."""
        zeros = partial(faces.new_zeros, dtype=torch.float32)
        face = self.face(faces).float() if self.face else zeros(faces.shape[0], FACE_FEATURES)
        if self.eye:
            eye, points_px = (part.float().unflatten(0, (-1, 2)) for part in self.eye(eyes.flatten(0, 1)))
        else:
            eye, points_px = zeros(eyes.shape[0], 2, EYE_FEATURES), zeros(eyes.shape[0], 2, 2, 2)
        with torch.autocast(faces.device.type, enabled=False):  # bfloat16 would round the angles to 0.1°
            turn = (points_px[:, :, 0] - points_px[:, :, 1]) / 4
            fused = self.fusion(torch.cat([face, eye.flatten(1), turn.flatten(1)], dim=1))
            sd_deg = 2 * self.spread(torch.cat([fused, eye.flatten(1)], dim=1).detach())[:, 0].exp()
            opening, visible_logit = self.lids(eye).unbind(dim=-1)
            gaze_deg, head_deg = DEGREES * self.gaze(fused), DEGREES * self.head(face)
            visible_logit = 3 * visible_logit + self.uncovered(face)
        return gaze_deg, sd_deg, 7 + 4 * opening, visible_logit, head_deg, points_px, fused
