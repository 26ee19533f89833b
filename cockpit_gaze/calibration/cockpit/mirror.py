"""Finds a board that cameras see only in a hand-held mirror, and the mirror's plane in each view."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from cockpit_gaze.calibration.cockpit.corners import Corners, undistorted
from cockpit_gaze.calibration.cockpit.fitting import (
    ReprojectionProblem,
    RobustFit,
    propagate_covariance,
    rms,
    robust_fit,
    rotated,
)
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, View
from cockpit_gaze.rig.geometry import dot, nearest_rotation, unit

MIN_VIEWS = 5  # three determine the board, but leave nothing to check it by
MIN_TILT_DEG = 1.0
MAX_RMS_SHARE = 0.001  # of the picture's diagonal
MIN_KEPT_SHARE = 0.6
GUESSES = 40


@dataclass(frozen=True, eq=False)
class MirrorView:
    camera: View
    corners: Corners
    spots_px: Array = field(default_factory=lambda: np.empty((0, 2)))  # bright ones, which may be lamps


@dataclass(frozen=True, eq=False)
class MirrorFit:
    views: Sequence[MirrorView]
    mirrors_mm: list[Array | None]  # for each view that was kept, the perpendicular from its camera to the mirror
    fit: RobustFit


class BoardPose(MirrorFit):
    """Its first parameters are a rigid board's rotation vector and origin."""

    def points_mm(self, board_mm: Array) -> Array:
        """Where (N, 3) points of the board's frame are in the rig."""
        return _posed(self.fit.values[:6], board_mm)

    def covariances(self, board_mm: Array) -> Array:
        return propagate_covariance(lambda pose: _posed(pose, board_mm), self.fit.values[:6], self.fit.covariance)

    def sd_mm(self, board_mm: Array) -> float:
        """The standard deviation of the least certain of those points."""
        return math.sqrt(abs(self.covariances(board_mm).trace(axis1=1, axis2=2)).max())


def reflected(offsets_mm: Array, mirrors_mm: Array) -> Array:
    """Points and mirrors are both measured from the camera."""
    return offsets_mm + 2 * (1 - dot(offsets_mm, mirrors_mm) / dot(mirrors_mm, mirrors_mm))[..., None] * mirrors_mm


def locate_board(views: Sequence[MirrorView]) -> BoardPose:
    _check_count(views)
    board_mm = np.concatenate([view.corners.board_mm for view in views])
    remedy = "the board must lie flat and still, the mirror must be flat, and the cameras calibrated"
    sds = np.full(6 + 3 * len(views), 1e5)
    found = fit_in_mirror(views, lambda own: _posed(own, board_mm), _initial_estimates(views), sds, remedy)
    # A bent mirror or a slipping board moves a view's corners together, which their own scatter does not show.
    fit, ends = found.fit, np.cumsum([len(view.corners.pixels) for view in views])
    used = [(view, kept) for view, kept in zip(views, np.split(fit.kept, ends[:-1]), strict=True) if kept.any()]
    alone_px2 = sum(_own_error_px2(view, kept) for view, kept in used)
    between_views_px2 = ((fit.errors_px[fit.kept] ** 2).sum() - alone_px2) / (3 * len(used) - 6)
    fit = replace(fit, covariance=fit.covariance * max(between_views_px2 / fit.variance_px2, 1))
    return BoardPose(found.views, found.mirrors_mm, fit)


def fit_in_mirror(
    views: Sequence[MirrorView], points_mm: Callable[[Array], Array], starts: Sequence[Array], sds: Array, remedy: str
) -> MirrorFit:
    """Fits the parameters of whatever carries the corners, and after them three for each view's mirror.

    `points_mm` gives the (corners, 3) places of all views' corners from a (corners, parameters) array of like rows.
    The best of `starts` is the prior mean, and `sds` are the prior's standard deviations.
    """
    _check_count(views)
    numbers = np.repeat(range(len(views)), [len(view.corners.pixels) for view in views])
    leading = len(sds) - 3 * len(views)
    positions_mm, rotations, focals_px, centres_px = (
        np.array([getattr(view.camera, name) for view in views])[numbers]
        for name in ("position_mm", "view_from_rig", "focal_px", "centre_px")
    )

    def predict(own: Array) -> Array:
        images_mm = reflected(points_mm(own[:, :leading]) - positions_mm, own[:, leading:])
        seen = np.einsum("nij,nj->ni", rotations, images_mm)
        pixels: Array = seen[:, :2] / seen[:, 2:] * focals_px + centres_px
        return pixels

    columns = np.hstack([np.tile(range(leading), (len(numbers), 1)), leading + 3 * numbers[:, None] + range(3)])
    pixels = np.concatenate([undistorted(view.corners.pixels, view.camera) for view in views])
    problem = ReprojectionProblem(predict, columns, pixels, 0 * numbers, numbers, starts[0], sds)
    start = min(starts, key=lambda each: np.median(np.linalg.norm(problem.residuals_px(each), axis=1)).item())
    fit = robust_fit(replace(problem, prior_means=start), start, leading)
    used, mirrors_mm = np.bincount(numbers, fit.kept) > 0, fit.values[leading:].reshape(-1, 3)
    _check_residuals(fit, used, max(math.hypot(*view.camera.size_px) for view in views), remedy)
    _check_mirror_angles(unit(mirrors_mm[used]))
    return MirrorFit(list(views), [each if use else None for each, use in zip(mirrors_mm, used, strict=True)], fit)


