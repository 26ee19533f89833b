"""Gaze measured at known targets: what calibration fits to, and how validation scores it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.landmarks import Head
from cockpit_gaze.rig import Array, Rig, ScreenPoint
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.tracking import Gaze, TrackingResult

# MERGED What calibration fits to, and how much each look counts among others like it.

FRAMES_PER_TARGET = 4  # more frames of one target repeat its error, so they share this much weight
OUTLIER_SPREADS = 3.0
POSE_CELL_DEG = 8.0


@dataclass(frozen=True, eq=False)
class CalibrationSample:
    """A sample with a gaze, and where that gaze should point."""

    gaze: Gaze
    head: Head
    target: ScreenPoint
    target_mm: Array

    @classmethod
    def of(cls, rig: Rig, sample: TrackingResult, target: ScreenPoint) -> Self | None:
        if sample.gaze and sample.head and (screen := rig.screen(target.screen)):
            return cls(sample.gaze, sample.head, target, screen.point_mm(target.x_px, target.y_px))
        return None

    @property
    def direction(self) -> Array:
        return unit(self.target_mm - self.head.eye_position_mm)

    @property
    def error_deg(self) -> float:
        return angle_between_deg(self.gaze.direction, self.direction)


def shares(looks: Sequence[CalibrationSample]) -> Array:
    """The weight of each look, which is less among near twins: looks at one target with the head held one way."""
    kinds = [(look.target, *np.round(np.degrees(look.head.rig_from_head[:2, 2]) / POSE_CELL_DEG)) for look in looks]
    repeats = Counter(kinds)
    return np.array([min(1, FRAMES_PER_TARGET / repeats[kind]) for kind in kinds])


def most_varied(points: Array, count: int) -> list[int]:
    """The numbers, in order, of up to `count` points: the last, and then each that is furthest from those chosen."""
    if len(points) <= count:
        return list(range(len(points)))
    chosen, distances = [len(points) - 1], np.full(len(points), np.inf)
    while len(chosen) < count:
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
        distances[chosen[-1]] = -1
        chosen.append(int(distances.argmax()))
    return sorted(chosen)


# MERGED How near to their targets some looks fell, in the paper's measures.

CAPTURE_RADII_PX = (20, 40, 60)


@dataclass(frozen=True)
class ValidationScores:
    frames: int
    mean_deg: float
    median_deg: float
    right_screen: float
    captured: tuple[float, ...]  # the share within each of `CAPTURE_RADII_PX`

    @classmethod
    def of(cls, looks: Sequence[CalibrationSample]) -> Self:
        errors_deg = [angle_between_deg(look.gaze.direction, look.direction) for look in looks]
        misses_px = np.array([look.target.miss_px(look.gaze.point) for look in looks])
        captured = tuple(float(np.mean(misses_px <= radius)) for radius in CAPTURE_RADII_PX)
        right_screen = float(np.isfinite(misses_px).mean())
        return cls(len(looks), float(np.mean(errors_deg)), float(np.median(errors_deg)), right_screen, captured)

    def __str__(self) -> str:
        within = ", ".join(
            f"{share:.0%} within {px} px" for share, px in zip(self.captured, CAPTURE_RADII_PX, strict=True)
        )
        return (
            f"{self.frames} frames, mean {self.mean_deg:.2f}°, median {self.median_deg:.2f}°,"
            f" {self.right_screen:.1%} on the right screen, {within}"
        )
