"""A lab's recordings as training examples, and the ways to split them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cockpit_gaze.calibration.looks import Look
from cockpit_gaze.calibration.people import looks_in
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.targets import read_targets
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.gazenet.lab_model import lab_inputs
from cockpit_gaze.gazenet.normalisation import CropSettings
from cockpit_gaze.rig import Angles, Array, Rig
from cockpit_gaze.training.recipe import Split

MAX_FRAMES = 50_000  # their crops take up to 6 GB
MIN_TARGETS, FOLDS, HELD_OUT_SHARE = 10, 10, 0.2


@dataclass(frozen=True, eq=False)
class Shot:
    person: Path
    rig: Rig
    look: Look
    views: list[dict[str, Array]]  # the inputs and labels of each clear view, the frontal one first


def read_shots(people: Mapping[Path, Mapping[str, Recording]], log: Callable[[str], None]) -> list[Shot]:
    recordings = [(person, recording) for person, own in people.items() for recording in own.values()]
    if (count := sum(len(read_targets(recording)) for _, recording in recordings)) > MAX_FRAMES:
        raise GazeError(f"the recordings have {count} frames with targets, and the limit is {MAX_FRAMES}")
    gazenet, shots = Gazenet(), list[Shot]()
    for person, recording in recordings:
        found = [
            _shot(person, recording.rig, look, frames.images) if look else None
            for frames, look in looks_in(recording, gazenet)
        ]
        shots += filter(None, found)
        log(f"{recording.folder}: {len(found) - found.count(None)} of {len(found)} frames with a target show the eyes")
    return shots


def held_out_folds(shots: Sequence[Shot], split: Split, seed: int) -> list[Array]:
    """For each fold, which shots it holds out. A person's frames of one target are near twins, and stay together."""
    pairs = [(shot.person, shot.look.target) for shot in shots]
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


def _shot(person: Path, rig: Rig, look: Look, images: Mapping[str, Array]) -> Shot:
    screen, views = [each.number for each in rig.screens].index(look.target.screen), []
    for reading in look.gaze.readings:
        inputs = lab_inputs(images[reading.sighting.camera.name], reading, look.head.eye_position_mm, CropSettings())
        gaze = Angles.of_direction(reading.frontal_from_rig @ look.direction)
        labels = {
            "gaze": (gaze.yaw_deg, gaze.pitch_deg),
            "screen": screen,
            "point": (look.target.x_px, look.target.y_px),
        }
        views.append(inputs | {name: np.array(label) for name, label in labels.items()})
    return Shot(person, rig, look, views)
