"""The commands for a lab's own model: `train`, `evaluate` and `simulate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.options import ModelOption, OverwriteOption, PeopleArgument
from cockpit_gaze.cli.terminal import busy, counted
from cockpit_gaze.errors import reported_as
from cockpit_gaze.files import naming_write_errors
from cockpit_gaze.outputs import Kind, check_outputs
from cockpit_gaze.training.recipe import EPOCHS, LabRecipe, OutputHeads, Preset, Split, Variant

Script = StrEnum("Script", ["calibration", "stills", "motion", "leaning"])
Worn = StrEnum("Worn", ["spectacles", "sunglasses", "visor", "mask", "oxygen-mask"])


def train(
    people: PeopleArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", description="The ONNX model to write.")],
    heads: Annotated[
        OutputHeads, typer.Option(description="Give a direction, or directly a screen and a point.")
    ] = OutputHeads.DIRECTION,
    variant: Annotated[
        Variant, typer.Option(description="Train both branches of the hybrid, or only one.")
    ] = Variant.HYBRID,
    preset: Annotated[
        Preset, typer.Option(description="Tune the shipped weights, start from ImageNet's, or follow the paper.")
    ] = Preset.TUNE,
    split: Annotated[Split, typer.Option(description="What is held out to measure the model.")] = Split.HOLD_OUT,
    p: Annotated[float, typer.Option("--p", ge=1, le=10, description="The order of the Minkowski loss.")] = 4.0,
    epochs: Annotated[
        float | None, typer.Option(ge=0.01, le=1e5, description="The number of epochs. Default: the preset's.")
    ] = None,
    seed: Annotated[
        int, typer.Option(ge=0, le=2**32, description="The random seed of the split and the training.")
    ] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Train the hybrid on your own recordings. Run it again to resume."""
    check_outputs([(out, Kind.NETWORK)], overwrite=overwrite)
    with reported_as('train needs cockpit-gaze\'s "train" extra', ImportError):
        from cockpit_gaze.training.lab import train_model

    train_model(people, LabRecipe(heads, variant, preset, split, p, epochs or EPOCHS[preset], seed), out, typer.echo)


def evaluate(people: PeopleArgument, model: ModelOption = None) -> None:
    """Score a network on recordings with targets, without lamps or profiles."""
    from cockpit_gaze.calibration.samples import ValidationScores, recordings_by_person, samples_in
    from cockpit_gaze.gazenet.lab_model import LabModel
    from cockpit_gaze.library.tracker import load_gazenet

    unseen = []
    for own in recordings_by_person(people).values():
        for fingerprint, recording in own.items():
            gazenet = load_gazenet(recording.rig, model)
            with busy(f"Tracking {recording.folder}"):
                tried = [sample for _, sample in samples_in(recording, gazenet)]
            samples = list(filter(None, tried))
            scores = ValidationScores.of(samples) if samples else "0 frames"
            line = f"{recording.folder}: {scores}; {tried.count(None)} without a gaze"
            if isinstance(gazenet, LabModel) and fingerprint in gazenet.settings.trained_on:
                line += "; the model was trained on it"
            else:
                unseen += samples
            typer.echo(line)
    if unseen:
        typer.echo(f"All that it was not trained on: {ValidationScores.of(unseen)}")


def simulate(
    rig: Annotated[Path, typer.Argument(description="The rig to seat the pilot in.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", description="The recording to write; it must not exist.")],
    script: Annotated[
        Script, typer.Option(description="A grid of targets, random ones, a video, or leaning.")
    ] = Script.stills,
    frames: Annotated[
        int | None, typer.Option(ge=1, le=100_000, description="The number of frames. Default: one grid, or 90.")
    ] = None,
    pilot: Annotated[int, typer.Option(ge=0, description="The same number gives the same person.")] = 0,
    infrared: Annotated[
        bool, typer.Option("--infrared/--visible", description="Render in infrared or in visible light.")
    ] = True,
    noise: Annotated[float, typer.Option(ge=0, description="The sensor's noise in grey levels.")] = 2.0,
    blur: Annotated[float, typer.Option(ge=0, le=50, description="The lens's blur in pixels.")] = 0.6,
    wear: Annotated[list[Worn] | None, typer.Option(description="What the pilot wears; give it once for each.")] = None,
    dioptres: Annotated[
        float | None, typer.Option(ge=-10, le=6, description="The spectacles' power. Default: random.")
    ] = None,
) -> None:
    """Render a simulated pilot as a recording, with exact truth."""
    with reported_as('simulate needs cockpit-gaze\'s "train" extra', ImportError):
        from cockpit_gaze.simulator.recorder import record
        from cockpit_gaze.simulator.sensor import Sensor
        from cockpit_gaze.simulator.wear import Wear

    wearing = [Wear(each) for each in wear or ()] + [Wear.SPECTACLES] * (dioptres is not None)
    sensor = Sensor(blur_px=blur, noise=noise)
    with naming_write_errors(out):
        count = record(rig, out, script, frames, pilot, infrared, sensor, wearing, dioptres, counted)
    typer.echo(f"{out}: {count} rendered frames")
