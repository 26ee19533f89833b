"""`cockpit-gaze wheelchair train`, `compare` and `evaluate`: the intention model."""

import statistics
import warnings
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.cli.options import OverwriteOption
from cockpit_gaze.cli.wheelchair import options
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

if TYPE_CHECKING:
    from collections.abc import Callable

    from cockpit_gaze.clients.wheelchair.intention.design import Design
    from cockpit_gaze.training.intention.study import Study

Model = StrEnum("Model", {"cnn_lstm": "cnn-lstm", "cnn": "cnn", "lstm": "lstm"})
Features = StrEnum("Features", ["both", "eye", "head", "ten"])
HeldOut = StrEnum("HeldOut", ["rider", "time"])
STEPS, WINDOWS_S = 3000, (0.5, 1.0, 2.0, 3.0, 4.0)

Rides = Annotated[list[Path], typer.Argument(help="CSV files from `collect` or `rides`, or folders of them.")]
ValidationOption = Annotated[HeldOut, typer.Option(help="Hold out riders, or the later part as the paper does.")]
Folds = Annotated[int, typer.Option(min=1, max=5, help="How many of the five folds to train.")]
Steps = Annotated[int, typer.Option(min=1, max=10**6, help="The most batches that a network is trained on.")]


def train(
    rides: Rides,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The ONNX model to write.")],
    architecture: Annotated[Model, typer.Option(help="The paper's, or a baseline.")] = Model.cnn_lstm,
    inputs: Annotated[Features, typer.Option(help="Which features; ten is both without the pitches.")] = Features.both,
    window: Annotated[float, typer.Option(min=0.2, max=10, metavar="S", help="How far back it looks.")] = 3.0,
    validation: ValidationOption = HeldOut.rider,
    folds: Folds = 1,
    search: Annotated[int, typer.Option(min=0, max=1000, help="Trials of a search for hyperparameters.")] = 0,
    steps: Steps = STEPS,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Of the training and the search.")] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Train an intention model. The first fold's network is the one that is written."""
    check_outputs([(out, Kind.NETWORK)], [each for each in rides if not each.is_dir()], overwrite)
    study = _study(rides, validation, folds, typer.echo)
    from cockpit_gaze.training.export import export

    design = _design(architecture, inputs, window, steps, seed)
    nets, scores = zip(*study.validated(study.searched(design, search) if search else design), strict=True)
    with warnings.catch_warnings(action="ignore"):  # the exporter's, about its own handling of an LSTM
        export(nets[0], out)
    typer.echo(f"Macro F1 {_spread(scores)}, validated by {validation}. Score it on other rides with `evaluate`.")
    if nets[0].settings.simulated:
        typer.echo(f"{out} learned from simulated riders, so it may drive only the simulator.")


def compare(
    rides: Rides,
    test: Annotated[list[Path] | None, typer.Option(metavar="RIDES", help="Score on these, not on the folds.")] = None,
    architecture: Annotated[list[Model] | None, typer.Option(help="Default: all three.")] = None,
    inputs: Annotated[list[Features] | None, typer.Option(help="Default: both, eye and head.")] = None,
    window: Annotated[list[float] | None, typer.Option(min=0.2, max=10, help="Default: 0.5, 1, 2, 3, 4 s.")] = None,
    validation: ValidationOption = HeldOut.rider,
    folds: Folds = 1,
    steps: Steps = STEPS,
) -> None:
    """Print the macro F1 of each architecture, set of inputs and window. Each option may be repeated."""
    from cockpit_gaze.clients.wheelchair.intention.rides import read_rides

    study, tested = _study(rides, validation, folds, lambda _: None), read_rides(test or [])
    typer.echo("Macro F1" + ", on simulated riders" * any(ride.simulated for ride in [*study.rides, *tested]))
    for choice in product(architecture or Model, inputs or list(Features)[:3], window or WINDOWS_S):
        scores = tuple(f1 for _, f1 in study.validated(_design(*choice, steps, 0), tested))
        typer.echo("{:9} {:5} {:3g} s  ".format(*choice) + _spread(scores))


def evaluate(rides: Rides, model: options.ModelFile = None) -> None:
    """Score a model, by default the shipped one, beside a threshold on eye yaw; and rank its features."""
    from cockpit_gaze.clients.wheelchair.intention import scores
    from cockpit_gaze.clients.wheelchair.intention.labels import Intention
    from cockpit_gaze.clients.wheelchair.intention.rides import Examples, read_rides

    loaded, read = options.intention_model(model), read_rides(rides)
    examples, riders = Examples.of(read, loaded.settings.window_samples), {ride.rider for ride in read}
    estimates, turn_deg = loaded.probabilities(examples.windows).argmax(axis=1), scores.best_threshold_deg(examples)
    kind, seen = "simulated " * any(ride.simulated for ride in read), len(riders & set(loaded.settings.riders))
    typer.echo(f"{len(estimates)} steps of {len(riders)} {kind}riders, of whom the model learned from {seen}")
    typer.echo(f"{'':8} precision  recall     F1")
    for intention, row in zip(Intention, scores.class_scores(examples.labels, estimates).T, strict=True):
        typer.echo("{:8} {:9.3f} {:7.3f} {:6.3f}".format(intention.name.lower(), *row))
    plain = scores.macro_f1(examples.labels, scores.thresholded(examples, turn_deg))
    typer.echo(f"Macro F1 {scores.macro_f1(examples.labels, estimates):.3f}")
    typer.echo(f"The best threshold on eye yaw, {turn_deg}°, with a look down for stop: {plain:.3f}")
    typer.echo("Rise in cross-entropy when a feature is shuffled:")
    for column, rise in scores.importances(loaded.probabilities, examples).items():
        typer.echo(f"  {column:28} {rise:z.3f}")


def _study(rides: list[Path], validation: HeldOut, folds: int, log: "Callable[[str], None]") -> "Study":
    from cockpit_gaze.clients.wheelchair.intention.design import Validation
    from cockpit_gaze.clients.wheelchair.intention.rides import read_rides

    read = read_rides(rides)
    try:
        from cockpit_gaze.training.intention.study import Study
    except ImportError as error:
        raise GazeError(f'training needs cockpit-gaze\'s "train" extra: {error}') from error
    return Study(read, Validation(validation), folds, log)


def _design(architecture: Model, inputs: Features, window_s: float, steps: int, seed: int) -> "Design":
    from cockpit_gaze.clients.wheelchair.intention.design import Architecture, Design, Inputs

    return Design(Architecture(architecture), Inputs(inputs), window_s, steps, seed)


def _spread(scores: tuple[float, ...]) -> str:
    return f"{statistics.fmean(scores):.3f}" + (f" ± {statistics.stdev(scores):.3f}" if len(scores) > 1 else "")
