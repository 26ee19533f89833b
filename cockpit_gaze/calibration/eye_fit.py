"""Fits a person's eye model to their glints, by Gauss-Newton from the average eye.

A spherical cornea is fitted first. An aspheric one, and then spectacles, are kept if the looks give evidence for them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from cockpit_gaze.calibration.looks import OUTLIER_SPREADS, Look, shares
from cockpit_gaze.gazenet import EyeModel, EyeRays
from cockpit_gaze.gazenet.spectacles import Spectacles
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.tracking.fusion import AVERAGE_EYES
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
    "distance_mm": 2.0,
    "centre_mm": 3.0,
    "tilt_deg": 4.0,
    "wrap_deg": 3.0,
}
MAX_PRIORS = 6.0  # no eye is further out, and the model is not valid there
CAMERA_PRIOR_DEG = 0.2
GLINT_SHARE = 0.3  # the glints of one close-up share much of their error
LEAST_NOISE = 0.3  # of the spreads that the iris network gives, since a flexible fit leaves residuals too small
MIN_LOG_EVIDENCE = 3.0  # for a larger model, which takes longer to solve: twenty to one
ITERATIONS, REWEIGHTINGS, NUDGE = 3, 5, 1e-3


@dataclass(frozen=True, eq=False)
class _Fit:
    """A model, linearised near its optimum. The unknowns are in units of their priors, and the cameras' come first."""

    priors: Mapping[str, float]
    unknowns: Array
    jacobian: Array  # (rows, 3, unknowns)
    targets: Array  # (rows, 3): what the Jacobian times the unknowns should give


