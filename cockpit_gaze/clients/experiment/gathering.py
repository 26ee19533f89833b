"""The trials to report on: those that the runner stored, or one for each target of any other recording."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.wire import head_in, present
from cockpit_gaze.clients.experiment.journal import trials_in
from cockpit_gaze.clients.experiment.trial import Glance, Trial
from cockpit_gaze.rig import ScreenPoint

MAX_STEP_NS = 200_000_000  # frames that are further apart are not one look


def stored(folder: Path, targets: Mapping[int, ScreenPoint], tracked: Iterable[pb.Sample]) -> dict[int, Trial]:
    """By number. Taking a row out of `targets.csv` leaves its trial out. `tracked` replaces what was measured live."""
    trials = {
        number: trial.model_copy(update={"target": targets.get(number, trial.target)})
        for number, trial in enumerate(trials_in(folder))
        if trial.moment is None or number in targets
    }
    for sample in tracked:
        if sample.frame in trials:
            again = {"moment": Glance.of_message(sample, sample.time_ns), "head": head_in(sample)}
            trials[sample.frame] = trials[sample.frame].model_copy(update=again)
    return trials


def of_frames(
    frames: Sequence[int], targets: Mapping[int, ScreenPoint], tracked: Iterable[pb.Sample]
) -> dict[int, Trial]:
    """By frame. In a video, the last frame at each target holds the samples of the whole look.

    Of the frames that are skipped, only those that are not among the recording's `frames` were lost.
    """
    lost_so_far = {frame: frame - place for place, frame in enumerate(frames)}
    trials: dict[int, Trial] = {}
    before: tuple[int, Trial] | None = None
    for sample in tracked:
        glance = Glance.of_message(sample, present(sample, "time_ns"))
        trial = Trial(target=targets[sample.frame], moment=glance, head=head_in(sample))
        if before and before[1].target == trial.target and _follows(glance, before[1].samples[-1]):
            trial = trial.model_copy(update={"samples": before[1].samples})
            trials[before[0]] = before[1].model_copy(update={"samples": []})
            glance = glance._replace(lost_before=lost_so_far[sample.frame] - lost_so_far[before[0]])
        trial.samples.append(glance)
        trials[sample.frame], before = trial, (sample.frame, trial)
    return trials


def _follows(glance: Glance, before: Glance) -> bool:
    return glance.time_ns is not None and before.time_ns is not None and glance.time_ns - before.time_ns <= MAX_STEP_NS
