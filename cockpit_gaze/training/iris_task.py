"""The iris network, a small U-Net that places pupil, limbus and glints, with its examples and losses."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cockpit_gaze.gazenet.iris import IrisSettings
from cockpit_gaze.rig import Array
from cockpit_gaze.training.augment import jpeg_compressed, motion_blurred
from cockpit_gaze.training.layers import cell_centres, standardised, weighted_mean
from cockpit_gaze.training.shards import IRIS_MM, IRIS_PX, Rows, split_shards
from cockpit_gaze.training.task import Batch, ShippedTask, Source

FINE, MIDDLE, COARSE = 32, 48, 64
VOTE_PX = 4.0  # what a unit of a cell's vote stands for
USUAL_RADII_PX = (6.0, 17.0)

MAX_FALSE_GLINTS, SERVED_GLINTS = 3, 14
PEAK_PX = 0.7  # the standard deviation of a glint's mark in the heat map
REACH_PX = 1.1  # pixels this near to a glint learn the way to it
NOWHERE_PX = 1000.0
PRECISE_PX = 0.3
GLARE_RADIANCE = 4.0  # times the skin's
_PLACES_PX = np.arange(IRIS_PX, dtype=np.float32)
_RING_PX = 4.5 * np.column_stack([np.cos(np.arange(7) * 0.9), np.sin(np.arange(7) * 0.9)])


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
        """Pupil and limbus as x, y, radius and uncertainty; for each pixel, a glint's logit, offset and log scale."""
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
            sds = self.doubts(torch.cat([whole.float(), merged.float().mean(dim=(2, 3))], dim=1)).exp()
        return torch.cat([centres, radii, 0.02 + 0.3 * sds[..., None]], dim=-1), glints


