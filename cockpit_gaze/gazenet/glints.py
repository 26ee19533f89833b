"""Says which glint is which lamp's. The lamps' pattern is known but for its shift and size, which glints vote on."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cockpit_gaze.gazenet.iris import EyeFeatures
from cockpit_gaze.rig.geometry import Array, dot, unit

GUESS_MM, WIDE_GUESS_MM = 0.4, 1.2  # standard deviations of the guessed cornea, if the hybrid is right and if it is not
CANDIDATES, WIDE_CANDIDATES = 6, 16
MAGNIFICATIONS, MAGNIFICATION_SD = np.linspace(0.8, 1.15, 8), 0.07  # of corneas' sizes, and lenses of -10 to +8 D
WIDE_COST = 2.0  # the log odds against a guess that is far out
EXPLAINED_SHARE = 0.85  # of the glints; a match that explains these is not searched further
AGREEMENT_MM, MAX_RESIDUAL_MM = 0.12, 0.25
GLINT_EVIDENCE = 2.5  # the log odds that one more agreeing glint gives
MIN_ON_CORNEA, WELL_ON_CORNEA = 0.55, 0.8  # cosines from the optical axis: the cornea has surely ended, or surely not
FLATTENING_MM = 0.03  # a real cornea flattens outwards, which moves a glint at its edge by about this much
MAX_CIRCLE_SD_MM = 0.15
FEWEST_IN_A_CROP, FEWEST_IN_THE_BEST = 2, 3
STRAY_COST = 1 / 3  # among many reflections, some fit the pattern by chance
AS_COMPLEX = np.array([1, 1j])


@dataclass(frozen=True, eq=False)
class EyeRays:
    """What the eye model is solved from. Every array may have further axes in front, for many frames at once."""

    cameras_mm: Array  # (views, 3)
    corneas_mm: Array  # (eyes, 3): a guess at their centres
    optical_axes: Array  # (eyes, 3): a guess too
    circles: Array  # (views, eyes, 2, 3): unit rays to the centres of pupil and limbus
    circle_weights: Array  # (views, eyes, 2), in 1/mm², and 0 where nothing was seen
    pupil_radii_mm: Array  # (views, eyes)
    glints: Array  # (views, eyes, lamps, 3): unit rays
    glint_weights: Array  # (views, eyes, lamps), as those of the circles
    rig_from_head: Array  # (3, 3)

    @property
    def pupil_diameter_mm(self) -> float | None:
        """Of one frame: the mean of the pupils that are clear."""
        weights = self.circle_weights[..., 0]
        return float(2 * (weights * self.pupil_radii_mm).sum() / weights.sum()) if weights.any() else None


@dataclass(frozen=True, eq=False)
class EyeGuess:
    """The eyes as they are expected to appear, through any spectacles."""

    axes: Array  # optical, (eyes, 3)
    radius_mm: float  # of the cornea
    lead_mm: float  # from the cornea's centre to the pupil's image


def _mirror_normals(corneas_mm: Array, cameras_mm: Array, lamps_mm: Array, radius_mm: float) -> Array:
    """(views, eyes, lamps, 3): the cornea's normal where it mirrors the lamp into the camera."""
    to_camera, to_lamp = cameras_mm[..., None, None, :] - corneas_mm[..., None, :], lamps_mm - corneas_mm[..., None, :]
    surface_mm = radius_mm * unit(unit(to_camera) + unit(to_lamp))
    return unit(unit(to_camera - surface_mm) + unit(to_lamp - surface_mm))


