"""Projects a photo of a real face onto a head, so that it has real skin, brows, creases and lash lines."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from cockpit_gaze.rig import Array
from cockpit_gaze.simulator.heads import LOWER_LID, UPPER_LID, Heads, interpolated

ZOOM = 2


@dataclass(frozen=True, eq=False)
class Portrait:
    image: Array
    features_px: Array  # (12, 2), in the order of `heads.FEATURES_MM`
    lids_px: Array  # (eyes, upper and lower, points, 2), each from the inner corner to the outer


@dataclass(frozen=True, eq=False)
class Projection:
    texture: Array  # reflectance
    places: Array  # per vertex: where it lies in the texture, from 0 to 1
    shares: Array  # per vertex: how much of its reflectance comes from the photo


def projected(
    portrait: Portrait, heads: Heads, vertices_mm: Array, tone: float, contrast: float, rng: np.random.Generator
) -> Projection:
    """An affine camera maps the head into the photo, and a thin-plate spline then makes the landmarks meet."""
    knots_mm, knots_px = [vertices_mm[heads.features]], [portrait.features_px]
    for margin, lids_px in zip(heads.margins, portrait.lids_px, strict=True):
        for lid, lid_px in zip((UPPER_LID, LOWER_LID[1:-1]), lids_px, strict=True):
            inner_mm, outer_mm = vertices_mm[margin[UPPER_LID[[0, -1]]], 0]
            along = (vertices_mm[margin[lid], 0] - inner_mm) / (outer_mm - inner_mm)
            own = np.maximum.accumulate((lid_px[:, 0] - lid_px[0, 0]) / (lid_px[-1, 0] - lid_px[0, 0]))
            knots_mm.append(vertices_mm[margin[lid]])
            knots_px.append(interpolated(along, own, lid_px))
    known_mm, known_px = np.concatenate(knots_mm), np.concatenate(knots_px)
    camera = np.linalg.lstsq(np.c_[known_mm, np.ones(len(known_mm))], known_px)[0]
    spline = RBFInterpolator(known_mm[:, :2], known_px - known_mm @ camera[:3] - camera[3], smoothing=3.0)
    places_px = vertices_mm @ camera[:3] + camera[3] + spline(vertices_mm[:, :2])
    places = (places_px + 0.5) / portrait.image.shape[::-1]

    x, y, z = heads.average_mm.T
    inside = (0.5 - np.abs(places - 0.5)).min(axis=1) / 0.07
    shares = np.min([inside, (68 - np.abs(x)) / 12, (y + 122) / 16, (85 - y) / 25, (42 - z) / 16], axis=0).clip(0, 1)
    return Projection(_reflectance(portrait, tone, contrast, rng), places, shares)


def _reflectance(portrait: Portrait, tone: float, contrast: float, rng: np.random.Generator) -> Array:
    """The photo without its eyeballs and without much of its light."""
    image = cv2.resize(portrait.image, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC)
    lids_px = (portrait.lids_px + 0.5) * ZOOM - 0.5
    eyeballs = np.zeros(image.shape, np.uint8)
    cv2.fillPoly(eyeballs, [np.r_[upper, lower[::-1]].round().astype(np.int32) for upper, lower in lids_px], (255,))
    image = cv2.inpaint(image, cv2.dilate(eyeballs, np.ones((2, 2))), 2, cv2.INPAINT_TELEA)
    linear = ((image.astype(np.float32) + 3) / 258) ** np.float32(2.2 * contrast)
    eyes_px = lids_px.mean(axis=(1, 2))
    apart_px = float(np.linalg.norm(eyes_px[0] - eyes_px[1]))
    light = cv2.blur(cv2.blur(linear, (int(apart_px / 2),) * 2), (int(apart_px / 2),) * 2)
    flat = linear / light ** np.float32(rng.uniform(0.4, 1))
    nose_px = eyes_px.mean(0) + np.array([0, apart_px / 2])
    cheeks = cv2.getRectSubPix(flat, (int(1.4 * apart_px), int(apart_px / 2)), nose_px.tolist())
    return np.clip(flat * np.float32(tone / np.median(cheeks)), 0, 1.3)
