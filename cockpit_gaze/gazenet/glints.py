"""Says which glint is which lamp's. The lamps' pattern is known but for its shift and size, which glints vote on."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cockpit_gaze.gazenet.iris import EyeFeatures
from cockpit_gaze.rig.geometry import Array, dot, unit

GUESS_MM, WIDE_GUESS_MM = 0.4, 1.2  # standard deviations of the guessed cornea, if the hybrid is right and if it is not
CANDIDATES, WIDE_CANDIDATES = 6, 16
MAGNIFICATIONS, MAGNIFICATION_SD = np.linspace(0.8, 1.15, 8), 0.07  # of corneas' sizes, and lenses of -10 to +8 D
SIZE_COSTS = ((MAGNIFICATIONS - 1) / MAGNIFICATION_SD) ** 2 / 2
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
NOWHERE_MM = 1e3  # stands for the place of a glint that was not seen, or cannot be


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


class _EyeCrops(NamedTuple):
    """What the crops show, and from where. Positions in the crops are complex numbers."""

    features: EyeFeatures
    pupils_mm: Array  # (views, eyes, 3)
    glints_mm: Array  # (views, eyes, glints)
    across: Array  # (views, eyes, 3, 1): takes a step in the rig to one in the crop
    lamps_mm: Array


def _mirror_normals(corneas_mm: Array, cameras_mm: Array, lamps_mm: Array, radius_mm: float) -> Array:
    """(views, eyes, lamps, 3): the cornea's normal where it mirrors the lamp into the camera."""
    to_camera, to_lamp = cameras_mm[..., None, None, :] - corneas_mm[..., None, :], lamps_mm - corneas_mm[..., None, :]
    surface_mm = radius_mm * unit(unit(to_camera) + unit(to_lamp))
    return unit(unit(to_camera - surface_mm) + unit(to_lamp - surface_mm))


class _Pattern(NamedTuple):
    """Where a guess puts the glints in the crops, (views, eyes, lamps)."""

    guess: EyeGuess
    corneas_mm: Array
    centres_mm: Array  # of the corneas
    offsets_mm: Array  # of the glints from them
    on_cornea: Array  # the cosine between the optical axis and the normal at the glint

    @classmethod
    def of(cls, crops: _EyeCrops, guess: EyeGuess) -> Self:
        corneas_mm = crops.pupils_mm - guess.lead_mm * guess.axes
        normals = _mirror_normals(corneas_mm, crops.features.cameras_mm, crops.lamps_mm, guess.radius_mm)
        on_cornea = dot(normals, guess.axes[:, None])
        centres_mm = ((corneas_mm - crops.features.middles_mm)[:, :, None] @ crops.across)[..., 0]
        centres_mm = np.where(on_cornea > MIN_ON_CORNEA, centres_mm, -NOWHERE_MM)
        return cls(guess, corneas_mm, centres_mm, guess.radius_mm * (normals @ crops.across)[..., 0], on_cornea)

    def shifts_mm(self, glints_mm: Array, magnifications: Array | float = 1.0) -> Array:
        """(..., views, eyes, lamps, glints): the shift of the pattern that would make that glint that lamp's."""
        shifts_mm: Array = glints_mm[..., None, :] - (self.centres_mm + magnifications * self.offsets_mm)[..., None]
        return shifts_mm


