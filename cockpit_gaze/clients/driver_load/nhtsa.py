"""Glance measures, and the three criteria of NHTSA's 2013 guidelines for visual-manual tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cockpit_gaze.clients.driver_load.drive import Flags
from cockpit_gaze.clients.driver_load.glances import RATE_HZ
from cockpit_gaze.clients.driver_load.windows import runs
from cockpit_gaze.rig import Array

MIN_GLANCE_S = 0.1  # anything shorter is the gaze passing over
LONG_S, MAX_LONG_SHARE, MAX_MEAN_S, MAX_TOTAL_S = 2.0, 0.15, 2.0, 12.0
PEOPLE, PASSING_PEOPLE = 24, 21
MIN_SEEN = 0.9


@dataclass(frozen=True)
class GlanceMeasures:
    count: int
    total_s: float
    mean_s: float | None
    longest_s: float | None
    long_share: float | None

    @classmethod
    def of(cls, looking: Flags) -> Self:
        starts, ends = runs(looking)
        steps = (ends - starts)[ends - starts >= MIN_GLANCE_S * RATE_HZ]
        if not len(steps):
            return cls(0, 0.0, None, None, None)
        long_share = float(np.mean(steps > LONG_S * RATE_HZ))
        return cls(len(steps), steps.sum() / RATE_HZ, steps.mean() / RATE_HZ, steps.max() / RATE_HZ, long_share)

    @property
    def within_limits(self) -> tuple[bool, ...]:
        found = self.long_share or 0, self.mean_s or 0, self.total_s
        return tuple(np.less_equal(found, (MAX_LONG_SHARE, MAX_MEAN_S, MAX_TOTAL_S)).tolist())


@dataclass(frozen=True)
class Trial:
    """One person doing one task."""

    glances: GlanceMeasures
    at_worst: GlanceMeasures
    """Had the eyes been off the road whenever they were not seen."""
    seen: float

    @classmethod
    def of(cls, off_road: Array, duration_s: float) -> Self:
        seen_s = np.count_nonzero(~np.isnan(off_road)) / RATE_HZ
        beyond_log = np.ones(
            max(round(duration_s * RATE_HZ) - len(off_road), 0) if seen_s >= MIN_SEEN * duration_s else 0, bool
        )
        at_worst = GlanceMeasures.of(np.concatenate([off_road != 0, beyond_log]))
        return cls(GlanceMeasures.of(off_road == 1), at_worst, min(seen_s / duration_s, 1))

    @property
    def passes(self) -> tuple[bool | None, ...]:
        """Long glances, mean and total. None where what was not seen could decide; but a total that is over is over."""
        if self.seen < MIN_SEEN:
            return None, None, False if self.glances.total_s > MAX_TOTAL_S else None
        pairs = zip(self.glances.within_limits, self.at_worst.within_limits, strict=True)
        return tuple(as_seen and (at_worst or None) for as_seen, at_worst in pairs)


def all_of(verdicts: Sequence[bool | None]) -> bool | None:
    return False if False in verdicts else None if None in verdicts else True


def group_passes(people: Sequence[bool | None]) -> bool | None:
    """Of one criterion. None until enough people have been judged."""
    judged = [each for each in people if each is not None]
    return sum(judged) * PEOPLE >= PASSING_PEOPLE * len(judged) if len(judged) >= PEOPLE else None