class IrisTask(ShippedTask):
    settings = IrisSettings()
    inputs, outputs = {"irises": (settings.side_px,) * 2}, ("circles", "glints")
    steps = 30_000
    exact_first_layer = True  # the glints would take up the range
    mixed_precision = True

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.net = IrisNet(self.settings.side_px)

    def forward(self, irises: Tensor) -> tuple[Tensor, ...]:
        outputs: tuple[Tensor, ...] = self.net(irises)
        return outputs

    def served(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """The glints become a list of the strongest peaks: x, y, standard deviation and logit."""
        circles, maps = self(*inputs)
        logits = torch.where(maps[:, :1] < functional.max_pool2d(maps[:, :1], 3, 1, 1), -100.0, maps[:, :1])
        logits, peaks = logits.flatten(1).topk(SERVED_GLINTS)
        places_px, sds_px = _glint_votes(maps)
        table = torch.cat([places_px, sds_px[..., None]], dim=-1).gather(1, peaks[..., None].expand(-1, -1, 3))
        return circles, torch.cat([table, logits[..., None]], dim=-1)

    def sources(self, data: Path) -> tuple[Source, dict[str, Source]]:
        kept, held = ([dict(np.load(path)) for path in part] for part in split_shards(data / "irises"))
        return partial(self._samples, kept), {"renders": partial(self._samples, held)}

    def _samples(self, shards: list[dict[str, Array]], count: int, rng: np.random.Generator) -> Rows:
        rows = [
            (shards[number], rng.integers(len(shards[number]["radii_px"])))
            for number in rng.integers(len(shards), size=count)
        ]
        return [self._sample({name: column[row] for name, column in shard.items()}, rng) for shard, row in rows]

    def _sample(self, row: dict[str, Array], rng: np.random.Generator) -> dict[str, Array]:
        """Through a random camera's pixels, and from them into the crop, as in tracking."""
        radiance, false_glints_px = _with_reflections(row["radiance"].astype(np.float32), rng)
        camera_zoom = np.exp(np.clip(rng.normal(1.05, 0.2), 0.55, 1.6)) * IRIS_MM / IRIS_PX
        camera_px, side_px = int(1.2 * IRIS_PX * camera_zoom), self.settings.side_px
        camera_from_render = _similarity(rng.normal(0, 20), camera_zoom, camera_px, rng.uniform(-4, 4, 2))
        zoom = side_px / self.settings.side_mm * IRIS_MM / IRIS_PX * np.exp(rng.normal(0, 0.05))
        crop_from_render = _similarity(rng.normal(0, 5), zoom, side_px, rng.normal(0, rng.choice([0.8, 2.2, 3.6]), 2))
        if rng.random() < 0.5:
            crop_from_render[0] = (0, 0, side_px - 1) - crop_from_render[0]
        picture = _photographed(radiance, camera_from_render, camera_zoom, camera_px, rng)
        warp = crop_from_render @ np.linalg.inv(camera_from_render)
        glints_px = _outside_glare(np.concatenate([row["glints_px"], false_glints_px]), radiance)
        points_px = np.concatenate([row["centres_px"], glints_px])
        points_px = np.nan_to_num(points_px @ crop_from_render[:2, :2].T + crop_from_render[:2, 2], nan=NOWHERE_PX)
        return {
            "irises": cv2.warpAffine(picture, warp[:2], (side_px, side_px), borderMode=cv2.BORDER_REFLECT),
            "centres": points_px[:2],
            "radii": row["radii_px"] * zoom,
            "glints": points_px[2:],
        }

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        circles, maps = outputs
        errors_px, sds_px = _length(circles[..., :2] - batch["centres"]), circles[..., 3]
        clear = (0.1 / sds_px.detach()).clamp(max=1)
        radius_px = weighted_mean((circles[..., 2] - batch["radii"]).abs(), clear)

        cells_px = cell_centres(maps, stride=1)
        distances_px, nearest = (batch["glints"][:, :, None] - cells_px).norm(dim=-1).min(dim=1)
        marks = torch.exp(-((distances_px / PEAK_PX).clamp(max=6) ** 2) / 2)
        heat = functional.binary_cross_entropy_with_logits(maps[:, 0].flatten(1), marks)
        near, (places_px, glint_sds_px) = distances_px < REACH_PX, _glint_votes(maps)
        glint_errors_px = _length(places_px - batch["glints"].take_along_dim(nearest[..., None], dim=1))
        glints = weighted_mean(_laplace_loss(glint_errors_px, glint_sds_px), marks * near)

        circle_losses = _laplace_loss(errors_px, sds_px).mean(dim=0)
        precise, glints_precise = ((each < PRECISE_PX).float() for each in (sds_px, glint_sds_px))
        return {
            "loss": circle_losses[0] + 0.5 * circle_losses[1] + 2 * radius_px + 0.7 * glints + 50 * heat,
            "pupil_px": weighted_mean(errors_px[:, 0], precise[:, 0]),
            "pupil_precise": precise[:, 0].mean(),
            "limbus_px": weighted_mean(errors_px[:, 1], precise[:, 1]),
            "radius_px": radius_px,
            "glint_px": weighted_mean(glint_errors_px, glints_precise * near),
            "heat": 50 * heat,
        }


def _glint_votes(maps: Tensor) -> tuple[Tensor, Tensor]:
    """Where each pixel says that its nearest glint is, and that place's standard deviation."""
    offsets_px = maps[:, 1:3].flatten(2).transpose(1, 2)
    return cell_centres(maps, stride=1) + offsets_px, 0.02 + 0.3 * maps[:, 3].flatten(1).clamp(max=5).exp()


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(dim=-1) + 1e-5).sqrt()


def _laplace_loss(errors: Tensor, sds: Tensor) -> Tensor:
    """Laplace's negative log likelihood, which is least where the scale equals the mean error."""
    return errors / sds + sds.log()


