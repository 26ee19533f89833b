"""Examples and losses for the hybrid."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet.hybrid import SHUT_MM, CropSettings, Normalised
from cockpit_gaze.landmarks.face_model import Face
from cockpit_gaze.rig.geometry import Angles, Array, angle_between_deg
from cockpit_gaze.training import augment
from cockpit_gaze.training.examples import Example, Examples, EyeLabels
from cockpit_gaze.training.hybrid import Hybrid, minkowski
from cockpit_gaze.training.layers import weighted_mean
from cockpit_gaze.training.photos import TEACHER_FILE
from cockpit_gaze.training.task import Batch, FaceTask

CROPS = CropSettings()
INPUTS = {"faces": (CROPS.face_px, CROPS.face_px), "eyes": (2, CROPS.eye_height_px, CROPS.eye_width_px)}
LOWER_LIDS = np.array([[0, 5, 4, 3], [6, 11, 10, 9]])
MAX_TURN_DEG = 62.0
PHOTO_WEIGHT = 0.8
ROUGH_OPEN_SHARE, ROUGH_SHUT_SHARE = 0.12, 0.35  # of crops that are badly placed; shut eyes give poor landmarks
BLANK_FACE_SHARE = 0.3  # of those, so that the eyes can be read whatever hides the rest
UNREADABLE_DEG = 18.0  # the uncertainty to give where no pupil shows
SD_QUANTILE = 0.68
EASY_SD_DEG = 3.5
LOSS_FACTORS = {
    "minkowski": 0.7, "calibrated": 2, "uncertainty": 1, "head_deg": 0.1, "points_px": 0.7, "opening_mm": 0.7,
    "shut": 4, "visible": 3,
}  # fmt: skip


class GazenetTask(FaceTask):
    settings, inputs = CROPS, INPUTS
    outputs = ("gaze_deg", "spread_deg", "openings_mm", "visible_logits", "head_deg", "points_px", "features")
    steps, rendered_share = 10_000, 0.625
    run_length = 4
    unreadable_weight = 0.3
    mixed_precision = True

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.hybrid = self.network(pretrained)

    def network(self, pretrained: bool) -> Hybrid:
        return Hybrid(self.settings, pretrained)

    def forward(self, faces: Tensor, eyes: Tensor) -> tuple[Tensor, ...]:
        outputs: tuple[Tensor, ...] = self.hybrid(faces, eyes)
        return outputs

    def served_inputs(self, example: Mapping[str, Array]) -> dict[str, Array]:
        return {"faces": example["faces"].repeat(2, axis=0).repeat(2, axis=1), "eyes": example["eyes"]}

    def sample(self, examples: Examples, rendered: bool, rng: np.random.Generator) -> dict[str, Array]:
        example, labels = _drawn(examples, rendered, rng)
        shut = labels.openings_mm.max() < SHUT_MM
        rough = rng.random() < (ROUGH_SHUT_SHARE if shut else ROUGH_OPEN_SHARE)
        views = Normalised.of(_as_tracked(example.face, rough, rng), self.settings)
        small = views.face.zoomed(0.5)  # the ViT's branch halves the face first, so this is all that it sees
        if rendered and rng.random() < 0.7:
            face = crop(example.head_image, example.head_view, small)
        else:
            behind = augment.random_cover(examples.backgrounds, small.size_px, rng)
            face = augment.pasted(augment.with_random_mask(example, examples.backgrounds, rng), small, behind, rng)

        if rough and rng.random() < BLANK_FACE_SHARE:
            face = augment.random_cover(examples.backgrounds, small.size_px, rng)

        resolution = rng.uniform(0.28, 0.8) if rng.random() < (0.45 if rendered else 0.4) else 1.0
        eyes = _with_fringes(views.eye_crops(example.eyes_image, example.eyes_view), example, labels, views, rng)
        eyes, uncovered = _occluded_eyes(eyes, examples, rendered, rng)
        eyes = augment.degraded(np.concatenate(eyes), rng, resolution).reshape(eyes.shape)

        visible, weight = uncovered & labels.visible, 1.0 if rendered else PHOTO_WEIGHT
        readable = uncovered & labels.readable & (labels.openings_mm > SHUT_MM)
        per_eye = {
            "eyes": eyes,
            "points": views.eye_points_px(np.stack([labels.irises_mm, labels.eyeballs_mm], axis=1)),
            "point_weights": np.c_[readable, visible] * weight,
            "openings": labels.openings_mm,
            "visible": visible.astype(float),
        }
        directions = {"gaze": labels.gaze, "head": -example.face.rig_from_head[:, 2]}
        angles = {name: Angles.of_direction(views.frontal_from_rig @ d) for name, d in directions.items()}
        side = rng.choice([1, -1])  # a mirror swaps the eyes and turns yaw around
        return (
            {name: values[::side] for name, values in per_eye.items()}
            | {name: np.array([side * each.yaw_deg, each.pitch_deg]) for name, each in angles.items()}
            | {"faces": augment.degraded(face, rng, 1.0)[:, ::side], "gaze_weight": np.array(weight * readable.any())}
            | {"mirror": np.array([side, 1]), "rendered": np.array(rendered)}
        )

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        gaze_deg, sd_deg, openings_mm, visible_logits, head_deg, points_px, _ = outputs
        weights = batch["gaze_weight"]
        clear = weights * (EASY_SD_DEG / sd_deg.detach()).clamp(max=1)  # murky eyes teach less
        error_deg = (gaze_deg.detach() - batch["gaze"]).norm(dim=-1)
        excess = torch.where(weights > 0, error_deg.clamp(min=0.01), UNREADABLE_DEG).log() - sd_deg.log()
        pinball = torch.maximum(SD_QUANTILE * excess, (SD_QUANTILE - 1) * excess)
        unmirrored_deg = (gaze_deg - batch["gaze"]) * batch["mirror"]
        parts = {
            "minkowski": weighted_mean(minkowski(gaze_deg, batch["gaze"]), clear),
            "calibrated": self._calibrated_loss(unmirrored_deg, clear * batch["rendered"]),
            "uncertainty": weighted_mean(pinball, weights.clamp(min=self.unreadable_weight)),
            "head_deg": minkowski(head_deg, batch["head"]).mean(),
            "points_px": weighted_mean(minkowski(points_px, batch["points"], 2), batch["point_weights"]),
            "opening_mm": weighted_mean((openings_mm - batch["openings"]).abs(), batch["visible"]),
            "shut": weighted_mean(_shut_cross_entropy(openings_mm, batch["openings"]), batch["visible"]),
            "visible": functional.binary_cross_entropy_with_logits(visible_logits, batch["visible"]),
        }
        loss = torch.stack([LOSS_FACTORS[name] * value for name, value in parts.items()]).sum()
        return {"loss": loss, "gaze_deg": weighted_mean(error_deg, weights), **parts}

    def _calibrated_loss(self, errors_deg: Tensor, weights: Tensor) -> Tensor:
        """The loss that is left once each pilot's own offset is taken away, as calibration will do."""
        errors_deg, weights = errors_deg.reshape(-1, self.run_length, 2), weights.reshape(-1, self.run_length)
        totals = weights.sum(dim=1, keepdim=True).clamp(min=1e-6)
        offsets_deg = (errors_deg * (weights / totals)[..., None]).sum(dim=1, keepdim=True)
        return weighted_mean(minkowski(errors_deg, offsets_deg), weights)


