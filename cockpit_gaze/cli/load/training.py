"""`cockpit-gaze load train` and `validate`"""

from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer

from cockpit_gaze.cli.load.logs import Every, Out
from cockpit_gaze.cli.options import OverwriteOption
from cockpit_gaze.cli.terminal import busy, counted
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, reproducing

LoadLabel = StrEnum("LoadLabel", ["cognition", "entropy"])
Learner = StrEnum("Learner", ["svm", "forest", "blend"])
LoadFeatures = StrEnum("LoadFeatures", ["paper", "extended"])
LeaveOut = StrEnum("LeaveOut", ["driver", "interval"])
Drives = Annotated[list[Path], typer.Argument(description="Drives' files, or their folders.")]
FeatureSetOption = Annotated[LoadFeatures, typer.Option(description="The paper's features, or the extended set.")]


def train(
    drives: Drives,
    out: Out,
    label: Annotated[
        LoadLabel,
        typer.Option(description="What counts as high load: the drive's intervals, or high steering entropy."),
    ] = LoadLabel.cognition,
    learner: Annotated[
        Learner, typer.Option(description="blend has a forest, boosting and a linear model.")
    ] = Learner.blend,
    features: FeatureSetOption = LoadFeatures.extended,
    steering: Annotated[bool, typer.Option(description="Whether features may use the wheel.")] = True,
    every: Every = 1.0,
    overwrite: OverwriteOption = False,
) -> None:
    """Train a model of high load on drives."""
    from cockpit_gaze.clients.driver_load.dataset import read_dataset
    from cockpit_gaze.clients.driver_load.drive_file import files_of
    from cockpit_gaze.clients.driver_load.learners import LoadTrainingOptions, fit

    with reproducing(out, Kind.LOAD_MODEL, files_of(drives), overwrite) as scratch:
        dataset, simulated = read_dataset(drives, every, [label], progress=busy)
        choices: Any = label.value, learner.value, features.value, steering
        with busy("Training"):
            model = fit(dataset, LoadTrainingOptions(*choices), simulated)
        model.save(scratch)
    typer.echo(f"{out}: {learner} on {len(dataset.labelled(label).time_s):,} rows. It answers from the first of:")
    for each in model.submodels:
        held_out = f"{each.balanced_accuracy:.2f}" if each.balanced_accuracy else "not known"
        typer.echo(f"  {', '.join(each.signals)} ({len(each.scaling.names)} features; balanced accuracy {held_out})")


def validate(
    drives: Drives,
    leave: Annotated[
        LeaveOut | None, typer.Option(description="What to leave out. Default: a driver, if several.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(ge=2, description="Leave out this many groups in turn, which is quicker.")
    ] = None,
    label: Annotated[
        list[LoadLabel] | None,
        typer.Option(description="The label to score. Default: every label that the drives have."),
    ] = None,
    learner: Annotated[list[Learner] | None, typer.Option(description="The learner to score. Default: all.")] = None,
    features: FeatureSetOption = LoadFeatures.extended,
    every: Every = 1.0,
    each: Annotated[
        bool, typer.Option("--each", description="Also score each interval or driver, and each set of signals.")
    ] = False,
) -> None:
    """Score models on intervals or drivers that they were not trained on."""
    from cockpit_gaze.clients.driver_load import validation
    from cockpit_gaze.clients.driver_load.dataset import read_dataset
    from cockpit_gaze.clients.driver_load.learners import LoadTrainingOptions

    dataset, simulated = read_dataset(drives, every, label or (), progress=busy)
    if not (labels := label or [name for name in LoadLabel if len(dataset.labelled(name).time_s)]):
        raise GazeError("the drives have no label: name an interval file as `cognition`, or log the wheel at over 5 Hz")
    leave = leave or (LeaveOut.driver if len(set(dataset.driver)) > 1 else LeaveOut.interval)
    typer.echo(f"{features.capitalize()} features, on unseen {leave}s" + ", of SIMULATED drives" * simulated)
    _print_row("", [*validation.HEADER, "unknown"])
    for target, kind, steering in product(labels, learner or Learner, (True, False)):
        if steering or target is LoadLabel.entropy:  # the wheel is then the source of the label too
            name = f"{target}, {kind}" + ", no steering" * (not steering)
            choices: Any = target.value, kind.value, features.value, steering
            result = validation.validate(
                dataset, LoadTrainingOptions(*choices), leave, folds, partial(counted, text=name)
            )
            groups = {f"  {group}": result.groups == group for group in dict.fromkeys(result.groups) if each}
            used = {f"  from {names}": result.signals == names for names in sorted({*result.signals} - {""}) if each}
            for title, rows in ({name: result.groups != ""} | groups | used).items():
                _print_row(title, [*result.scores(rows).cells(), str((rows & ~result.answered).sum())])


def _print_row(title: str, cells: Sequence[str]) -> None:
    typer.echo((f"{title:29}" if len(title) <= 29 else f"{title}\n{'':29}") + "".join(f"{cell:>10}" for cell in cells))
