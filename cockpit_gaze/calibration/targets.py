"""Live calibration's targets, and what the samples at each of them say."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from random import Random

import numpy as np

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.quality import LOST, Quality, gaze_offset_deg
from cockpit_gaze.calibration.extrinsics_check import extrinsics_warnings
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig, Screen, ScreenPoint
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.rig.screen import most_ahead
from cockpit_gaze.tracking import Profile, TrackingResult
from cockpit_gaze.tracking.snapshot import Snapshot, Target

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
SPARE_GRID: Shares = list(product(np.linspace(0.08, 0.92, 22).tolist(), repeat=2))
SWAYS_MM = np.array([[40.0, 0, 0], [-40, 0, 0], [0, 30, 0], [0, -30, 0]])  # a target must show from each of these
FITTED_SAMPLES, FITTED_WHILE_TURNING = 6, 24  # of each trial; more add time, and nothing else
MAX_LOSS = 0.5
FAIR_DEG = 5.0  # about what one webcam gives
# The most that each grade allows of: the mean error, the worst target's error, and the data loss.
GRADES = {pb.GRADE_GOOD: (1.5, 3.0, 0.1), pb.GRADE_FAIR: (FAIR_DEG, 2 * FAIR_DEG, 0.3)}
STEADY_SHARE, STEADY_DEG, STEADY_UNCERTAINTIES = 0.8, 2.0, 1.0


@dataclass(frozen=True)
class TargetTrial:
    target: Target
    turning: bool = False  # the person is asked to move their head meanwhile
    bright: bool = False  # the background is, which narrows the pupils


def target_sequence(rig: Rig, screens: Sequence[Screen], shares: Shares, **how: bool) -> list[TargetTrial]:
    """Screen by screen from the left, and on each in an order that cannot be foreseen."""
    return [
        TargetTrial(target, **how)
        for screen in sorted(screens, key=lambda screen: screen.bearing.yaw_deg)
        for target in visible_targets(rig, screen, Random().sample(shares, len(shares)))
    ]


def visible_targets(rig: Rig, screen: Screen, shares: Shares) -> list[ScreenPoint]:
    """A target that a panel or another screen hides, as a glareshield does, goes to the nearest place that is seen."""
    pixels = (np.array([*shares, *SPARE_GRID]) * screen.size_px).round()
    eyes_mm = rig.eye_point_mm + SWAYS_MM[:, None]
    directions = screen.direction(pixels[:, 0], pixels[:, 1], eyes_mm)
    hits = rig.surfaces.intersect_all(np.broadcast_to(eyes_mm, directions.shape).reshape(-1, 3), directions)
    if not (seen := (hits.screen == screen.number).reshape(len(eyes_mm), -1).all(axis=0)).any():
        raise GazeError(f"screen {screen.number} is hidden behind a panel or another screen; check the rig")
    nearest = np.linalg.norm(pixels[: len(shares), None] - pixels[seen], axis=2).argmin(axis=1)
    return list(dict.fromkeys(ScreenPoint(screen.number, *each) for each in pixels[seen][nearest].astype(int).tolist()))


def calibration_sequence(rig: Rig, screens: Sequence[Screen], points_per_screen: int) -> list[TargetTrial]:
    """The bright background comes last, since pupils narrow within a second, but take several to widen."""
    ahead = [most_ahead(screens, rig.eye_point_mm)]
    turning, bright = (
        target_sequence(rig, ahead, TURNING, turning=True),
        target_sequence(rig, ahead, BRIGHT, bright=True),
    )
    return target_sequence(rig, screens, GRIDS[points_per_screen]) + turning + bright


def most_central(rig: Rig, points: Sequence[str]) -> list[str]:
    """Named points, in the order of their angle from the points' mean direction."""
    directions = unit(np.array([rig.target_mm(name) for name in points]).reshape(-1, 3) - rig.eye_point_mm)
    return [points[number] for number in np.argsort(-directions @ directions.sum(axis=0), kind="stable")]


