"""A small hourglass: MobileNetV4 on the way down, face-alignment's multi-scale blocks on the way up."""

import timm
from face_alignment.models.fan import ConvBlock
from torch import Tensor, nn
from torch.nn import functional

from cockpit_gaze.training.layers import standardised

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
WIDTH = 32


class Hourglass(nn.Module):
    """Gives a map at 32 / 2**`steps_up` pixels to the cell, and the features at its waist."""

    def __init__(self, steps_up: int, pretrained: bool) -> None:
        super().__init__()
        levels = tuple(range(4 - steps_up, 5))
        self.down = timm.create_model(BACKBONE, pretrained, features_only=True, out_indices=levels, in_chans=1)
        channels = self.down.feature_info.channels()[::-1]  # type: ignore[operator, union-attr]
        self.waist_channels: int = channels[0]
        self.across = nn.ModuleList(nn.Conv2d(count, WIDTH, 1) for count in channels)
        self.up = nn.ModuleList(ConvBlock(WIDTH, WIDTH) for _ in range(steps_up))
        self.finish = nn.Sequential(nn.BatchNorm2d(WIDTH), nn.ReLU())

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        levels = self.down(standardised(images)[:, None])[::-1]
        merged, *skips = (across(level) for across, level in zip(self.across, levels, strict=True))
        for block, skip in zip(self.up, skips, strict=True):
            merged = block(functional.interpolate(merged, scale_factor=2.0) + skip)
        return self.finish(merged), levels[0]
