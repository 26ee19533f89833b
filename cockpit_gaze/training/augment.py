"""Makes a clean crop look like one from any camera, in any light, with things in the way."""

from dataclasses import replace

import cv2
import numpy as np

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.rig import Array, View
from cockpit_gaze.simulator.skin import smooth_noise
from cockpit_gaze.training.examples import Example
from cockpit_gaze.training.shards import decoded, random_patch

BACK_LIGHT_SHARE, MASKED_SHARE = 0.16, 0.17
LEAST_CONTRAST = 6.0  # grey levels; a faint picture is not made fainter
_LEVELS = np.arange(256) / 255
_MASK_MM = np.array(
    [[3, -13, -32], [2, -40, -50], [2, -85, -42], [10, -124, -8], [60, -24, 8], [62, -70, 25], [42, -110, 15]]
)


def degraded(image: Array, rng: np.random.Generator, resolution: float) -> Array:
    """`resolution` is the camera's, as a share of the crop's."""
    size_px = image.shape[::-1]
    if resolution < 1:
        image = cv2.GaussianBlur(image, (0, 0), 0.4 / resolution)
        image = cv2.resize(image, None, fx=resolution, fy=resolution)
    if rng.random() < 0.4:
        blur_px = rng.uniform(0.2, 0.9 if rng.random() < 0.8 else 1.6)
        image = cv2.GaussianBlur(image, (0, 0), blur_px, sigmaY=blur_px * rng.uniform(0.7, 1.4))
    if rng.random() < 0.08:
        image = motion_blurred(image, rng.uniform(1.5, 5), rng)
    contrast = rng.uniform(0.5, 1.25) if rng.random() < 0.87 else rng.uniform(0.2, 0.5)
    contrast = max(contrast, min(LEAST_CONTRAST / (_middle(image).std() + 1e-3), 1.3))
    curve = _LEVELS ** np.exp(rng.normal(0, 0.3))
    curve = 255 * (curve * contrast + max(1 - contrast, 0.25) * 0.7 * rng.random() ** 2)
    grey: Array = cv2.LUT(image, curve.astype(np.float32))
    grey *= 1 + smooth_noise(rng, (4, 3), image.shape[::-1]) * np.float32(0.2 * rng.random() ** 2)
    noise = rng.standard_normal(grey.shape, dtype=np.float32) * np.float32(7 * contrast * rng.random() ** 2)
    grey += cv2.GaussianBlur(1.5 * noise, (3, 3), 0.7) if rng.random() < 0.4 else noise
    if rng.random() < 0.25:  # a webcam smooths, and then sharpens
        grey = cv2.medianBlur(grey, 3) if rng.random() < 0.4 else grey
        grey += (grey - cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.7, 1.6))) * np.float32(rng.uniform(0.2, 1.3))
    image = np.clip(grey, 0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        image = jpeg_compressed(image, int(rng.integers(50, 96)))
    return cv2.resize(image, size_px)


def _middle(image: Array) -> Array:
    height, width = image.shape
    return image[height // 4 : -height // 4 : 2, width // 3 : -width // 3 : 2]


def motion_blurred(image: Array, length_px: float, rng: np.random.Generator) -> Array:
    """Motion blur in a random direction, which leaves every centre where it is."""
    turn, (x, y) = rng.uniform(0, np.pi), np.mgrid[-3:4, -3:4]
    along, across = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    kernel = np.clip(length_px / 2 + 0.5 - np.abs(along), 0, 1) * np.clip(1 - np.abs(across), 0, 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def jpeg_compressed(image: Array, quality: int) -> Array:
    return decoded(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1])


def occluded(
    image: Array, cover: Array, centre_px: Array, radii_px: Array, rng: np.random.Generator, opacity: float = 1.0
) -> Array:
    """The image with a soft-edged ellipse of `cover` over it."""
    mask: Array = np.zeros(image.shape, np.float32)
    cv2.ellipse(mask, (centre_px.tolist(), (2 * radii_px).tolist(), rng.uniform(-30, 30)), (opacity,), -1)
    mask = cv2.blur(mask, (int(rng.integers(1, 6)),) * 2)
    return cv2.blendLinear(cover, image, mask, 1 - mask)


def with_lashes(eye: Array, lid_px: Array, specks: int, rng: np.random.Generator) -> Array:
    """An eye with a matted fringe of lashes that hangs from a lid, and bright specks where the lid's rim is wet."""
    height, width = eye.shape
    x, y = lid_px[lid_px[:, 0].argsort()].T
    columns, rows = np.arange(width), np.arange(height)[:, None]
    rim = np.interp(columns, x, y) - rng.uniform(0, 5 if specks else 0)
    streaks = smooth_noise(rng, (int(rng.integers(10, 45)), 2), (width, height))
    taper = np.clip(np.minimum(columns - x[0], x[-1] - columns) / 5, 0, 1)
    lengths = rng.uniform(3, 12) * np.exp(0.25 * streaks) * taper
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


def with_reflection(eye: Array, rng: np.random.Generator, strength: float) -> Array:
    """An eye behind a lens that mirrors a screen. `strength` is the screen's radiance, as a share of the skin's."""
    size_px = np.array(eye.shape[::-1])
    screen: Array = np.zeros(eye.shape, np.float32)
    box = (size_px * rng.uniform(0, 1, 2)).tolist(), (size_px * rng.uniform(0.15, 0.9, 2)).tolist(), rng.normal(0, 6)
    cv2.fillConvexPoly(screen, cv2.boxPoints(box).astype(np.int32), (strength * (eye.mean() / 255) ** 2,))
    screen = cv2.blur(screen, (int(rng.integers(2, 7)),) * 2) * np.exp(0.2 * smooth_noise(rng, (5, 4), eye.shape[::-1]))
    return (255 * np.sqrt(np.minimum((eye / np.float32(255)) ** 2 + screen, 1))).astype(np.uint8)


def with_random_mask(example: Example, backgrounds: list[Array], rng: np.random.Generator) -> Example:
    """Photos hardly ever show a mask over nose and mouth, so some get one, of any cloth."""
    if example.rendered or rng.random() >= MASKED_SHARE:
        return example
    face, size_px = example.face, example.head_image.shape[::-1]
    half_mm = _MASK_MM * (rng.uniform(0.7, 1.05), 1, 1) + rng.normal(0, 3, _MASK_MM.shape) + (0, rng.uniform(-7, 7), 0)
    points_mm = face.eye_position_mm + np.concatenate([half_mm, half_mm * (-1, 1, 1)]) @ face.rig_from_head.T
    opacity = np.zeros(size_px[::-1], np.uint8)
    outline_px = cv2.convexHull(example.head_view.project(points_mm).astype(np.int32))
    cv2.fillConvexPoly(opacity, outline_px, (255,), cv2.LINE_AA)
    folds = smooth_noise(rng, (int(rng.integers(1, 5)), int(rng.integers(2, 50))), size_px) * rng.uniform(0, 14)
    plain = rng.uniform(150, 250) if rng.random() < 0.55 else rng.uniform(5, 150)
    cloth = (random_cover(backgrounds, size_px, rng) if rng.random() < 0.25 else plain) + folds
    weights = opacity.astype(np.float32)
    image = cv2.blendLinear(cloth.clip(0, 255).astype(np.uint8), example.head_image, weights, 255 - weights)
    return replace(example, head_image=image)


def pasted(example: Example, view: View, behind: Array, rng: np.random.Generator) -> Array:
    """The example's head over other scenery, with a ragged edge that does not give away where the face is.

    Now and then the head is a dark shape before a window.
    """
    height, width = example.head_image.shape
    image, softness = example.head_image, rng.uniform(2, 8)
    if rng.random() < BACK_LIGHT_SHARE and _middle(image).mean() > 75:
        image = cv2.convertScaleAbs(image, alpha=rng.uniform(0.14, 0.5), beta=20 * rng.random() ** 2)
        behind = cv2.convertScaleAbs(behind, alpha=rng.uniform(0, 0.6), beta=rng.uniform(180, 280))
        softness *= 4
    across = (np.linspace(-1, 1, 32, dtype=np.float32) ** 2) ** (1 + 3 * rng.random() ** 2)
    outside = across * rng.uniform(1, 1.25) + across[:, None]
    outside = outside + rng.uniform(0.03, 0.25) * smooth_noise(rng, (4, 4), (32, 32))
    mask = np.clip((1.05 - outside) * softness, 0, 1)
    mask[[0, -1]] = mask[:, [0, -1]] = 0
    layers = cv2.merge([image, cv2.resize((mask * 255).astype(np.uint8), (width, height))])
    head, opacity = cv2.split(crop(layers, example.head_view, view))
    weights = opacity.astype(np.float32)
    return cv2.blendLinear(head, behind, weights, 255 - weights)
