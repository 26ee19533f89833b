"""Photos of real faces with MediaPipe's landmarks: their shards, their use as faces or skins, and their labels."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from cockpit_gaze.landmarks.face_model import Face, fit_face
from cockpit_gaze.rig import Array, View
from cockpit_gaze.rig.geometry import dot, unit
from cockpit_gaze.simulator.portrait import Portrait
from cockpit_gaze.training.shards import Rows, decoded, read_shard, shards_in, write_shard

# MediaPipe's numbers for the points of `face_model`; and for each eye's lids, from the inner corner to the outer.
MESH_LANDMARKS = [33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380]
MESH_LANDMARKS += [168, 4, 98, 2, 327, 61, 0, 291, 17, 152, 234, 454]
MESH_LIDS = [
    [[133, 173, 157, 158, 159, 160, 161, 246, 33], [133, 155, 154, 153, 145, 144, 163, 7, 33]],
    [[362, 398, 384, 385, 386, 387, 388, 466, 263], [362, 382, 381, 380, 374, 373, 390, 249, 263]],
]
FOCAL_PX = 1500.0  # unknown, and of little account across one face
PER_SHARD, WEBP_QUALITY = 500, 72
BLURRIEST_SHARE = 0.25
HELD_OUT_SHARDS = 1
PORTRAIT_TURN_DEG, PORTRAIT_DETAIL, PORTRAIT_LID_GAP = 22.0, 0.04, 0.17

TEACHER_FILE = "teacher_predictions.npz"
INTEL_SHARES = np.array([0.3, 0.5])  # sideways and down
GAINS = np.array([1.0, 1.3])  # both models under-read the pitch of real eyes
NEAR_LENS, MAX_DISAGREEMENT = 0.1, 0.35  # as lengths on the unit sphere
# The teacher knows only rendered sunglasses, and takes many real ones for clear lenses.
HIDDEN_LOGIT, CLEAR_LOGIT, ONE_EYE_LOGIT = 3.0, 4.0, 1.0
# It also takes the lashes of a real shut eye for a gap, which MediaPipe does not.
SHUT_ASPECT_RATIO, LASHES_MM, SHUT_LABEL_MM = 0.12, 4.0, 0.5
READABLE_MM = 2.8
# Lowered lids make any look down less certain, and such photos are few.
READABLE_SD_DEG, AT_DOWN_DEG = (9.0, 15.0), (10.0, 20.0)


@dataclass(frozen=True, eq=False)
class Photo:
    image: Array
    view: View
    face: Face

    @classmethod
    def of(cls, row: dict[str, Array]) -> Self:
        image, landmarks_px = decoded(row["photo"]), row["landmarks_px"].astype(float)
        view = View(image.shape[::-1], np.full(2, FOCAL_PX), landmarks_px[:12, :2].mean(axis=0), np.zeros(3), np.eye(3))
        return cls(image, view, fit_face(view, landmarks_px))


def pack_photos(meshes: Path, out: Path) -> int:
    """Writes the sharper photos that `label_photos.py` listed as grey shards, in a random order. Returns how many."""
    with np.load(meshes) as stored:
        rows = [_packed(Path(path), mesh) for path, mesh in zip(stored["path"], stored["mesh"], strict=True)]
        rows = [row | {"intel_gaze": gaze.astype(np.float16)} for row, gaze in zip(rows, stored["gaze"], strict=True)]
    least = np.quantile([row["sharpness"] for row in rows], BLURRIEST_SHARE)
    kept = [rows[n] for n in np.random.default_rng(0).permutation(len(rows)) if rows[n]["sharpness"] >= least]
    for number, first in enumerate(range(0, len(kept), PER_SHARD)):
        write_shard(out / f"{number:04}.npz", kept[first : first + PER_SHARD])
    return len(kept)


@cache
def _portrait_rows(folder: Path) -> Rows:
    return [row for shard in shards_in(folder)[HELD_OUT_SHARDS:] for row in read_shard(shard) if row["portrait"]]


def random_portrait(folder: Path, rng: np.random.Generator) -> Portrait:
    """A sharp, frontal face with clear, open eyes."""
    rows = _portrait_rows(folder)
    row = rows[rng.integers(len(rows))]
    return Portrait(decoded(row["photo"]), row["landmarks_px"][12:, :2].astype(float), row["lids_px"].astype(float))


def _packed(path: Path, mesh: Array) -> dict[str, Array]:
    image, lids_px = decoded(np.fromfile(path, np.uint8)), mesh[MESH_LIDS, :2]
    row: dict[str, Array] = {
        "photo": cv2.imencode(".webp", image, [cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY])[1],
        "landmarks_px": mesh[MESH_LANDMARKS].astype(np.float16),
        "lids_px": lids_px.astype(np.float16),
    }
    eyes_px = lids_px.mean(axis=(1, 2))
    eye_px = max(int(np.linalg.norm(eyes_px[0] - eyes_px[1]) / 2.5), 8)
    places_px = (*eyes_px, eyes_px.mean(axis=0) + np.array([0, eye_px]))
    right, left, nose = (cv2.getRectSubPix(image, (eye_px, eye_px // 2), at.tolist()) for at in places_px)
    eyes = np.hstack([right, left]).astype(np.float32)
    detail = (eyes - cv2.GaussianBlur(eyes, (0, 0), eye_px / 25)).std() / (nose.mean() + 20)
    gaps = np.linalg.norm(lids_px[:, 0, 4] - lids_px[:, 1, 4], axis=1) / eye_px
    portrait = detail > PORTRAIT_DETAIL and eyes.mean() > 0.5 * nose.mean() and gaps.min() > PORTRAIT_LID_GAP
    portrait = portrait and Photo.of(row).face.turn_deg < PORTRAIT_TURN_DEG
    sharpness = np.abs(cv2.Laplacian(cv2.GaussianBlur(image, (0, 0), 0.7), cv2.CV_32F)).mean() / (image.std() + 5)
    return row | {"sharpness": np.array(sharpness), "portrait": np.array(portrait)}


def labelled(photos: Rows, predictions: Rows) -> Rows:
    """The labels come from three models whose errors are independent: our teacher, Intel's network and MediaPipe.

    The hybrid does not learn from a photo whose eyes are neither readable, hidden nor shut.
    """
    teacher = {name: np.array([row[name] for row in predictions]) for name in predictions[0]}
    intel = np.array([row["intel_gaze"].mean(axis=0) for row in photos], float)
    logits, openings_mm = teacher["visible_logits"], teacher["openings_mm"]
    visible = (logits > ONE_EYE_LOGIT) & (logits.max(axis=1, keepdims=True) > HIDDEN_LOGIT)
    narrow = _aspect_ratios(np.array([row["lids_px"] for row in photos], float)).max(axis=1) < SHUT_ASPECT_RATIO
    shut = narrow & (openings_mm.max(axis=1) < LASHES_MM)
    sure = teacher["spread_deg"] < np.interp(np.degrees(intel[:, 1]), AT_DOWN_DEG, READABLE_SD_DEG)
    readable = (logits > CLEAR_LOGIT) & (openings_mm > READABLE_MM) & (sure & ~narrow)[:, None]
    gazes, agreed = _mixed_gazes(teacher["gaze"][:, :2], intel, readable.any(axis=1))
    labels = teacher | {
        "gaze": gazes,
        "openings_mm": np.where(shut[:, None], np.minimum(openings_mm, SHUT_LABEL_MM), openings_mm),
        "visible": visible,
        "readable": readable & agreed[:, None],
    }
    return [row | {name: values[n] for name, values in labels.items()} for n, row in enumerate(photos)]


def _aspect_ratios(lids_px: Array) -> Array:
    """Each eye's height over its width, from (photos, eyes, upper and lower lid, 9 points, 2)."""
    spans_px = lids_px[:, :, 0, 4] - lids_px[:, :, 1, 4], lids_px[:, :, 0, 0] - lids_px[:, :, 0, -1]
    ratios: Array = np.divide(*np.linalg.norm(spans_px, axis=-1))
    return ratios


def _mixed_gazes(teacher: Array, intel: Array, readable: Array) -> tuple[Array, Array]:
    """Unit vectors, and whether the models agree. Each model's gaze is (photos, right and down).

    Intel's network learnt on real people, so it also says how real eyes appear when they look into the lens.
    """
    if (at_lens := readable & (np.linalg.norm(intel, axis=1) < NEAR_LENS)).any():
        teacher = teacher - np.median(teacher[at_lens], axis=0)
    gazes = GAINS * (teacher + INTEL_SHARES * (intel - teacher))
    gazes = unit(np.c_[gazes, -np.sqrt(np.maximum(1 - dot(gazes, gazes), 0.01))])
    return gazes, np.linalg.norm(intel - teacher, axis=1) < MAX_DISAGREEMENT