def _shut_cross_entropy(openings_mm: Tensor, true_mm: Tensor) -> Tensor:
    """The cross-entropy of the decision whether an eye is shut."""
    logits, wanted = 1.5 * (SHUT_MM - openings_mm), (3 * (SHUT_MM - true_mm)).sigmoid()
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")


def _drawn(examples: Examples, rendered: bool, rng: np.random.Generator) -> tuple[Example, EyeLabels]:
    """Most photos look into the lens with open eyes, so the others are drawn more often."""
    while True:
        row = examples.row(rng, rendered)
        if "gaze" not in row:
            raise GazeError(f"the photos have no {TEACHER_FILE}; train the teacher first, as in docs/training.md")
        labels = EyeLabels.of(row)
        if rendered:
            chance = float(np.interp(angle_between_deg(labels.gaze, row["camera_mm"]), [50, 70], [1, 0.25]))
        elif labels.readable.any():
            right, down = np.degrees(labels.gaze[:2])
            chance = 0.12 + np.hypot(right / 60, down / (22 if down > 0 else 40)) ** 1.5
        else:
            chance = 0.45 if not labels.visible.any() else float(labels.openings_mm.max() < SHUT_MM)
        if rng.random() < chance + 1e-3:  # never none, or a set without a usable photo would hang
            example = Example.of(row)
            if example.face.turn_deg < MAX_TURN_DEG or rng.random() < 0.02:  # a pilot may have no other pose
                return example, labels


