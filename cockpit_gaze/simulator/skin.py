"""Paints a head's reflectance: skin, brows, lips, beard, hair and clothes."""

from dataclasses import dataclass

import cv2
import numpy as np

from cockpit_gaze.rig import Array

SIZE_PX = 640
SPAN_MM = 340.0
PX_PER_MM = SIZE_PX / SPAN_MM
_ACROSS_MM, _UP_MM = np.meshgrid(*[np.linspace(-SPAN_MM / 2, SPAN_MM / 2, SIZE_PX, dtype=np.float32)] * 2)


@dataclass(frozen=True, eq=False)
class Skin:
    texture: Array
    tone: float
    hair_tone: float
    hair: Array  # per vertex, 0 to 1


def unwrapped_mm(average_mm: Array) -> Array:
    """The average head unrolled about its upright axis; on the face this is close to x and y."""
    return np.column_stack([105 * np.arctan2(average_mm[:, 0], 90 - average_mm[:, 2]), average_mm[:, 1]])


def smooth_noise(rng: np.random.Generator, cells: tuple[int, int], size_px: tuple[int, int]) -> Array:
    """Smooth noise of about unit standard deviation."""
    return cv2.resize(rng.standard_normal(cells[::-1], dtype=np.float32), size_px, interpolation=cv2.INTER_CUBIC)


def paint(rng: np.random.Generator, vertices_mm: Array, infrared: bool) -> Skin:
    """`vertices_mm` are unwrapped. Melanin is nearly clear in infrared, so all skin is light there."""

    def noise(across: int, up: int | None = None) -> Array:
        return smooth_noise(rng, (across, up or across), (SIZE_PX, SIZE_PX))

    tone = rng.uniform(0.45, 0.8) if infrared else rng.uniform(0.1, 0.7)
    hair_tone = float(tone * np.exp(rng.uniform(-3.0, -0.5)) if rng.random() < 0.88 else rng.uniform(0.4, 0.8))
    texture = np.exp(sum(noise(cells) * rng.uniform(0.005, 0.07) for cells in (12, 40, 130, 400)))
    texture *= 1 - rng.uniform(0, 0.5) * _ramp(noise(150) - rng.uniform(1.8, 3.5), 0.5)
    texture *= 1 - rng.uniform(0, 0.15) * _ramp(noise(14, 200) - 0.8, 0.6) * _blob(0, 5, 70, 50)
    texture *= 1 - rng.uniform(-0.1, 0.5) * rng.random() * _blob(31, rng.uniform(-6, 5), 20, 13)
    lips = _blob(0, -74, rng.uniform(21, 25), rng.uniform(8, 12))
    texture *= tone * (1 - rng.uniform(0, 0.25 if infrared else 0.65) * _ramp(lips - 0.37, 0.2))
    texture *= 1 - rng.uniform(0, 1) * _blob(9, -48.5, 5, 2.6)

    hair = _ramp(_UP_MM - _hairline_mm(rng) + 2 * noise(90), rng.uniform(1, 10)) * (rng.random() < 0.93)
    cover = np.maximum(hair, _brows(rng))
    if rng.random() < 0.3:
        cheek_line_mm = np.interp(np.abs(_ACROSS_MM), [0, 25, 60, 110], [-54, -57, rng.uniform(-75, -40), -20])
        beard = _ramp(cheek_line_mm - _UP_MM, 10) * _blob(0, -85, rng.uniform(35, 150), 65) * _ramp(0.37 - lips, 0.1)
        cover = np.maximum(cover, np.clip(beard * (rng.uniform(0.3, 1.8) + 0.3 * noise(400, 200)), 0, 1))
    texture += cover * (hair_tone * np.exp(rng.uniform(0, 0.4) * noise(250, 25)) - texture)

    column, row = np.clip((vertices_mm + SPAN_MM / 2) * PX_PER_MM, 0, SIZE_PX - 1).astype(int).T
    return Skin(np.clip(texture, 0, 1).astype(np.float32), tone, hair_tone, hair[row, column])


def _ramp(values: Array, width: float) -> Array:
    return np.clip(values / width + 0.5, 0, 1)


def _blob(across_mm: float, up_mm: float, width_mm: float, height_mm: float) -> Array:
    """A Gaussian spot on both sides of the face."""
    across = np.exp(-(((np.abs(_ACROSS_MM[:1]) - across_mm) / width_mm) ** 2))
    spot: Array = across * np.exp(-(((_UP_MM[:, :1] - up_mm) / height_mm) ** 2))
    return spot


def _hairline_mm(rng: np.random.Generator) -> Array:
    brow_mm = rng.uniform(40, 85)
    heights_mm = [brow_mm, brow_mm + rng.uniform(-12, 12), rng.uniform(15, 45), 8, rng.uniform(-50, 8)]
    return np.interp(np.abs(_ACROSS_MM[:1]), [0, 45, 85, 130, 170], heights_mm)


def _brows(rng: np.random.Generator) -> Array:
    across_mm = [rng.uniform(7, 16), rng.uniform(34, 44), rng.uniform(52, 64)]
    arch = np.polyfit(across_mm, rng.uniform(12, 20) + np.array([0, rng.uniform(1, 7), rng.uniform(-5, 2)]), 2)
    thickness_mm, hairs = rng.uniform(1.5, 5), int(rng.uniform(80, 700))
    canvas = np.zeros((SIZE_PX, SIZE_PX), np.uint8)
    for side in (1, -1):
        along = rng.random(hairs)
        x = across_mm[0] + along * (across_mm[2] - across_mm[0])
        roots = np.c_[x, np.polyval(arch, x) + rng.uniform(-1, 1, hairs) * thickness_mm * (1 - 0.6 * along**2)]
        slant = rng.normal(0.9 - 1.4 * along, 0.25)
        tips = roots + np.c_[np.cos(slant), np.sin(slant)] * rng.uniform(1, 4)
        strokes = (np.stack([roots, tips], axis=1) * (side, 1) + SPAN_MM / 2) * PX_PER_MM * 16
        cv2.polylines(canvas, list(strokes.astype(np.int32)), False, 255, 1, cv2.LINE_AA, shift=4)
    return cv2.GaussianBlur(canvas.astype(np.float32), (0, 0), rng.uniform(0.3, 1.5)) * rng.uniform(0.5, 1) / 255
