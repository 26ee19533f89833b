"""Fits the hybrid's errors, as a linear function of pose, gaze and the network's last features."""

from collections.abc import Sequence

import numpy as np

from cockpit_gaze.calibration.looks import Look, robust_fit, shares
from cockpit_gaze.gazenet.reader import FEATURES
from cockpit_gaze.rig import Angles, Array, Rig
from cockpit_gaze.tracking.profile import TERMS, HybridProfile, terms

# How far each of the profile's terms, and a camera, may be expected to shift the gaze, from what it usually does.
PRIOR_DEG = np.r_[10.0, 4.0, 4.0, 2.5, 2.5, 2.0, 2.0, 0.05, 0.05, np.full(FEATURES, 4.0)]
USUAL_DEG = 0.15 * np.eye(TERMS, 2, -7)  # the landmarks' own opinion is worth this much
CAMERA_PRIOR_DEG = 0.7
LEAST_NOISE = 0.5  # of the hybrid's spread, which counts what calibration removes


class HybridFit:
    """One row for each reading of each look."""

    def __init__(self, rig: Rig, looks: Sequence[Look]) -> None:
        self._cameras = [camera.name for camera in rig.cameras]
        rows = []
        for number, (look, share) in enumerate(zip(looks, shares(looks), strict=True)):
            for reading in look.gaze.readings:
                wanted = Angles.of_direction(reading.frontal_from_rig @ look.direction)
                own = terms(reading)
                inputs = np.r_[own, [name == reading.sighting.camera.name for name in self._cameras]]
                miss_deg = wanted.yaw_deg - reading.gaze.yaw_deg, wanted.pitch_deg - reading.gaze.pitch_deg
                rows.append((number, [inputs], [miss_deg - own @ USUAL_DEG], reading.spread_deg, share))
        self._looks, *self._columns = map(np.array, zip(*rows, strict=True))

    def profile(self, chosen_looks: Array) -> HybridProfile:
        inputs, misses_deg, spreads_deg, row_shares = (column[chosen_looks[self._looks]] for column in self._columns)
        priors = np.r_[PRIOR_DEG, np.full(len(self._cameras), CAMERA_PRIOR_DEG)]
        shifts = robust_fit(inputs, misses_deg, spreads_deg, row_shares, priors, LEAST_NOISE).clip(-179, 179)
        by_camera = dict(zip(self._cameras, shifts[TERMS:].tolist(), strict=True))
        return HybridProfile(shifts_deg=(shifts[:TERMS] + USUAL_DEG).tolist(), camera_shifts_deg=by_camera)