@dataclass(frozen=True, eq=False)
class TargetSamples:
    """What was tracked during one trial of a target."""

    rig: Rig
    trial: TargetTrial
    results: Sequence[TrackingResult | None]  # None for a frame set that was dropped
    cameras: Collection[str]  # the cameras that gave a picture
    obstructions: Mapping[str, str] = field(default_factory=dict)  # by camera
    snapshots: Mapping[TrackingResult, Snapshot] = field(default_factory=dict)

    @property
    def target(self) -> Target:
        return self.trial.target

    @property
    def samples(self) -> list[CalibrationSample | None]:
        return [CalibrationSample.of(self.rig, result, self.target) if result else None for result in self.results]

    @property
    def residuals_deg(self) -> list[tuple[float, float]]:
        return [gaze_offset_deg(sample.gaze.direction, sample.direction) if sample else LOST for sample in self.samples]

    @property
    def seen(self) -> bool:
        """Dropped frame sets do not count: showing the target again would not bring them back."""
        tracked = [result for result in self.results if result]
        return sum(result.gaze is None for result in tracked) < MAX_LOSS * len(tracked)

    @property
    def lit(self) -> bool:
        """Whether most of its samples had the lamps' glints."""
        return 2 * sum(bool(sample and sample.gaze.rays) for sample in self.samples) > sum(map(bool, self.results))

    @property
    def fitted_results(self) -> list[TrackingResult]:
        """Spread over the trial. If none has a gaze, they still tell why."""
        tracked = [result for result in self.results if result]
        useful = [result for result in tracked if result.gaze] or tracked
        stride = math.ceil(len(useful) / (FITTED_WHILE_TURNING if self.trial.turning else FITTED_SAMPLES))
        return [result for number, result in enumerate(useful) if number % stride == 0 or result in self.snapshots]

    @property
    def steady(self) -> bool:
        if not self.seen or self.trial.turning:  # the uncalibrated gaze wanders as the head turns
            return self.seen
        residuals = np.array(self.residuals_deg)
        dispersion_deg = np.nanquantile(
            np.linalg.norm(residuals - np.nanmedian(residuals, axis=0), axis=1), STEADY_SHARE
        )
        uncertainty_deg = np.median([sample.gaze.uncertainty_deg for sample in self.samples if sample])
        return bool(dispersion_deg < max(STEADY_DEG, STEADY_UNCERTAINTIES * uncertainty_deg))


def validation(rig: Rig, shown: Sequence[TargetSamples], profile: Profile | None) -> pb.Validation:
    """Every trial counts, so that repeating a target hides no loss."""
    targets, qualities = [], []
    for target in dict.fromkeys(each.target for each in shown):
        own = [each for each in shown if each.target == target]
        qualities.append(Quality.mean([Quality.of(each.residuals_deg) for each in own]))
        samples = [sample for each in own for sample in each.samples if sample]
        place = (
            {"point": target}
            if isinstance(target, str)
            else {"target": vars(target), "gaze": _mean_gaze(rig, target, samples)}
        )
        targets.append(place | {"quality": vars(qualities[-1])})
    dead = [camera.name for camera in rig.cameras if any(camera.name not in each.cameras for each in shown)]
    covered = {name: cause for each in shown for name, cause in each.obstructions.items() if name not in dead}
    warnings = [f'Camera "{name}" gave no pictures at some or all of the targets.' for name in dead]
    warnings += [f'Camera "{name}" was {cause} at some or all of the targets.' for name, cause in covered.items()]
    results = [result for each in shown for result in each.results if result]
    warnings += extrinsics_warnings(results, [sample for each in shown for sample in each.samples if sample], profile)
    if unseen := sum(quality.accuracy_deg is None for quality in qualities):
        statuses = [result.status for result in results if not result.gaze]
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


def _mean_gaze(rig: Rig, target: ScreenPoint, samples: Sequence[CalibrationSample]) -> dict[str, float] | None:
    if not samples or not (screen := rig.screen(target.screen)):
        return None
    eye_mm = np.mean([sample.head.eye_position_mm for sample in samples], axis=0)
    pixel, _ = screen.intersect(eye_mm, unit(np.mean([sample.gaze.direction for sample in samples], axis=0)))
    return vars(ScreenPoint(screen.number, *pixel.tolist())) if np.isfinite(pixel).all() else None
