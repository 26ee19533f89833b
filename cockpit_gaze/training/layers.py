"""Layers that more than one network uses."""

import torch
from torch import Tensor


def standardised(images: Tensor) -> Tensor:
    """Grey levels as zero-mean floats of about unit spread; the floor keeps a blank picture blank."""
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
