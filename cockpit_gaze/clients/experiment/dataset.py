"""The trials to report on: those that the runner stored, or one for each target of any other recording."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cockpit_gaze.clients import Sample
from cockpit_gaze.clients.experiment.storage import TAKEN_OUT, ExperimentMetadata, read_trials
from cockpit_gaze.clients.experiment.trial import ExperimentTrial, TrialSample
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import ScreenPoint
from cockpit_gaze.tables.reading import read_table
from cockpit_gaze.tables.recordings import TARGETS, read_exclusions

MAX_STEP_NS = 200_000_000  # frames that are further apart are not one look
SIMULATORS_TRUTH = "eye_x_mm", "head_yaw_deg", "blink", "pupil_diameter_mm"  # columns of a rendered recording's targets
UNCALIBRATED = "The gaze is uncalibrated: no profile was used, so the errors are larger than after a calibration."


@dataclass(frozen=True)
class TrackedFrames:
    """A recording's frames as they were tracked for the report, and the names of what tracked them."""

    samples: Iterable[Sample]
    profile: str | None
    model: str | None = None

    def __str__(self) -> str:
        model = f" and the model {self.model}" if self.model else ""
        return (f"the profile {self.profile}" if self.profile else "no profile") + model


@dataclass(frozen=True)
class ReportData:
    """What a report is about."""

    name: str
    trials: Mapping[int, ExperimentTrial]  # by number, with those that are excluded
    origin: str = ""  # what the data are, in a sentence or two
    caveats: Sequence[str] = ()  # what the reader must not miss
    excluded: Mapping[int, str] = field(default_factory=dict)  # the reasons
    unit: str = "trial"  # or "frame", where nobody confirmed a target


def of_experiment(
    folder: Path, metadata: ExperimentMetadata, targets: Mapping[int, ScreenPoint], again: TrackedFrames | None = None
) -> ReportData:
    """What is tracked `again` replaces what was measured live at each confirmation."""
    trials, excluded = {}, read_exclusions(folder)
    for number, trial in enumerate(read_trials(folder)):
        trials[number] = trial.model_copy(update={"target": targets.get(number, trial.target)})
        if trial.fault or (trial.moment and number not in targets):
            excluded.setdefault(number, trial.fault.description if trial.fault else TAKEN_OUT)
    if not trials:
        raise GazeError(f"{folder}: holds no trial yet")
    for sample in again.samples if again else ():
        if sample.frame in trials:
            tracked = {"moment": TrialSample.of(sample), "head": sample.head, "warnings": _causes(sample)}
            trials[sample.frame] = trials[sample.frame].model_copy(update=tracked)
    days = sorted({trial.utc[:10] for trial in trials.values() if trial.utc})
    when = f" on {days[0]}" if len(days) == 1 else f" from {days[0]} to {days[-1]}" if days else ""
    profiles = ", ".join(sorted({trial.profile or "none" for trial in trials.values()}))
    origin = f"{len(trials)} trials of an experiment{when}, with the gaze as it was measured (profile: {profiles})."
    if again:
        origin += f" Errors, screens and captures by key are from the stored frames, tracked again with {again}."
    caveats = []
    if played := sum(trial.playback for trial in trials.values()):
        caveats.append(f"In {played} trials the service played a recording, so the gaze was not the participant's.")
    uncalibrated = (0 if again.profile else len(trials)) if again else sum(not t.profile for t in trials.values())
    if uncalibrated:
        caveats.append(UNCALIBRATED if uncalibrated == len(trials) else f"{uncalibrated} trials had no profile.")
    if missing := metadata.protocol.trials - len(trials):
        caveats.append(f"Not run: {missing} of the protocol's {metadata.protocol.trials} trials.")
    return ReportData(metadata.participant, trials, origin, caveats, excluded)


def of_recording(
    folder: Path, frames: Sequence[int], targets: Mapping[int, ScreenPoint], tracking: TrackedFrames
) -> ReportData:
    trials = of_frames(frames, targets, tracking.samples)
    video = any(len(trial.samples) > 1 for trial in trials.values())
    row = next(read_table(folder / TARGETS, ("frame",), SIMULATORS_TRUTH))
    rendered = all(row.cells.get(column) for column in SIMULATORS_TRUTH)
    origin = (
        f"{len(trials)} {'frames of video' if video else 'stills'}{' of a rendered pilot' if rendered else ''}, each"
        f" with a known target, tracked with {tracking}. No experiment was run."
    )
    caveats = [
        *["The pilot is rendered by the simulator. These figures are not those of a real person."] * rendered,
        *[UNCALIBRATED] * (not tracking.profile),
        *["A video's frames are not independent, so the intervals are too narrow."] * video,
    ]
    return ReportData(folder.resolve().name, trials, origin, caveats, read_exclusions(folder), unit="frame")


def of_frames(
    frames: Sequence[int], targets: Mapping[int, ScreenPoint], tracked: Iterable[Sample]
) -> dict[int, ExperimentTrial]:
    """A trial for each frame. In a video, the last frame at each target holds the samples of the whole look.

    Of the frames that are skipped, only those that are not among the recording's `frames` were lost.
    """
    lost_so_far = {frame: frame - place for place, frame in enumerate(frames)}
    trials: dict[int, ExperimentTrial] = {}
    before: tuple[int, ExperimentTrial] | None = None
    for sample in tracked:
        latest = TrialSample.of(sample)
        trial = ExperimentTrial(target=targets[sample.frame], moment=latest, head=sample.head, warnings=_causes(sample))
        if before and before[1].target == trial.target and _follows(latest, before[1].samples[-1]):
            trial = trial.model_copy(update={"samples": before[1].samples})
            trials[before[0]] = before[1].model_copy(update={"samples": []})
            latest = latest._replace(lost_before=lost_so_far[sample.frame] - lost_so_far[before[0]])
        trial.samples.append(latest)
        trials[sample.frame], before = trial, (sample.frame, trial)
    return trials


def _causes(sample: Sample) -> list[str]:
    return sorted({each.cause for each in sample.warnings})


def _follows(latest: TrialSample, before: TrialSample) -> bool:
    return latest.time_ns is not None and before.time_ns is not None and latest.time_ns - before.time_ns <= MAX_STEP_NS