def _as_tracked(face: Face, rough: bool, rng: np.random.Generator) -> Face:
    """The face with the errors that the landmarks and an unknown head size bring."""
    shift_mm = rng.normal(0, 2.4 if rough else 0.8, 3)
    landmarks = face.landmarks_mm + shift_mm + rng.normal(0, 1.0, face.landmarks_mm.shape)
    landmarks = face.camera_mm + (landmarks - face.camera_mm) * np.exp(rng.normal(0, 0.14 if rough else 0.045))
    return Face(face.camera_mm, landmarks, face.rig_from_head @ Angles(*rng.normal(0, 2, 3)).rotation())


def _with_fringes(
    eyes: Array, example: Example, labels: EyeLabels, views: Normalised, rng: np.random.Generator
) -> Array:
    """Now and then. Under a shut eye such a band looks like an open one; open eyes get it too, so it is no clue."""
    shut = labels.openings_mm.max() < SHUT_MM
    if rng.random() > (0.2 if shut else 0.03):
        return eyes
    lids_px = views.eye_points_px(example.face.landmarks_mm[LOWER_LIDS])
    pairs = zip(eyes, lids_px, strict=True)
    return np.array([augment.with_lashes(*pair, int(rng.integers(6)) * shut, rng) for pair in pairs])


def _occluded_eyes(eyes: Array, examples: Examples, rendered: bool, rng: np.random.Generator) -> tuple[Array, Array]:
    """Adds what lenses mirror, and now and then hides an eye. Returns the eyes and which are not hidden."""
    size_px = eyes.shape[2], eyes.shape[1]
    uncovered = rng.random(2) > 0.015 if rng.random() > 0.012 else np.zeros(2, bool)
    glare, screen, eyes = rng.random() < 0.1, rng.random() < (0.1 if rendered else 0.18), eyes.copy()
    strength = np.exp(rng.uniform(-2.5, 1))
    for side in range(2):
        if screen:
            eyes[side] = augment.with_reflection(eyes[side], rng, strength)
        if glare:
            place, radii = rng.uniform(0, size_px), rng.uniform(2, 16, 2)
            opacity = rng.uniform(0.1, 1.0 if radii.max() < 7 else 0.5)
            eyes[side] = augment.occluded(eyes[side], np.full_like(eyes[side], 255), place, radii, rng, opacity)
        if not uncovered[side]:
            cover = augment.random_cover(examples.backgrounds, size_px, rng)
            place = np.array(size_px) / 2 + rng.normal(0, 3, 2)
            eyes[side] = augment.occluded(eyes[side], cover, place, rng.uniform((34, 20), (70, 50)), rng)
    return eyes, uncovered
