"""A small U-Net that places pupil, limbus and glints in a close-up of one iris."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cockpit_gaze.training.layers import cell_centres, standardised

FINE, MIDDLE, COARSE = 32, 48, 64
VOTE_PX = 4.0  # what a unit of a cell's vote stands for
USUAL_RADII_PX = (6.0, 17.0)


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class IrisNet(nn.Module):
    def __init__(self, side_px: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(_conv(1, FINE, 6, 2), _conv(FINE, FINE))
        self.middle = nn.Sequential(_conv(FINE, MIDDLE, stride=2), _conv(MIDDLE, MIDDLE))
        self.coarse = _conv(MIDDLE, COARSE, stride=2)
        cells = (side_px // 8) ** 2
        self.whole = nn.Sequential(nn.Flatten(), nn.Linear(COARSE * cells, 128), nn.BatchNorm1d(128), nn.ReLU())
        self.spread_out = nn.Sequential(nn.Linear(128, 16 * cells), nn.Unflatten(1, (16, side_px // 8, side_px // 8)))
        self.to_middle, self.middle_up = nn.Conv2d(COARSE + 16, MIDDLE, 1), _conv(MIDDLE, MIDDLE)
        self.to_fine, self.fine_up = nn.Conv2d(MIDDLE, FINE, 1), _conv(FINE, FINE)
        self.votes, self.glints = nn.Conv2d(FINE, 8, 1), nn.Conv2d(2 * FINE, 16, 1)
        self.usual_radii_px = nn.Buffer(torch.tensor(USUAL_RADII_PX)[:, None], persistent=False)
        self.doubts = nn.Sequential(nn.Linear(128 + FINE, 32), nn.ReLU(), nn.Linear(32, 2))

    def forward(self, irises: Tensor) -> tuple[Tensor, Tensor]:
        """Pupil and limbus as x, y, radius and spread; and for each pixel a glint's logit, offset and log spread."""
        fine = self.fine(standardised(irises)[:, None])
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        whole = self.whole(coarse)
        merged = self.to_middle(torch.cat([coarse, self.spread_out(whole)], dim=1))
        merged = self.middle_up(middle + functional.interpolate(merged, scale_factor=2.0))
        merged = self.fine_up(fine + functional.interpolate(self.to_fine(merged), scale_factor=2.0))
        glints = functional.pixel_shuffle(self.glints(torch.cat([merged, fine], dim=1)).float(), 2)
        with torch.autocast(irises.device.type, enabled=False):  # bfloat16 would round a vote to 0.06 px
            votes = self.votes(merged.float()).flatten(2).unflatten(1, (2, 4))
            weights = votes[:, :, :1].softmax(dim=-1)
            centres = (weights * (cell_centres(merged, stride=2).T + VOTE_PX * votes[:, :, 1:3])).sum(dim=-1)
            radii = (weights * votes[:, :, 3:]).sum(dim=-1) * VOTE_PX + self.usual_radii_px
            spreads = self.doubts(torch.cat([whole.float(), merged.float().mean(dim=(2, 3))], dim=1)).exp()
        return torch.cat([centres, radii, 0.02 + 0.3 * spreads[..., None]], dim=-1), glints