class _Match(NamedTuple):
    pattern: _Pattern
    nearest: Array  # (views, eyes, lamps): the number of the glint
    residuals_mm: Array
    log_odds: float

    @classmethod
    def of(cls, crops: _EyeCrops, guess: EyeGuess) -> Self:
        pattern = _Pattern.of(crops, guess)
        shifts_mm = pattern.shifts_mm(crops.glints_mm)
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
    seen = np.isfinite(features.glints_mm[..., 2]) & (clear[..., :1] | clear[..., 1:])
    present, fewest = seen.sum(axis=-1), min(FEWEST_IN_THE_BEST, len(lamps_mm))
    if (most := present.max()) < min(FEWEST_IN_A_CROP, fewest):
        return None
    used = seen.nonzero()[-1].max() + 1  # the network lists the glints that it is surest of first
    places_mm = np.where(seen, features.glints_mm[..., :2] @ AS_COMPLEX, NOWHERE_MM)[..., :used]
    crops = _EyeCrops(features, circles_mm[:, :, 0], places_mm, (AS_COMPLEX @ features.axes)[..., None], lamps_mm)
    match = _Match.of(crops, guess)
    explained = np.count_nonzero(match.residuals_mm < AGREEMENT_MM)
    if explained < EXPLAINED_SHARE * np.count_nonzero(seen) and most > FEWEST_IN_THE_BEST:
        other_guess, cost = _searched(crops, match.pattern)
        other = _Match.of(crops, other_guess)
        match = other if other.log_odds - cost > match.log_odds else match

    pattern, nearest, residuals_mm, _ = match
    views, eyes = np.arange(len(nearest))[:, None, None], np.arange(2)[:, None]
    glints_mm, found = features.glints_mm[views, eyes, nearest], residuals_mm < MAX_RESIDUAL_MM
    counts = found.sum(axis=-1)
    usable = (counts >= min(FEWEST_IN_A_CROP, fewest))[..., None]
    if (counts - STRAY_COST * np.maximum(present - counts, 0)).max() < fewest - 0.5:
        # An eye that looks far up or aside mirrors only a few lamps. Those will do, if two crops show them all.
        complete = usable[..., 0] & (counts >= (pattern.on_cornea > WELL_ON_CORNEA).sum(axis=-1))
        if complete.sum() < 2:
            return None
    variances = glints_mm[..., 2] ** 2 + (FLATTENING_MM * 2 * (1 - pattern.on_cornea**2)) ** 2
    variances *= 1 + (np.minimum(residuals_mm, MAX_RESIDUAL_MM) / AGREEMENT_MM) ** 4
    return EyeRays(
        cameras_mm=cameras_mm,
        corneas_mm=pattern.corneas_mm.sum(axis=0) / len(cameras_mm),
        optical_axes=pattern.guess.axes,
        circles=unit(circles_mm - cameras_mm[:, None, None]),
        circle_weights=usable * clear / circle_sds_mm**2,
        pupil_radii_mm=features.circles_mm[:, :, 0, 2],
        glints=unit(features.points_mm(glints_mm[..., :2]) - cameras_mm[:, None, None]),
        glint_weights=usable * found / variances,
        rig_from_head=rig_from_head,
    )


def _searched(crops: _EyeCrops, pattern: _Pattern) -> tuple[EyeGuess, float]:
    """The guess that the glints themselves suggest, and the log odds against so large a change."""
    features, shifts_mm = crops.features, pattern.shifts_mm(crops.glints_mm, MAGNIFICATIONS[:, None, None, None])
    winners_mm, log_odds = _vote(shifts_mm, WIDE_CANDIDATES, WIDE_GUESS_MM)
    size = (log_odds.sum(axis=(1, 2)) - SIZE_COSTS).argmax()
    view, eye = divmod(log_odds[size].argmax(), log_odds.shape[-1])
    shift_mm, guess, (right, down) = winners_mm[size, view, eye], pattern.guess, features.axes[view, eye]
    # The pupil stays where it was seen, so a cornea that lies further to one side means an eye turned to the other.
    towards = unit(features.cameras_mm[view] - features.middles_mm[view, eye])
    across = guess.axes - (guess.axes @ towards)[:, None] * towards
    across -= (shift_mm.real * right + shift_mm.imag * down) / guess.lead_mm
    axes = unit(across + np.sqrt(np.maximum(1 - dot(across, across), 0.1))[:, None] * towards)
    turn_cost = min(abs(shift_mm / GUESS_MM) ** 2 / 2, WIDE_COST + abs(shift_mm / WIDE_GUESS_MM) ** 2 / 2)
    return replace(guess, axes=axes, radius_mm=guess.radius_mm * MAGNIFICATIONS[size]), SIZE_COSTS[size] + turn_cost


def _vote(shifts_mm: Array, candidates: int, guess_mm: float) -> tuple[Array, Array]:
    """For each crop, the shift that most glints agree on, among the smallest, and its log odds against chance."""
    *shape, lamps, glints = shifts_mm.shape
    every_mm = shifts_mm.astype(np.complex64).reshape(-1, lamps * glints)
    crops = np.arange(len(every_mm))
    candidates_mm = every_mm[crops, np.abs(every_mm).argsort()[:, :candidates].T]
    # (glints, lamps, candidates, crops), since NumPy reduces a first axis many times as fast as a short last one.
    gaps_mm = every_mm.reshape(-1, 1, lamps, glints).T.copy() - candidates_mm
    agreement = np.exp(np.minimum(np.abs(gaps_mm).min(axis=0) / AGREEMENT_MM, 9) ** 2 / -2).sum(axis=0)
    log_odds = GLINT_EVIDENCE * (agreement - 1) - (np.abs(candidates_mm) / guess_mm) ** 2 / 2
    best = log_odds.argmax(axis=0), crops
    return candidates_mm[best].reshape(shape), np.maximum(log_odds[best], 0).reshape(shape)
