"""Fits the Gaussian processes that correct the hybrid and the eye model."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cockpit_gaze.calibration.samples import OUTLIER_SDS, CalibrationSample, farthest_point_sample
from cockpit_gaze.gazenet.hybrid import FEATURES
from cockpit_gaze.rig import Angles, Array, Rig
from cockpit_gaze.tracking.correction import MAX_ROWS, Correction, CorrectionRow, CorrectionRows
from cockpit_gaze.tracking.methods import eye_model_estimate
from cockpit_gaze.tracking.profile import GlintProfile, glint_inputs, hybrid_inputs, with_landmarks

STEPS, ROBUST_FROM, MAX_STEP = 7, 2, 0.5
NOISE_LOG_SD = 0.5  # people's noise differs from the usual by about this much, in the logarithm
PRIOR_LOG_SD = 0.7  # and so do the sizes of their groups of terms
DIGITS = 4


class PriorGroup(NamedTuple):
    """Terms whose coefficients have one prior. Each person's samples set its size."""

    terms: int
    usual_deg: float  # its standard deviation
    lasting: float  # the share of its variance that no change of posture takes away


class Prior(NamedTuple):
    groups: tuple[PriorGroup, ...]  # in the order of the terms
    noise_scale: float


# Kappa and a gain belong to the eyes. What the network makes of a face depends on how that face is held and lit.
HYBRID = Prior(
    (
        PriorGroup(1, 0.5, 1),  # a drift since the calibration
        PriorGroup(1, 3.5, 0.7),  # the offset
        PriorGroup(2, 3, 0.7),  # the gaze
        PriorGroup(6, 2, 0),  # the head and the camera
        PriorGroup(2, 0.1, 0),  # the irises among the landmarks
        PriorGroup(FEATURES, 1.5, 0),
    ),
    noise_scale=0.22,
)
GLINTS = Prior((PriorGroup(1, 0.05, 1), PriorGroup(1, 0.08, 0), PriorGroup(2, 0.04, 0.5)), noise_scale=0.6)


def hybrid_rows(sample: CalibrationSample, later: bool = False) -> list[CorrectionRow]:
    """The hybrid's residual in each view. `later` marks a sample from after the calibration, which may show a drift."""
    rows = []
    for prediction in sample.gaze.predictions:
        wanted = Angles.of_direction(prediction.frontal_from_rig @ sample.direction)
        terms, posture = hybrid_inputs(prediction, later)
        rows.append(_row(terms, posture, sample, wanted, with_landmarks(prediction.gaze, terms), prediction.sd_deg))
    return rows


def glint_rows(
    rig: Rig, samples: Iterable[CalibrationSample], glints: GlintProfile, later: bool = False
) -> list[CorrectionRow]:
    """The eye model's residual in each sample that has glints."""
    rows = []
    for sample in samples:
        if sample.gaze.rays:
            estimate = eye_model_estimate(sample.gaze.rays, sample.head, rig, glints, target_mm=sample.target_mm)
            wanted, found = Angles.of_direction(sample.direction), Angles.of_direction(estimate.direction)
            rows.append(_row(*glint_inputs(found, sample.head, later), sample, wanted, found, estimate.uncertainty_deg))
    return rows


def _row(
    terms: Array, posture: Array, sample: CalibrationSample, wanted: Angles, found: Angles, sd_deg: float
) -> CorrectionRow:
    residual_deg = np.array([wanted.yaw_deg - found.yaw_deg, wanted.pitch_deg - found.pitch_deg])
    values = terms, posture, sample.direction, residual_deg, np.array(sd_deg)
    return CorrectionRow(
        **{name: each.round(DIGITS).tolist() for name, each in zip(CorrectionRow.model_fields, values, strict=True)}
    )


def fit_correction(rows: Sequence[CorrectionRow], prior: Prior) -> Correction:
    """Sizes the priors and the noise by their marginal likelihood, with Fisher scoring in their logarithms.

    A row that the others predict badly gets more noise, so that a gaze elsewhere counts for little.
    """
    rows = [rows[number] for number in farthest_point_sample(CorrectionRows.of(rows).coordinates, MAX_ROWS)]
    data, (counts, usual_deg, lasting) = CorrectionRows.of(rows), np.transpose(prior.groups)
    counts, nearness = counts.astype(int), data.nearness()
    parts = zip(np.split(data.centred, np.cumsum(counts)[:-1], axis=1), lasting, strict=True)
    kernels = np.array([*(terms @ terms.T * (share + (1 - share) * nearness) for terms, share in parts), data.noise()])
    logs = usual = np.log([*usual_deg, prior.noise_scale])
    precisions, outliers = np.array([*[PRIOR_LOG_SD] * len(counts), NOISE_LOG_SD]) ** -2, np.zeros(len(rows))
    for step in range(STEPS):
        scaled = kernels * np.exp(2 * logs)[:, None, None]
        precision = np.linalg.inv(scaled.sum(axis=0) + np.diag(outliers))
        weights, shares = precision @ data.residuals_deg, precision @ scaled
        gradient = (weights * (scaled @ weights)).sum(axis=(1, 2)) - 2 * np.trace(shares, axis1=1, axis2=2)
        information = 4 * np.tensordot(shares, shares, axes=([1, 2], [2, 1])) + np.diag(precisions)
        logs = logs + np.linalg.solve(information, gradient - precisions * (logs - usual)).clip(-MAX_STEP, MAX_STEP)
        if step >= ROBUST_FROM:  # from leave-one-out errors (Rasmussen and Williams 2006, eq. 5.12)
            variances = 1 / np.diag(precision)
            squares = (weights**2).sum(axis=1) * variances**2 / (variances - outliers)
            outliers = np.diag(scaled[-1]) * (squares / OUTLIER_SDS**2) ** 2
    sizes = np.exp(logs)
    return Correction(
        rows=rows,
        outliers_deg=np.sqrt(outliers).clip(max=1e4).round(DIGITS).tolist(),
        lasting_deg=np.repeat(sizes[:-1] * np.sqrt(lasting), counts).round(DIGITS).tolist(),
        local_deg=np.repeat(sizes[:-1] * np.sqrt(1 - lasting), counts).round(DIGITS).tolist(),
        noise_scale=round(sizes[-1], DIGITS),
    )
