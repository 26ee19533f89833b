"""Says which glint is which lamp's. The lamps' pattern is known but for its shift, which the glints vote on."""

from dataclasses import dataclass

import numpy as np

from cockpit_gaze.gazenet.iris import CloseUps
from cockpit_gaze.rig.geometry import Array, dot, unit

PUPIL_LEAD_MM = 5.0  # from the cornea's centre to the pupil's image, for a first guess
GUESS_MM = 0.4  # the spread of that guess, which rests on the hybrid
CANDIDATES = 6
AGREEMENT_MM, MAX_MISS_MM = 0.12, 0.25
GLINT_EVIDENCE = 2.5  # the log odds that one more agreeing glint gives
MIN_ON_CORNEA = 0.55  # the cosine from the optical axis at which the cornea has surely ended
FLATTENING_MM = 0.03  # a real cornea flattens outwards, which moves a glint at its edge by about this much
MAX_CIRCLE_SPREAD_MM = 0.15
FEWEST_IN_A_CLOSE_UP, FEWEST_IN_THE_BEST = 2, 3
STRAY_COST = 1 / 3  # among many reflections, some fit the pattern by chance


@dataclass(frozen=True, eq=False)
class EyeRays:
    """What the eye model is solved from, by view and then by eye. A weight is 1/mm², and 0 where nothing was seen.

    Every array may have further axes in front, for many frames at once.
    """

    cameras_mm: Array
    corneas_mm: Array  # by eye alone: a guess
    circles: Array  # unit rays to the centres of pupil and limbus
    circle_weights: Array
    pupil_radii_mm: Array
    glints: Array  # unit rays, by lamp
    glint_weights: Array
    rig_from_head: Array

    @property
    def pupil_diameter_mm(self) -> float | None:
        """Of one frame: the mean of the pupils that are clear."""
        weights = self.circle_weights[..., 0]
        return float(2 * (weights * self.pupil_radii_mm).sum() / weights.sum()) if weights.any() else None


def mirror_normals(corneas_mm: Array, cameras_mm: Array, lamps_mm: Array, radius_mm: float) -> Array:
    """By view, eye and lamp: the cornea's normal where it mirrors the lamp into the camera."""
    to_camera, to_lamp = cameras_mm[..., None, None, :] - corneas_mm[..., None, :], lamps_mm - corneas_mm[..., None, :]
    surface_mm = radius_mm * unit(unit(to_camera) + unit(to_lamp))
    return unit(unit(to_camera - surface_mm) + unit(to_lamp - surface_mm))


def matched(
    close_ups: CloseUps, lamps_mm: Array, axes: Array, radius_mm: float, rig_from_head: Array
) -> EyeRays | None:
    """`axes` are guesses at the two optical axes. None unless some cornea clearly shows the lamps' pattern."""
    circles_mm, cameras_mm = close_ups.points_mm(close_ups.circles_mm[..., :2]), close_ups.cameras_mm
    corneas_mm = circles_mm[:, :, 0] - PUPIL_LEAD_MM * axes
    normals = mirror_normals(corneas_mm, cameras_mm, lamps_mm, radius_mm)
    from_middle_mm = (corneas_mm - close_ups.middles_mm)[:, :, None] + radius_mm * normals
    expected_mm = from_middle_mm @ close_ups.axes.swapaxes(-1, -2)
    on_cornea = dot(normals, axes[:, None])
    nearest, misses_mm = _agreeing(expected_mm, on_cornea > MIN_ON_CORNEA, close_ups.glints_mm)

    glints_mm = np.take_along_axis(close_ups.glints_mm, nearest[..., None], axis=2)
    circle_spreads_mm, found = close_ups.circles_mm[..., 3], misses_mm < MAX_MISS_MM
    clear = circle_spreads_mm < MAX_CIRCLE_SPREAD_MM
    counts = found.sum(axis=-1) * clear.any(axis=-1)
    strays = np.maximum(np.isfinite(close_ups.glints_mm[..., 2]).sum(axis=-1) - counts, 0)
    if (counts - STRAY_COST * strays).max() < min(FEWEST_IN_THE_BEST, len(lamps_mm)) - 0.5:
        return None
    usable = (counts >= min(FEWEST_IN_A_CLOSE_UP, len(lamps_mm)))[..., None]
    variances = glints_mm[..., 2] ** 2 + (FLATTENING_MM * 2 * (1 - on_cornea**2)) ** 2
    variances *= 1 + (np.minimum(misses_mm, MAX_MISS_MM) / AGREEMENT_MM) ** 4
    return EyeRays(
        cameras_mm=cameras_mm,
        corneas_mm=corneas_mm.mean(axis=0),
        circles=unit(circles_mm - cameras_mm[:, None, None]),
        circle_weights=usable * clear / circle_spreads_mm**2,
        pupil_radii_mm=close_ups.circles_mm[:, :, 0, 2],
        glints=unit(close_ups.points_mm(glints_mm[..., :2]) - cameras_mm[:, None, None]),
        glint_weights=usable * found / variances,
        rig_from_head=rig_from_head,
    )


def _agreeing(expected_mm: Array, possible: Array, glints_mm: Array) -> tuple[Array, Array]:
    """For each lamp, the nearest glint and its distance, once the pattern has the shift that explains most."""
    as_complex = np.array([1, 1j])
    shifts_mm = (glints_mm[..., :2] @ as_complex)[..., None, :] - (expected_mm @ as_complex)[..., None]
    shifts_mm = np.where(possible[..., None] & np.isfinite(glints_mm[..., None, :, 2]), shifts_mm, 1e3)
    every_mm = shifts_mm.reshape(*shifts_mm.shape[:2], -1)
    candidates_mm = np.take_along_axis(every_mm, np.abs(every_mm).argsort(axis=-1)[..., :CANDIDATES], axis=-1)
    misses_mm = np.abs(shifts_mm[:, :, None] - candidates_mm[..., None, None])
    agreement = np.exp(-(np.minimum(misses_mm.min(axis=-1) / AGREEMENT_MM, 9) ** 2) / 2).sum(axis=-1)
    best = (GLINT_EVIDENCE * agreement - (np.abs(candidates_mm) / GUESS_MM) ** 2 / 2).argmax(axis=-1)
    near = np.take_along_axis(misses_mm, best[..., None, None, None], axis=2)[:, :, 0] < MAX_MISS_MM
    shift_mm = (shifts_mm * near).sum(axis=(2, 3), keepdims=True) / near.sum(axis=(2, 3), keepdims=True)
    distances_mm = np.where(np.abs(shift_mm) < 4 * GUESS_MM, np.abs(shifts_mm - shift_mm), np.inf)
    return distances_mm.argmin(axis=-1), distances_mm.min(axis=-1)
