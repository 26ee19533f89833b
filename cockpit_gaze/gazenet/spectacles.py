"""A pair of meniscus spectacle lenses, and rays traced through them by Snell's law."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from cockpit_gaze.documents import Document
from cockpit_gaze.rig import Angles
from cockpit_gaze.rig.geometry import Array, dot, unit

INDEX, THICKNESS_MM = 1.55, 2.0  # of common plastic lenses; other values look like another power and distance
GLINTS_MM = 9.0  # from the eyeball's centre forward to the glints' and the pupil's images
RIM_BLUR = 0.1  # how well the rim's place is known, as a share of its size
AIMING_STEPS = 2  # each leaves up to a third of the error
MIRRORED = np.outer([-1, 1, 1], [-1, 1, 1])

Dioptres = Annotated[float, Field(ge=-30, le=30)]
Millimetres = Annotated[float, Field(ge=-40, le=40)]
Reach = Annotated[float, Field(ge=1, le=60)]
Tilt = Annotated[float, Field(ge=-60, le=60)]


class Spectacles(Document):
    """Pairs are (right, left). The left lens sits as the mirror image of the right one."""

    power_d: Dioptres = 0.0  # the mean spherical equivalent
    imbalance_d: Dioptres = 0.0  # the right lens has this much more, and the left this much less
    cylinders_d: tuple[tuple[Dioptres, Dioptres], tuple[Dioptres, Dioptres]] = ((0, 0),) * 2  # J0 and J45 (Thibos 1997)
    base_curve_d: Dioptres = 6.0  # the front surface's power is this plus half the lens's (Vogel's rule)
    distance_mm: float = Field(default=28.0, ge=12, le=50)  # from the eyeball's centre to the back surface
    centre_mm: tuple[Millimetres, Millimetres] = (0.0, 0.0)  # of the optical centre: towards the temple, and up
    tilt_deg: Tilt = 5.0  # pantoscopic: the lower edge is nearer to the face
    wrap_deg: Tilt = 3.0  # the outer edge is further back
    half_size_mm: tuple[Reach, Reach] = (25.0, 20.0)  # across and up, of the rim, which is a rounded rectangle

    @property
    def magnification(self) -> float:
        """Of the eyes, as a camera sees them from the front."""
        return 1 / (1 - 1e-3 * self.power_d * min(self.distance_mm - GLINTS_MM, 25))

    def worn(self, eyeballs_mm: Array, rig_from_head: Array) -> "Lenses":
        """`eyeballs_mm` is (..., eyes, 3), and `rig_from_head` is (..., 3, 3)."""
        right = Angles(self.wrap_deg, -self.tilt_deg).rotation()
        (out_mm, up_mm), powers_d = self.centre_mm, self.power_d + self.imbalance_d * np.array([1, -1])
        offsets_mm = np.array([[out_mm, up_mm, -self.distance_mm], [-out_mm, up_mm, -self.distance_mm]])
        fronts_d, per_dioptre = self.base_curve_d + powers_d / 2, 1e-3 / (INDEX - 1)
        cylinders = [[[j0, j45, 0], [j45, -j0, 0], [0, 0, 0]] for j0, j45 in self.cylinders_d]
        return Lenses(
            vertices_mm=(eyeballs_mm + offsets_mm @ rig_from_head.mT)[..., None, :, None, :],
            rig_from_lens=rig_from_head[..., None, None, :, :] @ np.array([right, right * MIRRORED]),
            half_size_mm=np.array(self.half_size_mm),
            front=_Surface(-THICKNESS_MM, per_dioptre * fronts_d[:, None], np.zeros((3, 3))),
            back=_Surface(0.0, per_dioptre * (fronts_d - powers_d)[:, None], per_dioptre * np.array(cylinders)),
        )


@dataclass(frozen=True, eq=False)
class _Surface:
    """A sphere through (0, 0, z) in the lens's frame, hollow towards the eye. A cylinder only tilts its normals."""

    z_mm: float
    curvatures: Array  # (eyes, 1), in 1/mm
    cylinders: Array  # (eyes, 3, 3), in 1/mm

    def refracted(self, starts_mm: Array, directions: Array, index_ratio: float, side: int) -> tuple[Array, Array]:
        """`side` is 1 for rays that run towards the eye and -1 for others. One that passes it counts as grazing."""
        cosines = side * np.maximum(side * directions[..., 2], 0.05)
        on_plane_mm = starts_mm + directions * ((self.z_mm - starts_mm[..., 2]) / cosines)[..., None]
        across_mm = on_plane_mm * [1, 1, 0]
        sag = self.curvatures * dot(across_mm, across_mm)
        lean = cosines - self.curvatures * dot(across_mm, directions)
        steps_mm = side * sag / (np.abs(lean) + np.sqrt(np.maximum(lean**2 - self.curvatures * sag, 0.01)))
        from_vertex_mm = across_mm + directions * steps_mm[..., None]
        normals = side * unit([0, 0, 1] - self.curvatures[..., None] * from_vertex_mm + from_vertex_mm @ self.cylinders)
        before = dot(normals, directions)
        after = np.sqrt(np.maximum(1 - index_ratio**2 * (1 - before**2), 0.01))
        bent = index_ratio * directions + (after - index_ratio * before)[..., None] * normals
        return on_plane_mm + directions * steps_mm[..., None], bent


