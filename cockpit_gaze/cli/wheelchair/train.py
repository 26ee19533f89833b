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
from cockpit_gaze.errors import reported_as
from cockpit_gaze.outputs import Kind, check_outputs

if TYPE_CHECKING:
    from collections.abc import Callable

    from cockpit_gaze.training.intention import CrossValidation, Hyperparameters


NetChoice = StrEnum("NetChoice", {"cnn_lstm": "cnn-lstm", "cnn": "cnn", "lstm": "lstm"})
InputsChoice = StrEnum("InputsChoice", ["both", "eye", "head", "ten"])
SplitChoice = StrEnum("SplitChoice", ["rider", "time"])
STEPS, WINDOWS_S = 3000, (0.5, 1.0, 2.0, 3.0, 4.0)

Rides = Annotated[list[Path], typer.Argument(description="CSV files from `collect` or `rides`, or folders of them.")]
ValidationOption = Annotated[
    SplitChoice, typer.Option(description="Hold out riders, or the later part as the paper does.")
]
Folds = Annotated[int, typer.Option(ge=1, le=5, description="How many of the five folds to train.")]
Steps = Annotated[int, typer.Option(ge=1, le=10**6, description="The most batches that a network is trained on.")]


def train(
    rides: Rides,
    out: Annotated[Path, typer.Option(metavar="FILE", description="The ONNX model to write.")],
    architecture: Annotated[
        NetChoice, typer.Option(description="The paper's network, or a baseline.")
    ] = NetChoice.cnn_lstm,
    inputs: Annotated[
        InputsChoice, typer.Option(description="The features to use. `ten` is eye and head without the pitch angles.")
    ] = InputsChoice.both,
    window: Annotated[
        float, typer.Option(ge=0.2, le=10, metavar="S", description="The length of the model's input, in seconds.")
    ] = 3.0,
    validation: ValidationOption = SplitChoice.rider,
    folds: Folds = 1,
    search: Annotated[int, typer.Option(ge=0, le=1000, description="Trials of a search for hyperparameters.")] = 0,
    steps: Steps = STEPS,
    seed: Annotated[
        int, typer.Option(ge=0, le=2**31, description="The random seed of the training and the search.")
    ] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Train an intention model. The first fold's network is the one that is written."""
    check_outputs([(out, Kind.NETWORK)], [each for each in rides if not each.is_dir()], overwrite)
    validator = _validator(rides, validation, folds, typer.echo)
    from cockpit_gaze.training.export import export

    config = _config(architecture, inputs, window, steps, seed)
    nets, scores = zip(*validator.validated(validator.searched(config, search) if search else config), strict=True)
    with warnings.catch_warnings(action="ignore"):  # the exporter's, about its own handling of an LSTM
        export(nets[0], out)
    typer.echo(f"Macro F1 {_mean_and_sd(scores)}, validated by {validation}. Score it on other rides with `evaluate`.")
    if nets[0].settings.simulated:
        typer.echo(f"{out} learned from simulated riders, so it may drive only the simulator.")


def compare(
    rides: Rides,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="RIDES", description="Score on these rides, not on the folds.")
    ] = None,
    architecture: Annotated[
        list[NetChoice] | None, typer.Option(description="An architecture to try. Default: all three.")
    ] = None,
    inputs: Annotated[
        list[InputsChoice] | None, typer.Option(description="A set of inputs to try. Default: both, eye and head.")
    ] = None,
    window: Annotated[
        list[float] | None, typer.Option(ge=0.2, le=10, description="A window to try. Default: 0.5, 1, 2, 3 and 4 s.")
    ] = None,
    validation: ValidationOption = SplitChoice.rider,
    folds: Folds = 1,
    steps: Steps = STEPS,
) -> None:
    """Print the macro F1 of each architecture, set of inputs and window. Each option may be repeated."""
    from cockpit_gaze.clients.wheelchair.intention.rides import read_rides

    validator, tested = _validator(rides, validation, folds, lambda _: None), read_rides(test or [])
    typer.echo("Macro F1" + ", on simulated riders" * any(ride.simulated for ride in [*validator.rides, *tested]))
    for choice in product(architecture or NetChoice, inputs or list(InputsChoice)[:3], window or WINDOWS_S):
        scores = tuple(f1 for _, f1 in validator.validated(_config(*choice, steps, 0), tested))
        typer.echo("{:9} {:5} {:3g} s  ".format(*choice) + _mean_and_sd(scores))


def evaluate(rides: Rides, model: options.ModelFile = None) -> None:
    """Score a model, by default the shipped one, beside a threshold on eye yaw; and rank its features."""
    from cockpit_gaze.clients.wheelchair.intention.evaluation import IntentionScores, importances
    from cockpit_gaze.clients.wheelchair.intention.model import Intention
    from cockpit_gaze.clients.wheelchair.intention.rides import read_rides

    loaded, read = options.intention_model(model), read_rides(rides)
    scores, riders = IntentionScores.of(loaded, read), {ride.rider for ride in read}
    kind, seen = "simulated " * any(ride.simulated for ride in read), len(riders & set(loaded.settings.riders))
    typer.echo(f"{len(scores.estimates)} steps of {len(riders)} {kind}riders, of whom the model learned from {seen}")
    typer.echo(f"{'':8} precision  recall     F1")
    for intention, row in zip(Intention, scores.by_intention, strict=True):
        typer.echo("{:8} {:9.3f} {:7.3f} {:6.3f}".format(intention.name.lower(), *row))
    typer.echo(f"Macro F1 {scores.f1:.3f}")
    baseline = f"{scores.threshold_deg}°, with a look down for stop: {scores.threshold_f1:.3f}"
    typer.echo(f"The best threshold on eye yaw, {baseline}")
    typer.echo("Rise in cross-entropy when a feature is shuffled:")
    for column, rise in importances(loaded.probabilities, scores.examples).items():
        typer.echo(f"  {column:28} {rise:z.3f}")


def _validator(
    rides: list[Path], validation: SplitChoice, folds: int, log: "Callable[[str], None]"
) -> "CrossValidation":
    from cockpit_gaze.clients.wheelchair.intention.evaluation import SplitBy
    from cockpit_gaze.clients.wheelchair.intention.rides import read_rides

    read = read_rides(rides)
    with reported_as('training needs cockpit-gaze\'s "train" extra', ImportError):
        from cockpit_gaze.training.intention import CrossValidation
    return CrossValidation(read, SplitBy(validation), folds, log)


def _config(architecture: NetChoice, inputs: InputsChoice, window_s: float, steps: int, seed: int) -> "Hyperparameters":
    from cockpit_gaze.training.intention import Architecture, FeatureSet, Hyperparameters

    return Hyperparameters(Architecture(architecture), FeatureSet(inputs), window_s, steps, seed)


def _mean_and_sd(scores: tuple[float, ...]) -> str:
    return f"{statistics.fmean(scores):.3f}" + (f" ± {statistics.stdev(scores):.3f}" if len(scores) > 1 else "")
