"""Personal calibration: a robust Bayesian linear fit of the hybrid's errors."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.errors import GazeError
from cockpit_gaze.landmarks import Head
from cockpit_gaze.networks import fingerprint
from cockpit_gaze.rig import Angles, Array, Rig, ScreenPoint
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.tracking import Gaze, Profile, Sample
from cockpit_gaze.tracking.fusion import fused
from cockpit_gaze.tracking.profile import TERMS, terms

MIN_TARGETS = 5
FRAMES_PER_TARGET = 4  # more frames of one target repeat its error, so they share this much weight
# How far each of the profile's terms, and a camera, may be expected to shift the gaze.
PRIOR_DEG = np.array([10.0, 4.0, 4.0, 2.5, 2.5, 2.0, 2.0])
CAMERA_PRIOR_DEG = 0.7
OUTLIER_SPREADS = 3.0
FOLDS = 8
POSTURE_TRUST, MAX_LEVEL_DEG = 0.7, 6.0
MAX_ERROR_DEG = 15.0
MAX_ERROR_SHARE = 0.85  # of the error made by guessing the targets' middle


@dataclass(frozen=True)
class Calibration:
    profile: Profile
    frames: int
    targets: int
    uncorrected_deg: float
    held_out_deg: float  # the mean error on targets that were left out of the fit


@dataclass(frozen=True, eq=False)
class _Look:
    """A sample with a gaze, and where that gaze should point."""

    gaze: Gaze
    head: Head
    target: ScreenPoint
    direction: Array


def calibrate_person(rig: Rig, samples: Iterable[Sample], targets: Mapping[int, ScreenPoint]) -> Calibration:
    """`samples` come from a tracker without a profile, and `targets` are by frame."""
    looks, lost = [], Counter[str]()
    for sample in samples:
        target = targets[sample.frame]
        if sample.gaze and sample.head and (screen := rig.screen(target.screen)):
            direction = unit(screen.point_mm(target.x_px, target.y_px) - sample.head.eye_position_mm)
            looks.append(_Look(sample.gaze, sample.head, target, direction))
        else:
            lost[sample.status] += 1
    places = {target: number for number, target in enumerate(dict.fromkeys(look.target for look in looks))}
    if len(places) < MIN_TARGETS:
        reasons = "".join(f"; {count} frames were {status}" for status, count in lost.most_common())
        raise GazeError(f"calibration needs a gaze at {MIN_TARGETS} different targets, but has {len(places)}{reasons}")

    fit = _Fit(rig, looks)
    folds = np.array([places[look.target] % FOLDS for look in looks])
    errors_deg = np.zeros(len(looks))
    for fold in np.unique(folds):
        profile = fit.profile(folds != fold)
        errors_deg[folds == fold] = [_error_deg(looks[n], profile) for n in np.flatnonzero(folds == fold)]
    middle = np.mean([look.direction for look in looks], axis=0)
    scatter_deg = np.median([angle_between_deg(look.direction, middle) for look in looks])
    if (error_deg := np.median(errors_deg)) > min(MAX_ERROR_SHARE * scatter_deg, MAX_ERROR_DEG):
        raise GazeError(
            f"the gaze does not follow the targets: it is off by {error_deg:.1f}° after the fit, and they spread over"
            f" {scatter_deg:.1f}°; spread them over the screens, and check their frame numbers and the rig"
        )
    spreads_deg = [fused(look.gaze.readings, profile)[1] for look in looks]
    scale = float(np.quantile(errors_deg / spreads_deg, 0.68))
    profile = fit.profile(np.ones(len(looks), bool)).model_copy(update={"uncertainty_scale": scale})
    uncorrected_deg = float(np.mean([_error_deg(look, None) for look in looks]))
    return Calibration(profile, len(looks), len(places), uncorrected_deg, float(errors_deg.mean()))


def _error_deg(look: _Look, profile: Profile | None) -> float:
    return angle_between_deg(fused(look.gaze.readings, profile)[0], look.direction)


def _level_pitch_deg(looks: list[_Look]) -> float:
    """The head's pitch when the person looks at the horizon, which is how anatomy defines a level head.

    A face's shape leaves its pitch open by a few degrees, so that is all that posture may move it.
    """
    heads_deg = np.array([Angles.of_rotation(look.head.rig_from_head).pitch_deg for look in looks])
    targets_deg = np.array([Angles.of_direction(look.direction).pitch_deg for look in looks])
    covariance = np.cov(targets_deg, heads_deg)
    head_share = np.clip(covariance[0, 1] / max(covariance[0, 0], 1.0), 0, 1)
    return float(np.clip(POSTURE_TRUST * np.mean(heads_deg - head_share * targets_deg), -MAX_LEVEL_DEG, MAX_LEVEL_DEG))


class _Fit:
    """One row for each reading of each look."""

    def __init__(self, rig: Rig, looks: list[_Look]) -> None:
        self._cameras = [camera.name for camera in rig.cameras]
        self._network, self._head_size = fingerprint("gazenet"), float(np.median([look.head.size for look in looks]))
        self._level_pitch_deg = _level_pitch_deg(looks)
        repeats = Counter(look.target for look in looks)
        rows = []
        for number, look in enumerate(looks):
            for reading in look.gaze.readings:
                wanted = Angles.of_direction(reading.frontal_from_rig @ look.direction)
                inputs = np.r_[terms(reading), [name == reading.sighting.camera.name for name in self._cameras]]
                miss_deg = wanted.yaw_deg - reading.gaze.yaw_deg, wanted.pitch_deg - reading.gaze.pitch_deg
                share = min(1, FRAMES_PER_TARGET / repeats[look.target])
                rows.append((number, inputs, miss_deg, reading.spread_deg, share))
        self._looks, self._inputs, self._misses_deg, self._spreads_deg, self._shares = map(
            np.array, zip(*rows, strict=True)
        )

    def profile(self, chosen_looks: Array) -> Profile:
        """Iteratively reweighted, so that a frame in which the person looked elsewhere counts for little."""
        rows = chosen_looks[self._looks]
        inputs, misses_deg, spreads_deg = self._inputs[rows], self._misses_deg[rows], self._spreads_deg[rows]
        prior = np.diag(np.r_[PRIOR_DEG, np.full(len(self._cameras), CAMERA_PRIOR_DEG)] ** -2.0)
        residuals_deg = misses_deg - np.median(misses_deg, axis=0)
        for _ in range(10):
            relative = np.linalg.norm(residuals_deg, axis=1) / spreads_deg
            scale = max(np.median(relative) / 1.18, 0.3)  # the median of a Rayleigh distribution
            weights = self._shares[rows] / (scale * spreads_deg) ** 2 / (1 + (relative / scale / OUTLIER_SPREADS) ** 4)
            shifts = np.linalg.solve((inputs.T * weights) @ inputs + prior, (inputs.T * weights) @ misses_deg)
            residuals_deg = misses_deg - inputs @ shifts
        return Profile(
            network=self._network,
            head_size=self._head_size,
            level_pitch_deg=self._level_pitch_deg,
            shifts_deg=shifts[:TERMS].clip(-180, 180).tolist(),
            camera_shifts_deg=dict(zip(self._cameras, shifts[TERMS:].tolist(), strict=True)),
            uncertainty_scale=1.0,
        )
