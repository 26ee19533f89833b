"""Judges a camera's brightness where the operator's face should be."""

import math
from collections.abc import Iterator

import numpy as np

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.doctor.finding import Finding
from cockpit_gaze.rig import Array, Camera, View

FACE_WIDTH_MM, SIDE_PX = 120.0, 96
DARK_LEVEL, CLIPPED_LEVEL, MAX_CLIPPED_SHARE = 40, 250, 0.05
MAX_EXPOSURE_US = 10_000  # a saccade of 300°/s smears the eye by 3° in this time


def exposure_findings(camera: Camera, image: Array, exposure_us: float | None) -> Iterator[Finding]:
    seat = View.aimed(camera.view.position_mm, np.zeros(3), (SIDE_PX, SIDE_PX), FACE_WIDTH_MM)
    x, y, width, height = camera.region_px
    region = np.zeros_like(image)
    region[y : y + height, x : x + width] = 255
    levels = crop(image, camera.view, seat)[crop(region, camera.view, seat) == 255]
    subject = f'camera "{camera.name}"'
    if levels.size < SIDE_PX**2 / 2:
        remedy = "check position_mm, rotation and region_px"
        yield Finding("warning", "exposure", f"{subject}: the design eye point is at or beyond its edge", remedy)
        return
    level, clipped_share = math.floor(np.median(levels)), float(np.mean(levels >= CLIPPED_LEVEL))
    text = f"{subject}: grey level {level} of 255 at the seat, {clipped_share:.0%} clipped"
    if clipped_share > MAX_CLIPPED_SHARE:
        yield Finding("warning", "exposure", f"{text}: too bright", "lower the gain, then exposure_us")
    elif level < DARK_LEVEL:
        remedy = "with someone seated, add light, open the iris, or raise exposure_us or the gain"
        yield Finding("warning", "exposure", f"{text}: too dark", remedy)
    else:
        yield Finding("ok", "exposure", text)
    if exposure_us and exposure_us > MAX_EXPOSURE_US:
        text = f"{subject}: an exposure of {exposure_us / 1000:g} ms blurs moving eyes"
        yield Finding("warning", "exposure", text, f"set exposure_us to {MAX_EXPOSURE_US} or less, and add light")
