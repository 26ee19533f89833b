"""Personal calibration: fits both methods, leaves out what was not looked at, and measures what error is left."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.api.scene import describe_point
from cockpit_gaze.calibration.checks import check_cameras, check_fit, check_order, check_rejections, check_sides
from cockpit_gaze.calibration.correction_fit import GLINTS, HYBRID, fit_correction, glint_rows, hybrid_rows
from cockpit_gaze.calibration.eye_fit import EyeFit
from cockpit_gaze.calibration.samples import CalibrationSample, farthest_point_sample
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.rig import Angles, Array, Rig
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import Profile, TrackingPipeline, TrackingResult
from cockpit_gaze.tracking.baseline import CalibrationBaseline
from cockpit_gaze.tracking.fusion import Estimate, fused_views
from cockpit_gaze.tracking.methods import eye_model_estimate, hybrid_estimate
from cockpit_gaze.tracking.profile import SCALES, GlintProfile, HybridProfile, fingerprints
from cockpit_gaze.tracking.snapshot import MAX_SNAPSHOT_BYTES, MAX_SNAPSHOTS, Snapshot, Target

MIN_TARGETS = 5
FOLDS = 8
POSTURE_TRUST, MAX_LEVEL_DEG = 0.7, 6.0
OUTLIER_MEDIANS, OUTLIER_DEG = 5.0, 2.0  # a sample whose error is over both was not at its target
INSIDE_SHARE = 0.68  # of the errors, which the stated uncertainty should cover
BY_HYBRID, BY_GLINTS = 0, 1  # the columns of a cross-validation
MAX_TAKEN = 512  # snapshots of a long recording, among which the profile's are chosen
# Simulated people's uncertainty needs no scaling. That prior counts as so many targets, and since real people may
# differ, it changes a person's own scale by at most this factor.
PRIOR_TARGETS, MAX_PULL = 16, 1.2


@dataclass(frozen=True)
class PersonCalibration:
    profile: Profile
    frames: int
    targets: int
    rejected: tuple[Target, ...]
    """The targets that no frame looked at."""
    uncorrected_deg: float
    held_out_deg: float
    """The mean error on targets that were left out of the fit."""

    def remarks(self, rig: Rig) -> list[str]:
        remarks = [f"Left out, since it was not looked at: {describe_point(target)}" for target in self.rejected]
        if self.profile.glints:  # an eye model also holds on screens that had no target
            return remarks
        for number in sorted({screen.number for screen in rig.screens} - set(self.profile.screens)):
            remarks.append(f"Screen {number} had no target, so the gaze will be less certain there.")
        if rig.lamps_mm:
            remarks.append(
                "The lamps' glints were not seen, so only the network was fitted; check the lamps and lamps_mm."
            )
        return remarks


@dataclass(frozen=True, eq=False)
class _CrossValidation:
    """A fit, and each sample's error and standard deviation with its target left out: (samples, hybrid or glints)."""

    hybrid: HybridProfile
    glints: GlintProfile | None
    errors_deg: Array
    sds_deg: Array

    def best(self, values: Array) -> Array:
        """For each sample, the glints' value if it has one, and else the hybrid's."""
        return np.where(np.isnan(values[:, BY_GLINTS]), values[:, BY_HYBRID], values[:, BY_GLINTS])

    def uncertainty_scale(self, method: int, targets: int) -> float:
        """The factor that makes a method's uncertainty cover its errors. Few targets measure it only roughly."""
        ratios = self.errors_deg[:, method] / self.sds_deg[:, method]
        scale = float(np.clip(np.nanquantile(ratios, INSIDE_SHARE), *SCALES))
        pull: float = (1 / scale) ** (PRIOR_TARGETS / (PRIOR_TARGETS + targets))
        return scale * min(max(pull, 1 / MAX_PULL), MAX_PULL)


def track_targets(
    rig: Rig, frame_sets: Iterable[FrameSet], targets: Mapping[int, Target], gazenet: Gazenet
) -> tuple[list[TrackingResult], dict[int, Snapshot]]:
    """The results and snapshots that `calibrate_person` needs, from frame sets that all have a target."""
    tracker, stride = TrackingPipeline(rig, None, gazenet, every_view=True), math.ceil(len(targets) / MAX_TAKEN)
    results, snapshots = list[TrackingResult](), {}
    for frames in frame_sets:
        results.append(result := tracker.track(frames))
        if result.head and result.gaze and len(results) % stride == 0:
            snapshots[result.frame] = Snapshot.of(frames.images, result.head, targets[result.frame], result.survey)
    return results, snapshots


