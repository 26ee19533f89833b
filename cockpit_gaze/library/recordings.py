"""Tracks recordings, and calibrates a person from one."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cockpit_gaze.api.stored_profiles import StoredProfiles
from cockpit_gaze.calibration.person import PersonCalibration, calibrate_person, track_targets
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_all_targets
from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.files import PathName, as_path
from cockpit_gaze.library.tracker import load_gazenet, load_pipeline
from cockpit_gaze.recorder.replay import ReplayTracker
from cockpit_gaze.tasks import Progress, unshown
from cockpit_gaze.tracking import Profile, TrackingPipeline, TrackingResult
from cockpit_gaze.tracking.sample import message_of

if TYPE_CHECKING:
    from cockpit_gaze.sessions.reading import Session


def recording_tracker(
    recording: Recording, profile: Profile | PathName | None, no_profile: bool, model: PathName | None
) -> TrackingPipeline | ReplayTracker:
    """Unless `profile` or `no_profile` is given, it uses the profiles that the recording holds."""
    load = partial(load_pipeline, recording.rig, model=model)
    return load(profile) if profile is not None or no_profile else ReplayTracker(recording.folder, load)


def tracked(
    recording: Recording, tracker: TrackingPipeline | ReplayTracker, frames: Sequence[int], progress: Progress = unshown
) -> Generator[TrackingResult]:
    """As fast as the frames can be read."""
    with recording.prefetched(frames) as frame_sets:
        yield from progress(map(tracker.track, frame_sets), "Tracking", len(frames))


def tracked_session(stored: "Session", profile: PathName | None, progress: Progress, seat: str = "") -> "Session":
    """With the samples of its pictures, and a warning that says so."""
    from cockpit_gaze.sessions.reading import samples_frame  # Polars is slow to load, and `track` does without it

    recording = Recording(stored.path, seat)
    results = tracked(recording, recording_tracker(recording, profile, False, None), recording.frames, progress)
    samples = samples_frame(map(message_of, results))
    note = "The gaze was tracked from the pictures just now"
    if not (profile or any(use.file for use in StoredProfiles.of(stored.path).uses)):
        note += ", with no profile, so it may be several degrees off; --profile takes one"
    return replace(stored, samples=samples, rig=recording.rig, seat=seat, warnings=(*stored.warnings, note))


def calibrate(
    recording: Recording | PathName,
    *,
    model: PathName | None = None,
    seat: str | None = None,
    progress: Progress = unshown,
) -> PersonCalibration:
    """Fits a person's `profile` to a recording with a `targets.csv`, and measures the error that is left."""
    opened = recording if isinstance(recording, Recording) else Recording(as_path(recording, "the recording"), seat)
    targets, gazenet = read_all_targets(opened), load_gazenet(opened.rig, model)
    with opened.prefetched(sorted(targets)) as frame_sets:
        samples, snapshots = track_targets(opened.rig, progress(frame_sets, "Tracking", len(targets)), targets, gazenet)
    with reported_as(opened.folder, GazeError):
        return calibrate_person(opened.rig, samples, targets, gazenet.fingerprint, snapshots)
