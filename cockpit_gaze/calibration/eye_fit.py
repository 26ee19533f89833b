"""Fits a person's eye model to their glints, by Gauss-Newton from the average eye.

A spherical cornea is fitted first. An aspheric one, and then spectacles, are kept if the data give evidence for them.
SciPy's `least_squares` took twice as long or more on simulated people, and fitted spectacles worse: here the noise is
estimated again at each step, and the last Jacobian serves the cross-validation and the choice of model too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from cockpit_gaze.calibration.samples import OUTLIER_SDS, CalibrationSample, sample_weights
from cockpit_gaze.gazenet import EyeModel, EyeRays
from cockpit_gaze.gazenet.eye_model import AVERAGE_EYES
from cockpit_gaze.gazenet.spectacles import Spectacles
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.tracking.profile import GlintProfile

# The standard deviation of each of the model's numbers among people.
SPHERE = {
    "cornea_radius_mm": 0.3,
    "depths_mm": 0.5,
    "kappas_deg": 2.5,
    "pupil_drifts_deg": 0.4,
    "twist": 0.7,
    "counter_roll": 0.3,
}
ASPHERE = {"asphericity": 0.25, "toricities_mm": 0.06}
LENSES = {
    "power_d": 3.0,
    "imbalance_d": 0.3,
    "cylinders_d": 0.2,
    "base_curve_d": 1.5,
    "distance_mm": 2.5,
    "centre_mm": 3.0,
    "tilt_deg": 4.0,
    "wrap_deg": 3.0,
    "half_size_mm": 2.5,
}
MAX_PRIORS = 6.0  # no eye is further out, and the model is not valid there
CAMERA_PRIOR_DEG = 0.2
GLINT_SHARE = 0.3  # the glints of one crop share much of their error
LEAST_NOISE = 0.3  # of the iris network's standard deviations, since a flexible fit leaves too small residuals
MIN_LOG_EVIDENCE = 3.0  # for a larger model, which takes longer to solve: twenty to one
TRIED_POWERS_D = -8.0, -5.0, -2.5, 1.5, 4.0
HOPELESS_COST = 1.3  # of the best tried power, to the cost without lenses
MAX_LENS_VARIANCE = 3.0  # in priors; lenses that nobody wears are imitating errors in the rig file
STEP_SHARES = 1.0, 0.5, 0.2
ITERATIONS, REWEIGHTINGS, DIFFERENCE = 3, 5, 1e-3


@dataclass(frozen=True, eq=False)
class _Fit:
    """A model, with a linearisation near it. The unknowns are in units of their priors, and the cameras' come first."""

    priors: Mapping[str, float]
    unknowns: Array
    residuals: Array  # (rows, 3), in units of their standard deviations
    certainties: Array  # by row, from 0 to 1: less where the model cannot tell if a ray meets a lens
    jacobian: Array  # (rows, 3, unknowns)


