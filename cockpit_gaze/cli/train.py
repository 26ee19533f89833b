"""`cockpit-gaze train`"""

from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import OverwriteOption, PeopleArgument
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs
from cockpit_gaze.training.recipe import EPOCHS, LabRecipe, OutputHeads, Preset, Split, Variant


def train(
    people: PeopleArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The ONNX model to write.")],
    heads: Annotated[
        OutputHeads, typer.Option(help="Give a direction, or directly a screen and a point.")
    ] = OutputHeads.DIRECTION,
    variant: Annotated[Variant, typer.Option(help="Both branches, or one.")] = Variant.HYBRID,
    preset: Annotated[
        Preset, typer.Option(help="Tune the shipped weights, start from ImageNet's, or follow the paper.")
    ] = Preset.TUNE,
    split: Annotated[Split, typer.Option(help="What is held out to measure the model.")] = Split.HOLD_OUT,
    p: Annotated[float, typer.Option("--p", min=1, max=10, help="The order of the Minkowski loss.")] = 4.0,
    epochs: Annotated[float | None, typer.Option(min=0.01, max=1e5, help="Default: the preset's.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Of the split and the training.")] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Train the hybrid on your own recordings. Run it again to resume."""
    check_outputs([(out, Kind.NETWORK)], overwrite=overwrite)
    try:
        from cockpit_gaze.training.lab import train_model
    except ImportError as error:
        raise GazeError(f'train needs cockpit-gaze\'s "train" extra: {error}') from error

    train_model(people, LabRecipe(heads, variant, preset, split, p, epochs or EPOCHS[preset], seed), out, typer.echo)