def _similarity(turn_deg: float, zoom: float, side_px: int, shift_px: Array) -> Array:
    """From a render's pixels into a square of `side_px`, middle to shifted middle."""
    middle = (IRIS_PX - 1) / 2
    matrix = np.vstack([cv2.getRotationMatrix2D((middle, middle), turn_deg, zoom), (0, 0, 1)])
    matrix[:2, 2] += (side_px - 1) / 2 - middle + shift_px
    return matrix


def _with_reflections(radiance: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Adds glare, and sharp spots that no picture could tell from glints. Returns the spots' places."""

    def spot(place_px: Array, radii_px: Array, brightness: float) -> Array:
        across, down = np.exp(-np.minimum(((_PLACES_PX - place_px[:, None]) / radii_px[:, None]) ** 2, 30))
        return np.outer(brightness * down, across).astype(np.float32)

    places_px = np.full((MAX_FALSE_GLINTS, 2), np.nan)
    if rng.random() < 0.2:
        for number in range(rng.integers(1, MAX_FALSE_GLINTS + 1)):
            places_px[number] = rng.normal(IRIS_PX / 2, 14, 2)
            radiance += spot(places_px[number], np.full(2, rng.uniform(0.8, 1.8)), rng.uniform(3, 15))
    if rng.random() < 0.4:
        for _ in range(rng.integers(1, 5)):
            place_px = rng.uniform(0, IRIS_PX, 2)
            radiance += spot(place_px, rng.uniform(0.8, 1.25, 2) * rng.uniform(3, 14), 1.5 * rng.random() ** 2)
    if rng.random() < 0.15:  # lamps in a spectacle lens
        for _ in range(rng.integers(1, 4)):
            radii_px = rng.uniform(0.85, 1.2, 2) * rng.uniform(3, 9)
            radiance += spot(rng.uniform(0, IRIS_PX, 2), radii_px, np.exp(rng.uniform(2, 5)))
    return radiance, places_px


def _outside_glare(glints_px: Array, radiance: Array) -> Array:
    """NaN for the glints around which all is white, since no picture shows them."""
    columns, rows = (np.nan_to_num(glints_px)[:, None] + _RING_PX).clip(0, IRIS_PX - 1).astype(int).T
    return np.where((np.median(radiance[rows, columns], axis=0) > GLARE_RADIANCE)[:, None], np.nan, glints_px)


def _photographed(radiance: Array, warp: Array, zoom: float, side_px: int, rng: np.random.Generator) -> Array:
    exposure = np.exp(rng.uniform(-1.9, -0.1) if rng.random() < 0.92 else rng.uniform(-3.8, -1.9))
    if rng.random() < 0.4:  # glints that are dim, or that do not bloom
        radiance = np.minimum(radiance, np.float32(rng.uniform(1.8, 2.5) + rng.random() ** 2 / exposure))
    blur_px = np.hypot(0.3, rng.uniform(0.6, 1.7) if rng.random() < 0.1 else 0.8 * rng.random() ** 2)
    radiance = cv2.GaussianBlur(radiance, (0, 0), blur_px / zoom)
    light = cv2.warpAffine(radiance, warp[:2], (side_px, side_px), borderMode=cv2.BORDER_REFLECT)
    gamma = rng.uniform(1.0, 2.5) if rng.random() < 0.4 else 2.2
    grey: Array = 255 * cv2.pow(np.clip(light * np.float32(exposure), 1e-6, 1), 1 / gamma)
    if rng.random() < 0.4:  # a soft picture, whose glints have lost their brightness
        grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.3, 0.7) if rng.random() < 0.55 else rng.uniform(0.7, 1.9))
    if rng.random() < 0.05:
        grey = motion_blurred(grey, rng.uniform(1, 4), rng)
    grey += rng.standard_normal(grey.shape, dtype=np.float32) * np.float32(0.2 + 5 * rng.random() ** 2)
    picture = np.clip(grey + 0.5, 0, 255).astype(np.uint8)
    return jpeg_compressed(picture, int(rng.integers(60, 98))) if rng.random() < 0.7 else picture
