"""Personal calibration: fits both methods, leaves out what was not looked at, and measures what error is left."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.api import Method
from cockpit_gaze.api.scene import describe_point
from cockpit_gaze.calibration.checks import check_fit, check_order, check_rejections
from cockpit_gaze.calibration.eye_fit import EyeFit
from cockpit_gaze.calibration.hybrid_fit import HybridFit
from cockpit_gaze.calibration.looks import Look
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles, Array, Rig, ScreenPoint
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import Profile, Sample
from cockpit_gaze.tracking.fusion import Estimate, from_glints, from_readings
from cockpit_gaze.tracking.profile import SCALES, GlintProfile, HybridProfile

MIN_TARGETS = 5
FOLDS = 8
POSTURE_TRUST, MAX_LEVEL_DEG = 0.7, 6.0
ASTRAY_MEDIANS, ASTRAY_DEG = 5.0, 2.0  # a look that misses by more than both was not at its target
INSIDE_SHARE = 0.68
CELL_DEG = 5.0
USUAL_SCALES = {Method.HYBRID: 0.53, Method.GLINTS: 1.17}  # of simulated people
USUAL_TARGETS, MAX_PULL = 16, 1.2  # what those count for; real people may differ, hence the limit


@dataclass(frozen=True)
class Calibration:
    profile: Profile
    frames: int
    targets: int
    screens: set[int]  # those that had a target
    rejected: tuple[ScreenPoint, ...]  # the targets that no frame looked at
    uncorrected_deg: float
    held_out_deg: float  # the mean error on targets that were left out of the fit

    def remarks(self, rig: Rig) -> list[str]:
        remarks = [f"Left out, since it was not looked at: {describe_point(target)}" for target in self.rejected]
        for number in sorted({screen.number for screen in rig.screens} - self.screens):
            remarks.append(f"Screen {number} had no target, so the gaze will be less certain there.")
        if rig.lamps_mm and not self.profile.glints:
            remarks.append(
                "The lamps' glints were not seen, so only the network was fitted; check the lamps and lamps_mm."
            )
        return remarks


@dataclass(frozen=True, eq=False)
class _Trial:
    """A fit to some looks. By look, then for hybrid and glints: error and spread with that look's target left out."""

    hybrid: HybridProfile
    glints: GlintProfile | None
    errors_deg: Array
    spreads_deg: Array

    def best(self, values: Array) -> Array:
        return np.where(np.isnan(values[:, 1]), values[:, 0], values[:, 1])

    def scale(self, method: int) -> float:
        ratios = self.errors_deg[:, method] / self.spreads_deg[:, method]
        return float(np.clip(np.nanquantile(ratios, INSIDE_SHARE), *SCALES))


def calibrate_person(
    rig: Rig, samples: Iterable[Sample], targets: Mapping[int, ScreenPoint], network: str
) -> Calibration:
    """`samples` come from a tracker without a profile, whose networks' fingerprint is `network`."""
    by_frame, lost = {}, Counter[str]()
    for sample in samples:
        if look := Look.of(rig, sample, targets[sample.frame]):
            by_frame[sample.frame] = look
        else:
            lost[sample.status] += 1
    kept = looks = list(by_frame.values())
    trial = _fitted(rig, looks, lost)
    check_order(by_frame)
    check_fit(looks, float(np.median(trial.best(trial.errors_deg))))
    if (astray := _astray(trial)).any():
        kept = [look for look, out in zip(looks, astray, strict=True) if not out]
        trial = _fitted(rig, kept, lost + Counter({"not at their target": int(astray.sum())}))
    used = _targets(kept)
    rejected = tuple(target for target in _targets(looks) if target not in used)
    check_rejections(len(rejected), len(rejected) + len(used))

    screens, glints = {target.screen for target in used}, trial.glints
    scale = _towards_the_usual(trial.scale(0), kept[0].gaze.readings[0].method, len(used))
    if glints:
        glints = glints.model_copy(
            update={"uncertainty_scale": _towards_the_usual(trial.scale(1), Method.GLINTS, len(used))}
        )
    profile = Profile(
        network=network,
        cameras={camera.name: camera.fingerprint for camera in rig.cameras},
        screens={each.number: each.fingerprint for each in rig.screens if each.number in screens},
        head_size=float(np.median([look.head.size for look in kept])),
        level_pitch_deg=_level_pitch_deg(kept),
        hybrid=trial.hybrid.model_copy(update={"uncertainty_scale": scale, "covered_deg": _covered_deg(kept)}),
        glints=glints,
    )
    return Calibration(
        profile=profile,
        frames=len(kept),
        targets=len(used),
        screens=screens,
        rejected=rejected,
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


def _towards_the_usual(scale: float, method: Method, targets: int) -> float:
    """A few targets measure a method's scale roughly, so the usual one counts too."""
    pull: float = (USUAL_SCALES.get(method, scale) / scale) ** (USUAL_TARGETS / (USUAL_TARGETS + targets))
    return scale * min(max(pull, 1 / MAX_PULL), MAX_PULL)


def _covered_deg(looks: Sequence[Look]) -> list[tuple[float, float]]:
    angles = [Angles.of_direction(look.direction) for look in looks]
    cells = np.unique(np.round([(each.yaw_deg / CELL_DEG, each.pitch_deg / CELL_DEG) for each in angles]), axis=0)
    return [(yaw_deg, pitch_deg) for yaw_deg, pitch_deg in (CELL_DEG * cells).tolist()]


def _level_pitch_deg(looks: Sequence[Look]) -> float:
    """The head's pitch when the person looks at the horizon, which is how anatomy defines a level head.

    A face's shape leaves its pitch open by a few degrees, so that is all that posture may move it.
    """
    heads_deg = np.array([Angles.of_rotation(look.head.rig_from_head).pitch_deg for look in looks])
    targets_deg = np.array([Angles.of_direction(look.direction).pitch_deg for look in looks])
    covariance = np.cov(targets_deg, heads_deg)
    head_share = np.clip(covariance[0, 1] / max(covariance[0, 0], 1.0), 0, 1)
    return float(np.clip(POSTURE_TRUST * np.mean(heads_deg - head_share * targets_deg), -MAX_LEVEL_DEG, MAX_LEVEL_DEG))
