"""Refuses faulty cameras, and targets that were not shown. A fit would bend to them, and report a small error."""

from collections.abc import Mapping, Sequence

import numpy as np

from cockpit_gaze.api import Cause
from cockpit_gaze.calibration.extrinsics_check import MIRRORED, is_reversed, lasting_warnings
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.tracking import TrackingResult

MAX_ERROR_DEG = 15.0
MAX_ERROR_SHARE = 0.85  # of the error made by guessing the targets' middle
MAX_GLINT_OFFSET_DEG = 6.0  # before the fit; four times what eyes differ by
MAX_REJECTED_SHARE = 0.3
FRAME_OFFSETS = (-3, -2, -1, 1, 2, 3)  # by which targets.csv may be numbered wrongly
OFFSET_ERROR_SHARE = 0.5


class TargetError(GazeError):
    """The advice is for a recording. A live calibration has its own for the same `cause`."""

    def __init__(self, cause: str, lead: str = "") -> None:
        super().__init__(f"{cause}; {lead}check the frame numbers and pixels in targets.csv, and the rig")
        self.cause = cause


def check_cameras(results: Sequence[TrackingResult], samples: Sequence[CalibrationSample]) -> None:
    for warning in lasting_warnings(results):
        if warning.cause != Cause.OUTSIDE_SEAT or not samples:
            raise GazeError(warning.text)


def check_sides(samples: Sequence[CalibrationSample]) -> None:
    if is_reversed(samples, axis=0):
        raise GazeError(f"{MIRRORED}. If it is not mirrored, the screens or their pixels are in the wrong order")
    if is_reversed(samples, axis=1):
        raise TargetError("the gaze goes down for targets that are higher", "pixels count from the top; ")


def check_order(samples: Mapping[int, CalibrationSample]) -> None:
    """`samples` are by frame. On a regular grid, targets that are one frame out look much like a bias."""

    def scatter_deg(offset: int) -> float:
        pairs = [(each, samples[frame + offset]) for frame, each in samples.items() if frame + offset in samples]
        if 2 * len(pairs) <= len(samples):
            return np.inf
        residuals = np.array(
            [own.gaze.direction - unit(other.target_mm - own.head.eye_position_mm) for own, other in pairs]
        )
        return float(np.degrees(np.linalg.norm(residuals - residuals.mean(axis=0), axis=1).mean()))

    # Where a target lasts for many frames, eyes that lag behind it are normal, and those frames are left out later.
    if len(samples) < 3 * len({sample.target for sample in samples.values()}):
        offset = min(FRAME_OFFSETS, key=scatter_deg)
        if scatter_deg(offset) < OFFSET_ERROR_SHARE * scatter_deg(0):
            raise GazeError(
                f"the gaze in each frame fits the target of frame {offset:+} far better than its own;"
                " the frames in targets.csv count from 0"
            )


def check_fit(samples: Sequence[CalibrationSample], error_deg: float) -> None:
    """`error_deg` is the median on targets that were left out of the fit."""
    middle = np.mean([sample.direction for sample in samples], axis=0)
    scatter_deg = np.median([angle_between_deg(sample.direction, middle) for sample in samples])
    if error_deg > min(MAX_ERROR_SHARE * scatter_deg, MAX_ERROR_DEG):
        raise TargetError(
            f"the gaze does not follow the targets: it is off by {error_deg:.1f}° after the fit, and they spread over"
            f" {scatter_deg:.1f}°",
            "spread them over the screens, and ",
        )
    offsets_deg = [sample.error_deg for sample in samples if sample.gaze.rays]
    if 2 * len(offsets_deg) > len(samples) and (offset_deg := np.median(offsets_deg)) > MAX_GLINT_OFFSET_DEG:
        raise TargetError(
            f"the glints put the gaze {offset_deg:.1f}° from the targets, more than a person's eyes can explain"
        )


def check_rejections(rejected: int, targets: int) -> None:
    if rejected > MAX_REJECTED_SHARE * targets:
        raise TargetError(f"{rejected} of {targets} targets were not looked at", "record again, or ")
