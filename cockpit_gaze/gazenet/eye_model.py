"""Visual axes from pupils, limbi and glints, after Guestrin and Eizenman (2006). It solves many frames at once."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from cockpit_gaze.documents import Document
from cockpit_gaze.gazenet.glints import EyeRays, mirror_normals
from cockpit_gaze.rig.geometry import Array, dot, unit

INDICES = np.array([1.336, 1.0])  # the pupil is seen through the cornea, and the limbus is not
HEAD_MM, VIEWS_MM = 4.0, 1.5  # how far a cornea may be from the head's guess, and from where both views put it
FLOORS_DEG = np.array([0.15, 1.2])  # what a sphere and a circle cannot say of a real eye, for pupil and limbus
USUAL_PUPIL_MM = 2.0
FORWARD = np.array([0.0, 0.0, -1.0])

Depth = Annotated[float, Field(ge=1, le=9)]
Offset = tuple[Annotated[float, Field(ge=-45, le=45)], Annotated[float, Field(ge=-45, le=45)]]  # to the right, and up


@dataclass(frozen=True, eq=False)
class Axes:
    """By view and eye; then, but for the corneas, from the pupil and from the limbus."""

    corneas_mm: Array
    visual: Array
    weights: Array  # 1/deg²


class EyeModel(Document):
    """A person's eyes; the defaults are the average's. Pairs are (right, left), and then (pupil, limbus)."""

    cornea_radius_mm: float = Field(default=7.8, ge=5, le=11)
    depths_mm: tuple[Depth, Depth] = (4.9, 4.9)  # from the cornea's centre
    kappas_deg: tuple[tuple[Offset, Offset], tuple[Offset, Offset]] = (((-5, 1.5),) * 2, ((5, 1.5),) * 2)
    pupil_drifts_deg: tuple[Offset, Offset] = ((0, 0),) * 2  # for each millimetre that the pupil's radius grows
    twist: float = Field(default=0.0, ge=-9, le=9)  # of Listing's plane: 0 is his law, and ±1 a gimbal
    counter_roll: float = Field(default=0.1, ge=-9, le=9)  # the share of the head's roll that the eyes undo

    def rough_optical_axes(self, gaze: Array, rig_from_head: Array) -> Array:
        return unit(gaze - np.radians(self.kappas_deg)[:, 0] @ rig_from_head[:, :2].T)

    def solve(self, rays: EyeRays, lamps_mm: Array) -> Axes:
        corneas_mm = self._corneas_mm(rays, lamps_mm)
        optical, facing = self._optical_axes(rays, corneas_mm)
        seen = rays.circle_weights > 0
        cornea_mm2 = 1 / (rays.glint_weights.sum(axis=-1, keepdims=True) + 1e-9)
        # Pupil and limbus share the cornea's error, so each counts it twice.
        variances_mm2 = 1 / (rays.circle_weights + 1e-9) + 2 * cornea_mm2
        variances_deg2 = variances_mm2 * np.degrees(1 / np.array(self.depths_mm)) ** 2 * (1 + facing**-2) / 2
        return Axes(corneas_mm, self._visual_axes(rays, optical), seen / (variances_deg2 + FLOORS_DEG**2))

    def _corneas_mm(self, rays: EyeRays, lamps_mm: Array) -> Array:
        """Each glint puts the cornea's centre on a line. Both views give its depth, and then each view its own place.

        A place shared by the views would turn a millimetre of error in the rig into degrees of gaze.
        """
        weighted = rays.glints * rays.glint_weights[..., None]
        firmness = (
            rays.glint_weights.sum(axis=-1)[..., None, None] * np.eye(3) - weighted.swapaxes(-1, -2) @ rays.glints
        )
        corneas_mm = rays.corneas_mm[..., None, :, :]
        for together, slack_mm in ((True, HEAD_MM), (False, VIEWS_MM)):
            normals = mirror_normals(corneas_mm, rays.cameras_mm, lamps_mm, self.cornea_radius_mm)
            to_lines = rays.cameras_mm[..., None, None, :] - self.cornea_radius_mm * normals - corneas_mm[..., None, :]
            pulls = (rays.glint_weights[..., None] * to_lines - weighted * dot(rays.glints, to_lines)[..., None]).sum(
                -2
            )
            matrix, pull = firmness, pulls[..., None]
            if together:
                matrix, pull = matrix.sum(axis=-4, keepdims=True), pull.sum(axis=-4, keepdims=True)
            corneas_mm = corneas_mm + np.linalg.solve(matrix + np.eye(3) / slack_mm**2, pull)[..., 0]
        return corneas_mm

    def _optical_axes(self, rays: EyeRays, corneas_mm: Array) -> tuple[Array, Array]:
        """Follows each ray into the eye. Also gives the cosine at which it meets its circle's sphere of motion."""
        radius_mm, depths_mm = self.cornea_radius_mm, np.array(self.depths_mm)[:, None]
        start = (rays.cameras_mm[..., None, :] - corneas_mm)[..., None, :]
        normals, outside = _entry(start / radius_mm, rays.circles)
        inside = np.sqrt(1 - (1 - outside**2) / INDICES**2)
        bent = rays.circles / INDICES[:, None] + (outside / INDICES - inside)[..., None] * normals
        return _entry(normals * radius_mm / depths_mm, bent)

    def _visual_axes(self, rays: EyeRays, optical: Array) -> Array:
        """Kappa turns with the eye, whose torsion follows from its direction in the head (Listing's law)."""
        rig_from_head = rays.rig_from_head[..., None, None, :, :]
        optical = optical @ rig_from_head
        drifts_deg = (rays.pupil_radii_mm - USUAL_PUPIL_MM)[..., None] * self.pupil_drifts_deg
        kappas = np.radians(self.kappas_deg + drifts_deg[..., None, :] * [[1], [0]]) @ np.array([1, 1j])
        rough = optical[..., 0] + 1j * optical[..., 1] + kappas
        roll = -rig_from_head[..., 1:2, 0]
        kappas = kappas * np.exp(1j * (self.twist * rough.real * rough.imag / 2 + self.counter_roll * roll))
        level = np.stack([kappas.real, kappas.imag, np.zeros(kappas.shape)], axis=-1)
        halfway = unit(unit(optical + level) + FORWARD)
        turned = level - 2 * halfway * dot(halfway, level)[..., None]
        visual: Array = unit(optical + turned) @ rig_from_head.swapaxes(-1, -2)
        return visual


def _entry(starts: Array, directions: Array) -> tuple[Array, Array]:
    """Where rays enter the unit sphere, and the cosine there. One that misses counts as grazing."""
    nearest = starts - directions * dot(starts, directions)[..., None]
    cosines = np.sqrt(np.maximum(1 - dot(nearest, nearest), 1e-4))
    return unit(nearest - directions * cosines[..., None]), cosines
