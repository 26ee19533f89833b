"""Keeps a profile right after its calibration: through a change of networks, and from further gaze at known points."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cockpit_gaze.calibration.correction_fit import GLINTS, HYBRID, Prior, fit_correction, glint_rows, hybrid_rows
from cockpit_gaze.calibration.person import OUTLIER_DEG, calibrate_person, track_targets
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.rig import Rig
from cockpit_gaze.tracking import Profile
from cockpit_gaze.tracking.correction import Correction, CorrectionRow

OUTLIER_UNCERTAINTIES = 3.0

log = logging.getLogger(__name__)


def load_profile(path: Path, rig: Rig, gazenet: Gazenet) -> Profile:
    """A profile of any release, fit for this rig and these networks. The file stays as it is."""
    return adapted(Profile.load(path), rig, gazenet, path)


def adapted(profile: Profile, rig: Rig, gazenet: Gazenet, origin: object = "the profile") -> Profile:
    """A profile that other networks made is fitted again from its snapshots. Failing that, it is carried over."""
    profile.check_rig(rig, origin)
    if not profile.stale_networks(rig, gazenet.fingerprint):
        return profile
    try:
        refitted = _refitted(profile, rig, gazenet)
    except GazeError as error:
        log.warning(
            "%s: was made with other networks or another --model, and cannot be refitted: %s. %s;"
            " calibrate again for the full accuracy",
            origin,
            error,
            "Its eye model is kept" if profile.glints else "It corrects the gaze only roughly, if at all",
        )
        return profile.carried_to(rig, gazenet.fingerprint)
    log.warning("%s: was made with other networks or another --model, so it was refitted from its pictures", origin)
    return refitted


def _refitted(profile: Profile, rig: Rig, gazenet: Gazenet) -> Profile:
    if not profile.snapshots:
        raise GazeError("it holds no pictures")
    targets = {number: each.target for number, each in enumerate(profile.snapshots)}
    frame_sets = (each.frame_set(rig, number) for number, each in enumerate(profile.snapshots))
    results, _ = track_targets(rig, frame_sets, targets, gazenet)
    refitted = calibrate_person(rig, results, targets, gazenet.fingerprint).profile
    return refitted.model_copy(update={"snapshots": profile.snapshots})


def refined(profile: Profile, rig: Rig, samples: Sequence[CalibrationSample]) -> Profile:
    """The profile, improved by samples in which the person looked at a known point, as when they pressed a button.

    The samples come from a tracker with this profile. They are refused if the gaze was plainly somewhere else.
    """
    if not samples:
        raise GazeError("there was no gaze just before that time")
    error_deg = float(np.median([sample.error_deg for sample in samples]))
    limit_deg = max(
        OUTLIER_DEG, OUTLIER_UNCERTAINTIES * float(np.median([sample.gaze.uncertainty_deg for sample in samples]))
    )
    if error_deg > limit_deg:
        raise GazeError(
            f"the gaze was {error_deg:.1f}° from that point, and the limit is {limit_deg:.1f}°;"
            " if the person did look at it, calibrate again"
        )
    rows = [row for sample in samples for row in hybrid_rows(sample, later=True)]
    hybrid = profile.hybrid.model_copy(update={"correction": _extended(profile.hybrid.correction, rows, HYBRID)})
    if glints := profile.glints:
        rows = glint_rows(rig, samples, glints, later=True)
        glints = glints.model_copy(update={"correction": _extended(glints.correction, rows, GLINTS)})
    profile = profile.with_targets(rig, {sample.target for sample in samples})
    return profile.model_copy(update={"hybrid": hybrid, "glints": glints})


def _extended(correction: Correction | None, rows: Sequence[CorrectionRow], prior: Prior) -> Correction | None:
    return fit_correction([*(correction.rows if correction else ()), *rows], prior) if rows else correction
