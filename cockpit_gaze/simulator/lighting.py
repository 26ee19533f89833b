"""The light that falls on a pilot."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.rig.geometry import UP, Array, unit


@dataclass(frozen=True, eq=False)
class Lighting:
    """Strengths add up to about 1 on a surface that faces the light."""

    lamps_mm: Array
    strengths: Array
    ambient: float = 0.1
    ambient_gradient: tuple[float, ...] = (0.0, 0.0, 0.0)
    gloss: float = 0.15
    gloss_exponent: float = 12.0
    glint_radius_rad: float = 0.05
    glint_brightness: float = 5.0
    room_reflection: float = 0.0
    lid_shadow: float = 0.3
    lid_shadow_mm: float = 2.5
    socket_light: float = 1.0

    @classmethod
    def of_lamps(cls, lamps_mm: Array) -> Self:
        return cls(lamps_mm, np.full(len(lamps_mm), 1 / len(lamps_mm)))

    @classmethod
    def random(cls, rng: np.random.Generator, towards: Array, infrared: bool) -> Self:
        """Lamps around the direction `towards`, as seen from the rig's origin."""
        if infrared:
            count, ambient = int(rng.integers(1, 11)), rng.uniform(0.02, 0.3)
            bearings = towards + rng.normal(0, 0.2, 3) + rng.normal(0, 1, (count, 3)) * rng.uniform(0.1, 0.6, 3)
        else:
            count, ambient = int(rng.integers(1, 4)), rng.uniform(0.1, 0.8)
            bearings = 0.8 * towards + 0.5 * UP + rng.normal(0, 0.6, (count, 3))
        return cls(
            lamps_mm=unit(bearings) * rng.uniform(500, 1000, (count, 1)),
            strengths=(1 - ambient) * rng.dirichlet(np.full(count, 4.0)),
            ambient=ambient,
            ambient_gradient=tuple(0.7 * ambient * rng.random() * unit(rng.normal(0, 1, 3) + UP)),
            gloss=rng.uniform(0, 0.5),
            gloss_exponent=rng.uniform(4, 25),
            glint_radius_rad=rng.uniform(0.035, 0.085 if infrared else 0.16),
            glint_brightness=np.exp(rng.uniform(0, 2.5) if infrared else rng.uniform(-3, 1)),
            room_reflection=rng.random() ** 2 * (0.02 if infrared else 0.09),
            lid_shadow=rng.uniform(0, 0.5) if infrared else rng.uniform(0.3, 0.9),
            lid_shadow_mm=rng.uniform(1, 6),
            socket_light=rng.uniform(0.8, 1.05) if infrared else rng.uniform(0.4, 1),
        )
