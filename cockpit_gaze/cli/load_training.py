"""`cockpit-gaze load train` and `cockpit-gaze load validate`"""

from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cockpit_gaze.cli import load_options as options
from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.clients.driver_load.examples import Examples


class Label(StrEnum):
    COGNITION = "cognition"
    ENTROPY = "entropy"


class Learner(StrEnum):
    SVM = "svm"
    FOREST = "forest"
    BLEND = "blend"


class FeatureSet(StrEnum):
    PAPER = "paper"
    EXTENDED = "extended"


class Leave(StrEnum):
    DRIVER = "driver"
    INTERVAL = "interval"


Drives = Annotated[list[Path], typer.Argument(help="Drives' files, or their folders.")]
Features = Annotated[FeatureSet, typer.Option(help="The paper's, or ours as well.")]


def train(
    drives: Drives,
    out: options.Out,
    label: Annotated[
        Label, typer.Option(help="The intervals of task cognition, or high steering entropy.")
    ] = Label.COGNITION,
    learner: Annotated[Learner, typer.Option(help="blend is boosted trees and logistic regression.")] = Learner.BLEND,
    features: Features = FeatureSet.EXTENDED,
    steering: Annotated[bool, typer.Option(help="Whether features may use the wheel.")] = True,
    every: options.Every = 1.0,
) -> None:
    """Train a model of high load on drives."""
    from cockpit_gaze.clients.driver_load.learners import Recipe, fit

    examples, simulated = examples_in(drives, every, out, [label])
    with options.busy("Training"):
        model = fit(examples, Recipe(label.value, learner.value, features.value, steering), simulated)
    model.save(out)
    typer.echo(
        f"{out}: {learner} on {len(examples.labelled(label).time_s):,} rows of {len(model.scaling.names)} features;"
        f" it needs {', '.join(model.inputs)}"
    )


def validate(
    drives: Drives,
    leave: Annotated[Leave | None, typer.Option(help="What to leave out. Default: a driver, if several.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Leave out groups of them, which is quicker.")] = None,
    label: Annotated[list[Label] | None, typer.Option(help="Default: each that the drives have.")] = None,
    learner: Annotated[list[Learner] | None, typer.Option(help="Default: all.")] = None,
    features: Features = FeatureSet.EXTENDED,
    every: options.Every = 1.0,
    each: Annotated[bool, typer.Option("--each", help="A line for each interval or driver too.")] = False,
) -> None:
    """Score models on intervals or drivers that they were not trained on."""
    from rich.console import Console
    from rich.progress import track

    from cockpit_gaze.clients.driver_load import validation
    from cockpit_gaze.clients.driver_load.learners import Recipe

    examples, simulated = examples_in(drives, every, None, label or ())
    if not (labels := label or [name for name in Label if len(examples.labelled(name).time_s)]):
        raise GazeError("the drives have no label: name an interval file as `cognition`, or log the wheel at over 5 Hz")
    leave = leave or (Leave.DRIVER if len(set(examples.driver)) > 1 else Leave.INTERVAL)
    console = Console(stderr=True)
    typer.echo(f"{features.capitalize()} features, on unseen {leave}s" + ", of SIMULATED drives" * simulated)
    _line("", [*validation.HEADER, "unknown"])
    for target, kind, steering in product(labels, learner or Learner, (True, False)):
        if steering or target is Label.ENTROPY:  # the wheel is then the source of the label too
            name = f"{target}, {kind}" + ", no steering" * (not steering)
            progress: Any = partial(
                track, description=name, console=console, transient=True, disable=not console.is_terminal
            )
            recipe = Recipe(target.value, kind.value, features.value, steering)
            result = validation.validate(examples, recipe, leave.value, folds, progress)
            groups = {f"  {group}": result.groups == group for group in dict.fromkeys(result.groups) if each}
            for title, rows in ({name: result.groups != ""} | groups).items():
                _line(title, [*result.scores(rows & result.answered).cells(), str((rows & ~result.answered).sum())])


def _line(title: str, cells: Sequence[str]) -> None:
    typer.echo(f"{title:29}" + "".join(f"{cell:>10}" for cell in cells))


def examples_in(
    paths: Sequence[Path], every_s: float, out: Path | None, labels: Sequence[Label] = (), for_a_model: bool = True
) -> tuple["Examples", bool]:
    """With whether any of the drives is simulated."""
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile
    from cockpit_gaze.clients.driver_load.examples import Examples
    from cockpit_gaze.clients.driver_load.intervals import read_intervals
    from cockpit_gaze.clients.driver_load.measures import Measurer

    options.refuse_to_overwrite(paths, out)
    files, parts = {str(path): DriveFile.load(path) for path in paths}, []
    if Label.COGNITION in labels and not any(file.cognition for file in files.values()):
        raise GazeError("no drive names an interval file as `cognition`; add one, or pass --label entropy")
    for key in ("driver", "baseline"):
        if 0 < len(without := [name for name, file in files.items() if not getattr(file, key)]) < len(files):
            raise GazeError(f"{without[0]}: names no {key}, but other drives do; name one in all of them, or in none")
    baselines, names = {name: file.read_baseline() for name, file in files.items()}, dict[str, str]()
    for name in map(str, paths):
        drive = options.read(file := files[name], out)
        if (digest := drive.digest) in names:
            raise GazeError(
                f"{name}: has the same logs as {names[digest]}, and a drive given twice would be tested on itself"
            )
        if for_a_model and digest in (each.drive for each in baselines.values() if each):
            raise GazeError(
                f"{name}: gave a baseline, which would flatter a model; leave it out, or use another baseline"
            )
        names[digest] = name
        if "speed_m_s" not in drive.signals:
            raise GazeError(f"{name}: has no speed, so its stops cannot be left out")
        cognition = read_intervals(file.cognition, drive.span_s) if file.cognition else None
        with options.busy(f"Measuring {name}"):
            features = Measurer(baselines[name], file.road).whole(drive, every_s)
        parts.append(Examples.of(features, cognition, (file.driver or "driver").strip().casefold(), name))
    return Examples.joined(parts), any(file.simulated for file in files.values())
