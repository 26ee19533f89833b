"""Visual axes from pupils, limbi and glints.

The model is that of Guestrin and Eizenman (2006), "General theory of remote gaze estimation using the pupil center and
corneal reflections", IEEE Transactions on Biomedical Engineering 53(6), section II: the cornea is a sphere that mirrors
the lamps and refracts the pupil. They solve its equations exactly. Here they are weighted least squares, since there
are more lamps and views than unknowns. In every shape, "..." stands for any number of frames that are solved at once.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from cockpit_gaze.documents import Document
from cockpit_gaze.gazenet.glints import EyeGuess, EyeRays
from cockpit_gaze.gazenet.spectacles import Aim, Lenses, Spectacles
from cockpit_gaze.rig.geometry import Array, dot, unit

INDICES = np.array([1.336, 1.0])  # the pupil is seen through the cornea, and the limbus is not
HEAD_MM, VIEWS_MM = 4.0, 1.5  # how far a cornea may be from the head's guess, and from where both views put it
FLOORS_DEG = np.array([0.15, 1.2])  # what a sphere and a circle cannot say of a real eye, for pupil and limbus
USUAL_PUPIL_MM = 2.0
PIVOT_MM = 5.5  # from the cornea's centre back to the eyeball's
PUPIL_IMAGE_MM = 0.1  # the cornea makes the pupil seem this much further forward, for a guess
LEVEL = np.array([1, -1j, 0])  # times a complex number, its real part is that number as x and y
FORWARD, IDENTITY = np.array([0.0, 0.0, -1.0]), np.eye(3)

Toricity = tuple[Annotated[float, Field(ge=-1, le=1)], Annotated[float, Field(ge=-1, le=1)]]
Depth = Annotated[float, Field(ge=1, le=9)]
Offset = tuple[Annotated[float, Field(ge=-45, le=45)], Annotated[float, Field(ge=-45, le=45)]]  # to the right, and up


@dataclass(frozen=True, eq=False)
class Axes:
    """Lines of sight, as they leave any spectacles. The 2 is for one from the pupil and one from the limbus."""

    starts_mm: Array  # (..., views, eyes, 1 or 2, 3)
    visual: Array  # (..., views, eyes, 2, 3)
    weights: Array  # (..., views, eyes, 2), in 1/deg²
    glint_weights: Array  # (..., views, eyes, lamps), in 1/mm²; less than the rays' own near the rim of a lens
    glint_residuals_mm: Array  # (..., views, eyes, lamps, 3): from each cornea's centre to where a glint puts it


class EyeModel(Document):
    """A person's eyes; the defaults are the average's. Pairs are (right, left), and then (pupil, limbus)."""

    cornea_radius_mm: float = Field(default=7.8, ge=5, le=11)
    depths_mm: tuple[Depth, Depth] = (4.9, 4.9)  # from the cornea's centre
    kappas_deg: tuple[tuple[Offset, Offset], tuple[Offset, Offset]] = (((-5, 1.5),) * 2, ((5, 1.5),) * 2)
    pupil_drifts_deg: tuple[Offset, Offset] = ((0, 0),) * 2  # for each millimetre that the pupil's radius grows
    twist: float = Field(default=0.0, ge=-9, le=9)  # of Listing's plane: 0 is his law, and ±1 a gimbal
    counter_roll: float = Field(default=0.1, ge=-9, le=9)  # the share of the head's roll that the eyes undo
    asphericity: float = Field(default=0.0, ge=-2, le=2)  # the conic constant Q; real corneas flatten outwards, Q < 0
    toricities_mm: tuple[Toricity, Toricity] = ((0, 0),) * 2  # the radius's excess along 0° and along 45°
    spectacles: Spectacles | None = None

    @property
    def spherical(self) -> bool:
        return self.asphericity == 0 and self.toricities_mm == ((0, 0),) * 2

    @property
    def magnification(self) -> float:
        return self.spectacles.magnification if self.spectacles else 1.0

    def guess(self, gaze: Array, rig_from_head: Array) -> EyeGuess:
        axes, size = unit(gaze - np.radians(self.kappas_deg)[:, 0] @ rig_from_head[:, :2].T), self.magnification
        return EyeGuess(axes, size * self.cornea_radius_mm, size * (self.depths_mm[0] + PUPIL_IMAGE_MM))

    def solve(self, rays: EyeRays, lamps_mm: Array) -> Axes:
        """Each glint puts the cornea's centre on a line. Both views give its depth, and then each view its own place.

        A place shared by the views would turn a millimetre of error in the rig into degrees of gaze. The lenses' place
        and the cornea's shape depend on the result, so the second step takes them from the first.
        """
        corneas_mm, axes = rays.corneas_mm[..., None, :, None, :], rays.optical_axes[..., None, :, None, :]
        optics = _Optics(self, rays, lamps_mm, corneas_mm, axes)
        corneas_mm = corneas_mm + optics.step_mm(together=True)
        if optics.lenses or optics.shape:
            optical, _ = self._optical_axes(optics, corneas_mm)
            axes = unit((optical * rays.circle_weights[..., None]).sum(axis=(-4, -2), keepdims=True) + axes)
        optics = _Optics(self, rays, lamps_mm, corneas_mm, axes, optics.aim)
        step_mm = optics.step_mm(together=False)
        corneas_mm = corneas_mm + step_mm
        optical, facing = self._optical_axes(optics, corneas_mm)

        cornea_mm2 = 1 / (optics.glint_weights.sum(axis=-1, keepdims=True) + 1e-9)
        # Pupil and limbus share the cornea's error, so each counts it twice.
        variances_mm2 = 1 / (rays.circle_weights + 1e-9) + 2 * cornea_mm2
        variances_deg2 = variances_mm2 * np.degrees(1 / np.array(self.depths_mm)) ** 2 * (1 + facing**-2) / 2
        visual, residuals_mm = self._visual_axes(rays, optical), optics.to_lines_mm - step_mm
        return Axes(
            *(optics.lenses.outwards(corneas_mm, visual) if optics.lenses else (corneas_mm, visual)),
            (rays.circle_weights > 0) / (variances_deg2 + FLOORS_DEG**2 + optics.rim_deg2),
            optics.glint_weights,
            residuals_mm - optics.glints * dot(optics.glints, residuals_mm)[..., None],
        )

    def _optical_axes(self, optics: "_Optics", corneas_mm: Array) -> tuple[Array, Array]:
        """Refracts each ray at the cornea by Snell's law, and meets it with the sphere on which its circle moves.

        Gives the optical axes (..., views, eyes, 2, 3), and the cosines (..., views, eyes, 2) at which they meet.
        """
        radius_mm, depths_mm = self.cornea_radius_mm, np.array(self.depths_mm)[:, None]
        starts_mm, circles, shape = optics.circle_starts_mm - corneas_mm, optics.circles, optics.shape
        normals, outside = _entry(starts_mm / radius_mm, circles)
        entries_mm = radius_mm * normals
        if shape:  # near the entry, the cornea is the same sphere in another place
            moves_mm = shape.departures_mm(normals)
            normals, outside = _entry((starts_mm - moves_mm) / radius_mm, circles)
            entries_mm = radius_mm * normals + moves_mm
        inside = np.sqrt(1 - (1 - outside**2) / INDICES**2)
        bent = circles / INDICES[:, None] + (outside / INDICES - inside)[..., None] * normals
        return _entry(entries_mm / depths_mm, bent)

    def _visual_axes(self, rays: EyeRays, optical: Array) -> Array:
        """Adds kappa to (..., views, eyes, 2, 3) axes. It turns with the eye, by Listing's law (Haslwanter 1995).

        The shortest rotation from straight ahead to an axis is a half turn about the direction halfway between them.
        """
        rig_from_head = rays.rig_from_head[..., None, None, :, :]
        optical = optical @ rig_from_head
        drifts_deg = (rays.pupil_radii_mm - USUAL_PUPIL_MM)[..., None] * self.pupil_drifts_deg
        kappas = np.radians(self.kappas_deg + drifts_deg[..., None, :] * [[1], [0]]) @ np.array([1, 1j])
        rough = optical @ LEVEL.conj() + kappas
        roll = -rig_from_head[..., 1:2, 0]
        kappas = kappas * np.exp(1j * (self.twist * rough.real * rough.imag / 2 + self.counter_roll * roll))
        level = (kappas[..., None] * LEVEL).real
        halfway = unit(unit(optical + level) + FORWARD)
        turned = level - 2 * halfway * dot(halfway, level)[..., None]
        return unit(optical + turned) @ rig_from_head.mT


AVERAGE_EYES = EyeModel()


class _Shape:
    """An aspheric and toric cornea, to first order in its departure from the sphere that fits its apex."""

    def __init__(self, eyes: EyeModel, axes: Array, rig_from_head: Array) -> None:
        self._flattening_mm, self._axes = eyes.asphericity * eyes.cornea_radius_mm, axes
        head = rig_from_head.mT[..., None, None, :, :]
        halfway = unit(axes - head[..., 2:, :])
        self._across = head[..., :2, :] - 2 * halfway * dot(head[..., :2, :], halfway)[..., None]  # the eye's x and y
        self._toricities_mm = np.array([[[level, oblique], [oblique, -level]] for level, oblique in eyes.toricities_mm])

    def departures_mm(self, normals: Array) -> Array:
        """(..., views, eyes, rays, 3): from the sphere's point with each normal to the cornea's with the same."""
        cosines, across = dot(normals, self._axes)[..., None], normals @ self._across.mT
        along_mm, toric_mm = self._flattening_mm * (1 - cosines), across @ self._toricities_mm
        inwards_mm = (along_mm * (1 + cosines) + dot(toric_mm, across)[..., None]) / 2
        departures_mm: Array = along_mm * self._axes + toric_mm @ self._across - inwards_mm * normals
        return departures_mm


class _Optics:
    """The rays as they reach the corneas, for a guess at the eyes. Arrays are (..., views, eyes, rays, 3)."""

    def __init__(
        self, eyes: EyeModel, rays: EyeRays, lamps_mm: Array, corneas_mm: Array, axes: Array, aim: Aim | None = None
    ) -> None:
        self.shape = None if eyes.spherical else _Shape(eyes, axes, rays.rig_from_head)
        self.lenses: Lenses | None = None
        self.circles, self.glints, self.glint_weights, self.aim = rays.circles, rays.glints, rays.glint_weights, aim
        self.circle_starts_mm = glint_starts_mm = rays.cameras_mm[..., None, None, :]
        self.rim_deg2: Array | float = 0.0
        if eyes.spectacles:
            self.lenses = eyes.spectacles.worn((corneas_mm - PIVOT_MM * axes)[..., 0, :, 0, :], rays.rig_from_head)
            starts_mm, bent, rim_rad2 = self.lenses.inwards(
                glint_starts_mm, np.concatenate([rays.circles, rays.glints], -2)
            )
            self.circle_starts_mm, glint_starts_mm = starts_mm[..., :2, :], starts_mm[..., 2:, :]
            self.circles, self.glints = bent[..., :2, :], bent[..., 2:, :]
            self.rim_deg2 = rim_rad2[..., :2] * math.degrees(1) ** 2
        # By the law of reflection, the normal at a glint halves the angle between the lamp and the camera.
        radius_mm = eyes.cornea_radius_mm
        near_mm = corneas_mm + radius_mm * unit(unit(lamps_mm - corneas_mm) - self.glints)
        if self.lenses:
            self.aim = self.lenses.aimed(near_mm, lamps_mm, aim)
            rim_mm2 = self.aim.variances_rad2 * (radius_mm / 2) ** 2  # a mirror's normal turns half as far as a ray
            self.glint_weights = rays.glint_weights / (1 + rays.glint_weights * rim_mm2)
        normals = unit((self.aim.directions if self.aim else unit(lamps_mm - near_mm)) - self.glints)
        mirrors_mm = radius_mm * normals + self.shape.departures_mm(normals) if self.shape else radius_mm * normals
        self.to_lines_mm = glint_starts_mm - mirrors_mm - corneas_mm  # to a point of the line that each glint gives

    def step_mm(self, together: bool) -> Array:
        """(..., views or 1, eyes, 1, 3): the least-squares step from each cornea's guess towards its glints' lines."""
        weights, glints, to_lines_mm = self.glint_weights[..., None], self.glints, self.to_lines_mm
        weighted = weights * glints
        matrix = weights.sum(axis=-2, keepdims=True) * IDENTITY - weighted.mT @ glints
        right_side = (weights * to_lines_mm - weighted * dot(glints, to_lines_mm)[..., None]).sum(axis=-2)[..., None]
        if together:
            matrix, right_side = matrix.sum(axis=-4, keepdims=True), right_side.sum(axis=-4, keepdims=True)
        prior = IDENTITY / (HEAD_MM if together else VIEWS_MM) ** 2
        return np.linalg.solve(matrix + prior, right_side).mT


def _entry(starts: Array, directions: Array) -> tuple[Array, Array]:
    """Where rays enter the unit sphere, and the cosine there. A ray that passes it counts as grazing."""
    along = dot(starts, directions)
    cosines = np.sqrt(np.maximum(1 + along * along - dot(starts, starts), 1e-4))
    return unit(starts - directions * (along + cosines)[..., None]), cosines
