"""`python -m cockpit_gaze.training`: makes the data and the networks that ship. See docs/training.md."""

import math
import os
import subprocess
import sys
import time
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.training.task import ShippedTask

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
Data = Annotated[Path, typer.Argument(description="The folder with backgrounds/, photos/, renders/ and irises/.")]
Run = Annotated[Path, typer.Argument(description="The folder for checkpoints and ONNX files.")]
Minutes = Annotated[float, typer.Option(ge=0, description="End in this time, with less work done if need be.")]
Seed = Annotated[int, typer.Option(ge=0, description="Another seed gives other pilots and other examples.")]
Name = StrEnum("Name", ["face_detector", "landmarks", "gazenet", "iris", "teacher"])
Kind = StrEnum("Kind", ["renders", "irises"])
SHARDS_PER_SEED = 10_000
RENDERING_SHARE, TEACHER_SHARE, DETECTOR_SHARE = 0.25, 0.25, 0.3  # of the time
UNLIMITED = 10_000_000  # steps; the time ends each run


@app.command()
def head_model() -> None:
    """Make the simulator's head model again, from anny."""
    from cockpit_gaze.simulator.heads import MODEL
    from cockpit_gaze.training.head_model import write_head_model

    write_head_model(MODEL)


@app.command()
def photos(meshes: Annotated[Path, typer.Argument(description="What label_photos.py wrote.")], data: Data) -> None:
    """Pack photos and their landmarks into shards."""
    from cockpit_gaze.training.photos import pack_photos

    typer.echo(f"{pack_photos(meshes, data / 'photos')} photos")


@app.command()
def render(
    kind: Kind,
    data: Data,
    shards: Annotated[
        int, typer.Option(ge=2, le=SHARDS_PER_SEED, description="Of 250 faces or 384 irises each.")
    ] = 800,
    workers: Annotated[int | None, typer.Option(ge=1, description="Default: one for each core.")] = None,
    minutes: Minutes = math.inf,
    seed: Seed = 0,
) -> None:
    """Render crops of faces, or crops of irises. Shards that exist are kept."""
    from cockpit_gaze.training.iris_set import render_iris_shard
    from cockpit_gaze.training.render_set import render_shard, render_shards

    numbers, one = range(seed * SHARDS_PER_SEED, seed * SHARDS_PER_SEED + shards), (render_shard, render_iris_shard)
    written = render_shards(data / kind, numbers, partial(one[kind is Kind.irises], data=data), workers, minutes)
    typer.echo(f"{data / kind}: {sum(1 for _ in written)} new shards")


@app.command()
def network(
    name: Name,
    data: Data,
    run: Run,
    start: Annotated[list[Path] | None, typer.Option(description="Exported networks whose mean to start from.")] = None,
    steps: Annotated[
        int | None, typer.Option(ge=1, description="Default: about as many as the shipped network had.")
    ] = None,
    batch: Annotated[int | None, typer.Option(ge=8, description="Default: one that suits a GPU.")] = None,
    rate: Annotated[float, typer.Option(ge=0, description="The learning rate at its peak.")] = 2e-3,
    workers: Annotated[int, typer.Option(ge=0, description="Processes that augment examples for a GPU.")] = 0,
    minutes: Minutes = math.inf,
    seed: Seed = 0,
) -> None:
    """Train a network and export it; the teacher labels the photos instead. Run it again to resume."""
    from cockpit_gaze.training.export import export, load_exported
    from cockpit_gaze.training.loop import Schedule, train
    from cockpit_gaze.training.teacher import TeacherTask, predict_photos

    checkpoint = run / f"{name}.safetensors"
    task = _task(name, pretrained=not (start or checkpoint.exists()))
    if start:
        load_exported(task, *start)
    source, held_out = task.sources(data)
    schedule = Schedule(steps or task.steps, batch or task.batch, rate, seed=seed, minutes=minutes, workers=workers)
    if train(task, source, schedule, checkpoint, lambda line: typer.echo(f"{name}: {line}"), held_out):
        if isinstance(task, TeacherTask):
            predict_photos(task, data, workers)
        else:
            export(task, run / f"{name}.onnx")


@app.command()
def quantise(name: Name, data: Data, run: Run) -> None:
    """Write an 8-bit copy of an exported network, as NAME.int8.onnx."""
    from cockpit_gaze.training.quantise import quantise

    task = _task(name, pretrained=False)
    quantise(task, task.sources(data)[0], run / f"{name}.onnx", run / f"{name}.int8.onnx")


@app.command()
def everything(
    data: Data,
    run: Run,
    minutes: Annotated[float, typer.Option(ge=0, description="For rendering and training together.")] = 30,
    start: Annotated[Path | None, typer.Option(description="A folder of exported networks to start from.")] = None,
    seed: Seed = 0,
) -> None:
    """Render, train and quantise all the networks. It needs a GPU and about 16 cores."""
    # Augmenting examples is the bottleneck, so the networks train side by side, each with its share of the cores.
    end_s, cores = time.monotonic() + 60 * minutes, os.cpu_count() or 1

    def launch(core_share: float, time_share: float, *arguments: object) -> subprocess.Popen[bytes]:
        limit = max(min(time_share * minutes, (end_s - time.monotonic()) / 60), 0)
        return _command(*arguments, "--workers", max(round(core_share * cores), 1), "--minutes", limit, "--seed", seed)

    def train(name: str, core_share: float, time_share: float = 1) -> subprocess.Popen[bytes]:
        earlier = ["--start", start / f"{name}.onnx"] if start and (start / f"{name}.onnx").exists() else []
        return launch(core_share, time_share, "network", name, data, run, "--steps", UNLIMITED, *earlier)

    shares = {"renders": 0.9, "irises": 0.45}  # more than all the cores, since a renderer waits for the GPU
    _wait(*(launch(share, RENDERING_SHARE, "render", kind, data, "--shards", 9999) for kind, share in shares.items()))
    others = train("landmarks", 0.19), train("iris", 0.13), train("face_detector", 0.13, DETECTOR_SHARE)
    _wait(train("teacher", 0.38, TEACHER_SHARE))
    _wait(train("gazenet", 0.56), *others)
    _wait(*(_command("quantise", name, data, run) for name in ("gazenet", "iris")))


def _command(*arguments: object) -> subprocess.Popen[bytes]:
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return subprocess.Popen([sys.executable, "-m", __package__, *map(str, arguments)], env=os.environ | one_thread)


def _wait(*processes: subprocess.Popen[bytes]) -> None:
    if any([process.wait() for process in processes]):  # noqa: C419, since each one must be waited for
        raise GazeError("a step failed, as printed above; the same command resumes")


def _task(name: Name, pretrained: bool) -> "ShippedTask":
    from cockpit_gaze.training.face_detector_task import FaceDetectorTask
    from cockpit_gaze.training.gazenet_task import GazenetTask
    from cockpit_gaze.training.iris_task import IrisTask
    from cockpit_gaze.training.landmarks_task import LandmarksTask
    from cockpit_gaze.training.teacher import TeacherTask

    kinds: tuple[type[ShippedTask], ...] = FaceDetectorTask, LandmarksTask, GazenetTask, IrisTask, TeacherTask
    return dict(zip(Name, kinds, strict=True))[name](pretrained)


if __name__ == "__main__":
    try:
        app()
    except GazeError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f'error: training needs cockpit-gaze\'s "train" extra: {error}')
