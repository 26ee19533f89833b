"""How training pictures are stored, and the scenery behind them."""

from pathlib import Path

import cv2
import numpy as np

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing
from cockpit_gaze.rig.geometry import Array, cross
from cockpit_gaze.rig.view import View

PICTURES = ("head", "eyes", "photo")  # columns of encoded pictures
POSES_PER_PILOT = 10  # consecutive rows
IRIS_PX, IRIS_MM = 104, 18.0  # the side of a crop
HELD_OUT_SHARE = 0.025  # of the rendered shards

Rows = list[dict[str, Array]]


def rendered_views(camera_mm: Array, rig_from_head: Array) -> tuple[View, View]:
    """The views of a render's two pictures. The eyes are at the origin."""
    head = View.aimed(camera_mm, rig_from_head @ (0, -25, 20), (208, 208), 310, up=rig_from_head[:, 1])
    eyes = View.aimed(camera_mm, np.zeros(3), (300, 112), 124, up=cross(-camera_mm, rig_from_head[:, 0]))
    return head, eyes


def write_shard(path: Path, rows: Rows) -> None:
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0] if name not in PICTURES}
    for name in rows[0].keys() & PICTURES:
        columns[name] = np.concatenate([row[name] for row in rows])
        columns[f"{name}_ends"] = np.cumsum([len(row[name]) for row in rows])
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **columns)


def read_shard(path: Path) -> Rows:
    with np.load(path) as stored:
        columns = dict(stored)
    for name in columns.keys() & PICTURES:
        columns[name] = np.split(columns[name], columns.pop(f"{name}_ends")[:-1])
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def shards_in(folder: Path) -> list[Path]:
    if len(shards := sorted(folder.glob("[0-9]*.npz"))) < 2:
        raise GazeError(f"{folder}: needs at least two shards; see docs/training.md")
    return shards


def split_shards(folder: Path) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those held out."""
    held = max(1, int(len(shards := shards_in(folder)) * HELD_OUT_SHARE))
    return shards[held:], shards[:held]


def decoded(encoded: Array) -> Array:
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))


def backgrounds_in(folder: Path) -> list[Array]:
    pictures = [decoded(np.fromfile(path, np.uint8)) for path in sorted(folder.glob("[!.]*.jpg"))]
    if not pictures:
        raise GazeError(f"{folder}: holds no .jpg files; it should hold pictures without faces")
    return pictures


def random_patch(pictures: list[Array], size_px: tuple[int, int], rng: np.random.Generator) -> Array:
    picture = pictures[rng.integers(len(pictures))]
    room = np.array(picture.shape[::-1])
    extent = np.ceil(np.array(size_px) * (room / size_px).min() * rng.uniform(0.15, 0.99)).astype(int)
    left, top = rng.integers(room - extent + 1)
    patch = picture[top : top + extent[1], left : left + extent[0]]
    return cv2.resize(np.ascontiguousarray(patch[:: rng.choice([1, -1]), :: rng.choice([1, -1])]), size_px)
