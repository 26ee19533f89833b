"""One simulated person: a head, its skin, its eyes and what it wears."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.rig import Angles, Array
from cockpit_gaze.simulator import skin, strands, wear
from cockpit_gaze.simulator.eye import Eyeball
from cockpit_gaze.simulator.heads import BOTTOM, INNER, OUTER, TOP, Heads
from cockpit_gaze.simulator.portrait import Portrait, Projection, projected
from cockpit_gaze.simulator.wear import Eyewear, Wear

AVERAGE_KAPPA = Angles(yaw_deg=-5.0, pitch_deg=1.5)  # the right eye's visual axis, from its optical axis


@dataclass(frozen=True)
class EyeColours:
    sclera: float
    iris: float
    pupil: float
    limbus_ring: float
    limbus_blur_mm: float
    pattern: float
    limbus_height: float = 1.0  # as a share of its width


@dataclass(frozen=True)
class Lids:
    """Heights above the eyeball's centre when looking ahead, and how far they follow a degree of gaze."""

    upper_mm: float
    lower_mm: float
    upper_mm_per_deg: float
    lower_mm_per_deg: float
    corners_mm_per_deg: float
    thickness_mm: float
    widening: float
    skew: float  # moves the highest point of the upper lid towards the nose
    slant_mm: float  # raises the outer corner
    hood_mm: float  # how far the fold above the upper lid hangs forwards and down


@dataclass(frozen=True)
class Shading:
    """How much darker the skin is in hollows and along the lashes."""

    per_hollow_mm: float
    lash_line: float
    lash_line_mm: float
    lower_lash_line: float  # as a share of the upper one


@dataclass(frozen=True, eq=False)
class Pilot:
    """In the head's frame, whose origin is halfway between the eyeballs' centres. Pairs are (right, left)."""

    infrared: bool
    vertices_mm: Array
    eye_centres_mm: Array
    eyeball: Eyeball
    eye_colours: EyeColours
    kappa: Angles
    pupil_offsets_mm: Array  # (eyes, 2), when the pupil's radius is 2 mm
    pupil_drifts: Array  # (eyes, 2), for each millimetre that the radius grows
    lids: Lids
    lashes: tuple[strands.Lashes, strands.Lashes]  # upper, lower
    skin: skin.Skin
    photo: Projection | None
    shading: Shading
    clothes: Array  # per vertex: a reflectance that replaces the skin's, or -1
    worn: Array  # strands
    eyewear: Eyewear | None

    @property
    def metered_tone(self) -> float:
        """The reflectance that a camera exposes for. In visible light, it makes up for only part of a dark skin."""
        return math.pow(self.skin.tone, 1 if self.infrared else 0.7)

    @classmethod
    def random(
        cls,
        heads: Heads,
        rng: np.random.Generator,
        infrared: bool,
        wearing: Collection[Wear] = (),
        dioptres: float | None = None,
        portrait: Portrait | None = None,
        coaxial_lamp: bool = True,
    ) -> Self:
        """The same `rng` gives the same person, whatever they wear. Spectacles have a random power by default.

        Some people's pupils are bright in infrared, but only if there is a `coaxial_lamp`, close beside a lens.
        """
        vertices, wardrobe = heads.identity(rng), rng.spawn(1)[0]
        ball = Eyeball(
            radius_mm=rng.uniform(11.5, 12.6),
            cornea_radius_mm=rng.uniform(7.4, 8.2),
            iris_radius_mm=rng.uniform(5.5, 6.5),
            asphericity=rng.uniform(-0.45, 0),
            toricity_mm=rng.normal(0.12, 0.1),
            iris_recess_mm=rng.uniform(0, 0.8),
        )
        margins = vertices[heads.margins]
        centres = np.c_[
            margins[:, [INNER, OUTER], 0].mean(axis=1) + np.array([1, -1]) * rng.normal(0.3, 0.7),
            margins[:, [INNER, OUTER], 1].mean(axis=1) + rng.normal(2.8, 0.7),
            margins[:, [TOP, BOTTOM], 2].mean(axis=1) + ball.radius_mm + rng.normal(0.5, 0.9),
        ]
        origin = centres.mean(axis=0)
        vertices, centres = vertices - origin, centres - origin

        painted = skin.paint(rng, skin.unwrapped_mm(heads.average_mm), infrared)
        contrast = rng.uniform(0.35, 0.8) if infrared else rng.uniform(0.65, 1.05)
        photo = projected(portrait, heads, vertices, painted.tone, contrast, wardrobe) if portrait else None
        _, y, z = heads.average_mm.T
        clothes = np.where(y < rng.uniform(-260, -170) + 0.35 * (z - 50), np.exp(rng.uniform(-4, 0)), -1.0)
        temple_x_mm = float(vertices[heads.features[-2], 0]) + 3
        hair_mm = painted.hair * np.clip(y / 40, 0, 1) * rng.uniform(0, 14)
        vertices = vertices + heads.normals(vertices) * hair_mm[:, None]

        eyewear = _eyewear(wardrobe, wearing, centres[0, 0], temple_x_mm, dioptres)
        worn = [eyewear.frame if eyewear else np.empty((0, 2, 5))]
        if {Wear.MASK, Wear.OXYGEN_MASK} & set(wearing):
            worn.append(wear.mask(wardrobe, vertices[heads.features], Wear.OXYGEN_MASK in wearing))
        if rng.random() < 0.2:
            worn.append(strands.headset(rng, temple_x_mm))
        if rng.random() < 0.35:
            worn.append(strands.loose_hair(rng, temple_x_mm, painted.hair_tone))
        lash_tone = min(painted.hair_tone, rng.uniform(0.01, 0.3 if infrared else 0.06))
        return cls(
            infrared=infrared,
            vertices_mm=vertices,
            eye_centres_mm=centres,
            eyeball=ball,
            eye_colours=_eye_colours(rng, painted.tone, infrared, coaxial_lamp),
            kappa=Angles(AVERAGE_KAPPA.yaw_deg + rng.normal(0, 1.3), AVERAGE_KAPPA.pitch_deg + rng.normal(0, 1)),
            pupil_offsets_mm=rng.normal((-0.05, 0.0), 0.08) * np.array([[1, 1], [-1, 1]]) + rng.normal(0, 0.04, (2, 2)),
            pupil_drifts=rng.normal(0, 0.05, (2, 2)) + np.array([[0.04, 0], [-0.04, 0]]),
            lids=Lids(
                upper_mm=rng.triangular(0.9, 2.8, 5.2),
                lower_mm=rng.triangular(-6.6, -4.8, -3.1),
                upper_mm_per_deg=rng.triangular(0.11, 0.18, 0.215),
                lower_mm_per_deg=rng.triangular(0.02, 0.075, 0.125),
                corners_mm_per_deg=rng.uniform(0.01, 0.06),
                thickness_mm=rng.uniform(0.9, 2.1),
                widening=rng.uniform(0.93, 1.17),
                skew=rng.normal(0.1, 0.17),
                slant_mm=rng.normal(0.1, 0.8),
                hood_mm=max(rng.normal(0.7, 1.1), 0),
            ),
            lashes=(strands.Lashes.random(rng, True, lash_tone), strands.Lashes.random(rng, False, lash_tone)),
            skin=painted,
            photo=photo,
            shading=Shading(
                per_hollow_mm=rng.uniform(0.02, 0.5) * (0.5 if photo else 1),
                lash_line=rng.uniform(-0.1, 0.9) if infrared else rng.uniform(0.55, 0.97),
                lash_line_mm=rng.uniform(1.0, 3.2),
                lower_lash_line=rng.uniform(-0.3, 0.7) * (0.3 if photo else 1),
            ),
            clothes=clothes,
            worn=np.concatenate(worn),
            eyewear=eyewear,
        )


