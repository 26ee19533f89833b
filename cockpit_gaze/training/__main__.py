"""`python -m cockpit_gaze.training`: makes the data and the networks that ship. See docs/training.md."""

import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.training.task import ShippedTask

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
Data = Annotated[Path, typer.Argument(help="The folder with backgrounds/, photos.npz, renders/ and irises/.")]
Shards = Annotated[int, typer.Option(min=2, help="Of 1,000 pictures each.")]
Name = StrEnum("Name", ["finder", "landmarks", "gazenet", "iris"])


@app.command()
def render(data: Data, shards: Shards = 152) -> None:
    """Render crops of faces. Shards that exist are kept."""
    from cockpit_gaze.training.render_set import render_shard, render_shards

    for path in render_shards(data / "renders", shards, partial(render_shard, backgrounds=data / "backgrounds")):
        typer.echo(path)


@app.command()
def render_irises(data: Data, shards: Shards = 48) -> None:
    """Render close-ups of irises. Shards that exist are kept."""
    from cockpit_gaze.training.iris_set import render_iris_shard
    from cockpit_gaze.training.render_set import render_shards

    for path in render_shards(data / "irises", shards, render_iris_shard):
        typer.echo(path)


@app.command()
def network(
    name: Name,
    data: Data,
    run: Annotated[Path, typer.Argument(help="The folder for the checkpoint and the ONNX file.")],
    steps: Annotated[int | None, typer.Option(min=1, help="Default: as many as the shipped network had.")] = None,
) -> None:
    """Train a network and export it. Run it again to resume."""
    from cockpit_gaze.training.export import export
    from cockpit_gaze.training.loop import Schedule, train

    checkpoint = run / f"{name}.safetensors"
    task = _task(name, pretrained=not checkpoint.exists())
    source, held_out = task.sources(data)
    if train(task, source, Schedule(steps or task.steps), checkpoint, typer.echo, held_out):
        export(task, run / f"{name}.onnx")


@app.command()
def quantise(name: Name, data: Data, run: Annotated[Path, typer.Argument(help="The folder with NAME.onnx.")]) -> None:
    """Write an 8-bit copy of an exported network, as NAME.int8.onnx."""
    from cockpit_gaze.training.quantise import quantise

    task = _task(name, pretrained=False)
    quantise(task, task.sources(data)[0], run / f"{name}.onnx", run / f"{name}.int8.onnx")


def _task(name: Name, pretrained: bool) -> "ShippedTask":
    from cockpit_gaze.training.finder_task import FinderTask
    from cockpit_gaze.training.gazenet_task import GazenetTask
    from cockpit_gaze.training.iris_task import IrisTask
    from cockpit_gaze.training.landmarks_task import LandmarksTask

    kinds: tuple[type[ShippedTask], ...] = FinderTask, LandmarksTask, GazenetTask, IrisTask
    return dict(zip(Name, kinds, strict=True))[name](pretrained)


if __name__ == "__main__":
    try:
        app()
    except GazeError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f'error: training needs cockpit-gaze\'s "train" extra: {error}')