class EyeFit:
    """A row for each pupil and limbus, which should point at the target, and for each glint, which should fit."""

    def __init__(self, rig: Rig, samples: Sequence[CalibrationSample]) -> None:
        self._lamps_mm, self._cameras = rig.lamps, [camera.name for camera in rig.cameras]
        numbers = np.array([number for number, sample in enumerate(samples) if sample.gaze.rays])
        self._rays = _stacked([sample.gaze.rays for sample in samples if sample.gaze.rays])
        self._targets_mm = np.array([samples[number].target_mm for number in numbers])
        axis_weights, glint_weights = AVERAGE_EYES.solve(self._rays, self._lamps_mm).weights, self._rays.glint_weights
        self._seen = axis_weights > 0, glint_weights > 0
        self._precisions = np.sqrt(np.r_[axis_weights[self._seen[0]], glint_weights[self._seen[1]]])[:, None]
        frames, views = np.hstack([seen.nonzero()[:2] for seen in self._seen])
        self._samples, self._of_glints = numbers[frames], np.arange(len(frames)) >= self._seen[0].sum()
        self._row_weights = sample_weights(samples)[self._samples] * np.where(self._of_glints, GLINT_SHARE, 1)
        names = [
            samples[sample].head.observations[view].camera.name
            for sample, view in zip(self._samples, views, strict=True)
        ]
        by_camera = np.equal.outer(names, self._cameras) * ~self._of_glints[:, None] * self._precisions
        self._by_camera = np.kron(by_camera[:, None], CAMERA_PRIOR_DEG * np.eye(3))

        self._fit = self._gauss_newton(self._evaluated(SPHERE, np.zeros(self._by_camera.shape[-1])), ITERATIONS)
        aspheric = self._gauss_newton(self._evaluated(SPHERE | ASPHERE, self._fit.unknowns), ITERATIONS - 1)
        spectacled = self._with_spectacles(aspheric)
        for larger in filter(None, (aspheric, spectacled)):
            self._fit = larger if self._evidence(larger, self._fit) > MIN_LOG_EVIDENCE else self._fit

    def profile(self, chosen_samples: Array) -> GlintProfile:
        """The fit to the samples that a mask chooses. It reuses the last linearisation, so choose most of them."""
        change = self._solved(self._fit, chosen_samples[self._samples]) - self._solved(self._fit)
        unknowns = (self._fit.unknowns + change).clip(-MAX_PRIORS, MAX_PRIORS)
        shifts_deg = (CAMERA_PRIOR_DEG * unknowns[: self._by_camera.shape[-1]]).reshape(-1, 3).tolist()
        return GlintProfile(
            eyes=self._model(self._fit.priors, unknowns),
            lamps_mm=self._lamps_mm.tolist(),
            camera_shifts_deg=dict(zip(self._cameras, shifts_deg, strict=True)),
        )

    def _with_spectacles(self, bare: _Fit) -> _Fit | None:
        """Most of a lens's effect passes for smaller or larger eyes, so a descent from no power would not find it.

        Each of several powers is tried with the eyes that would look the same through it. None if no likely lens fits.
        """
        priors, noise, trials = {**bare.priors, **LENSES}, self._noise(bare.residuals), []
        count = len(bare.unknowns)
        for power_d in TRIED_POWERS_D:
            trial = self._evaluated(priors, np.r_[bare.unknowns, power_d / LENSES["power_d"]], bare.jacobian)
            for _ in range(2):
                unknowns = self._solved(replace(trial, unknowns=trial.unknowns[:count]))
                trial = self._evaluated(priors, np.r_[unknowns, trial.unknowns[count:]], bare.jacobian)
            trials.append(trial)
        best = min(trials, key=lambda each: self._cost(each, noise))
        if self._cost(best, noise) > HOPELESS_COST * self._cost(bare, noise):
            return None
        best = self._gauss_newton(best, ITERATIONS)
        return best if np.mean(best.unknowns[count:] ** 2) < MAX_LENS_VARIANCE else None

    def _evaluated(self, priors: Mapping[str, float], unknowns: Array, jacobian: Array | None = None) -> _Fit:
        """The model's residuals with these unknowns. Unknowns that are left out at the end are zero."""
        cameras = self._by_camera.shape[-1]
        unknowns = np.pad(unknowns, (0, cameras + sum(_USUAL[name].size for name in priors) - len(unknowns)))
        axes, (of_axes, of_glints) = self._model(priors, unknowns).solve(self._rays, self._lamps_mm), self._seen
        errors_deg = np.degrees(axes.visual - unit(self._targets_mm[:, None, None, None] - axes.starts_mm))
        residuals = np.r_[errors_deg[of_axes], axes.glint_residuals_mm[of_glints]] * self._precisions
        certainties = np.r_[axes.weights[of_axes], axes.glint_weights[of_glints]] / self._precisions[:, 0] ** 2
        residuals += self._by_camera @ unknowns[:cameras]
        return _Fit(
            priors, unknowns, residuals, np.minimum(certainties, 1), self._by_camera if jacobian is None else jacobian
        )

    def _gauss_newton(self, fit: _Fit, iterations: int) -> _Fit:
        """A step that would raise the cost is shortened."""
        for _ in range(iterations):
            differences = DIFFERENCE * np.eye(len(fit.unknowns))[self._by_camera.shape[-1] :]
            columns = [
                (self._evaluated(fit.priors, fit.unknowns + each).residuals - fit.residuals) / DIFFERENCE
                for each in differences
            ]
            fit = replace(fit, jacobian=np.dstack([self._by_camera, *columns]))
            step, noise = self._solved(fit) - fit.unknowns, self._noise(fit.residuals)
            trials = (self._evaluated(fit.priors, fit.unknowns + share * step, fit.jacobian) for share in STEP_SHARES)
            fit = next((each for each in trials if self._cost(each, noise) < self._cost(fit, noise)), fit)
        return fit

    def _solved(self, fit: _Fit, chosen_rows: Array | bool = True) -> Array:
        """Rows are reweighted in turn, so that one in which the person looked elsewhere counts for little."""
        residuals, targets = fit.residuals, fit.jacobian @ fit.unknowns - fit.residuals
        for _ in range(REWEIGHTINGS):
            weights = chosen_rows * fit.certainties * self._weights(residuals, self._noise(residuals))
            right_side = np.tensordot(weights[:, None] * targets, fit.jacobian, 2)
            information = _information(fit.jacobian, weights)
            unknowns: Array = np.linalg.solve(information, right_side).clip(-MAX_PRIORS, MAX_PRIORS)
            residuals = fit.jacobian @ unknowns - targets
        return unknowns

    def _noise(self, residuals: Array) -> Array:
        """By row, from the median among its kind, as for a Rayleigh distribution."""
        lengths = np.linalg.norm(residuals, axis=1)
        axes, glints = (np.median(lengths[kind]) / 1.18 for kind in (~self._of_glints, self._of_glints))
        noise: Array = np.maximum(np.where(self._of_glints, glints, axes), LEAST_NOISE)
        return noise

    def _weights(self, residuals: Array, noise: Array) -> Array:
        excess = np.linalg.norm(residuals, axis=1) / noise / OUTLIER_SDS
        weights: Array = self._row_weights / noise**2 / (1 + excess**4)
        return weights

    def _cost(self, fit: _Fit, noise: Array) -> float:
        """The negative logarithm of the posterior, with the loss that `_weights` minimises."""
        losses = OUTLIER_SDS**2 * np.arctan((np.linalg.norm(fit.residuals, axis=1) / noise / OUTLIER_SDS) ** 2)
        return float(self._row_weights @ losses + fit.unknowns @ fit.unknowns) / 2

    def _evidence(self, larger: _Fit, smaller: _Fit) -> float:
        """The logarithm of the Bayes factor for the larger model, in Laplace's approximation."""
        noise, costs = self._noise(larger.residuals), []
        for fit in smaller, larger:
            information = _information(fit.jacobian, fit.certainties * self._weights(fit.residuals, noise))
            costs.append(self._cost(fit, noise) + float(np.linalg.slogdet(information)[1]) / 2)
        return costs[0] - costs[1]

    def _model(self, priors: Mapping[str, float], unknowns: Array) -> EyeModel:
        values: dict[str, Any] = {}
        rest = unknowns[self._by_camera.shape[-1] :]
        for name, prior in priors.items():
            usual = _USUAL[name]
            values[name], rest = (usual + prior * rest[: usual.size].reshape(usual.shape)).tolist(), rest[usual.size :]
        lenses = {name: values.pop(name) for name in LENSES if name in values}
        return EyeModel(**values, spectacles=Spectacles(**lenses) if lenses else None)


_USUAL = {name: np.array(value, float) for part in (AVERAGE_EYES, Spectacles()) for name, value in part}


def _information(jacobian: Array, weights: Array) -> Array:
    weighted = (jacobian * np.sqrt(weights)[:, None, None]).reshape(-1, jacobian.shape[-1])
    information: Array = weighted.T @ weighted + np.eye(jacobian.shape[-1])
    return information


def _stacked(frames: Sequence[EyeRays]) -> EyeRays:
    """A frame with one view gets a copy of it that weighs nothing."""
    columns = {}
    for name in (field.name for field in fields(EyeRays)):
        values = [getattr(rays, name) for rays in frames]
        if name not in ("corneas_mm", "optical_axes", "rig_from_head"):
            values = [np.concatenate([each, each * (not name.endswith("weights"))])[:2] for each in values]
        columns[name] = np.array(values)
    return EyeRays(**columns)
