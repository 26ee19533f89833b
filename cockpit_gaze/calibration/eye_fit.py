"""Fits a person's eye model to their glints, by Gauss-Newton from the average eye."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from cockpit_gaze.calibration.looks import Look, robust_fit, shares
from cockpit_gaze.gazenet import EyeModel, EyeRays
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.tracking.fusion import AVERAGE_EYES
from cockpit_gaze.tracking.profile import GlintProfile

# How far each of the model's numbers may be expected to lie from the average.
PRIORS = {
    "cornea_radius_mm": 0.3,
    "depths_mm": 0.5,
    "kappas_deg": 2.5,
    "pupil_drifts_deg": 0.4,
    "twist": 0.7,
    "counter_roll": 0.3,
}
MAX_PRIORS = 6.0  # no eye is further out, and the model is not valid there
CAMERA_PRIOR_DEG = 0.2
LEAST_NOISE = 0.3
ITERATIONS, NUDGE = 3, 1e-3
_AVERAGE = {name: np.array(getattr(AVERAGE_EYES, name), float) for name in PRIORS}
_ENDS = np.cumsum([values.size for values in _AVERAGE.values()])


class EyeFit:
    """One row for each pupil and limbus of each look. The unknowns are in units of their priors."""

    def __init__(self, rig: Rig, looks: Sequence[Look]) -> None:
        self._lamps_mm, self._cameras = rig.lamps, [camera.name for camera in rig.cameras]
        numbers = np.array([number for number, look in enumerate(looks) if look.gaze.rays])
        self._rays = _stacked([look.gaze.rays for look in looks if look.gaze.rays])
        self._targets_mm = np.array([looks[number].target_mm for number in numbers])
        weights = AVERAGE_EYES.solve(self._rays, self._lamps_mm).weights
        self._seen = weights > 0
        frames, views, _, _ = self._seen.nonzero()
        self._looks, self._spreads_deg = numbers[frames], weights[self._seen] ** -0.5
        self._shares = shares(looks)[self._looks]
        names = [looks[look].head.sightings[view].camera.name for look, view in zip(self._looks, views, strict=True)]
        by_camera = np.kron(np.equal.outer(names, self._cameras)[:, None], CAMERA_PRIOR_DEG * np.eye(3))
        unknowns = np.zeros(_ENDS[-1])
        for _ in range(ITERATIONS):
            errors_deg = self._errors_deg(unknowns)
            nudged_deg = [self._errors_deg(unknowns + NUDGE * step) - errors_deg for step in np.eye(len(unknowns))]
            slopes = np.stack(nudged_deg, axis=-1) / NUDGE
            self._inputs, self._misses_deg = np.dstack([slopes, by_camera]), (slopes @ unknowns - errors_deg)[..., None]
            unknowns = self._solved(np.ones(len(looks), bool))[: len(unknowns)]

    def profile(self, chosen_looks: Array) -> GlintProfile:
        """From the last linearisation, which holds for any large part of the looks."""
        unknowns, cameras = np.split(self._solved(chosen_looks), [_ENDS[-1]])
        shifts_deg = (CAMERA_PRIOR_DEG * cameras).reshape(-1, 3).tolist()
        by_camera = dict(zip(self._cameras, shifts_deg, strict=True))
        return GlintProfile(eyes=_model(unknowns), lamps_mm=self._lamps_mm.tolist(), camera_shifts_deg=by_camera)

    def _solved(self, chosen_looks: Array) -> Array:
        rows = chosen_looks[self._looks]
        inputs, misses_deg, priors = self._inputs[rows], self._misses_deg[rows], np.ones(self._inputs.shape[-1])
        unknowns = robust_fit(inputs, misses_deg, self._spreads_deg[rows], self._shares[rows], priors, LEAST_NOISE)
        return unknowns[:, 0].clip(-MAX_PRIORS, MAX_PRIORS)

    def _errors_deg(self, unknowns: Array) -> Array:
        axes = _model(unknowns).solve(self._rays, self._lamps_mm)
        wanted = unit(self._targets_mm[:, None, None] - axes.corneas_mm)
        errors_deg: Array = np.degrees(axes.visual - wanted[..., None, :])[self._seen]
        return errors_deg


def _model(unknowns: Array) -> EyeModel:
    parts = zip(_AVERAGE.items(), np.split(unknowns, _ENDS[:-1]), strict=True)
    return EyeModel(
        **{name: (usual + PRIORS[name] * part.reshape(usual.shape)).tolist() for (name, usual), part in parts}
    )


def _stacked(frames: Sequence[EyeRays]) -> EyeRays:
    """A frame with one view gets a copy of it that weighs nothing."""
    columns = {}
    for name in (field.name for field in fields(EyeRays)):
        values = [getattr(rays, name) for rays in frames]
        if name not in ("corneas_mm", "rig_from_head"):
            values = [np.concatenate([each, each * (not name.endswith("weights"))])[:2] for each in values]
        columns[name] = np.array(values)
    return EyeRays(**columns)
