"""Examples and losses for the hybrid."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.gazenet.normalisation import CropSettings, Normalised
from cockpit_gaze.gazenet.reader import SHUT_MM
from cockpit_gaze.landmarks.face_model import Face
from cockpit_gaze.rig.geometry import Angles, Array, angle_between_deg
from cockpit_gaze.training.augment import covered, degraded, lashed, pasted, random_cover
from cockpit_gaze.training.examples import Example, Examples
from cockpit_gaze.training.hybrid import Hybrid, minkowski
from cockpit_gaze.training.layers import weighted_mean
from cockpit_gaze.training.task import Batch, FaceTask

CROPS = CropSettings()
INPUTS = {"faces": (CROPS.face_px, CROPS.face_px), "eyes": (2, CROPS.eye_height_px, CROPS.eye_width_px)}
LOWER_LIDS = np.array([[0, 5, 4, 3], [6, 11, 10, 9]])
MAX_TURN_DEG = 62.0
MAX_DOUBT_DEG = 10.0
MIN_DETAIL = 0.03
PHOTO_WEIGHT = 0.5
SPREAD_QUANTILE = 0.68
EASY_SPREAD_DEG = 3.5
LOSS_FACTORS = {
    "minkowski": 0.7, "calibrated": 2, "spread": 1, "head_deg": 0.1, "points_px": 0.7, "opening_mm": 0.7, "shut": 4,
    "visible": 3,
}  # fmt: skip


class GazenetTask(FaceTask):
    settings, inputs = CROPS, INPUTS
    outputs = ("gaze_deg", "spread_deg", "openings_mm", "visible_logits", "head_deg", "points_px", "features")
    steps, rendered_share = 18000, 0.75
    run_length = 4
    mixed_precision = True

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.hybrid = Hybrid(self.settings, pretrained)

    def forward(self, faces: Tensor, eyes: Tensor) -> tuple[Tensor, ...]:
        outputs: tuple[Tensor, ...] = self.hybrid(faces, eyes)
        return outputs

    def sample(self, examples: Examples, rendered: bool, rng: np.random.Generator) -> dict[str, Array]:
        example = examples.draw(rng, rendered)
        while not (_is_wanted(example, rng) and teachable(example)):
            example = examples.draw(rng, rendered)
        views = Normalised.of(_as_tracked(example.face, rng), self.settings)
        small = views.face.zoomed(0.5)  # the ViT's branch halves the face first, so this is all that it sees
        if rendered:
            face = crop(example.head_image, example.head_view, small)
        else:
            face = pasted(example, small, random_cover(examples.backgrounds, small.size_px, rng), rng)

        resolution = rng.uniform(0.25, 1.0) if rng.random() < (0.4 if rendered else 0.2) else 1.0
        eyes = _with_fringes(views.eye_crops(example.eyes_image, example.eyes_view), example, views, rng)
        eyes, visible = _obstructed(eyes, examples, rng)
        eyes = degraded(np.concatenate(eyes), rng, resolution).reshape(eyes.shape)
        face = cv2.resize(degraded(face, rng, 1.0), views.face.size_px, interpolation=cv2.INTER_NEAREST)

        eyeballs_mm = example.irises_mm if example.eyeballs_mm is None else example.eyeballs_mm
        points = views.eye_points_px(np.stack([example.irises_mm, eyeballs_mm], axis=1))
        readable = visible & (example.openings_mm > SHUT_MM)
        weight = 1.0 if rendered else PHOTO_WEIGHT
        per_eye = {
            "eyes": eyes,
            "points": points,
            "point_weights": np.c_[readable, visible * rendered] * weight,
            "openings": example.openings_mm,
            "visible": visible.astype(float),
        }
        directions = {"gaze": example.gaze, "head": -example.face.rig_from_head[:, 2]}
        angles = {name: Angles.of_direction(views.frontal_from_rig @ d) for name, d in directions.items()}
        side = rng.choice([1, -1])  # a mirror swaps the eyes and turns yaw around
        return (
            {name: values[::side] for name, values in per_eye.items()}
            | {name: np.array([side * each.yaw_deg, each.pitch_deg]) for name, each in angles.items()}
            | {"faces": face[:, ::side], "gaze_weight": np.array(weight * readable.any())}
            | {"mirror": np.array([side, 1]), "rendered": np.array(rendered)}
        )

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        gaze_deg, spread_deg, openings_mm, visible_logits, head_deg, points_px, _ = outputs
        weights = batch["gaze_weight"]
        clear = weights * (EASY_SPREAD_DEG / spread_deg.detach()).clamp(max=1)  # murky eyes teach less
        error_deg = (gaze_deg.detach() - batch["gaze"]).norm(dim=-1)
        excess = error_deg.clamp(min=0.01).log() - spread_deg.log()
        parts = {
            "minkowski": weighted_mean(minkowski(gaze_deg, batch["gaze"]), clear),
            "calibrated": self._calibrated_loss(
                (gaze_deg - batch["gaze"]) * batch["mirror"], clear * batch["rendered"]
            ),
            "spread": weighted_mean(torch.maximum(SPREAD_QUANTILE * excess, (SPREAD_QUANTILE - 1) * excess), weights),
            "head_deg": minkowski(head_deg, batch["head"]).mean(),
            "points_px": weighted_mean(minkowski(points_px, batch["points"], 2), batch["point_weights"]),
            "opening_mm": weighted_mean((openings_mm - batch["openings"]).abs(), batch["visible"]),
            "shut": weighted_mean(_misjudged(openings_mm, batch["openings"]), batch["visible"]),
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


def _misjudged(openings_mm: Tensor, true_mm: Tensor) -> Tensor:
    """The cross-entropy of the decision whether an eye is shut."""
    logits, wanted = 1.5 * (SHUT_MM - openings_mm), (3 * (SHUT_MM - true_mm)).sigmoid()
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")


def _is_wanted(example: Example, rng: np.random.Generator) -> bool:
    """Most photos look into the lens, and many renders look further from it than anyone in a rig does."""
    if not example.rendered and example.openings_mm.max() < SHUT_MM:
        return True  # shut eyes are rare in photos
    aside_deg = _aside_deg(example)
    return rng.random() < (max(2.5 - aside_deg / 25, 0.25) if example.rendered else 0.15 + aside_deg / 20)


def _aside_deg(example: Example) -> float:
    return angle_between_deg(example.gaze, example.face.camera_mm - example.face.eye_position_mm)


def teachable(example: Example) -> bool:
    """The teachers label any photo, even a blurred one or one with sunglasses."""
    if example.face.turn_deg > MAX_TURN_DEG:
        return False
    if example.rendered:
        return True
    doubtful = example.gaze_doubt_deg > MAX_DOUBT_DEG + _aside_deg(example) / 4
    if doubtful and example.openings_mm.max() > SHUT_MM:
        return False
    irises_px = example.eyes_view.project(example.irises_mm)
    eye_px = max(int(np.linalg.norm(irises_px[0] - irises_px[1]) / 2.5), 8)
    places_px = (*irises_px, irises_px.mean(axis=0) + np.array([0, eye_px]))
    right, left, nose = (cv2.getRectSubPix(example.eyes_image, (eye_px, eye_px // 2), at.tolist()) for at in places_px)
    eyes = np.hstack([right, left]).astype(np.float32)
    detail = (eyes - cv2.GaussianBlur(eyes, (0, 0), eye_px / 20)).std()
    return bool(eyes.mean() > 0.45 * nose.mean() and detail > MIN_DETAIL * (nose.mean() + 20))


def _as_tracked(face: Face, rng: np.random.Generator) -> Face:
    """The face with the errors that the landmarks and an unknown head size bring."""
    landmarks = face.landmarks_mm + rng.normal(0, 0.8, 3) + rng.normal(0, 1.0, face.landmarks_mm.shape)
    landmarks = face.camera_mm + (landmarks - face.camera_mm) * np.exp(rng.normal(0, 0.05))
    return Face(face.camera_mm, landmarks, face.rig_from_head @ Angles(*rng.normal(0, 2, 3)).rotation())


def _with_fringes(eyes: Array, example: Example, views: Normalised, rng: np.random.Generator) -> Array:
    """Now and then. Under a shut eye such a band looks like an open one; open eyes get it too, so it is no clue."""
    shut = example.openings_mm.max() < SHUT_MM
    if rng.random() > (0.35 if shut else 0.05):
        return eyes
    lids_px = views.eye_points_px(example.face.landmarks_mm[LOWER_LIDS])
    return np.array([lashed(*pair, int(rng.integers(6)) * shut, rng) for pair in zip(eyes, lids_px, strict=True)])


def _obstructed(eyes: Array, examples: Examples, rng: np.random.Generator) -> tuple[Array, Array]:
    """Adds glare from lenses, and now and then hides an eye. Returns the eyes and which are still visible."""
    size_px = eyes.shape[2], eyes.shape[1]
    visible = rng.random(2) > 0.02 if rng.random() > 0.02 else np.zeros(2, bool)
    glare, eyes = rng.random() < 0.15, eyes.copy()
    for side in range(2):
        if glare:
            place, radii = rng.uniform(0, size_px), rng.uniform(2, 16, 2)
            opacity = rng.uniform(0.1, 1.0 if radii.max() < 7 else 0.5)
            eyes[side] = covered(eyes[side], np.full_like(eyes[side], 255), place, radii, rng, opacity)
        if not visible[side]:
            cover, place = random_cover(examples.backgrounds, size_px, rng), np.array(size_px) / 2 + rng.normal(0, 3, 2)
            eyes[side] = covered(eyes[side], cover, place, rng.uniform((34, 20), (70, 50)), rng)
    return eyes, visible
