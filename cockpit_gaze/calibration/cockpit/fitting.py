"""Robust least squares over corners, each of which depends on only a few of many parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from cockpit_gaze.rig import Array

MAX_STEPS = 30
SOFT_MEDIANS, OUTLIER_MEDIANS = 2.5, 4.0  # the latter is 4.7 standard deviations of Gaussian noise
FINEST_PX = 0.08  # a median error below this does not tighten the test for outliers
PRIOR_PX = 0.2  # the corner error against which priors are weighed


@dataclass(frozen=True, eq=False)
class ReprojectionProblem:
    predict: Callable[[Array], Array]  # each corner's pixel, from a row of its own parameters
    columns: Array  # for each corner, the places of its own parameters
    pixels: Array
    cameras: Array  # for each corner, the number of its camera,
    views: Array  # and of its picture
    prior_means: Array  # the parameters' prior means,
    sds: Array  # and standard deviations

    def residuals_px(self, values: Array) -> Array:
        return self.predict(values[self.columns]) - self.pixels


@dataclass(frozen=True, eq=False)
class RobustFit:
    values: Array
    errors_px: Array  # of every corner
    kept: Array  # whether each corner took part
    variance_px2: float  # of a coordinate of a kept corner
    covariance: Array  # of the leading parameters


def rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def robust_fit(problem: ReprojectionProblem, start: Array, leading: int) -> RobustFit:
    """Far corners first count for less. Then those, and pictures that are mostly of those, are left out."""
    values, scale_px = start, np.full(len(problem.pixels), np.inf)
    for _ in range(8):
        before_px, scale_px = scale_px, SOFT_MEDIANS * _medians_px(problem, values)
        if (scale_px > 0.8 * before_px).all():
            break
        values = _levenberg_marquardt(problem, values, np.ones(len(scale_px)), scale_px, 1e-3)
    kept = np.linalg.norm(problem.residuals_px(values), axis=1) < OUTLIER_MEDIANS * _medians_px(problem, values)
    kept &= (np.bincount(problem.views, kept) > np.bincount(problem.views) / 2)[problem.views]
    values = _levenberg_marquardt(problem, values, kept, np.inf, 1e-6)
    errors_px = np.linalg.norm(problem.residuals_px(values), axis=1)
    variance = max((errors_px[kept] ** 2).sum() / max(2 * kept.sum() - len(values), 1), FINEST_PX**2 / 2)
    covariance = _solved(_normal_equations(problem, values, kept)[0], np.eye(len(values), leading), 1e-14)[:leading]
    return RobustFit(values, errors_px, kept, variance, variance * covariance)


def rotated(rotation_vectors: Array, points: Array) -> Array:
    """(N, 3) points, turned by one rotation vector or each by its own."""
    moved: Array = Rotation.from_rotvec(rotation_vectors).apply(points)
    return moved


def propagate_covariance(function: Callable[[Array], Array], values: Array, covariance: Array) -> Array:
    """The (N, 3, 3) covariances of the (N, 3) vectors that a function gives, to first order."""
    steps = 1e-6 * np.eye(len(values))
    jacobian = np.array([function(values + step) - function(values - step) for step in steps]) / 2e-6
    covariances: Array = np.einsum("inx,ij,jny->nxy", jacobian, covariance, jacobian)
    return covariances


def _medians_px(problem: ReprojectionProblem, values: Array) -> Array:
    """For each corner, the median error of its camera, since one camera may be much sharper than another."""
    errors_px = np.linalg.norm(problem.residuals_px(values), axis=1)
    cameras, places = np.unique(problem.cameras, return_inverse=True)
    return np.array([max(np.median(errors_px[problem.cameras == each]), FINEST_PX) for each in cameras])[places]


def _levenberg_marquardt(
    problem: ReprojectionProblem, values: Array, counts: Array, scale_px: Array | float, until: float
) -> Array:
    """Levenberg-Marquardt under Cauchy's loss, which an infinite scale makes the square.

    `scipy.optimize.least_squares` has no sparse direct solver. On three cameras' bundle it is as accurate, but takes
    five times as long, with "trf" (9.9 s against 1.9 s) as with "lm" (8.8 s).
    """
    scale = np.minimum(scale_px, 1e6) ** 2

    def cost(values: Array) -> tuple[float, Array]:
        squares = (problem.residuals_px(values) ** 2).sum(axis=1) / scale
        prior = ((PRIOR_PX * (values - problem.prior_means) / problem.sds) ** 2).sum()
        return float((counts * scale * np.log1p(squares)).sum() + prior), counts / (1 + squares)

    (best, weights), damping = cost(values), 1e-6
    for _ in range(MAX_STEPS):
        matrix, gradient = _normal_equations(problem, values, weights)
        while not (reached := cost(trial := values - _solved(matrix, gradient[:, None], damping)[:, 0]))[0] < best:
            if (damping := damping * 10) > 1e3:
                return values
        before, (best, weights), values, damping = best, reached, trial, damping / 30
        if before - best < until * best:
            break
    return values


def _normal_equations(problem: ReprojectionProblem, values: Array, weights: Array) -> tuple[Any, Array]:
    own = np.asfortranarray(values[problem.columns])
    pixels, roots = problem.predict(own), np.sqrt(weights.astype(float))[:, None]
    derivatives = np.empty((len(own), 2, own.shape[1]))
    for place, column in enumerate(own.T):
        column += (step := 1e-7 * (1 + np.abs(column)))
        derivatives[..., place] = roots * (problem.predict(own) - pixels) / step[:, None]
        column -= step
    starts = np.arange(0, derivatives.size + 1, own.shape[1])
    places = np.repeat(problem.columns, 2, axis=0).ravel()
    jacobian = sparse.csr_array((derivatives.ravel(), places, starts), shape=(2 * len(own), len(values)))
    precision = (PRIOR_PX / problem.sds) ** 2
    gradient = jacobian.T @ (roots * (pixels - problem.pixels)).ravel() + precision * (values - problem.prior_means)
    return jacobian.T @ jacobian + sparse.diags_array(precision), gradient


def _solved(matrix: Any, sides: Array, damping: float) -> Array:
    scale = sparse.diags_array(matrix.diagonal() ** -0.5)
    balanced = scale @ matrix @ scale + damping * sparse.eye_array(len(sides))
    solution: Array = scale @ splu(balanced.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(scale @ sides)
    return solution
