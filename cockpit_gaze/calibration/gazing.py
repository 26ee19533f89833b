"""Live calibration's targets, and what the samples at each of them say."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from random import Random

import numpy as np

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.quality import LOST, Quality, miss_deg
from cockpit_gaze.calibration.extrinsics_check import bump_warnings
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.rig import Rig, Screen, ScreenPoint
from cockpit_gaze.rig.screen import most_ahead
from cockpit_gaze.tracking import Profile, TrackingResult
from cockpit_gaze.tracking.snapshot import Snapshot

Shares = Sequence[tuple[float, ...]]
GRIDS: Mapping[int, Shares] = {
    5: [(0.5, 0.5), *product((0.1, 0.9), repeat=2)],
    9: list(product((0.1, 0.5, 0.9), repeat=2)),
    16: list(product((0.08, 0.36, 0.64, 0.92), repeat=2)),
}
VALIDATION: Shares = [(0.22, 0.25), (0.78, 0.25), (0.22, 0.75), (0.78, 0.75)]  # away from every grid's points
LONE_SCREEN: Shares = [*VALIDATION, (0.5, 0.2), (0.5, 0.8), (0.2, 0.5), (0.8, 0.5)]
FEW_ON_EACH, FEW_ON_ONE = [(0.22, 0.25), (0.78, 0.75)], VALIDATION  # after the short calibration
TURNING: Shares = [(0.5, 0.5)]
BRIGHT: Shares = [(0.5, 0.1), (0.5, 0.9)]
FITTED_SAMPLES, FITTED_WHILE_TURNING = 6, 24  # of each showing; more add time, and nothing else
MAX_LOSS = 0.5
FAIR_DEG = 5.0  # about what one webcam gives
# The most that each grade allows of: the mean error, the worst target's error, and the data loss.
GRADES = {pb.GRADE_GOOD: (1.5, 3.0, 0.1), pb.GRADE_FAIR: (FAIR_DEG, 2 * FAIR_DEG, 0.3)}
STEADY_SHARE, STEADY_DEG, STEADY_UNCERTAINTIES = 0.8, 2.0, 1.0


@dataclass(frozen=True)
class Showing:
    target: ScreenPoint
    turning: bool = False  # the person is asked to move their head meanwhile
    bright: bool = False  # the background is, which narrows the pupils


def tour(screens: Sequence[Screen], shares: Shares, **how: bool) -> list[Showing]:
    """Screen by screen from the left, and on each in an order that cannot be foreseen."""
    return [
        Showing(ScreenPoint(screen.number, round(x * screen.size_px[0]), round(y * screen.size_px[1])), **how)
        for screen in sorted(screens, key=lambda screen: screen.bearing.yaw_deg)
        for x, y in Random().sample(shares, len(shares))
    ]


def calibration_tour(screens: Sequence[Screen], points_per_screen: int) -> list[Showing]:
    """The bright background comes last, since pupils narrow within a second, but take several to widen."""
    ahead = [most_ahead(screens)]
    return (
        tour(screens, GRIDS[points_per_screen]) + tour(ahead, TURNING, turning=True) + tour(ahead, BRIGHT, bright=True)
    )


@dataclass(frozen=True, eq=False)
class Gazing:
    """One showing of a target."""

    rig: Rig
    showing: Showing
    samples: Sequence[TrackingResult | None]  # None for a frame set that was dropped
    filming: Collection[str]  # the cameras that gave a picture
    obstructions: Mapping[str, str] = field(default_factory=dict)  # by camera
    snapshots: Mapping[TrackingResult, Snapshot] = field(default_factory=dict)

    @property
    def target(self) -> ScreenPoint:
        return self.showing.target

    @property
    def looks(self) -> list[CalibrationSample | None]:
        return [CalibrationSample.of(self.rig, sample, self.target) if sample else None for sample in self.samples]

    @property
    def misses_deg(self) -> list[tuple[float, float]]:
        return [miss_deg(look.gaze.direction, look.direction) if look else LOST for look in self.looks]

    @property
    def seen(self) -> bool:
        """Dropped frame sets do not count: showing the target again would not bring them back."""
        tracked = [sample for sample in self.samples if sample]
        return sum(sample.gaze is None for sample in tracked) < MAX_LOSS * len(tracked)

    @property
    def lit(self) -> bool:
        """Whether most of its samples had the lamps' glints."""
        return 2 * sum(bool(look and look.gaze.rays) for look in self.looks) > sum(map(bool, self.samples))

    @property
    def fitted_samples(self) -> list[TrackingResult]:
        """Spread over the showing. If none has a gaze, they still tell why."""
        tracked = [sample for sample in self.samples if sample]
        useful = [sample for sample in tracked if sample.gaze] or tracked
        stride = math.ceil(len(useful) / (FITTED_WHILE_TURNING if self.showing.turning else FITTED_SAMPLES))
        return [sample for number, sample in enumerate(useful) if number % stride == 0 or sample in self.snapshots]

    @property
    def steady(self) -> bool:
        if not self.seen or self.showing.turning:  # the uncalibrated gaze wanders as the head turns
            return self.seen
        misses = np.array(self.misses_deg)
        sd_deg = np.nanquantile(np.linalg.norm(misses - np.nanmedian(misses, axis=0), axis=1), STEADY_SHARE)
        uncertainty_deg = np.median([look.gaze.uncertainty_deg for look in self.looks if look])
        return bool(sd_deg < max(STEADY_DEG, STEADY_UNCERTAINTIES * uncertainty_deg))


