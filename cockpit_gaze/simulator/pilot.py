"""One simulated person: a head, its skin, its eyes and what it wears."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.rig import Angles, Array
from cockpit_gaze.simulator import skin, strands
from cockpit_gaze.simulator.eye import Eyeball
from cockpit_gaze.simulator.heads import BOTTOM, INNER, OUTER, TOP, Heads

AVERAGE_KAPPA = Angles(yaw_deg=-5.0, pitch_deg=1.5)  # the right eye's visual axis, from its optical axis


@dataclass(frozen=True)
class EyeColours:
    sclera: float
    iris: float
    pupil: float
    limbus_ring: float
    limbus_blur_mm: float
    pattern: float


@dataclass(frozen=True)
class Lids:
    """Heights above the eyeball's centre when looking ahead, and how far they follow a degree of gaze."""

    upper_mm: float
    lower_mm: float
    upper_mm_per_deg: float
    lower_mm_per_deg: float
    thickness_mm: float
    widening: float


@dataclass(frozen=True, eq=False)
class Pilot:
    """In the head's frame, whose origin is halfway between the eyeballs' centres. Pairs are (right, left)."""

    infrared: bool
    vertices_mm: Array
    eye_centres_mm: Array
    eyeball: Eyeball
    eye_colours: EyeColours
    kappa: Angles
    lids: Lids
    lashes: tuple[strands.Lashes, strands.Lashes]  # upper, lower
    skin: skin.Skin
    shading: Array  # per vertex: a factor on the skin's texture
    clothes: Array  # per vertex: a reflectance that replaces the skin's, or -1
    worn: Array

    @classmethod
    def random(cls, heads: Heads, rng: np.random.Generator, infrared: bool) -> Self:
        vertices = heads.identity(rng)
        ball = Eyeball(rng.uniform(11.5, 12.6), rng.uniform(7.4, 8.2), rng.uniform(5.4, 6.4))
        margins = vertices[heads.margins]
        centres = np.c_[
            margins[:, [INNER, OUTER], 0].mean(axis=1) + np.array([1, -1]) * rng.normal(0.3, 0.6),
            margins[:, [INNER, OUTER], 1].mean(axis=1) + rng.normal(1.3, 0.6),
            margins[:, [TOP, BOTTOM], 2].mean(axis=1) + ball.radius_mm + rng.normal(0.8, 0.7),
        ]
        origin = centres.mean(axis=0)
        vertices, centres = vertices - origin, centres - origin

        painted = skin.paint(rng, skin.unwrapped_mm(heads.average_mm), infrared)
        normals = heads.normals(vertices)
        shading = np.exp(-rng.uniform(0.02, 0.5) * np.clip(heads.hollowness_mm(vertices, normals), 0, 4))
        x, y, z = heads.average_mm.T
        lash_line = rng.uniform(-0.1 if infrared else 0.5, 0.95) * np.where(y > -2, 1, rng.uniform(0, 0.8))
        shading *= 1 - lash_line * np.exp(-((heads.from_lids_mm / rng.uniform(0.8, 3.5)) ** 2))
        shading[(np.abs(x) < 45) & (y < -25) & (y > -115) & (normals[:, 2] > 0.3) & (z < 40)] *= 0.3  # the mouth
        collar_mm = rng.uniform(-260, -170) + 0.35 * (z - 50)
        clothes = np.where(y < collar_mm, np.exp(rng.uniform(-4, 0)), -1.0)
        temple_x_mm = float(vertices[heads.features[-2], 0]) + 3
        vertices = vertices + normals * (painted.hair * np.clip(y / 40, 0, 1) * rng.uniform(0, 14))[:, None]

        worn = [np.empty((0, 2, 5))]
        if rng.random() < 0.35:
            worn.append(strands.glasses(rng, centres[0, 0], temple_x_mm))
        if rng.random() < 0.2:
            worn.append(strands.headset(rng, temple_x_mm))
        if rng.random() < 0.35:
            worn.append(strands.loose_hair(rng, temple_x_mm, painted.hair_tone))
        lash_tone = min(painted.hair_tone, rng.uniform(0.01, 0.2))
        return cls(
            infrared=infrared,
            vertices_mm=vertices,
            eye_centres_mm=centres,
            eyeball=ball,
            eye_colours=_eye_colours(rng, painted.tone, infrared),
            kappa=Angles(AVERAGE_KAPPA.yaw_deg + rng.normal(0, 1.3), AVERAGE_KAPPA.pitch_deg + rng.normal(0, 1)),
            lids=Lids(
                upper_mm=rng.uniform(2.4, 6.0),
                lower_mm=rng.uniform(-6.8, -4.0),
                upper_mm_per_deg=rng.uniform(0.07, 0.2),
                lower_mm_per_deg=rng.uniform(0.01, 0.08),
                thickness_mm=rng.uniform(0.9, 1.9),
                widening=rng.uniform(0.95, 1.15),
            ),
            lashes=(strands.Lashes.random(rng, True, lash_tone), strands.Lashes.random(rng, False, lash_tone)),
            skin=painted,
            shading=shading,
            clothes=clothes,
            worn=np.concatenate(worn),
        )


def _eye_colours(rng: np.random.Generator, skin_tone: float, infrared: bool) -> EyeColours:
    bright_pupil = infrared and rng.random() < 0.1  # lamps beside the lens light the retina
    return EyeColours(
        sclera=skin_tone * rng.uniform(0.7, 1.35) if infrared else rng.uniform(0.3, 0.6) + 0.4 * skin_tone,
        iris=skin_tone * rng.uniform(0.15, 0.7) if infrared else float(np.exp(rng.uniform(-4.6, -1.5))),
        pupil=rng.uniform(0.4, 1.0) if bright_pupil else rng.uniform(0.002, 0.02 if infrared else 0.008),
        limbus_ring=rng.uniform(0, 0.7),
        limbus_blur_mm=rng.uniform(0.05, 0.6),
        pattern=rng.uniform(0, 100),
    )
