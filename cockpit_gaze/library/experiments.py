"""Reports on a target-capture experiment, or on any recording with targets, and tracks its frames for that."""

from pathlib import Path

from cockpit_gaze.api.sample import Sample
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.clients.experiment.dataset import TrackedFrames, of_experiment, of_recording
from cockpit_gaze.clients.experiment.report import report_files, write_report
from cockpit_gaze.clients.experiment.storage import read_metadata, read_trials
from cockpit_gaze.errors import GazeError
from cockpit_gaze.library.recordings import recording_tracker, tracked
from cockpit_gaze.outputs import Kind, check_outputs
from cockpit_gaze.recorder.replay import ReplayTracker
from cockpit_gaze.rig import Rig
from cockpit_gaze.tasks import Progress, unshown
from cockpit_gaze.tracking.sample import message_of


def report_experiment(
    folder: Path,
    out: Path,
    profile: Path | None = None,
    no_profile: bool = False,
    model: Path | None = None,
    overwrite: bool = False,
    progress: Progress = unshown,
) -> str:
    """Writes the page and two CSV files beside it, and returns the headline figures.

    An experiment's frames are tracked again only if `profile`, `no_profile` or `model` is given.
    """
    if out.suffix.lower() not in (".html", ".htm"):
        raise GazeError(f"{out}: must end in .html")
    metadata = read_metadata(folder)
    # An experiment in which every trial timed out has no pictures, and so is no recording.
    recording = Recording(folder) if not metadata or any(trial.moment for trial in read_trials(folder)) else None
    outputs = zip(report_files(out), (Kind.REPORT, Kind.FIGURES, Kind.TRIALS), strict=True)
    check_outputs(outputs, [*(recording.paths if recording else ()), profile, model], overwrite)
    rig, targets = (recording.rig, read_targets(recording)) if recording else (Rig.load(folder / "rig.toml"), {})
    frames = None
    if recording and (profile or no_profile or model or not metadata):
        tracker, name = recording_tracker(recording, profile, no_profile, model), profile.stem if profile else None
        if isinstance(tracker, ReplayTracker):
            name = ", ".join(sorted({each for frame in targets if (each := tracker.in_use(frame)[1])}))
        samples = (Sample.of(message_of(each)) for each in tracked(recording, tracker, sorted(targets), progress))
        frames = TrackedFrames(samples, name, model.stem if model else None)
    if metadata:
        return write_report(out, rig, of_experiment(folder, metadata, targets, frames))
    if not (recording and frames and targets):
        raise GazeError(f"{folder / 'targets.csv'}: has no targets")
    return write_report(out, rig, of_recording(folder, recording.frames, targets, frames))