class _Pattern(NamedTuple):
    """Where a guess puts the glints. Positions in the crops are complex numbers, (views, eyes, lamps)."""

    guess: EyeGuess
    corneas_mm: Array
    centres_mm: Array  # of the corneas
    offsets_mm: Array  # of the glints from them
    on_cornea: Array  # the cosine between the optical axis and the normal at the glint

    @classmethod
    def of(cls, features: EyeFeatures, pupils_mm: Array, lamps_mm: Array, guess: EyeGuess) -> Self:
        corneas_mm, across = pupils_mm - guess.lead_mm * guess.axes, _across(features)
        normals = _mirror_normals(corneas_mm, features.cameras_mm, lamps_mm, guess.radius_mm)
        centres_mm = (corneas_mm - features.middles_mm)[:, :, None] @ across
        offsets_mm = guess.radius_mm * normals @ across
        return cls(guess, corneas_mm, centres_mm[..., 0], offsets_mm[..., 0], dot(normals, guess.axes[:, None]))

    def shifts_mm(self, glints_mm: Array, magnifications: Array | float = 1.0) -> Array:
        """(..., views, eyes, lamps, glints): the shift of the pattern that would make that glint that lamp's."""
        expected_mm = self.centres_mm + magnifications * self.offsets_mm
        possible = (self.on_cornea > MIN_ON_CORNEA)[..., None] & np.isfinite(glints_mm[..., None, :, 2])
        return np.where(possible, (glints_mm[..., :2] @ AS_COMPLEX)[..., None, :] - expected_mm[..., None], 1e3)


class _Match(NamedTuple):
    pattern: _Pattern
    nearest: Array  # (views, eyes, lamps): the number of the glint
    residuals_mm: Array
    log_odds: float

    @classmethod
    def of(cls, pattern: _Pattern, glints_mm: Array) -> Self:
        shifts_mm = pattern.shifts_mm(glints_mm)
        winners_mm, log_odds = _vote(shifts_mm, CANDIDATES, GUESS_MM)
        near = np.abs(shifts_mm - winners_mm[..., None, None]) < MAX_RESIDUAL_MM
        shift_mm = (shifts_mm * near).sum(axis=(2, 3), keepdims=True) / near.sum(axis=(2, 3), keepdims=True)
        distances_mm = np.where(np.abs(shift_mm) < 4 * GUESS_MM, np.abs(shifts_mm - shift_mm), np.inf)
        return cls(pattern, distances_mm.argmin(axis=-1), distances_mm.min(axis=-1), float(log_odds.sum()))


def matched(features: EyeFeatures, lamps_mm: Array, guess: EyeGuess, rig_from_head: Array) -> EyeRays | None:
    """None unless some cornea clearly shows the lamps' pattern.

    Where the guess leaves glints unexplained, they may overrule it, in the eyes' direction and in their size.
    """
    circles_mm, cameras_mm = features.points_mm(features.circles_mm[..., :2]), features.cameras_mm
    circle_sds_mm = features.circles_mm[..., 3]
    clear = circle_sds_mm < MAX_CIRCLE_SD_MM
    seen_mm = features.glints_mm + np.where(clear[..., None].any(axis=-2, keepdims=True), 0, [0, 0, np.inf])
    present, fewest = np.isfinite(seen_mm[..., 2]).sum(axis=-1), min(FEWEST_IN_THE_BEST, len(lamps_mm))
    if present.max() < min(FEWEST_IN_A_CROP, fewest):
        return None
    match = _Match.of(_Pattern.of(features, circles_mm[:, :, 0], lamps_mm, guess), seen_mm)
    explained = (match.residuals_mm < AGREEMENT_MM).sum()
    if explained < EXPLAINED_SHARE * present.sum() and present.max() > FEWEST_IN_THE_BEST:
        other_guess, cost = _searched(match.pattern, features, seen_mm)
        other = _Match.of(_Pattern.of(features, circles_mm[:, :, 0], lamps_mm, other_guess), seen_mm)
        match = other if other.log_odds - cost > match.log_odds else match

    pattern, nearest, residuals_mm, _ = match
    glints_mm, found = (
        np.take_along_axis(features.glints_mm, nearest[..., None], axis=2),
        residuals_mm < MAX_RESIDUAL_MM,
    )
    counts = found.sum(axis=-1)
    usable = (counts >= min(FEWEST_IN_A_CROP, fewest))[..., None]
    # An eye that looks far up or aside mirrors only a few lamps. Those will do, if two crops show them all.
    complete = usable[..., 0] & (counts >= (pattern.on_cornea > WELL_ON_CORNEA).sum(axis=-1))
    if (counts - STRAY_COST * np.maximum(present - counts, 0)).max() < fewest - 0.5 and complete.sum() < 2:
        return None
    variances = glints_mm[..., 2] ** 2 + (FLATTENING_MM * 2 * (1 - pattern.on_cornea**2)) ** 2
    variances *= 1 + (np.minimum(residuals_mm, MAX_RESIDUAL_MM) / AGREEMENT_MM) ** 4
    return EyeRays(
        cameras_mm=cameras_mm,
        corneas_mm=pattern.corneas_mm.mean(axis=0),
        optical_axes=pattern.guess.axes,
        circles=unit(circles_mm - cameras_mm[:, None, None]),
        circle_weights=usable * clear / circle_sds_mm**2,
        pupil_radii_mm=features.circles_mm[:, :, 0, 2],
        glints=unit(features.points_mm(glints_mm[..., :2]) - cameras_mm[:, None, None]),
        glint_weights=usable * found / variances,
        rig_from_head=rig_from_head,
    )


