"""How near to their targets some looks fell, in the paper's measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.calibration.looks import Look
from cockpit_gaze.rig.geometry import angle_between_deg

CAPTURE_RADII_PX = (20, 40, 60)


@dataclass(frozen=True)
class Scores:
    frames: int
    mean_deg: float
    median_deg: float
    right_screen: float
    captured: tuple[float, ...]  # the share within each of `CAPTURE_RADII_PX`

    @classmethod
    def of(cls, looks: Sequence[Look]) -> Self:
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
