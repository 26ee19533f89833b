"""Personal calibration: fits both methods, leaves out what was not looked at, and measures what error is left."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.api.scene import describe_point
from cockpit_gaze.calibration.checks import check_cameras, check_fit, check_order, check_rejections, check_sides
from cockpit_gaze.calibration.correction_fit import GLINTS, HYBRID, fitted, glint_row, hybrid_rows
from cockpit_gaze.calibration.eye_fit import EyeFit
from cockpit_gaze.calibration.samples import CalibrationSample, most_varied
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.rig import Angles, Array, Rig, ScreenPoint
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import Profile, TrackingPipeline, TrackingResult
from cockpit_gaze.tracking.baseline import CalibrationBaseline
from cockpit_gaze.tracking.fusion import Estimate, from_eye_model, from_predictions
from cockpit_gaze.tracking.profile import SCALES, GlintProfile, HybridProfile, fingerprints
from cockpit_gaze.tracking.snapshot import MAX_SNAPSHOT_BYTES, MAX_SNAPSHOTS, Snapshot

MIN_TARGETS = 5
FOLDS = 8
POSTURE_TRUST, MAX_LEVEL_DEG = 0.7, 6.0
ASTRAY_MEDIANS, ASTRAY_DEG = 5.0, 2.0  # a look that misses by more than both was not at its target
INSIDE_SHARE = 0.68
USUAL_SCALES = 1.0, 1.0  # for the hybrid and the glints, of simulated people
MAX_TAKEN = 512  # snapshots of a long recording, among which the profile's are chosen
USUAL_TARGETS, MAX_PULL = 16, 1.2  # what those count for; real people may differ, hence the limit


@dataclass(frozen=True)
class PersonCalibration:
    profile: Profile
    frames: int
    targets: int
    screens: set[int]  # those that had a target
    rejected: tuple[ScreenPoint, ...]  # the targets that no frame looked at
    uncorrected_deg: float
    held_out_deg: float  # the mean error on targets that were left out of the fit

    def remarks(self, rig: Rig) -> list[str]:
        remarks = [f"Left out, since it was not looked at: {describe_point(target)}" for target in self.rejected]
        unvisited = set() if self.profile.glints else {screen.number for screen in rig.screens} - self.screens
        for number in sorted(unvisited):  # an eye model holds there too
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
    sds_deg: Array

    def best(self, values: Array) -> Array:
        return np.where(np.isnan(values[:, 1]), values[:, 0], values[:, 1])

    def scale(self, method: int) -> float:
        ratios = self.errors_deg[:, method] / self.sds_deg[:, method]
        return float(np.clip(np.nanquantile(ratios, INSIDE_SHARE), *SCALES))


def observed(
    rig: Rig, frame_sets: Iterable[FrameSet], targets: Mapping[int, ScreenPoint], gazenet: Gazenet
) -> tuple[list[TrackingResult], dict[int, Snapshot]]:
    """What `calibrate_person` needs, from frame sets that all have a target."""
    tracker, stride = TrackingPipeline(rig, None, gazenet, every_view=True), math.ceil(len(targets) / MAX_TAKEN)
    samples, snapshots = list[TrackingResult](), {}
    for frames in frame_sets:
        samples.append(sample := tracker.track(frames))
        if sample.head and sample.gaze and len(samples) % stride == 0:
            snapshots[sample.frame] = Snapshot.of(frames.images, sample.head, targets[sample.frame], sample.survey)
    return samples, snapshots


def calibrate_person(
    rig: Rig,
    samples: Iterable[TrackingResult],
    targets: Mapping[int, ScreenPoint],
    network: str,
    snapshots: Mapping[int, Snapshot] | None = None,
) -> PersonCalibration:
    """`samples` come from a tracker without a profile, whose networks' fingerprint is `network`.

    `targets` and `snapshots` are by frame. Later networks can refit a profile only if it has snapshots.
    """
    samples, by_frame, lost = list(samples), {}, Counter[str]()
    for sample in samples:
        if look := CalibrationSample.of(rig, sample, targets[sample.frame]):
            by_frame[sample.frame] = look
        else:
            lost[sample.status] += 1
    kept = looks = list(by_frame.values())
    check_cameras(samples, looks)
    trial = _fitted(rig, looks, lost)
    check_order(by_frame)
    check_sides(looks)
    check_fit(looks, float(np.median(trial.best(trial.errors_deg))))
    if (astray := _astray(trial)).any():
        kept = [look for look, out in zip(looks, astray, strict=True) if not out]
        trial = _fitted(rig, kept, lost + Counter({"not at their target": int(astray.sum())}))
    used = _targets(kept)
    rejected = tuple(target for target in _targets(looks) if target not in used)
    check_rejections(len(rejected), len(rejected) + len(used))

    screens, glints = {target.screen for target in used}, trial.glints
    if glints:
        glints = glints.model_copy(update={"uncertainty_scale": _towards_the_usual(trial.scale(1), 1, len(used))})
    taken = {by_frame[frame]: each for frame, each in (snapshots or {}).items() if frame in by_frame}
    head_size = float(np.median([look.head.size for look in kept]))
    profile = Profile(
        **fingerprints(rig, network),
        cameras={camera.name: camera.fingerprint for camera in rig.cameras},
        screens={each.number: each.fingerprint for each in rig.screens if each.number in screens},
        head_size=head_size,
        baseline=CalibrationBaseline.of(
            [sample.survey for sample in samples if sample.survey and sample.gaze], head_size
        ),
        level_pitch_deg=_level_pitch_deg(kept),
        hybrid=trial.hybrid.model_copy(update={"uncertainty_scale": _towards_the_usual(trial.scale(0), 0, len(used))}),
        glints=glints,
        snapshots=within_limits([taken[look] for look in kept if look in taken]),
    )
    return PersonCalibration(
        profile=profile,
        frames=len(kept),
        targets=len(used),
        screens=screens,
        rejected=rejected,
        uncorrected_deg=float(np.mean([look.error_deg for look in kept])),
        held_out_deg=float(trial.best(trial.errors_deg).mean()),
    )


def within_limits(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    """As many as a profile may hold, of the most varied targets and postures. The last is among them."""
    if not snapshots:
        return []
    count = min(MAX_SNAPSHOTS, MAX_SNAPSHOT_BYTES // max(each.size_bytes for each in snapshots))
    return [snapshots[number] for number in most_varied(np.array([each.place for each in snapshots]), count)]


def _targets(looks: Iterable[CalibrationSample]) -> dict[ScreenPoint, int]:
    return {target: number for number, target in enumerate(dict.fromkeys(look.target for look in looks))}


def _fitted(rig: Rig, looks: Sequence[CalibrationSample], lost: Counter[str]) -> _Trial:
    if (count := len(_targets(looks))) < MIN_TARGETS:
        reasons = "".join(f"; {frames} frames were {status}" for status, frames in lost.most_common())
        raise GazeError(f"calibration needs a gaze at {MIN_TARGETS} different targets, but has {count}{reasons}")
    places = _targets(sorted(looks, key=lambda look: look.gaze.rays is None))  # so that no fold holds all the glints
    folds = np.array([places[look.target] % FOLDS for look in looks])
    rows = [hybrid_rows(look) for look in looks]
    correction = fitted([row for own in rows for row in own], HYBRID)
    fold_of = {id(row): fold for own, fold in zip(rows, folds, strict=True) for row in own}
    row_folds = np.array([fold_of[id(row)] for row in correction.rows])
    eye_fit = EyeFit(rig, looks) if len(_targets(look for look in looks if look.gaze.rays)) >= MIN_TARGETS else None
    errors_deg, sds_deg = np.full((2, len(looks), 2), np.nan)
    for fold in np.unique(folds):
        hybrid = HybridProfile.model_construct(correction=correction.of_rows(row_folds != fold))
        glints = eye_fit.profile(folds != fold) if eye_fit else None
        for number in np.flatnonzero(folds == fold).tolist():
            for method, estimate in enumerate(_estimates(rig, looks[number], hybrid, glints)):
                errors_deg[number, method] = angle_between_deg(estimate.direction, looks[number].direction)
                sds_deg[number, method] = estimate.uncertainty_deg
    glints = _with_correction(rig, looks, eye_fit.profile(np.ones(len(looks), bool))) if eye_fit else None
    return _Trial(HybridProfile(correction=correction), glints, errors_deg, sds_deg)


def _with_correction(rig: Rig, looks: Sequence[CalibrationSample], glints: GlintProfile) -> GlintProfile:
    rows = [
        glint_row(look, from_eye_model(look.gaze.rays, look.head, rig, look.direction, glints))
        for look in looks
        if look.gaze.rays
    ]
    return glints.model_copy(update={"correction": fitted(rows, GLINTS)})


def _estimates(rig: Rig, look: CalibrationSample, hybrid: HybridProfile, glints: GlintProfile | None) -> list[Estimate]:
    rough = from_predictions(look.gaze.predictions, hybrid)
    if glints is None or look.gaze.rays is None:
        return [rough]
    return [rough, from_eye_model(look.gaze.rays, look.head, rig, rough.direction, glints)]


def _astray(trial: _Trial) -> Array:
    """A look that is merely hard to read has a wide spread, and stays."""
    errors_deg = trial.best(trial.errors_deg)
    ratios = trial.errors_deg / trial.sds_deg
    usual = [np.median(column[~np.isnan(column)]) if np.isfinite(column).any() else np.nan for column in ratios.T]
    astray: Array = (errors_deg > ASTRAY_DEG) & (trial.best(ratios / usual) > ASTRAY_MEDIANS)
    return astray


def _towards_the_usual(scale: float, method: int, targets: int) -> float:
    """A few targets measure a method's scale roughly, so the usual one counts too."""
    pull: float = (USUAL_SCALES[method] / scale) ** (USUAL_TARGETS / (USUAL_TARGETS + targets))
    return scale * min(max(pull, 1 / MAX_PULL), MAX_PULL)


def _level_pitch_deg(looks: Sequence[CalibrationSample]) -> float:
    """The head's pitch when the person looks at the horizon, which is how anatomy defines a level head.

    A face's shape leaves its pitch open by a few degrees, so that is all that posture may move it.
    """
    heads_deg = np.array([Angles.of_rotation(look.head.rig_from_head).pitch_deg for look in looks])
    targets_deg = np.array([Angles.of_direction(look.direction).pitch_deg for look in looks])
    covariance = np.cov(targets_deg, heads_deg)
    head_share = np.clip(covariance[0, 1] / max(covariance[0, 0], 1.0), 0, 1)
    return float(np.clip(POSTURE_TRUST * np.mean(heads_deg - head_share * targets_deg), -MAX_LEVEL_DEG, MAX_LEVEL_DEG))
