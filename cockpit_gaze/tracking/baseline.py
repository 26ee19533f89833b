"""Surveys of the head through every camera, and what they showed while a person was calibrated."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from cockpit_gaze.documents import Document
from cockpit_gaze.gazenet import EyeRays
from cockpit_gaze.gazenet.eye_model import AVERAGE_EYES
from cockpit_gaze.landmarks import Face, FaceObservation
from cockpit_gaze.landmarks.face_model import AVERAGE_FACE_MM
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.rig.geometry import dot, unit
from cockpit_gaze.rig.screen import Coordinate, Vector

# One view's error in the eyes' position, from the front and as it has grown at `OBLIQUE_DEG`. From simulated people.
ACROSS_MM, RANGE_SHARE, OBLIQUE_DEG = (1.1, 2.4), (0.012, 0.012), 60.0
LENS_SHARE = 0.015  # of the distance from the design eye point, for a focal length that is a little off
CORNEAS_MM = 0.45, 0.05  # the least error in the distance between the corneas, and in their radius
ANYWHERE_MM = 1000.0
OFFSET_MM, INDEPENDENT_SURVEYS = 20.0, 30  # the prior of a camera's offset, and what a calibration counts for at most
MIN_SURVEYS = 3
MAX_NOISE_SCALE = 10.0
POINTS = len(AVERAGE_FACE_MM)
Size = Annotated[float, Field(ge=0.01, le=1000)]


@dataclass(frozen=True)
class Corneas:
    """What two views' glints show of them under the average eye model, so that no profile has a say in it."""

    span: float  # the distance between them, over their distance from the frontal camera
    radius_mm: float

    @classmethod
    def of(cls, rays: EyeRays | None, rig: Rig) -> Self | None:
        if rays is None or not ((seen := rays.glint_weights.sum(axis=-1) > 0)[0].all() and seen[1:].any(axis=0).all()):
            return None
        axes, weights = AVERAGE_EYES.solve(rays, rig.lamps), rays.glint_weights[..., None]
        # A larger cornea spreads the glints, which leaves residuals along its normals: (views, eyes, lamps, 3).
        normals = unit(unit(rig.lamps - axes.starts_mm[:, :, :1]) - rays.glints)
        normals -= rays.glints * dot(normals, rays.glints)[..., None]
        normals -= (weights * normals).sum(axis=2, keepdims=True) / (weights.sum(axis=2, keepdims=True) + 1e-9)
        excess_mm = (weights * normals * axes.glint_residuals_mm).sum() / ((weights * normals**2).sum() + 1e-9)
        right_mm, left_mm = axes.starts_mm[0, :, 0]
        span = math.dist(right_mm, left_mm) / math.dist((right_mm + left_mm) / 2, rays.cameras_mm[0])
        return cls(span, AVERAGE_EYES.cornea_radius_mm + float(excess_mm))


@dataclass(frozen=True, eq=False)
class Survey:
    """One head as every camera sees it, whether or not they agree."""

    observations: tuple[FaceObservation, ...]  # the frontal view first
    corneas: Corneas | None = None  # through the first two


@dataclass(frozen=True, eq=False)
class HeadPlacement:
    """Where one view puts the eyes of a head of known size."""

    position_mm: Array
    sight_mm: Array  # from the camera to there
    along: Array  # the projection onto the line of sight
    covariance_mm2: Array

    @classmethod
    def of(cls, face: Face, head_size: float, eye_point_mm: Array) -> Self:
        sight_mm, growth = head_size * (face.eye_position_mm - face.camera_mm), (face.turn_deg / OBLIQUE_DEG) ** 3
        position_mm, range_mm2 = face.camera_mm + sight_mm, sight_mm @ sight_mm
        along = np.outer(sight_mm, sight_mm) / range_mm2
        across_mm2 = (ACROSS_MM[0] + growth * ACROSS_MM[1]) ** 2 + (
            LENS_SHARE * math.dist(position_mm, eye_point_mm)
        ) ** 2
        along_mm2 = (RANGE_SHARE[0] + growth * RANGE_SHARE[1]) ** 2 * range_mm2
        return cls(position_mm, sight_mm, along, across_mm2 * np.eye(3) + along_mm2 * along)


def joint_covariance(blocks: Sequence[Array]) -> Array:
    """Of several measurements of one point, which may be anywhere; each block is one measurement's own."""
    covariance = np.tile(ANYWHERE_MM**2 * np.eye(3), (len(blocks), len(blocks)))
    for number, block in enumerate(blocks):
        covariance[3 * number : 3 * number + 3, 3 * number : 3 * number + 3] += block
    return covariance


