"""The teacher: DINOv2 learns the hybrid's task on renders, whose labels are exact, and then labels the photos.

Its features carry over from renders to real faces better than those of the small networks that ship.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.gazenet.hybrid import Normalised
from cockpit_gaze.rig.geometry import Angles, Array
from cockpit_gaze.training.gazenet_task import CROPS, GazenetTask
from cockpit_gaze.training.hybrid import EYE_FEATURES, FACE_FEATURES, Hybrid
from cockpit_gaze.training.layers import soft_argmax, standardised
from cockpit_gaze.training.photos import TEACHER_FILE, Photo
from cockpit_gaze.training.shards import read_shard, shards_in, write_shard

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
BACKBONE_RATE_SCALE, LAYER_DECAY = 0.07, 0.85  # early blocks stay close to what real pictures taught them
EYE_CELLS, FACE_CELLS, PATCH_PX = (6, 10), (7, 7), 14


class _Branch(nn.Module):
    def __init__(self, vit: Any, cells: tuple[int, int], features: int) -> None:
        super().__init__()
        self.vit, self._cells = vit, cells
        self.per_cell = nn.Linear(vit.embed_dim, 16)
        self.summary = nn.Sequential(
            nn.Linear(16 * cells[0] * cells[1] + vit.embed_dim, features), nn.LayerNorm(features)
        )

    def encoded(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Features of the whole, and each cell's token."""
        size_px = [PATCH_PX * count for count in self._cells]
        tokens = self.vit.forward_features(
            functional.interpolate(standardised(images)[:, None], size_px, mode="bilinear")
        )
        return self.summary(torch.cat([tokens[:, 0], self.per_cell(tokens[:, 1:]).flatten(1)], dim=1)), tokens[:, 1:]


class _FaceBranch(_Branch):
    def forward(self, faces: Tensor) -> Tensor:
        return self.encoded(faces)[0]


class _EyeBranch(_Branch):
    def __init__(self, vit: Any) -> None:
        super().__init__(vit, EYE_CELLS, EYE_FEATURES)
        self.maps = nn.Linear(vit.embed_dim, 8)

    def forward(self, eyes: Tensor) -> tuple[Tensor, Tensor]:
        features, tokens = self.encoded(eyes)
        maps = functional.pixel_shuffle(self.maps(tokens).mT.unflatten(2, EYE_CELLS), 2)
        return features, soft_argmax(maps, stride=4)


class TeacherTask(GazenetTask):
    steps, rendered_share, batch = 5000, 1.0, 256
    unreadable_weight = 0.0  # its uncertainty must tell of its errors alone

    def network(self, pretrained: bool) -> Hybrid:
        vit: Any = timm.create_model(BACKBONE, pretrained, in_chans=1, img_size=126, dynamic_img_size=True)
        vit.pos_embed.requires_grad_(False)
        hybrid = Hybrid(self.settings, pretrained, vit=False, fpn=False)
        hybrid.face, hybrid.eye = _FaceBranch(vit, FACE_CELLS, FACE_FEATURES), _EyeBranch(vit)
        return hybrid

    def rate_scale(self, weight_name: str) -> float:
        if ".vit." not in weight_name:
            return 0.5
        block = int(weight_name.split(".blocks.")[1].split(".")[0]) if ".blocks." in weight_name else 0
        return BACKBONE_RATE_SCALE * LAYER_DECAY ** (11 - block)


def predict_photos(teacher: TeacherTask, data: Path, workers: int) -> None:
    """Each gaze is the mean for the photo and for its mirror image."""
    shards: Any = shards_in(data / "photos")
    loader: Any = DataLoader(shards, batch_size=None, collate_fn=_cropped, num_workers=workers)
    write_shard(data / TEACHER_FILE, [row for shard in loader for row in _predictions(teacher.eval(), *shard)])


def _cropped(shard: Any) -> tuple[list[Any], Array, Array]:
    photos = [Photo.of(row) for row in read_shard(shard)]
    pairs = [(photo, Normalised.of(photo.face, CROPS)) for photo in photos]
    faces = np.array([crop(photo.image, photo.view, views.face.zoomed(0.5)) for photo, views in pairs])
    eyes = np.array([views.eye_crops(photo.image, photo.view) for photo, views in pairs])
    return [(photo.face, views) for photo, views in pairs], faces, eyes


@torch.no_grad()
def _predictions(teacher: TeacherTask, seen: list[Any], faces: Array, eyes: Array) -> Iterator[dict[str, Array]]:
    device = next(teacher.parameters()).device
    face_batch, eye_batch = (torch.from_numpy(each).to(device) for each in (faces, eyes))
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
        plain, mirrored = teacher(face_batch, eye_batch), teacher(face_batch.flip(2), eye_batch.flip(1))
    gaze_deg = (plain[0] + mirrored[0] * mirrored[0].new_tensor([-1, 1])) / 2
    outputs = gaze_deg, (plain[1] + mirrored[1]) / 2, plain[2], plain[3], plain[5]
    for (face, views), (angles, sd_deg, openings_mm, logits, points_px) in zip(
        seen, zip(*(each.cpu().numpy() for each in outputs), strict=True), strict=True
    ):
        yield {
            "gaze": Angles(*angles).direction() @ views.frontal_from_rig,
            "irises_mm": views.eye_points_mm(points_px[:, 0], face),
            "eyeballs_mm": views.eye_points_mm(points_px[:, 1], face),
            "openings_mm": openings_mm.clip(0),
            "visible_logits": logits,
            "spread_deg": sd_deg,
        }