def validation(rig: Rig, gazings: Sequence[Gazing], profile: Profile | None) -> pb.Validation:
    """Every showing counts, so that repeating a target hides no loss."""
    targets, qualities = [], []
    for target in dict.fromkeys(each.target for each in gazings):
        own = [each for each in gazings if each.target == target]
        qualities.append(Quality.mean([Quality.of(each.misses_deg) for each in own]))
        looks = [look for each in own for look in each.looks if look]
        targets.append({"target": vars(target), "gaze": _mean_gaze(rig, looks), "quality": vars(qualities[-1])})
    dead = [camera.name for camera in rig.cameras if any(camera.name not in each.filming for each in gazings)]
    covered = {name: cause for each in gazings for name, cause in each.obstructions.items() if name not in dead}
    warnings = [f'Camera "{name}" gave no pictures at some or all of the targets.' for name in dead]
    warnings += [f'Camera "{name}" was {cause} at some or all of the targets.' for name, cause in covered.items()]
    samples = [sample for each in gazings for sample in each.samples if sample]
    warnings += bump_warnings(samples, [look for each in gazings for look in each.looks if look], profile)
    if unseen := sum(quality.accuracy_deg is None for quality in qualities):
        statuses = [sample.status for sample in samples if not sample.gaze]
        warnings.append(f"{unseen} of {len(targets)} targets had no gaze ({max(statuses, key=statuses.count)}).")
    quality, (grade, shortfall) = Quality.mean(qualities), graded(qualities)
    return pb.Validation(quality=vars(quality), targets=targets, warnings=warnings, grade=grade, shortfall=shortfall)


def graded(targets: Sequence[Quality]) -> tuple[pb.Grade, str]:
    """The grade, and what kept it from the next better one."""
    quality, worst_deg = Quality.mean(targets), max(each.accuracy_deg or 0 for each in targets)
    if unseen := sum(each.accuracy_deg is None for each in targets):
        return pb.GRADE_FAILED, f"{unseen} of {len(targets)} targets had no gaze"
    shortfall = ""
    for grade, (max_mean_deg, max_worst_deg, max_loss) in GRADES.items():
        if (quality.accuracy_deg or 0) > max_mean_deg:
            shortfall = f"the error is over {max_mean_deg:g}°"
        elif worst_deg > max_worst_deg:
            shortfall = f"the error at the worst target is over {max_worst_deg:g}°"
        elif quality.data_loss > max_loss:
            shortfall = f"the data loss is over {max_loss:.0%}"
        else:
            return grade, shortfall
    return pb.GRADE_FAILED, shortfall


def _mean_gaze(rig: Rig, looks: Sequence[CalibrationSample]) -> dict[str, float] | None:
    if not looks or not (screen := rig.screen(looks[0].target.screen)):
        return None
    eye_mm = np.mean([look.head.eye_position_mm for look in looks], axis=0)
    hit = screen.meet(eye_mm, np.mean([look.gaze.direction for look in looks], axis=0))
    return hit and vars(ScreenPoint(screen.number, *(hit[0] * screen.size_px).tolist()))
