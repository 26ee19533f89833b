"""What a simulated pilot may wear on the face: spectacles, sunglasses, a visor, a mask or an oxygen mask."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np

from cockpit_gaze.rig import Angles, Array
from cockpit_gaze.simulator.optics import LENS_INDEX, Lens
from cockpit_gaze.simulator.strands import strands

OPAQUE = 0.005  # behind a lens that transmits less, a camera does not see the iris


class Wear(StrEnum):
    SPECTACLES = auto()
    SUNGLASSES = auto()
    VISOR = auto()
    MASK = auto()
    OXYGEN_MASK = "oxygen-mask"


@dataclass(frozen=True, eq=False)
class Eyewear:
    lenses: tuple[Lens, Lens]  # right, left
    frame: Array  # strands
    reflectance: float  # of one surface, relative to the cornea's
    glare_radius_rad: float


def spectacles(rng: np.random.Generator, eye_x_mm: float, temple_x_mm: float, dioptres: float | None) -> Eyewear:
    """The front curve follows Vogel's rule, loosely."""
    power = float(np.clip(rng.normal(-1.5, 2.4), -8, 4.5)) if dioptres is None else dioptres
    base_curve_d = min(max(6 + (power if power > 0 else power / 2) + rng.uniform(-3, 0.5), power + 1.5, 1.0), 10)
    half_mm = rng.uniform(22, 28), rng.uniform(15, 25)
    thickness_mm = 1.8 + 0.7 * max(power, 0)
    right = Lens(
        vertex_mm=np.array([eye_x_mm + rng.normal(0, 1), rng.uniform(-5, 1), -rng.uniform(26, 33) - thickness_mm]),
        rig_from_lens=Angles(rng.uniform(0, 7), -rng.uniform(0, 11)).rotation(),
        front_radius_mm=1000 * (LENS_INDEX - 1) / base_curve_d,
        back_radius_mm=1000 * (LENS_INDEX - 1) / (base_curve_d - power),
        thickness_mm=thickness_mm,
        outline_mm=(max(1, half_mm[0] + 7 - eye_x_mm), rng.uniform(-3, 3), *half_mm),
        squareness=rng.uniform(2, 4.5),
        transmission=rng.uniform(0.7, 0.97),
    )
    rim = right.rim_mm(41)
    arm = np.array([rim[2], [temple_x_mm, rim[2, 1], 10], [temple_x_mm + 6, 0, 85]])
    bridge = np.array([rim[18], [0, rim[18, 1] + 2, rim[18, 2] - 3]])
    width_mm, tone = np.exp(rng.uniform(-0.5, 1.7)), np.exp(rng.uniform(-4.5, 0))
    paths = rim[: rng.choice([41, 41, 41, 22])], arm, bridge  # one frame in four has half a rim
    side = np.concatenate([strands(path, width_mm, tone) for path in paths])
    frame = np.concatenate([side, side * (-1, 1, 1, 1, 1)])
    return Eyewear((right, _mirrored(right)), frame, np.exp(rng.uniform(-2, 1)), rng.uniform(0.008, 0.035))


def visor(rng: np.random.Generator) -> Eyewear:
    """Two halves of one sphere, without power."""
    radius_mm, half_mm = rng.uniform(115, 150), (rng.uniform(38, 44), rng.uniform(26, 42))
    vertex_mm, outline_mm = np.array([0, 0, -rng.uniform(44, 56)]), (half_mm[0], rng.uniform(0, 12), *half_mm)
    right = Lens(vertex_mm, np.eye(3), radius_mm, radius_mm - 0.7, 2.0, outline_mm, squareness=7)
    return Eyewear((right, _mirrored(right)), np.empty((0, 2, 5)), np.exp(rng.uniform(-1, 1)), rng.uniform(0.01, 0.03))


def tinted(eyewear: Eyewear, transmission: float) -> Eyewear:
    right, left = (replace(lens, transmission=transmission) for lens in eyewear.lenses)
    return replace(eyewear, lenses=(right, left))


def mask(rng: np.random.Generator, features_mm: Array, oxygen: bool) -> Array:
    """Strands that run across the face from the nose to below the chin, and look like pleats or ribs."""
    bridge, tip, chin, cheek = features_mm[[0, 1, 9, 10]]
    down, across = np.linspace(0, 1, 26)[:, None], np.linspace(-1, 1, 13)
    top_mm, depth_mm = rng.uniform(-20, -9), rng.uniform(14, 38) if oxygen else rng.uniform(3, 9)
    y = top_mm + down * (chin[1] - 10 - top_mm)
    ridge = np.interp(y, [chin[1] - 10, chin[1] + 10, tip[1], 0], [chin[2], chin[2] - 12, tip[2], bridge[2]])
    ridge -= 3 + depth_mm * np.sin(np.pi * down).clip(0) ** 0.6
    widths = [16, 44, 54, 50, 30] if oxygen else [cheek[0] - 8, cheek[0] - 2, cheek[0] - 4, cheek[0] - 10, 38]
    half_mm = np.interp(down, np.linspace(0, 1, 5), widths)
    edge = np.interp(half_mm, [16, 50, 70], [-20, -8, 16]) + 18 * down**3
    sag = (1 - down) * (0 if oxygen else 12) * np.minimum(2.5 * np.abs(across), 1)
    x, z = half_mm * np.sin(across * np.pi / 2), edge + (ridge - edge) * np.cos(across * np.pi / 2)
    paths = np.stack([x, y - sag, z], axis=-1)
    tone = np.exp(rng.uniform(-4, -1.2) if oxygen or rng.random() < 0.3 else rng.uniform(-1, 0))
    shades = np.exp(rng.normal(0, rng.uniform(0, 0.2), (len(down), 1))) * (1 - rng.uniform(0, 0.5) * across**2)
    parts = [strands(paths, 8.0, tone * shades)]
    for row, column in ((6, 0), (6, -1), (19, 0), (19, -1)):
        ear = np.array([np.sign(across[column]) * (cheek[0] + 5), -10.0 - row, 70])
        parts.append(strands(np.array([paths[row, column], ear]), 14.0 if oxygen else 2.5, tone))
    if oxygen:
        hose = paths[18, 6] + np.linspace(0, 1, 16)[:, None] * rng.normal((0, -170, -10), (35, 10, 15))
        parts.append(strands(hose, 28.0, tone * (1 + 0.4 * (-1.0) ** np.arange(16))))
    return np.concatenate(parts)


def _mirrored(lens: Lens) -> Lens:
    flip, outline_mm = np.diag([-1.0, 1, 1]), (-lens.outline_mm[0], *lens.outline_mm[1:])
    return replace(
        lens, vertex_mm=flip @ lens.vertex_mm, rig_from_lens=flip @ lens.rig_from_lens @ flip, outline_mm=outline_mm
    )