class Aim(NamedTuple):
    through: Array  # the directions through the lens, as if it had no rim
    directions: Array  # the mean of those and the straight ones, by their chances
    variances_rad2: Array


@dataclass(frozen=True, eq=False)
class Lenses:
    """Spectacles in the rig. Points and directions are (..., views, eyes, rays, 3)."""

    vertices_mm: Array
    rig_from_lens: Array
    half_size_mm: Array
    front: _Surface
    back: _Surface

    def inwards(self, starts_mm: Array, directions: Array) -> tuple[Array, Array, Array]:
        """Where rays from outside leave the back surface, and their directions there.

        Also gives the variance of those directions in rad², for not knowing if a ray near the rim meets the lens.
        """
        exits_mm, bent = self._traced(starts_mm, directions, self.front, self.back, 1)
        beside_mm = starts_mm + directions * dot(self.vertices_mm - starts_mm, directions)[..., None]
        chances = self._chances(exits_mm)
        return beside_mm + chances * (exits_mm - beside_mm), *_mixed(directions, bent, chances)

    def outwards(self, starts_mm: Array, directions: Array) -> tuple[Array, Array]:
        """For lines of sight, which the wearer keeps within the rim."""
        return self._traced(starts_mm, directions, self.back, self.front, -1)

    def aimed(self, starts_mm: Array, ends_mm: Array, earlier: Aim | None = None) -> Aim:
        """How rays must leave points behind the lenses to reach points before them. `earlier` is for points nearby."""
        straight = unit(ends_mm - starts_mm)
        through = earlier.through if earlier else straight
        for _ in range(1 if earlier else AIMING_STEPS):
            exits_mm, bent = self.outwards(starts_mm, through)
            through = unit(through + unit(ends_mm - exits_mm) - bent)
        return Aim(through, *_mixed(straight, through, self._chances(exits_mm)))

    def _chances(self, crossings_mm: Array) -> Array:
        """(..., 1): that points of the lenses' surfaces are within the rim."""
        shares = np.abs((crossings_mm - self.vertices_mm) @ self.rig_from_lens[..., :2]) / self.half_size_mm
        chances: Array = (1 + np.tanh((1 - np.cbrt(dot(shares, shares**2))) / (2 * RIM_BLUR)))[..., None] / 2
        return chances

    def _traced(
        self, starts_mm: Array, directions: Array, first: _Surface, second: _Surface, side: int
    ) -> tuple[Array, Array]:
        own = (starts_mm - self.vertices_mm) @ self.rig_from_lens, directions @ self.rig_from_lens
        exits_mm, bent = second.refracted(*first.refracted(*own, 1 / INDEX, side), INDEX, side)
        lens_from_rig = self.rig_from_lens.mT
        return exits_mm @ lens_from_rig + self.vertices_mm, unit(bent @ lens_from_rig)


def _mixed(straight: Array, bent: Array, chances: Array) -> tuple[Array, Array]:
    """The mean and the variance of a direction that is bent with these chances, and else straight."""
    turns = bent - straight
    return unit(straight + chances * turns), (chances * (1 - chances))[..., 0] * dot(turns, turns)
