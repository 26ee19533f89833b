"""Trains a lab's own model: once for each fold of the split, to measure it, and then to keep."""

import hashlib
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import torch

from cockpit_gaze.calibration.people import recordings_by_person
from cockpit_gaze.calibration.person import INSIDE_SHARE
from cockpit_gaze.calibration.samples import CalibrationSample, ValidationScores
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet.hybrid import CropSettings
from cockpit_gaze.gazenet.lab_model import LabSettings, lab_gaze
from cockpit_gaze.rig import Array
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.training.export import export
from cockpit_gaze.training.lab_task import LabExample, LabTask, drawn, held_out_folds, read_examples
from cockpit_gaze.training.loop import Schedule, accelerator_for, collated, train
from cockpit_gaze.training.recipe import LabRecipe, OutputHeads, Preset

BATCH, GENTLE_RATE, RATE = 32, 2e-4, 1.5e-3
PAPER = Schedule(steps=0, batch=16, peak_rate=1e-3, drop_at=270 / 500)


def train_model(folders: Sequence[Path], recipe: LabRecipe, out: Path, log: Callable[[str], None]) -> None:
    """Checkpoints wait beside `out`, so the same call resumes."""
    accelerator = accelerator_for(LabTask)
    log = log if accelerator.is_main_process else lambda _: None
    people = recordings_by_person(folders)
    marks = tuple(mark for own in people.values() for mark in own)
    layouts = {recording.rig.layout for own in people.values() for recording in own.values()}
    if recipe.heads is OutputHeads.DIRECT and len(layouts) > 1:
        raise GazeError("direct heads learn one rig, but the recordings' screens or cameras differ")
    examples = read_examples(people, log)
    folds = held_out_folds(examples, recipe.split, recipe.seed)
    identity = repr((recipe, marks, [(example.person, example.sample.target) for example in examples]))
    run = out.with_name(f"{out.name}.{hashlib.sha256(identity.encode()).hexdigest()[:8]}.checkpoints")

    task, scores, scale = cross_validated(examples, folds, recipe, run, log)
    if len(folds) > 1:
        log("all frames")
        task = _trained(examples, recipe, run / "all.safetensors", log)
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        task.settings = LabSettings(CropSettings(), layouts.pop() if task.direct else None, scale, marks)
        export(task, out)
        shutil.rmtree(run)
    log(f"{out}: held out by {recipe.split}: {scores}")
    accelerator.end_training()


def cross_validated(
    examples: Sequence[LabExample], folds: Sequence[Array], recipe: LabRecipe, run: Path, log: Callable[[str], None]
) -> tuple[LabTask, ValidationScores, float]:
    """The last fold's network, the scores of all that was held out, and their errors' ratio to the uncertainty."""
    tried: list[tuple[LabExample, Array]] = []
    for number, held in enumerate(folds, 1):
        log(f"fold {number} of {len(folds)}: {held.sum()} of {len(examples)} frames held out")
        task = _trained(list(compress(examples, ~held)), recipe, run / f"fold-{number}.safetensors", log)
        tried += _directions(task, list(compress(examples, held)))
    errors_deg = np.array([angle_between_deg(direction, example.sample.direction) for example, direction in tried])
    if not np.isfinite(errors_deg).all():
        raise GazeError(f"training diverged; delete {run}, and try another --seed or a smaller --p")
    scale = float(
        np.quantile(errors_deg / [example.sample.gaze.predictions[0].sd_deg for example, _ in tried], INSIDE_SHARE)
    )
    return task, ValidationScores.of([_as_tracked(example, direction, scale) for example, direction in tried]), scale


def schedule_of(recipe: LabRecipe, examples: int) -> Schedule:
    gentle = recipe.preset is Preset.TUNE and recipe.heads is OutputHeads.DIRECTION
    schedule = PAPER if recipe.preset is Preset.PAPER else Schedule(0, BATCH, GENTLE_RATE if gentle else RATE)
    return replace(schedule, steps=math.ceil(recipe.epochs * examples / schedule.batch), seed=recipe.seed)


def _trained(
    examples: Sequence[LabExample], recipe: LabRecipe, checkpoint: Path, log: Callable[[str], None]
) -> LabTask:
    torch.manual_seed(recipe.seed)
    task, views = LabTask(recipe, examples[0].rig.screens), [view for example in examples for view in example.views]
    train(task, partial(drawn, views), schedule_of(recipe, len(views)), checkpoint, log)
    return task


def _directions(task: LabTask, examples: Sequence[LabExample]) -> Iterator[tuple[LabExample, Array]]:
    """In the rig, from each example's frontal view."""
    task.eval()
    for example in examples:
        batch, prediction = collated(task, example.views[:1]), example.sample.gaze.predictions[0]
        with torch.no_grad():
            outputs = [output[0].cpu().numpy() for output in task(*(batch[name] for name in task.inputs))]
        gaze = lab_gaze(outputs, prediction, example.sample.head.eye_position_mm, example.rig)
        yield example, gaze.direction() @ prediction.frontal_from_rig


def _as_tracked(example: LabExample, direction: Array, uncertainty_scale: float) -> CalibrationSample:
    sample = example.sample
    uncertainty_deg = uncertainty_scale * sample.gaze.predictions[0].sd_deg
    point = example.rig.surfaces.intersect(sample.head.eye_position_mm, direction, uncertainty_deg).point
    return replace(sample, gaze=replace(sample.gaze, direction=direction, point=point))
