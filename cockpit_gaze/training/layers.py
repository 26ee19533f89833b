"""The layers that several networks share, and the hourglass that the face detector and the landmark network are."""

import timm
import torch
from face_alignment.models.fan import ConvBlock
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
WIDTH = 32


def standardised(images: Tensor) -> Tensor:
    """Grey levels as zero-mean floats of about unit standard deviation; the floor keeps a blank picture blank."""
    centred = images.float() - images.float().mean(dim=(-2, -1), keepdim=True)
    return centred / (centred.square().mean(dim=(-2, -1), keepdim=True) + 9.0).sqrt()


def cell_centres(maps: Tensor, stride: int) -> Tensor:
    """The x and y of each of a map's cells, row by row, in the input's pixels."""
    rows, columns = torch.meshgrid(*(torch.arange(n, device=maps.device) for n in maps.shape[-2:]), indexing="ij")
    return (torch.stack([columns, rows], dim=-1).flatten(0, 1) + 0.5) * stride - 0.5


def soft_argmax(logits: Tensor, stride: int) -> Tensor:
    """Each map's expected x and y, in the input's pixels."""
    with torch.autocast(logits.device.type, enabled=False):
        return logits.float().flatten(-2).softmax(dim=-1) @ cell_centres(logits, stride)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    weights = weights.expand_as(values)
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


class HourglassNet(nn.Module):
    """MobileNetV4 on the way down, and face-alignment's multi-scale blocks on the way up.

    It gives a map at 32 / 2**`steps_up` pixels to the cell, and the features at its waist.
    """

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