def calibrate_person(
    rig: Rig,
    results: Iterable[TrackingResult],
    targets: Mapping[int, Target],
    network: str,
    snapshots: Mapping[int, Snapshot] | None = None,
) -> PersonCalibration:
    """`results` come from a tracker without a profile, whose networks' fingerprint is `network`.

    `targets` and `snapshots` are by frame. Later networks can refit a profile only if it has snapshots.
    """
    results, by_frame, lost = list(results), {}, Counter[str]()
    for result in results:
        if sample := CalibrationSample.of(rig, result, targets[result.frame]):
            by_frame[result.frame] = sample
        else:
            lost[result.status] += 1
    kept = samples = list(by_frame.values())
    check_cameras(results, samples)
    fit = _cross_validate(rig, samples, lost)
    check_order(by_frame)
    check_sides(samples)
    check_fit(samples, float(np.median(fit.best(fit.errors_deg))))
    if (outliers := _outliers(fit)).any():
        kept = [sample for sample, out in zip(samples, outliers, strict=True) if not out]
        fit = _cross_validate(rig, kept, lost + Counter({"not at their target": int(outliers.sum())}))
    used = _targets(kept)
    rejected = tuple(target for target in _targets(samples) if target not in used)
    check_rejections(len(rejected), len(rejected) + len(used))

    if glints := fit.glints:
        glints = glints.model_copy(update={"uncertainty_scale": fit.uncertainty_scale(BY_GLINTS, len(used))})
    taken = {by_frame[frame]: each for frame, each in (snapshots or {}).items() if frame in by_frame}
    head_size = float(np.median([sample.head.size for sample in kept]))
    profile = Profile(
        **fingerprints(rig, network),
        cameras={camera.name: camera.fingerprint for camera in rig.cameras},
        head_size=head_size,
        baseline=CalibrationBaseline.of(
            [result.survey for result in results if result.survey and result.gaze], head_size
        ),
        level_pitch_deg=_level_pitch_deg(kept),
        hybrid=fit.hybrid.model_copy(update={"uncertainty_scale": fit.uncertainty_scale(BY_HYBRID, len(used))}),
        glints=glints,
        snapshots=_select_snapshots([taken[sample] for sample in kept if sample in taken]),
    ).with_targets(rig, used)
    return PersonCalibration(
        profile=profile,
        frames=len(kept),
        targets=len(used),
        rejected=rejected,
        uncorrected_deg=float(np.mean([sample.error_deg for sample in kept])),
        held_out_deg=float(fit.best(fit.errors_deg).mean()),
    )


def _select_snapshots(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    """As many as a profile may hold, of the most varied targets and postures. The last is among them."""
    if not snapshots:
        return []
    count = min(MAX_SNAPSHOTS, MAX_SNAPSHOT_BYTES // max(each.size_bytes for each in snapshots))
    return [
        snapshots[number] for number in farthest_point_sample(np.array([each.coordinates for each in snapshots]), count)
    ]


def _targets(samples: Iterable[CalibrationSample]) -> dict[Target, int]:
    """The different targets, numbered in the order in which they first come."""
    return {target: number for number, target in enumerate(dict.fromkeys(sample.target for sample in samples))}


def _cross_validate(rig: Rig, samples: Sequence[CalibrationSample], lost: Counter[str]) -> _CrossValidation:
    if (count := len(_targets(samples))) < MIN_TARGETS:
        reasons = "".join(f"; {frames} frames were {status}" for status, frames in lost.most_common())
        raise GazeError(f"calibration needs a gaze at {MIN_TARGETS} different targets, but has {count}{reasons}")
    # Those with glints come first, so that no fold holds all of them.
    order = _targets(sorted(samples, key=lambda sample: sample.gaze.rays is None))
    folds = np.array([order[sample.target] % FOLDS for sample in samples])
    rows = [hybrid_rows(sample) for sample in samples]
    correction = fit_correction([row for own in rows for row in own], HYBRID)
    fold_of = {id(row): fold for own, fold in zip(rows, folds, strict=True) for row in own}
    row_folds = np.array([fold_of[id(row)] for row in correction.rows])
    eye_fit = (
        EyeFit(rig, samples) if len(_targets(sample for sample in samples if sample.gaze.rays)) >= MIN_TARGETS else None
    )
    errors_deg, sds_deg = np.full((2, len(samples), 2), np.nan)
    for fold in np.unique(folds):
        hybrid = HybridProfile.model_construct(correction=correction.of_rows(row_folds != fold))
        glints = eye_fit.profile(folds != fold) if eye_fit else None
        for number in np.flatnonzero(folds == fold).tolist():
            for method, estimate in enumerate(_estimates(rig, samples[number], hybrid, glints)):
                errors_deg[number, method] = angle_between_deg(estimate.direction, samples[number].direction)
                sds_deg[number, method] = estimate.uncertainty_deg
    if glints := eye_fit.profile(np.ones(len(samples), bool)) if eye_fit else None:
        glints = glints.model_copy(update={"correction": fit_correction(glint_rows(rig, samples, glints), GLINTS)})
    return _CrossValidation(HybridProfile(correction=correction), glints, errors_deg, sds_deg)


def _estimates(
    rig: Rig, sample: CalibrationSample, hybrid: HybridProfile, glints: GlintProfile | None
) -> list[Estimate]:
    coarse = fused_views([hybrid_estimate(each, hybrid) for each in sample.gaze.predictions])
    if glints is None or sample.gaze.rays is None:
        return [coarse]
    return [coarse, eye_model_estimate(sample.gaze.rays, sample.head, rig, glints)]


def _outliers(fit: _CrossValidation) -> Array:
    """A sample that is merely hard to measure has a large standard deviation, and stays."""
    errors_deg = fit.best(fit.errors_deg)
    ratios = fit.errors_deg / fit.sds_deg
    usual = [np.median(column[~np.isnan(column)]) if np.isfinite(column).any() else np.nan for column in ratios.T]
    return (errors_deg > OUTLIER_DEG) & (fit.best(ratios / usual) > OUTLIER_MEDIANS)


def _level_pitch_deg(samples: Sequence[CalibrationSample]) -> float:
    """The head's pitch when the person looks at the horizon, which is how anatomy defines a level head.

    A face's shape leaves its pitch open by a few degrees, so that is all that posture may move it.
    """
    heads_deg = np.array([Angles.of_rotation(sample.head.rig_from_head).pitch_deg for sample in samples])
    targets_deg = np.array([Angles.of_direction(sample.direction).pitch_deg for sample in samples])
    covariance = np.cov(targets_deg, heads_deg)
    head_share = np.clip(covariance[0, 1] / max(covariance[0, 0], 1.0), 0, 1)
    return float(np.clip(POSTURE_TRUST * np.mean(heads_deg - head_share * targets_deg), -MAX_LEVEL_DEG, MAX_LEVEL_DEG))
