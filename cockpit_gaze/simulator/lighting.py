"""The light that falls on a pilot."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cockpit_gaze.rig.geometry import UP, Angles, Array, unit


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
    shadow_softness_mm: float | None = None  # only the first lamp casts shadows, and only if this is set
    # Screens and windows, as cornea and lenses mirror them: (count, 3, 3), with the middle and two half sides.
    screens_mm: Array = field(default_factory=lambda: np.empty((0, 3, 3)))
    screen_reflection: float = 0.0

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
            bearings = 0.7 * towards + rng.uniform(-0.2, 1.1) * UP + rng.normal(0, 0.6, (count, 3))
        screens = [_screen_mm(rng, towards, sd_deg) for sd_deg in (8, 30, 50)[: rng.integers(4)]]
        return cls(
            lamps_mm=unit(bearings) * rng.uniform(500, 1000, (count, 1)),
            strengths=(1 - ambient) * np.sort(rng.dirichlet(np.full(count, 4.0 if infrared else 1.5)))[::-1],
            ambient=ambient,
            ambient_gradient=tuple(0.7 * ambient * rng.random() * unit(rng.normal(0, 1, 3) + UP)),
            gloss=rng.uniform(0, 0.5),
            gloss_exponent=rng.uniform(4, 25),
            glint_radius_rad=rng.uniform(0.035, 0.085 if infrared else 0.16),
            glint_brightness=np.exp(rng.uniform(0, 2.5) if infrared else rng.uniform(-4, 1)),
            room_reflection=rng.random() ** 2 * (0.02 if infrared else 0.09),
            lid_shadow=rng.uniform(0, 0.5) if infrared else rng.uniform(0.3, 0.9),
            lid_shadow_mm=rng.uniform(1, 6),
            socket_light=rng.uniform(0.8, 1.05) if infrared else rng.uniform(0.45, 1),
            shadow_softness_mm=rng.uniform(0.3, 1.5) if infrared else np.exp(rng.uniform(-0.5, 2)),
            screens_mm=np.reshape(screens, (-1, 3, 3)),
            screen_reflection=np.exp(rng.uniform(-7, -3.5) if infrared else rng.uniform(-5, -1.2)),
        )


def _screen_mm(rng: np.random.Generator, towards: Array, sd_deg: float) -> Array:
    turn = Angles.of_direction(towards).rotation() @ Angles(*rng.normal((0, -8), sd_deg)).rotation()
    half_mm = rng.uniform(120, 330)
    return np.array(
        [-turn[:, 2] * rng.uniform(450, 900), half_mm * turn[:, 0], rng.uniform(0.5, 0.9) * half_mm * turn[:, 1]]
    )
