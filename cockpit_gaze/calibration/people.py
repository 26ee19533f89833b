"""The recordings of several people, as a network alone sees them: without lamps or profiles."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.capture import FrameSet, Recording
from cockpit_gaze.capture.recording import read_targets, recordings_inside
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.tracking import TrackingPipeline


def recordings_by_person(folders: Sequence[Path]) -> dict[Path, dict[str, Recording]]:
    """Each folder is one person's recording, or holds that person's recordings. They are keyed by fingerprint."""
    people, seen = dict[Path, dict[str, Recording]](), dict[str, Path]()
    for folder in folders:
        for recording in map(Recording, recordings_inside(folder) or [folder]):
            if not read_targets(recording):  # a broken table is reported before the long work starts
                raise GazeError(f"{recording.folder / 'targets.csv'}: has no targets")
            if (mark := _fingerprint(recording)) in seen:
                raise GazeError(f"{recording.folder}: is the same recording as {seen[mark]}; give each once")
            seen[mark] = recording.folder
            people.setdefault(folder, {})[mark] = recording
    return people


def samples_in(recording: Recording, gazenet: Gazenet) -> Iterator[tuple[FrameSet, CalibrationSample | None]]:
    """Each frame set that has a target, with None where there is no gaze."""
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
