"""Gaze measured at known targets: what calibration fits to, and how validation scores it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cockpit_gaze.capture import FrameSet, Recording
from cockpit_gaze.capture.recording import read_targets, recordings_inside
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.landmarks import Head
from cockpit_gaze.rig import Array, Rig, ScreenPoint
from cockpit_gaze.rig.geometry import angle_between_deg, unit
from cockpit_gaze.tracking import Gaze, TrackingPipeline, TrackingResult
from cockpit_gaze.tracking.snapshot import Target

CAPTURE_RADII_PX = (20, 40, 60)
FRAMES_PER_TARGET = 4  # more frames of one target repeat its error, so they share this much weight
OUTLIER_SDS = 3.0
POSE_CELL_DEG = 8.0


@dataclass(frozen=True, eq=False)
class CalibrationSample:
    """A gaze, and where that gaze should point."""

    gaze: Gaze
    head: Head
    target: Target
    target_mm: Array

    @classmethod
    def of(cls, rig: Rig, result: TrackingResult, target: Target) -> Self | None:
        """None without a gaze, and for a target that is no longer in the rig."""
        known = rig.point(target) if isinstance(target, str) else rig.screen(target.screen)
        if not (result.gaze and result.head and known):
            return None
        return cls(result.gaze, result.head, target, rig.target_mm(target))

    @property
    def direction(self) -> Array:
        return unit(self.target_mm - self.head.eye_position_mm)

    @property
    def error_deg(self) -> float:
        return angle_between_deg(self.gaze.direction, self.direction)


def sample_weights(samples: Sequence[CalibrationSample]) -> Array:
    """Samples at one target with the head held one way repeat the same error, so each of them weighs less."""
    kinds = [
        (sample.target, *np.round(np.degrees(sample.head.rig_from_head[:2, 2]) / POSE_CELL_DEG)) for sample in samples
    ]
    repeats = Counter(kinds)
    return np.array([min(1, FRAMES_PER_TARGET / repeats[kind]) for kind in kinds])


def farthest_point_sample(points: Array, count: int) -> list[int]:
    """The sorted indices of up to `count` points: the last, and then each that is farthest from those chosen."""
    if len(points) <= count:
        return list(range(len(points)))
    chosen, distances = [len(points) - 1], np.full(len(points), np.inf)
    while len(chosen) < count:
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
        distances[chosen[-1]] = -1
        chosen.append(int(distances.argmax()))
    return sorted(chosen)


@dataclass(frozen=True)
class ValidationScores:
    """How near to their targets some samples fell, in the paper's measures."""

    frames: int
    mean_deg: float
    median_deg: float
    right_screen: float
    captured: tuple[float, ...]  # the share within each of `CAPTURE_RADII_PX`

    @classmethod
    def of(cls, samples: Sequence[CalibrationSample]) -> Self:
        errors_deg = [sample.error_deg for sample in samples]
        residuals_px = np.array(
            [each.target.distance_px(each.gaze.point) for each in samples if isinstance(each.target, ScreenPoint)]
        )
        captured = tuple(float(np.mean(residuals_px <= radius)) for radius in CAPTURE_RADII_PX)
        right_screen = float(np.isfinite(residuals_px).mean())
        return cls(len(samples), float(np.mean(errors_deg)), float(np.median(errors_deg)), right_screen, captured)

    def __str__(self) -> str:
        within = ", ".join(
            f"{share:.0%} within {px} px" for share, px in zip(self.captured, CAPTURE_RADII_PX, strict=True)
        )
        return (
            f"{self.frames} frames, mean {self.mean_deg:.2f}°, median {self.median_deg:.2f}°,"
            f" {self.right_screen:.1%} on the right screen, {within}"
        )


def recordings_by_person(folders: Sequence[Path]) -> dict[Path, dict[str, Recording]]:
    """Each folder is one person's recording, or holds that person's recordings. They are keyed by fingerprint."""
    people, seen = dict[Path, dict[str, Recording]](), dict[str, Path]()
    for folder in folders:
        for recording in map(Recording, recordings_inside(folder) or [folder]):
            if not read_targets(recording):  # a broken table is reported before the long work starts
                raise GazeError(f"{recording.folder / 'targets.csv'}: has no targets")
            if (fingerprint := _fingerprint(recording)) in seen:
                raise GazeError(f"{recording.folder}: is the same recording as {seen[fingerprint]}; give each once")
            seen[fingerprint] = recording.folder
            people.setdefault(folder, {})[fingerprint] = recording
    return people


def samples_in(recording: Recording, gazenet: Gazenet) -> Iterator[tuple[FrameSet, CalibrationSample | None]]:
    """Each frame set that has a target, as the network alone sees it, with no lamps or profile. None has no gaze."""
    targets = read_targets(recording)
    tracker = TrackingPipeline(recording.rig.model_copy(update={"lamps_mm": []}), gazenet=gazenet)
    with recording.prefetched(sorted(targets)) as frame_sets:
        for frames in frame_sets:
            yield frames, CalibrationSample.of(recording.rig, tracker.track(frames), targets[frames.number])


def _fingerprint(recording: Recording) -> str:
    """Of its first, middle and last pictures, which stay the same when it is moved or renamed."""
    digest, numbers = hashlib.sha256(), recording.frames
    for frames in recording.frame_sets(sorted({numbers[0], numbers[len(numbers) // 2], numbers[-1]})):
        for image in frames.images.values():
            digest.update(image.tobytes())
    return digest.hexdigest()[:16]
