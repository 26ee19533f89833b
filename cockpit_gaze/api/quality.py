"""How well a gaze holds on a target: accuracy, precision and data loss."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np

from cockpit_gaze.rig.geometry import Angles, Array, angle_between_deg

LOST = math.nan, math.nan


def gaze_offset_deg(direction: Array, true_direction: Array) -> tuple[float, float]:
    """To the right of and above the true direction. Its length is the angle between the two."""
    right, up, _ = (direction @ Angles.of_direction(true_direction).rotation()).tolist()
    angle_deg, bearing = angle_between_deg(direction, true_direction), math.atan2(up, right)
    return angle_deg * math.cos(bearing), angle_deg * math.sin(bearing)


@dataclass(frozen=True)
class Quality:
    """`Quality` in `gaze.proto` says what each means. None where there were too few samples."""

    accuracy_deg: float | None
    precision_rms_deg: float | None
    precision_sd_deg: float | None
    data_loss: float

    @classmethod
    def of(cls, offsets_deg: Sequence[tuple[float, float]]) -> Self:
        """One offset for each sample that was expected, in order, with `LOST` where there was none."""
        offsets = np.array(offsets_deg).reshape(-1, 2)
        seen = offsets[np.isfinite(offsets[:, 0])]
        steps = (np.diff(offsets, axis=0) ** 2).sum(axis=1)
        return cls(
            math.hypot(*seen.mean(axis=0)) if len(seen) else None,
            math.sqrt(np.nanmean(steps)) if np.isfinite(steps).any() else None,
            math.sqrt(seen.var(axis=0, ddof=1).sum()) if len(seen) > 1 else None,
            1 - len(seen) / len(offsets) if len(offsets) else 1.0,
        )

    @classmethod
    def mean(cls, each: Sequence["Quality"]) -> Self:
        return cls(
            _mean(one.accuracy_deg for one in each),
            _mean(one.precision_rms_deg for one in each),
            _mean(one.precision_sd_deg for one in each),
            fmean(one.data_loss for one in each),
        )

    def __str__(self) -> str:
        angles = {"accuracy": self.accuracy_deg, "precision": self.precision_rms_deg}
        known = (f"{name} {value:.2f}°" for name, value in angles.items() if value is not None)
        return ", ".join((*known, f"data loss {self.data_loss:.0%}"))


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
