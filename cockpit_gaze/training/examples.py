"""Renders and model-labelled photos as one kind of training example."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from cockpit_gaze.errors import GazeError
from cockpit_gaze.landmarks.face_model import Face, fit_face
from cockpit_gaze.rig.geometry import Array, unit
from cockpit_gaze.rig.view import View
from cockpit_gaze.training.shards import POSES_PER_PILOT, backgrounds_in, decoded, read_shard, rendered_views

# MediaPipe's numbers for the points of `face_model`, for the iris centres, and for the middles of the lids.
MESH_LANDMARKS = [33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380]
MESH_LANDMARKS += [168, 4, 98, 2, 327, 61, 0, 291, 17, 152, 234, 454]
MESH_IRISES = [468, 473]
MESH_LIDS, MESH_CORNERS = np.array([[159, 145], [386, 374]]), np.array([[33, 133], [362, 263]])
PHOTO_FOCAL_PX = 1500.0  # unknown, and of little account across one face
HELD_OUT_SHARE = 0.025


@dataclass(frozen=True, eq=False)
class Example:
    face: Face
    head_image: Array
    head_view: View
    eyes_image: Array
    eyes_view: View
    irises_mm: Array
    eyeballs_mm: Array | None  # only renders know them
    openings_mm: Array
    gaze: Array
    gaze_doubt_deg: float  # how far the teacher disagrees with itself in a mirror

    @property
    def rendered(self) -> bool:
        return self.eyeballs_mm is not None

    @classmethod
    def of_render(cls, row: dict[str, Array]) -> Self:
        head, eyes = rendered_views(row["camera_mm"], row["rig_from_head"])
        face = Face(row["camera_mm"], row["landmarks_mm"], row["rig_from_head"])
        labels = {name: row[name] for name in ("irises_mm", "eyeballs_mm", "openings_mm", "gaze")}
        return cls(face, decoded(row["head"]), head, decoded(row["eyes"]), eyes, **labels, gaze_doubt_deg=0.0)

    @classmethod
    def of_photo(cls, row: dict[str, Array]) -> Self:
        image, mesh = decoded(np.fromfile(str(row["path"]), np.uint8)), row["mesh"].astype(float)
        between_eyes_px = mesh[MESH_CORNERS.ravel(), :2].mean(axis=0)
        view = View(image.shape[::-1], np.full(2, PHOTO_FOCAL_PX), between_eyes_px, np.zeros(3), np.eye(3))
        face = fit_face(view, mesh[MESH_LANDMARKS])
        irises_mm = view.rays(mesh[MESH_IRISES, :2]) * face.eye_position_mm[2]
        sideways = row["gaze"].mean(axis=0)
        gaze = unit(np.r_[sideways, -np.sqrt(max(1 - sideways @ sideways, 0))])
        doubt_deg = float(np.degrees(np.linalg.norm(row["gaze"][0] - row["gaze"][1])))
        return cls(face, image, view, image, view, irises_mm, None, mesh_openings_mm(mesh), gaze, doubt_deg)


def mesh_openings_mm(mesh: Array) -> Array:
    """MediaPipe leaves shut lids up to 0.135 of an eye's width apart, and open ones 0.07 too far."""
    gap, width = (np.linalg.norm(mesh[pairs[:, 0]] - mesh[pairs[:, 1]], axis=1) for pairs in (MESH_LIDS, MESH_CORNERS))
    openings: Array = np.interp(gap / width, [0.135, 0.22, 1.07], [0, 0.15, 1]) * 34
    return openings


@dataclass(frozen=True)
class Examples:
    renders: list[dict[str, Array]]
    photos: list[dict[str, Array]]
    backgrounds: list[Array]

    @classmethod
    def split(cls, data: Path) -> tuple[Self, Self]:
        """Those to train on and those held out, from `renders/`, `photos.npz` and `backgrounds/`."""
        shards = sorted((data / "renders").glob("[0-9]*.npz"))
        if len(shards) < 2 or not (data / "photos.npz").is_file():
            raise GazeError(f"{data}: needs photos.npz and at least two shards in renders/; see docs/training.md")
        with np.load(data / "photos.npz") as stored:
            columns = dict(stored)
        photos = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        backgrounds = backgrounds_in(data / "backgrounds")
        held_shards, held_photos = (max(1, int(len(rows) * HELD_OUT_SHARE)) for rows in (shards, photos))
        held, kept = (
            [row for shard in part for row in read_shard(shard)]
            for part in (shards[:held_shards], shards[held_shards:])
        )
        return cls(kept, photos[held_photos:], backgrounds), cls(held, photos[:held_photos], backgrounds)

    def of_one_pilot(self, rng: np.random.Generator) -> Self:
        first = POSES_PER_PILOT * rng.integers(len(self.renders) // POSES_PER_PILOT)
        return replace(self, renders=self.renders[first : first + POSES_PER_PILOT])

    def draw(self, rng: np.random.Generator, rendered: bool) -> Example:
        if rendered:
            return Example.of_render(self.renders[rng.integers(len(self.renders))])
        return Example.of_photo(self.photos[rng.integers(len(self.photos))])
