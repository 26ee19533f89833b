"""What calibration fits to, and how much each look counts among others like it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.landmarks import Head
from cockpit_gaze.rig import Array, Rig, ScreenPoint
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.tracking import Gaze, Sample

FRAMES_PER_TARGET = 4  # more frames of one target repeat its error, so they share this much weight
OUTLIER_SPREADS = 3.0
POSE_CELL_DEG = 8.0


@dataclass(frozen=True, eq=False)
class Look:
    """A sample with a gaze, and where that gaze should point."""

    gaze: Gaze
    head: Head
    target: ScreenPoint
    target_mm: Array

    @classmethod
    def of(cls, rig: Rig, sample: Sample, target: ScreenPoint) -> Self | None:
        if sample.gaze and sample.head and (screen := rig.screen(target.screen)):
            return cls(sample.gaze, sample.head, target, screen.point_mm(target.x_px, target.y_px))
        return None

    @property
    def direction(self) -> Array:
        return unit(self.target_mm - self.head.eye_position_mm)

    @property
    def error_deg(self) -> float:
        return angle_between_deg(self.gaze.direction, self.direction)


def shares(looks: Sequence[Look]) -> Array:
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
