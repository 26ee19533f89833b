"""Makes a clean crop look like one from any camera, in any light, with things in the way."""

import cv2
import numpy as np

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.rig import Array, View
from cockpit_gaze.simulator.skin import clouds
from cockpit_gaze.training.examples import Example
from cockpit_gaze.training.shards import decoded, random_patch

_LEVELS = np.arange(256) / 255


def degraded(image: Array, rng: np.random.Generator, resolution: float) -> Array:
    """`resolution` is the camera's, as a share of the crop's."""
    size_px = image.shape[::-1]
    if resolution < 1:
        image = cv2.GaussianBlur(image, (0, 0), 0.4 / resolution)
        image = cv2.resize(image, None, fx=resolution, fy=resolution)
    if rng.random() < 0.35:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.2, 0.9), sigmaY=rng.uniform(0.2, 0.9))
    curve = _LEVELS ** np.exp(rng.normal(0, 0.3))
    curve = 255 * (curve * rng.uniform(0.45, 1.2) + 0.2 * rng.random() ** 3)
    grey: Array = cv2.LUT(image, curve.astype(np.float32))
    grey *= 1 + clouds(rng, (4, 3), image.shape[::-1]) * np.float32(0.2 * rng.random() ** 2)
    grey += rng.standard_normal(grey.shape, dtype=np.float32) * np.float32(6 * rng.random() ** 2)
    image = np.clip(grey, 0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        image = compressed(image, int(rng.integers(55, 95)))
    return cv2.resize(image, size_px)


def compressed(image: Array, quality: int) -> Array:
    return decoded(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1])


def covered(
    image: Array, cover: Array, centre_px: Array, radii_px: Array, rng: np.random.Generator, opacity: float = 1.0
) -> Array:
    """The image with a soft-edged ellipse of `cover` over it."""
    mask: Array = np.zeros(image.shape, np.float32)
    cv2.ellipse(mask, (centre_px.tolist(), (2 * radii_px).tolist(), rng.uniform(-30, 30)), (opacity,), -1)
    mask = cv2.blur(mask, (int(rng.integers(1, 6)),) * 2)
    return cv2.blendLinear(cover, image, mask, 1 - mask)


def lashed(eye: Array, lid_px: Array, specks: int, rng: np.random.Generator) -> Array:
    """An eye with a matted fringe of lashes that hangs from a lid, and bright specks where the lid's rim is wet."""
    height, width = eye.shape
    x, y = lid_px[lid_px[:, 0].argsort()].T
    columns, rows = np.arange(width), np.arange(height)[:, None]
    rim = np.interp(columns, x, y) - rng.uniform(0, 5 if specks else 0)
    streaks = clouds(rng, (int(rng.integers(10, 45)), 2), (width, height))
    lengths = (
        rng.uniform(3, 12) * np.exp(0.25 * streaks) * np.clip(np.minimum(columns - x[0], x[-1] - columns) / 5, 0, 1)
    )
    fringe = np.clip(rows - rim + 0.5, 0, 1) * np.clip((rim + lengths - rows) / 2, 0, 1)
    layer = eye * (1 - fringe * np.clip(rng.uniform(0.35, 0.8) + rng.uniform(0.05, 0.25) * streaks, 0, 0.95))
    for column in rng.integers(width // 4, 3 * width // 4, specks):
        distances = ((columns - column) / rng.uniform(0.7, 3)) ** 2 + (rows - rim[column] - rng.uniform(0.5, 4)) ** 2
        layer += (255 - layer) * rng.uniform(0.2, 0.9) * np.exp(-distances / 2)
    result: Array = layer.astype(np.uint8)
    return result


def random_cover(backgrounds: list[Array], size_px: tuple[int, int], rng: np.random.Generator) -> Array:
    """Scenery, or something plain such as a hand, a visor or a lens cap."""
    patch, contrast = random_patch(backgrounds, size_px, rng), rng.choice([0, 0.15, 1], p=[0.2, 0.4, 0.4])
    cover: Array = (patch * contrast + (1 - contrast) * 230 * rng.random() ** 2).astype(np.uint8)
    return cover


def pasted(example: Example, view: View, behind: Array, rng: np.random.Generator) -> Array:
    """The example's head over other scenery, with a ragged edge that does not give away where the face is."""
    height, width = example.head_image.shape
    across = (np.linspace(-1, 1, 16, dtype=np.float32) ** 2) ** rng.uniform(1, 4)
    outside = across + across[:, None] + 0.25 * clouds(rng, (4, 4), (16, 16))
    mask = np.clip((1.05 - outside) * rng.uniform(2, 8), 0, 1)
    mask[[0, -1]] = mask[:, [0, -1]] = 0
    layers = cv2.merge([example.head_image, cv2.resize((mask * 255).astype(np.uint8), (width, height))])
    head, opacity = cv2.split(crop(layers, example.head_view, view))
    weights = opacity.astype(np.float32)
    return cv2.blendLinear(head, behind, weights, 255 - weights)
