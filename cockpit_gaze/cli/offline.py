"""Tracks a recording as fast as it can be read, with a progress bar."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from cockpit_gaze.calibration import PersonCalibration, calibrate_person, observed
from cockpit_gaze.capture import FramePrefetcher, Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.cli.loading import gazenet_for
from cockpit_gaze.cli.terminal import counted
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder import ReplayTracker
from cockpit_gaze.tracking import TrackingPipeline, TrackingResult


def tracked(
    recording: Recording, tracker: TrackingPipeline | ReplayTracker, frames: Sequence[int]
) -> Generator[TrackingResult]:
    with closing(FramePrefetcher(recording.frame_sets(frames))) as frame_sets:
        yield from counted(map(tracker.track, frame_sets), "Tracking", len(frames))


def calibrated(recording: Recording, model: Path | None = None) -> PersonCalibration:
    targets, gazenet = read_targets(recording), gazenet_for(recording.rig, model)
    with closing(FramePrefetcher(recording.frame_sets(sorted(targets)))) as frame_sets:
        samples, snapshots = observed(recording.rig, counted(frame_sets, "Tracking", len(targets)), targets, gazenet)
    try:
        return calibrate_person(recording.rig, samples, targets, gazenet.fingerprint, snapshots)
    except GazeError as error:
        raise GazeError(f"{recording.folder}: {error}") from error
