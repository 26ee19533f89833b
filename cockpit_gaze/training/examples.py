"""Renders and model-labelled photos as one kind of training example."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from cockpit_gaze.landmarks.face_model import Face
from cockpit_gaze.rig import Array, View
from cockpit_gaze.training import shards
from cockpit_gaze.training.photos import HELD_OUT_SHARDS, TEACHER_FILE, Photo, labelled
from cockpit_gaze.training.shards import POSES_PER_PILOT, Rows, decoded, read_shard


@dataclass(frozen=True, eq=False)
class EyeLabels:
    """Pairs are (right, left)."""

    gaze: Array
    irises_mm: Array
    eyeballs_mm: Array
    openings_mm: Array
    visible: Array
    readable: Array  # visible, with the pupil clear of the lids

    @classmethod
    def of(cls, row: dict[str, Array]) -> Self:
        return cls(**{name: row[name] for name in cls.__annotations__})


@dataclass(frozen=True, eq=False)
class Example:
    rendered: bool
    face: Face
    head_image: Array
    head_view: View
    eyes_image: Array
    eyes_view: View

    @classmethod
    def of(cls, row: dict[str, Array]) -> Self:
        if "photo" in row:
            photo = Photo.of(row)
            return cls(False, photo.face, photo.image, photo.view, photo.image, photo.view)
        head, eyes = shards.rendered_views(row["camera_mm"], row["rig_from_head"])
        face = Face(row["camera_mm"], row["landmarks_mm"], row["rig_from_head"])
        return cls(True, face, decoded(row["head"]), head, decoded(row["eyes"]), eyes)


@dataclass(frozen=True)
class Examples:
    renders: Rows
    photos: Rows
    backgrounds: list[Array]

    @classmethod
    def split(cls, data: Path) -> tuple[Self, Self]:
        """Those to train on and those held out. The photos have labels for the eyes once the teacher has seen them."""
        parts = shards.split_shards(data / "renders")
        photo_shards = [read_shard(path) for path in shards.shards_in(data / "photos")]
        photos, held_photos = list(chain(*photo_shards)), sum(map(len, photo_shards[:HELD_OUT_SHARDS]))
        if (data / TEACHER_FILE).exists():
            photos = labelled(photos, read_shard(data / TEACHER_FILE))
        backgrounds = shards.backgrounds_in(data / "backgrounds")
        kept, held = ([row for path in part for row in read_shard(path)] for part in parts)
        return cls(kept, photos[held_photos:], backgrounds), cls(held, photos[:held_photos], backgrounds)

    def of_one_pilot(self, rng: np.random.Generator) -> Self:
        first = POSES_PER_PILOT * rng.integers(len(self.renders) // POSES_PER_PILOT)
        return replace(self, renders=self.renders[first : first + POSES_PER_PILOT])

    def row(self, rng: np.random.Generator, rendered: bool) -> dict[str, Array]:
        rows = self.renders if rendered else self.photos
        return rows[rng.integers(len(rows))]