def _eyewear(
    rng: np.random.Generator, wearing: Collection[Wear], eye_x_mm: float, temple_x_mm: float, dioptres: float | None
) -> Eyewear | None:
    """Sunglasses hide the iris. A visor is clear, unless it is worn with them."""
    if not {Wear.SPECTACLES, Wear.SUNGLASSES, Wear.VISOR} & set(wearing):
        return None
    eyewear = wear.visor(rng) if Wear.VISOR in wearing else wear.spectacles(rng, eye_x_mm, temple_x_mm, dioptres)
    return wear.tinted(eyewear, wear.OPAQUE * np.exp(rng.uniform(-4, -0.5))) if Wear.SUNGLASSES in wearing else eyewear


def _eye_colours(rng: np.random.Generator, skin_tone: float, infrared: bool, coaxial_lamp: bool) -> EyeColours:
    pupil_tones = 0.002, 0.02 if infrared else 0.008
    if infrared and rng.random() < 0.07:  # a retina that reflects much, though nearly all straight back to the lamp
        pupil_tones = (0.4, 1.0) if coaxial_lamp else (0.02, 0.02)
    return EyeColours(
        sclera=skin_tone * rng.uniform(0.6, 1.5) if infrared else rng.uniform(0.06, 0.42) + 0.6 * skin_tone,
        iris=skin_tone * rng.uniform(0.1, 0.7) if infrared else float(np.exp(rng.uniform(-4.8, -1.6))),
        pupil=rng.uniform(*pupil_tones),
        limbus_ring=rng.uniform(0, 0.7),
        limbus_blur_mm=rng.uniform(0.05, 0.7),
        pattern=rng.uniform(0, 100),
        limbus_height=rng.uniform(0.92, 1),
    )
