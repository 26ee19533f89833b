"""Trains a lab's own model on its recordings: once for each fold of the split, to measure it, and then to keep."""

import hashlib
import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cockpit_gaze.calibration.person import INSIDE_SHARE
from cockpit_gaze.calibration.samples import CalibrationSample, ValidationScores, recordings_by_person, samples_in
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.gazenet.lab_model import LabSettings, lab_gaze, lab_inputs
from cockpit_gaze.networks import shipped
from cockpit_gaze.rig import Angles, Array, Rig, Screen, ScreenPoint
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.training.augment import degraded
from cockpit_gaze.training.export import export, load_exported
from cockpit_gaze.training.gazenet_task import CROPS, INPUTS
from cockpit_gaze.training.hybrid import DEGREES, FUSED_FEATURES, LARGE, SHIPPED, Hybrid, minkowski
from cockpit_gaze.training.loop import Schedule, accelerator_for, collated, train
from cockpit_gaze.training.recipe import LabRecipe, OutputHeads, Preset, Split, Variant
from cockpit_gaze.training.task import Batch, Task

MAX_FRAMES = 50_000  # their crops take up to 6 GB
MIN_TARGETS, FOLDS, HELD_OUT_SHARE = 10, 10, 0.2

POSES = 12
DEGRADED_SHARE = 0.3
PX_PER_DEG = 45.0  # roughly, so that points and angles give losses of one size
BATCH, FINE_TUNING_RATE, RATE = 32, 2e-4, 1.5e-3
PAPER = Schedule(steps=0, batch=16, peak_rate=1e-3, drop_at=270 / 500)


@dataclass(frozen=True, eq=False)
class LabExample:
    person: Path
    rig: Rig
    sample: CalibrationSample
    views: list[dict[str, Array]]  # the inputs and labels of each clear view, the frontal one first


def read_examples(people: Mapping[Path, Mapping[str, Recording]], log: Callable[[str], None]) -> list[LabExample]:
    recordings = [(person, recording) for person, own in people.items() for recording in own.values()]
    if (count := sum(len(read_targets(recording)) for _, recording in recordings)) > MAX_FRAMES:
        raise GazeError(f"the recordings have {count} frames with targets, and the limit is {MAX_FRAMES}")
    gazenet, examples = Gazenet(), list[LabExample]()
    for person, recording in recordings:
        found = [
            _example(person, recording.rig, sample, frames.images) if sample else None
            for frames, sample in samples_in(recording, gazenet)
        ]
        examples += filter(None, found)
        log(f"{recording.folder}: {len(found) - found.count(None)} of {len(found)} frames with a target show the eyes")
    return examples


def held_out_folds(examples: Sequence[LabExample], split: Split, seed: int) -> list[Array]:
    """For each fold, which examples it holds out. A person's frames of one target are near twins, and stay together."""
    pairs = [(example.person, example.sample.target) for example in examples]
    if len(set(pairs)) < MIN_TARGETS:
        raise GazeError(f"training needs a gaze at {MIN_TARGETS} different targets, but has {len(set(pairs))}")
    keys = [pair[:1] if split is Split.PERSON else pair for pair in pairs]
    groups = dict.fromkeys(keys)
    if len(groups) < 2:
        raise GazeError("a split by person needs at least two people; give one folder for each")
    order = dict(zip(groups, np.random.default_rng(seed).permutation(len(groups)), strict=True))
    ranks = np.array([order[key] for key in keys])
    if split is Split.HOLD_OUT:
        return [ranks < round(HELD_OUT_SHARE * len(groups))]
    return [ranks % FOLDS == fold for fold in range(min(FOLDS, len(groups)))]


def _example(person: Path, rig: Rig, sample: CalibrationSample, images: Mapping[str, Array]) -> LabExample:
    assert isinstance(sample.target, ScreenPoint)  # `samples_in` gives no named points
    screen, views = [each.number for each in rig.screens].index(sample.target.screen), []
    for prediction in sample.gaze.predictions:
        image = images[prediction.observation.camera.name]
        inputs = lab_inputs(image, prediction, sample.head.eye_position_mm, CROPS)
        gaze = Angles.of_direction(prediction.frontal_from_rig @ sample.direction)
        labels = {
            "gaze": (gaze.yaw_deg, gaze.pitch_deg),
            "screen": screen,
            "point": (sample.target.x_px, sample.target.y_px),
        }
        views.append(inputs | {name: np.array(label) for name, label in labels.items()})
    return LabExample(person, rig, sample, views)


