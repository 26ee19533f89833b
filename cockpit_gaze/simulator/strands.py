"""Everything thin on a head: lashes, loose hair and headsets.

A strand is an array of line segments, (count, 2, 5): each end has x, y, z, width and reflectance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.rig.geometry import Angles, Array, unit
from cockpit_gaze.simulator.heads import interpolated


def strands(paths_mm: Array, width_mm: float | Array, tone: float | Array) -> Array:
    """Segments along paths of shape (..., points, 3)."""
    ends = np.empty((*paths_mm.shape[:-1], 5))
    ends[..., :3], ends[..., 3], ends[..., 4] = paths_mm, width_mm, tone
    return np.stack([ends[..., :-1, :], ends[..., 1:, :]], axis=-2).reshape(-1, 2, 5)


@dataclass(frozen=True, eq=False)
class Lashes:
    """One lid's lashes, which move with it."""

    places: Array  # 0 at the inner corner, 1 at the outer
    lengths_mm: Array
    leans: Array
    curl: float
    width_mm: float
    tone: float

    @classmethod
    def random(cls, rng: np.random.Generator, upper: bool, tone: float) -> Self:
        count = int(rng.uniform(50, 200) if upper else rng.uniform(5, 60))
        places = rng.uniform(0.08, 1.0, count)
        lengths = rng.uniform(3, 9) * rng.uniform(0.5, 1.1, count) * (0.5 + np.sqrt(places) / 2)
        leans = rng.normal(0, rng.uniform(0.03, 0.22), (count, 3))
        curl = rng.uniform(-0.5, 1.1) if upper else rng.uniform(-1.3, -0.2)
        width_mm = rng.uniform(0.08, 0.35) * (1 if upper else 0.6)
        return cls(places, lengths * (1 if upper else 0.55), leans, curl, width_mm, tone)

    def on(self, lid_mm: Array, eye_mm: Array, droop: float) -> Array:
        """`droop` is 0 for an open lid and about 1 for a shut one, whose lashes point down and curl forwards."""
        along = np.r_[0, np.linalg.norm(np.diff(lid_mm, axis=0), axis=1).cumsum()]
        roots = interpolated(self.places * along[-1], along, lid_mm)
        outward = unit(unit(roots - eye_mm) * (0.7, 0.7, 1) + self.leans + (0, -droop, -0.3))
        share = np.array([0, 0.35, 0.7, 1])[:, None]
        curl = np.array([0, self.curl, 0.3 * abs(self.curl)]) @ Angles(0, -55 * min(droop, 1)).rotation()
        bend = share * outward[:, None] + share**2 * curl
        paths = roots[:, None] + self.lengths_mm[:, None, None] * bend / np.hypot(1, 0.6 * self.curl)
        return strands(paths, self.width_mm * (1 - 0.6 * share[:, 0]), self.tone)


def headset(rng: np.random.Generator, temple_x_mm: float) -> Array:
    turn, radius_mm, tone = np.linspace(0, 1, 90), rng.uniform(28, 45), np.exp(rng.uniform(-4, -1))
    coil = radius_mm * np.sqrt(1 - turn**3)
    cup = np.c_[temple_x_mm + 8 + 35 * turn, -20 + 1.2 * coil * np.sin(38 * turn), 80 + coil * np.cos(38 * turn)]
    band = np.c_[(temple_x_mm + 28) * np.cos(np.pi * turn), 130 * np.sin(np.pi * turn), np.full_like(turn, 75)]
    mouth = rng.normal((18, -80, -52), 8)
    boom = np.array([cup[-1], [temple_x_mm + 5, -65, 0], mouth + np.array([22, 0, 4])])
    parts = [strands(cup, 16, tone), strands(cup * (-1, 1, 1), 16, tone), strands(band, 18, tone)]
    parts += [strands(boom, 5, tone), strands(np.array([boom[-1], mouth]), 17, tone / 2)]
    worn: Array = np.concatenate(parts) * (rng.choice([-1, 1]), 1, 1, 1, 1)
    return worn


def loose_hair(rng: np.random.Generator, temple_x_mm: float, tone: float) -> Array:
    """Locks that fall from the crown: a fringe in front, and longer ones at the sides."""
    count = 170
    bearing = rng.uniform(-2.2, 2.2, count)
    fringe_mm, side_mm = rng.uniform(8, 75), rng.uniform(-170, 20)
    ends_mm = np.where(np.abs(bearing) < rng.uniform(0.8, 1.2), fringe_mm, side_mm) + rng.normal(0, 6, count)
    heights = 122 + (ends_mm[:, None] - 122) * np.linspace(0, 1, 7) ** 1.8
    girth = np.sqrt(1 - (np.clip(heights - 20, 0, None) / 103) ** 2)
    sweep = bearing[:, None] + rng.normal(0, 0.1) * np.linspace(-1, 0, 7)
    paths = np.stack([(temple_x_mm + 16) * girth * np.sin(sweep), heights, 72 - 110 * girth * np.cos(sweep)], axis=-1)
    return strands(paths, np.linspace(7, 1.5, 7), tone * np.exp(rng.normal(0, 0.25, (count, 1))))
