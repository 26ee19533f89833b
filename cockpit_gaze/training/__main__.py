"""`python -m cockpit_gaze.training`: makes the data and the networks that ship. See docs/training.md."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.errors import GazeError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
Data = Annotated[Path, typer.Argument(help="The folder with backgrounds/, photos.npz and renders/.")]
Name = StrEnum("Name", ["finder", "landmarks", "gazenet"])


@app.command()
def render(data: Data, shards: Annotated[int, typer.Option(min=2, help="Of 1,000 renders each.")] = 80) -> None:
    """Render training crops. Shards that exist are kept."""
    from cockpit_gaze.training.render_set import render_shards

    for path in render_shards(data / "renders", data / "backgrounds", shards):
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
    from cockpit_gaze.training.finder_task import FinderTask
    from cockpit_gaze.training.gazenet_task import GazenetTask
    from cockpit_gaze.training.landmarks_task import LandmarksTask
    from cockpit_gaze.training.loop import train
    from cockpit_gaze.training.task import Task

    checkpoint = run / f"{name}.safetensors"
    kinds: dict[str, type[Task]] = {"finder": FinderTask, "landmarks": LandmarksTask, "gazenet": GazenetTask}
    task = kinds[name](pretrained=not checkpoint.exists())
    if train(task, data, checkpoint, steps or task.steps, typer.echo):
        export(task, run / f"{name}.onnx")


if __name__ == "__main__":
    try:
        app()
    except GazeError as error:
        sys.exit(f"error: {error}")