class LabTask(Task):
    inputs = INPUTS | {"poses": (POSES,)}
    mixed_precision = True

    def __init__(self, recipe: LabRecipe, screens: Sequence[Screen]) -> None:
        super().__init__()
        self._p, tuned = recipe.p, recipe.preset is Preset.TUNE
        sizes = LARGE if recipe.preset is Preset.PAPER else SHIPPED
        vit, fpn = recipe.variant is not Variant.FPN, recipe.variant is not Variant.VIT
        self.hybrid = Hybrid(CROPS, not tuned, sizes, vit, fpn)
        for unused in (self.hybrid.head, self.hybrid.lids, self.hybrid.uncovered, self.hybrid.spread):
            unused.requires_grad_(False)
        if tuned:
            load_exported(self, shipped("gazenet", exact=True))
        self.outputs, self.direct = ("gaze_deg",), None
        if recipe.heads is OutputHeads.DIRECT:
            self.outputs = ("screen_logits", "points_px")
            self.direct = nn.Sequential(
                nn.Linear(FUSED_FEATURES + 2 + POSES, 128), nn.SiLU(), nn.Linear(128, 3 * len(screens))
            )
        self.middles_px = nn.Buffer(torch.tensor([screen.size_px for screen in screens]) / 2)

    def forward(self, faces: Tensor, eyes: Tensor, poses: Tensor) -> tuple[Tensor, ...]:
        gaze_deg, *_, features = self.hybrid(faces, eyes)
        if self.direct is None:
            return (gaze_deg,)
        with torch.autocast(faces.device.type, enabled=False):
            each = self.direct(torch.cat([features, gaze_deg / DEGREES, poses], dim=1)).unflatten(1, (-1, 3))
        return 3 * each[..., 0], self.middles_px * (1 + each[..., 1:])

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        if self.direct is None:
            return {"loss": minkowski(outputs[0], batch["gaze"], self._p).mean()}
        screens = batch["screen"].long()
        points_px = outputs[1][torch.arange(len(screens)), screens]
        distance = minkowski(points_px / PX_PER_DEG, batch["point"] / PX_PER_DEG, self._p).mean()
        return {"loss": distance + functional.cross_entropy(outputs[0], screens)}


def drawn(views: Sequence[dict[str, Array]], count: int, rng: np.random.Generator) -> list[dict[str, Array]]:
    samples = [dict(views[number]) for number in rng.integers(len(views), size=count)]
    for sample in samples:
        if rng.random() < DEGRADED_SHARE:
            sample["faces"] = degraded(sample["faces"], rng, 1.0)
            sample["eyes"] = degraded(np.concatenate(sample["eyes"]), rng, 1.0).reshape(sample["eyes"].shape)
    return samples


def train_model(folders: Sequence[Path], recipe: LabRecipe, out: Path, log: Callable[[str], None]) -> None:
    """Checkpoints wait beside `out`, so the same call resumes."""
    accelerator = accelerator_for(LabTask)
    log = log if accelerator.is_main_process else lambda _: None
    people = recordings_by_person(folders)
    fingerprints = tuple(each for own in people.values() for each in own)
    layouts = {recording.rig.layout for own in people.values() for recording in own.values()}
    if recipe.heads is OutputHeads.DIRECT and len(layouts) > 1:
        raise GazeError("--heads direct needs a single rig, but the recordings' screens or cameras differ")
    examples = read_examples(people, log)
    folds = held_out_folds(examples, recipe.split, recipe.seed)
    identity = repr((recipe, fingerprints, [(example.person, example.sample.target) for example in examples]))
    run = out.with_name(f"{out.name}.{hashlib.sha256(identity.encode()).hexdigest()[:8]}.checkpoints")

    task, scores, scale = cross_validated(examples, folds, recipe, run, log)
    if len(folds) > 1:
        log("all frames")
        task = _trained(examples, recipe, run / "all.safetensors", log)
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        task.settings = LabSettings(CROPS, layouts.pop() if task.direct else None, scale, fingerprints)
        export(task, out)
        shutil.rmtree(run)
    log(f"{out}: held out by {recipe.split}: {scores}")
    accelerator.end_training()


def cross_validated(
    examples: Sequence[LabExample], folds: Sequence[Array], recipe: LabRecipe, run: Path, log: Callable[[str], None]
) -> tuple[LabTask, ValidationScores, float]:
    """The last fold's network, the scores of all that was held out, and their errors' ratio to the uncertainty."""
    predicted: list[tuple[LabExample, Array]] = []
    for number, held in enumerate(folds, 1):
        log(f"fold {number} of {len(folds)}: {held.sum()} of {len(examples)} frames held out")
        task = _trained(list(compress(examples, ~held)), recipe, run / f"fold-{number}.safetensors", log)
        predicted += _directions(task, list(compress(examples, held)))
    errors_deg = np.array([angle_between_deg(direction, example.sample.direction) for example, direction in predicted])
    if not np.isfinite(errors_deg).all():
        raise GazeError(f"training diverged; delete {run}, and try another --seed or a smaller --p")
    sds_deg = [example.sample.gaze.predictions[0].sd_deg for example, _ in predicted]
    scale = float(np.quantile(errors_deg / sds_deg, INSIDE_SHARE))
    return task, ValidationScores.of([_as_tracked(*pair, scale) for pair in predicted]), scale


def schedule_of(recipe: LabRecipe, examples: int) -> Schedule:
    fine_tuning = recipe.preset is Preset.TUNE and recipe.heads is OutputHeads.DIRECTION
    schedule = PAPER if recipe.preset is Preset.PAPER else Schedule(0, BATCH, FINE_TUNING_RATE if fine_tuning else RATE)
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