class CalibrationBaseline(Document):
    offsets_mm: dict[str, Vector]  # by camera, of its placements; they hold the errors of the rig file
    noise_scale: float = Field(ge=1, le=MAX_NOISE_SCALE)  # how far they scatter, against the usual
    corneas_mm: dict[str, tuple[Size, Size]]  # by frontal camera: the distance between them, and their radius
    corneas_error_mm: tuple[Size, Size]  # nine surveys in ten were nearer to those
    shape_mm: list[tuple[Coordinate, Coordinate]] = Field(min_length=POINTS, max_length=POINTS)

    @classmethod
    def of(cls, surveys: Sequence[Survey], head_size: float) -> Self | None:
        if len(surveys) < MIN_SURVEYS:
            return None
        shape_mm = np.median([each.observations[0].face.shape_mm for each in surveys], axis=0)
        joint = [each for each in surveys if len(each.observations) > 1]
        offsets_mm = _offsets_mm(joint, head_size) if len(joint) >= MIN_SURVEYS else {}
        corneas_mm, scatters = defaultdict(list), []
        for survey in joint if offsets_mm else ():
            position_mm, scatter = _agreed(survey, head_size, offsets_mm)
            scatters.append(scatter)
            if corneas := survey.corneas:
                frontal = survey.observations[0]
                range_mm = np.linalg.norm(position_mm - frontal.face.camera_mm)
                corneas_mm[frontal.camera.name].append((corneas.span * range_mm, corneas.radius_mm))
        usual_mm = {name: np.median(each, axis=0) for name, each in corneas_mm.items() if len(each) >= MIN_SURVEYS}
        residuals_mm = [abs(each - usual_mm[name]) for name in usual_mm for each in corneas_mm[name]]
        return cls(
            offsets_mm={name: each.round(2).tolist() for name, each in offsets_mm.items()},
            noise_scale=np.clip(np.quantile(scatters or [1], 0.8), 1, MAX_NOISE_SCALE),
            corneas_mm={name: each.round(3).tolist() for name, each in usual_mm.items()},
            corneas_error_mm=np.maximum(np.quantile(residuals_mm or [0], 0.9, axis=0), CORNEAS_MM).round(3).tolist(),
            shape_mm=shape_mm.round(2).tolist(),
        )

    def corrected(self, camera: str, raw: HeadPlacement) -> HeadPlacement:
        position_mm = raw.position_mm - self.offsets_mm.get(camera, (0, 0, 0))
        return replace(raw, position_mm=position_mm, covariance_mm2=self.noise_scale**2 * raw.covariance_mm2)


def _offsets_mm(surveys: Sequence[Survey], head_size: float) -> dict[str, Array]:
    """By generalised least squares, with each survey's head position marginalised out."""
    names = sorted({observation.camera.name for survey in surveys for observation in survey.observations})
    normal, right_side = np.eye(3 * len(names)) / OFFSET_MM**2, np.zeros(3 * len(names))
    for survey in surveys:
        placements = [HeadPlacement.of(each.face, head_size, each.eye_point_mm) for each in survey.observations]
        weights = np.linalg.inv(joint_covariance([each.covariance_mm2 for each in placements]))
        weights *= min(INDEPENDENT_SURVEYS / len(surveys), 1)
        rows = np.add.outer([3 * names.index(each.camera.name) for each in survey.observations], range(3)).ravel()
        normal[np.ix_(rows, rows)] += weights
        right_side[rows] += weights @ np.concatenate([each.position_mm for each in placements])
    return dict(zip(names, np.linalg.solve(normal, right_side).reshape(-1, 3), strict=True))


def _agreed(survey: Survey, head_size: float, offsets_mm: dict[str, Array]) -> tuple[Array, float]:
    """The position that the views agree on, and their scatter about it in standard deviations."""
    placements = [HeadPlacement.of(each.face, head_size, each.eye_point_mm) for each in survey.observations]
    positions_mm = np.array([each.position_mm for each in placements])
    positions_mm -= [offsets_mm[each.camera.name] for each in survey.observations]
    weights = np.linalg.inv([each.covariance_mm2 for each in placements])
    position_mm = np.linalg.solve(weights.sum(axis=0), np.einsum("vij,vj->i", weights, positions_mm))
    residuals_mm = positions_mm - position_mm
    return position_mm, float(
        np.sqrt(np.einsum("vi,vij,vj", residuals_mm, weights, residuals_mm) / (positions_mm.size - 3))
    )
