"""Personal calibration: fits both methods, leaves out what was not looked at, and measures what error is left."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.calibration.eye_fit import EyeFit
from cockpit_gaze.calibration.hybrid_fit import HybridFit
from cockpit_gaze.calibration.looks import Look
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles, Array, Rig, ScreenPoint
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import Profile, Sample
from cockpit_gaze.tracking.fusion import Estimate, from_glints, from_readings
from cockpit_gaze.tracking.profile import GlintProfile, HybridProfile

MIN_TARGETS = 5
FOLDS = 8
POSTURE_TRUST, MAX_LEVEL_DEG = 0.7, 6.0
MAX_ERROR_DEG = 15.0
MAX_ERROR_SHARE = 0.85  # of the error made by guessing the targets' middle
ASTRAY_MEDIANS, ASTRAY_DEG = 4.0, 2.0  # a look that misses by more than both was not at its target
INSIDE_SHARE = 0.68


@dataclass(frozen=True)
class Calibration:
    profile: Profile
    frames: int
    targets: int
    rejected: tuple[ScreenPoint, ...]  # the targets that no frame looked at
    uncorrected_deg: float
    held_out_deg: float  # the mean error on targets that were left out of the fit


@dataclass(frozen=True, eq=False)
class _Trial:
    """A fit to some looks. By look, then for hybrid and glints: error and spread with that look's target left out."""

    hybrid: HybridProfile
    glints: GlintProfile | None
    errors_deg: Array
    spreads_deg: Array

    def best(self, values: Array) -> Array:
        return np.where(np.isnan(values[:, 1]), values[:, 0], values[:, 1])

    def scale(self, method: int) -> dict[str, float]:
        ratios = self.errors_deg[:, method] / self.spreads_deg[:, method]
        return {"uncertainty_scale": float(np.nanquantile(ratios, INSIDE_SHARE))}


def calibrate_person(
    rig: Rig, samples: Iterable[Sample], targets: Mapping[int, ScreenPoint], network: str
) -> Calibration:
    """`samples` come from a tracker without a profile, whose networks' fingerprint is `network`."""
    looks, lost = [], Counter[str]()
    for sample in samples:
        if look := Look.of(rig, sample, targets[sample.frame]):
            looks.append(look)
        else:
            lost[sample.status] += 1
    trial, kept = _fitted(rig, looks, lost), looks
    errors_deg = trial.best(trial.errors_deg)
    _check_that_it_follows(looks, float(np.median(errors_deg)))
    if (astray := _astray(trial)).any():
        kept = [look for look, out in zip(looks, astray, strict=True) if not out]
        trial = _fitted(rig, kept, lost + Counter({"not at their target": int(astray.sum())}))

    profile = Profile(
        network=network,
        head_size=float(np.median([look.head.size for look in kept])),
        level_pitch_deg=_level_pitch_deg(kept),
        hybrid=trial.hybrid.model_copy(update=trial.scale(0)),
        glints=trial.glints.model_copy(update=trial.scale(1)) if trial.glints else None,
    )
    used = _targets(kept)
    return Calibration(
        profile=profile,
        frames=len(kept),
        targets=len(used),
        rejected=tuple(target for target in _targets(looks) if target not in used),
        uncorrected_deg=float(np.mean([angle_between_deg(look.gaze.direction, look.direction) for look in kept])),
        held_out_deg=float(trial.best(trial.errors_deg).mean()),
    )


def _targets(looks: Iterable[Look]) -> dict[ScreenPoint, int]:
    return {target: number for number, target in enumerate(dict.fromkeys(look.target for look in looks))}


def _fitted(rig: Rig, looks: Sequence[Look], lost: Counter[str]) -> _Trial:
    if (count := len(_targets(looks))) < MIN_TARGETS:
        reasons = "".join(f"; {frames} frames were {status}" for status, frames in lost.most_common())
        raise GazeError(f"calibration needs a gaze at {MIN_TARGETS} different targets, but has {count}{reasons}")
    places = _targets(sorted(looks, key=lambda look: look.gaze.rays is None))  # so that no fold holds all the glints
    folds = np.array([places[look.target] % FOLDS for look in looks])
    hybrid_fit = HybridFit(rig, looks)
    eye_fit = EyeFit(rig, looks) if len(_targets(look for look in looks if look.gaze.rays)) >= MIN_TARGETS else None
    errors_deg, spreads_deg = np.full((2, len(looks), 2), np.nan)
    for fold in np.unique(folds):
        hybrid, glints = hybrid_fit.profile(folds != fold), eye_fit.profile(folds != fold) if eye_fit else None
        for number in np.flatnonzero(folds == fold).tolist():
            for method, estimate in enumerate(_estimates(rig, looks[number], hybrid, glints)):
                errors_deg[number, method] = angle_between_deg(estimate.direction, looks[number].direction)
                spreads_deg[number, method] = estimate.uncertainty_deg
    every = np.ones(len(looks), bool)
    return _Trial(hybrid_fit.profile(every), eye_fit.profile(every) if eye_fit else None, errors_deg, spreads_deg)


def _estimates(rig: Rig, look: Look, hybrid: HybridProfile, glints: GlintProfile | None) -> list[Estimate]:
    rough = from_readings(look.gaze.readings, hybrid)
    if glints is None or look.gaze.rays is None:
        return [rough]
    return [rough, from_glints(look.gaze.rays, look.head, rig, rough.direction, glints)]


def _astray(trial: _Trial) -> Array:
    """A look that is merely hard to read has a wide spread, and stays."""
    errors_deg = trial.best(trial.errors_deg)
    ratios = trial.errors_deg / trial.spreads_deg
    usual = [np.median(column[~np.isnan(column)]) if np.isfinite(column).any() else np.nan for column in ratios.T]
    astray: Array = (errors_deg > ASTRAY_DEG) & (trial.best(ratios / usual) > ASTRAY_MEDIANS)
    return astray


def _check_that_it_follows(looks: Sequence[Look], error_deg: float) -> None:
    middle = np.mean([look.direction for look in looks], axis=0)
    scatter_deg = np.median([angle_between_deg(look.direction, middle) for look in looks])
    if error_deg > min(MAX_ERROR_SHARE * scatter_deg, MAX_ERROR_DEG):
        raise GazeError(
            f"the gaze does not follow the targets: it is off by {error_deg:.1f}° after the fit, and they spread over"
            f" {scatter_deg:.1f}°; spread them over the screens, and check their frame numbers and the rig"
        )


def _level_pitch_deg(looks: Sequence[Look]) -> float:
    """The head's pitch when the person looks at the horizon, which is how anatomy defines a level head.

    A face's shape leaves its pitch open by a few degrees, so that is all that posture may move it.
    """
    heads_deg = np.array([Angles.of_rotation(look.head.rig_from_head).pitch_deg for look in looks])
    targets_deg = np.array([Angles.of_direction(look.direction).pitch_deg for look in looks])
    covariance = np.cov(targets_deg, heads_deg)
    head_share = np.clip(covariance[0, 1] / max(covariance[0, 0], 1.0), 0, 1)
    return float(np.clip(POSTURE_TRUST * np.mean(heads_deg - head_share * targets_deg), -MAX_LEVEL_DEG, MAX_LEVEL_DEG))