class EyeFit:
    """A row for each pupil and limbus, which should point at the target, and for each glint, which should fit."""

    def __init__(self, rig: Rig, looks: Sequence[Look]) -> None:
        self._lamps_mm, self._cameras = rig.lamps, [camera.name for camera in rig.cameras]
        numbers = np.array([number for number, look in enumerate(looks) if look.gaze.rays])
        self._rays = _stacked([look.gaze.rays for look in looks if look.gaze.rays])
        self._targets_mm = np.array([looks[number].target_mm for number in numbers])
        axis_weights, glint_weights = AVERAGE_EYES.solve(self._rays, self._lamps_mm).weights, self._rays.glint_weights
        self._seen = axis_weights > 0, glint_weights > 0
        self._firmness = np.sqrt(np.r_[axis_weights[self._seen[0]], glint_weights[self._seen[1]]])[:, None]
        frames, views = np.hstack([seen.nonzero()[:2] for seen in self._seen])
        self._looks, self._of_glints = numbers[frames], np.arange(len(frames)) >= self._seen[0].sum()
        self._shares = shares(looks)[self._looks] * np.where(self._of_glints, GLINT_SHARE, 1)
        names = [looks[look].head.sightings[view].camera.name for look, view in zip(self._looks, views, strict=True)]
        by_camera = np.equal.outer(names, self._cameras) * ~self._of_glints[:, None] * self._firmness
        self._by_camera = np.kron(by_camera[:, None], CAMERA_PRIOR_DEG * np.eye(3))

        self._fit = self._fitted(SPHERE, np.zeros(self._by_camera.shape[-1]))
        for more in ASPHERE, LENSES:
            larger = self._fitted({**self._fit.priors, **more}, self._fit.unknowns, iterations=1)
            if self._evidence_for(larger) > 0:
                larger = self._fitted(larger.priors, larger.unknowns, ITERATIONS - 1)
                self._fit = larger if self._evidence_for(larger) > MIN_LOG_EVIDENCE else self._fit

    def profile(self, chosen_looks: Array) -> GlintProfile:
        """From the last linearisation, which holds for any large part of the looks."""
        unknowns = self._solved(self._fit, chosen_looks[self._looks])
        shifts_deg = (CAMERA_PRIOR_DEG * unknowns[: self._by_camera.shape[-1]]).reshape(-1, 3).tolist()
        return GlintProfile(
            eyes=self._model(self._fit.priors, unknowns),
            lamps_mm=self._lamps_mm.tolist(),
            camera_shifts_deg=dict(zip(self._cameras, shifts_deg, strict=True)),
        )

    def _fitted(self, priors: Mapping[str, float], start: Array, iterations: int = ITERATIONS) -> _Fit:
        cameras = self._by_camera.shape[-1]
        count = cameras + sum(np.size(_USUAL[name]) for name in priors)
        unknowns = np.pad(start, (0, count - len(start)))
        for _ in range(iterations):
            residuals = self._residuals(priors, unknowns)
            nudged = [self._residuals(priors, unknowns + NUDGE * step) for step in np.eye(count)[cameras:]]
            own = (np.stack(nudged, axis=-1) - residuals[..., None]) / NUDGE
            jacobian, targets = np.dstack([self._by_camera, own]), own @ unknowns[cameras:] - residuals
            unknowns = self._solved(_Fit(priors, unknowns, jacobian, targets), np.ones(len(targets), bool))
        return _Fit(priors, unknowns, jacobian, targets)

    def _solved(self, fit: _Fit, chosen_rows: Array) -> Array:
        """Rows are reweighted in turn, so that one in which the person looked elsewhere counts for little."""
        unknowns = fit.unknowns
        for _ in range(REWEIGHTINGS):
            residuals = fit.targets - fit.jacobian @ unknowns
            trust = chosen_rows * self._trust(residuals, self._noise(residuals))
            pull = np.tensordot(trust[:, None] * fit.targets, fit.jacobian, 2)
            unknowns = np.linalg.solve(_information(fit.jacobian, trust), pull).clip(-MAX_PRIORS, MAX_PRIORS)
        return unknowns

    def _noise(self, residuals: Array) -> Array:
        """By row, from the median among its kind, as for a Rayleigh distribution."""
        lengths = np.linalg.norm(residuals, axis=1)
        axes, glints = (np.median(lengths[kind]) / 1.18 for kind in (~self._of_glints, self._of_glints))
        return np.maximum(np.where(self._of_glints, glints, axes), LEAST_NOISE)

    def _trust(self, residuals: Array, noise: Array) -> Array:
        trust: Array = (
            self._shares / noise**2 / (1 + (np.linalg.norm(residuals, axis=1) / noise / OUTLIER_SPREADS) ** 4)
        )
        return trust

    def _evidence_for(self, larger: _Fit) -> float:
        """The logarithm of its Bayes factor against the fit so far."""
        noise = self._noise(larger.targets - larger.jacobian @ larger.unknowns)
        return self._log_evidence(larger, noise) - self._log_evidence(self._fit, noise)

    def _log_evidence(self, fit: _Fit, noise: Array) -> float:
        """Laplace's approximation, with the loss that `_trust` minimises."""
        cameras = self._by_camera.shape[-1]
        residuals = self._residuals(fit.priors, fit.unknowns) + self._by_camera @ fit.unknowns[:cameras]
        losses = OUTLIER_SPREADS**2 * np.arctan((np.linalg.norm(residuals, axis=1) / noise / OUTLIER_SPREADS) ** 2)
        volume = np.linalg.slogdet(_information(fit.jacobian, self._trust(residuals, noise)))[1]
        return -float(self._shares @ losses + fit.unknowns @ fit.unknowns + volume) / 2

    def _residuals(self, priors: Mapping[str, float], unknowns: Array) -> Array:
        """(rows, 3), in units of their spreads, and without the cameras' shifts."""
        axes = self._model(priors, unknowns).solve(self._rays, self._lamps_mm)
        errors_deg = np.degrees(axes.visual - unit(self._targets_mm[:, None, None, None] - axes.starts_mm))
        residuals: Array = np.r_[errors_deg[self._seen[0]], axes.glint_residuals_mm[self._seen[1]]] * self._firmness
        return residuals

    def _model(self, priors: Mapping[str, float], unknowns: Array) -> EyeModel:
        values: dict[str, Any] = {}
        rest = unknowns[self._by_camera.shape[-1] :]
        for name, prior in priors.items():
            usual = _USUAL[name]
            values[name], rest = (usual + prior * rest[: usual.size].reshape(usual.shape)).tolist(), rest[usual.size :]
        lenses = {name: values.pop(name) for name in LENSES if name in values}
        return EyeModel(**values, spectacles=Spectacles(**lenses) if lenses else None)


_USUAL = {name: np.array(value, float) for part in (AVERAGE_EYES, Spectacles()) for name, value in part}


def _information(jacobian: Array, trust: Array) -> Array:
    weighted = (jacobian * np.sqrt(trust)[:, None, None]).reshape(-1, jacobian.shape[-1])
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