def _posed(pose: Array, board_mm: Array) -> Array:
    return rotated(pose[..., :3], board_mm) + pose[..., 3:]


def _initial_estimates(views: Sequence[MirrorView]) -> list[Array]:
    """In closed form, from all views and from random triples, one of which will be free of bad views."""
    poses = [view.corners.pose(view.camera) for view in views]
    images = np.array([axes * [1, 1, -1] for axes, _ in poses])  # the board's image has axes of the other hand
    middle_mm = np.concatenate([view.corners.board_mm for view in views]).mean(axis=0)
    middles_mm = images @ middle_mm + [origin_mm for _, origin_mm in poses]
    cameras_mm = np.array([view.camera.position_mm for view in views])
    rng, guesses = np.random.default_rng(0), []
    for some in (np.arange(len(views)), *(rng.choice(len(views), 3, replace=False) for _ in range(GUESSES))):
        # Each image is the board's axes after a reflection, and a sum of reflections is a symmetric matrix.
        axes = nearest_rotation(images[some].sum(axis=0))
        reflections = images[some] @ axes.T
        normals = np.linalg.eigh(reflections + reflections.swapaxes(1, 2))[1][..., 0]
        # The board lies on the line from each image along its mirror's normal.
        across = np.eye(3) - normals[:, :, None] * normals[:, None]
        point_mm = np.linalg.lstsq(across.reshape(-1, 3), (across @ middles_mm[some, :, None]).ravel(), rcond=1e-6)[0]
        normals = unit(middles_mm - point_mm + 1e-9)
        mirrors_mm = normals * dot(normals, (middles_mm + point_mm) / 2 - cameras_mm)[:, None]
        guesses.append(np.r_[Rotation.from_matrix(axes).as_rotvec(), point_mm - axes @ middle_mm, mirrors_mm.ravel()])
    return guesses


def _own_error_px2(view: MirrorView, kept: Array) -> float:
    """The sum of squared errors that a view leaves when it need not agree with the others."""
    corners = Corners(view.corners.board_mm[kept], view.corners.pixels[kept])
    axes, origin_mm = corners.pose(view.camera)
    residuals_px = view.camera.project(corners.board_mm @ axes.T + origin_mm) - undistorted(corners.pixels, view.camera)
    return float((residuals_px**2).sum())


def _check_count(views: Sequence[MirrorView]) -> None:
    if len(views) < MIN_VIEWS:
        raise GazeError(f"there are {len(views)} different mirror views of the board, and {MIN_VIEWS} are needed")


def _check_residuals(fit: RobustFit, used: Array, diagonal_px: float, remedy: str) -> None:
    if fit.kept.mean() < MIN_KEPT_SHARE or used.sum() < MIN_VIEWS:
        raise GazeError(f"{1 - fit.kept.mean():.0%} of the corners contradict the rest; {remedy}")
    if not (error_px := rms(fit.errors_px[fit.kept])) < MAX_RMS_SHARE * diagonal_px:
        raise GazeError(f"the fit has an RMS error of {error_px:.1f} px; {remedy}")


def _check_mirror_angles(normals: Array) -> None:
    """Mirrors whose normals lie in one plane fix the board poorly, and not at all if they share a line."""
    _, wide_deg, narrow_deg = np.degrees(np.linalg.svd(normals, compute_uv=False) / math.sqrt(len(normals)))
    if narrow_deg < MIN_TILT_DEG:
        cause = "kept one angle" if wide_deg < MIN_TILT_DEG else "turned about one axis only"
        raise GazeError(
            f"the mirror {cause}, so the screen's position cannot be found; tilt it up and down, and sideways"
        )