def _searched(pattern: _Pattern, features: EyeFeatures, glints_mm: Array) -> tuple[EyeGuess, float]:
    """The guess that the glints themselves suggest, and the log odds against so large a change."""
    shifts_mm = pattern.shifts_mm(glints_mm, MAGNIFICATIONS[:, None, None, None])
    winners_mm, log_odds = _vote(shifts_mm, WIDE_CANDIDATES, WIDE_GUESS_MM)
    size_costs = ((MAGNIFICATIONS - 1) / MAGNIFICATION_SD) ** 2 / 2
    size = (log_odds.sum(axis=(1, 2)) - size_costs).argmax()
    view, eye = np.unravel_index(log_odds[size].argmax(), log_odds.shape[1:])
    shift_mm, guess, (right, down) = winners_mm[size, view, eye], pattern.guess, features.axes[view, eye]
    # The pupil stays where it was seen, so a cornea that lies further to one side means an eye turned to the other.
    towards = unit(features.cameras_mm[view] - features.middles_mm[view, eye])
    across = guess.axes - np.outer(guess.axes @ towards, towards)
    across -= (shift_mm.real * right + shift_mm.imag * down) / guess.lead_mm
    axes = unit(across + np.sqrt(np.maximum(1 - dot(across, across), 0.1))[:, None] * towards)
    turn_cost = min(abs(shift_mm / GUESS_MM) ** 2 / 2, WIDE_COST + abs(shift_mm / WIDE_GUESS_MM) ** 2 / 2)
    return replace(guess, axes=axes, radius_mm=guess.radius_mm * MAGNIFICATIONS[size]), size_costs[size] + turn_cost


def _vote(shifts_mm: Array, candidates: int, guess_mm: float) -> tuple[Array, Array]:
    """For each crop, the shift that most glints agree on, among the smallest, and its log odds against chance."""
    every_mm = shifts_mm.reshape(*shifts_mm.shape[:-2], -1)
    candidates_mm = np.take_along_axis(every_mm, np.abs(every_mm).argsort(axis=-1)[..., :candidates], axis=-1)
    residuals_mm = np.abs(shifts_mm[..., None, :, :] - candidates_mm[..., None, None]).min(axis=-1)
    agreement = np.exp(-(np.minimum(residuals_mm / AGREEMENT_MM, 9) ** 2) / 2).sum(axis=-1)
    log_odds = GLINT_EVIDENCE * (agreement - 1) - (np.abs(candidates_mm) / guess_mm) ** 2 / 2
    winners_mm = np.take_along_axis(candidates_mm, log_odds.argmax(axis=-1)[..., None], axis=-1)[..., 0]
    return winners_mm, np.maximum(log_odds.max(axis=-1), 0)


def _across(features: EyeFeatures) -> Array:
    """(views, eyes, 3, 1): takes a step in the rig to one in the crop, as a complex number."""
    across: Array = (AS_COMPLEX @ features.axes)[..., None]
    return across
