"""Bundle adjustment: the lenses, poses and delays of cameras, a board's bend, and its pose at each moment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from cockpit_gaze.calibration.cockpit.corners import Corners
from cockpit_gaze.calibration.cockpit.fitting import ReprojectionProblem, RobustFit, robust_fit, rotated
from cockpit_gaze.rig import Array, View
from cockpit_gaze.rig.geometry import rotation_of_vector, unit

BoardObservation = Mapping[str, Corners]  # by camera

# A camera's parameters: focal length, aspect, centre, k1 k2 p1 p2 k3, rotation vector, position, delay.
FOCAL, CENTRE, DISTORTION, ROTATION, POSITION, DELAY = 0, slice(2, 4), slice(4, 9), slice(9, 12), slice(12, 15), 15
PER_CAMERA, BENDS = 16, 3
# Real lenses lie well within these. They keep in bounds what the views leave open, such as k3 of a narrow lens.
ASPECT_SD, DISTORTION_SDS = 0.01, (1.0, 1.0, 0.002, 0.002, 0.3)
DELAY_SD_S = 0.1  # a webcam's picture can be older than its time stamp by this much
BEND_SD_MM = 1.0
FREE, FIXED = 1e5, 1e-9


@dataclass(frozen=True, eq=False)
class Bundle:
    views: dict[str, View]
    fit: RobustFit
    cameras: Array  # for each corner, the place of its camera in `views`

    def sds(self, place: int) -> Array:
        """The standard deviations of one camera's parameters."""
        return np.sqrt(np.abs(self.fit.covariance.diagonal()))[PER_CAMERA * place :][:PER_CAMERA]

    def distance_sd_mm(self, place: int, other: int) -> float:
        """The standard deviation of the distance between two cameras."""
        own, its = (PER_CAMERA * each + np.r_[POSITION] for each in (place, other))
        along = unit(self.fit.values[own] - self.fit.values[its])
        jacobian, both = np.r_[along, -along], np.r_[own, its]
        return math.sqrt(abs(jacobian @ self.fit.covariance[np.ix_(both, both)] @ jacobian))

    def lens_sd_deg(self, place: int, view: View, points_mm: Array) -> float:
        """The standard deviation of the least certain ray to some points, beyond what a turn of the camera undoes."""
        values, lens = parameters(view), PER_CAMERA * place + np.arange(DISTORTION.stop)
        steps = np.diag(1e-6 * (1 + abs(values)))[: ROTATION.stop]
        there = project(values, points_mm)
        jacobian = np.array([(project(values + each, points_mm) - there).ravel() / each.sum() for each in steps]).T
        left = (
            jacobian[:, : ROTATION.start]
            - jacobian[:, ROTATION] @ np.linalg.lstsq(jacobian[:, ROTATION], jacobian[:, : ROTATION.start])[0]
        )
        variances_px2 = np.vecdot(left @ self.fit.covariance[np.ix_(lens, lens)], left).reshape(-1, 2).sum(axis=1)
        return math.degrees(math.sqrt(abs(variances_px2).max()) / abs(values[FOCAL]))


def bundle_adjust(
    views: Mapping[str, View], observations: Sequence[BoardObservation], keep_lenses: bool = False
) -> Bundle:
    """From rough views. The first camera stays where it is, and has no delay."""
    boards = [board_pose(views, observation) for observation in observations]
    start = np.concatenate([*map(parameters, views.values()), np.zeros(BENDS), *boards])
    places, leading = {name: place for place, name in enumerate(views)}, PER_CAMERA * len(views)
    seen = [
        (places[name], number, each)
        for number, observation in enumerate(observations)
        for name, each in observation.items()
    ]
    counts = [len(corners.pixels) for *_, corners in seen]
    cameras, numbers = np.repeat([each[:2] for each in seen], counts, axis=0).T
    bends = np.tile(leading + np.arange(BENDS), (len(numbers), 1))
    poses = leading + BENDS + 6 * numbers[:, None] + range(6)
    columns = np.hstack([PER_CAMERA * cameras[:, None] + range(PER_CAMERA), bends, poses])
    board_mm = np.concatenate([corners.board_mm for *_, corners in seen])
    speeds_px_s = np.concatenate([corners.speeds_px_s for *_, corners in seen])
    across, down = 2 * ((board_mm - board_mm.min(axis=0))[:, :2] / np.ptp(board_mm[:, :2], axis=0)).T - 1
    shapes = np.column_stack([across**2, down**2, across * down])  # two bows and a twist

    prior_means, sds = start.copy(), np.full(len(start), FREE)
    for place, view in enumerate(views.values()):
        lens = slice(PER_CAMERA * place + 1, PER_CAMERA * place + DISTORTION.stop)
        if keep_lenses:
            sds[lens.start - 1 : lens.stop] = FIXED
            continue
        prior_means[lens] = 1, *(np.array(view.size_px) - 1) / 2, *np.zeros(5)
        sds[lens] = ASPECT_SD, *np.array(view.size_px) / 4, *DISTORTION_SDS
    sds[DELAY:leading:PER_CAMERA], sds[leading : leading + BENDS] = DELAY_SD_S, BEND_SD_MM
    sds[ROTATION.start : PER_CAMERA] = FIXED

    def predict(own: Array) -> Array:
        bent_mm = board_mm + np.outer(np.vecdot(shapes, own[:, PER_CAMERA:-6]), (0, 0, 1))
        pixels: Array = project(own, rotated(own[:, -6:-3], bent_mm) + own[:, -3:]) - own[:, [DELAY]] * speeds_px_s
        return pixels

    pixels, pictures = np.concatenate([each.pixels for *_, each in seen]), np.repeat(range(len(seen)), counts)
    fit = robust_fit(ReprojectionProblem(predict, columns, pixels, cameras, pictures, prior_means, sds), start, leading)
    solved = fit.values[:leading].reshape(-1, PER_CAMERA)
    return Bundle({name: _view(solved[places[name]], view) for name, view in views.items()}, fit, cameras)


def parameters(view: View) -> Array:
    (across, down), turn = view.focal_px, Rotation.from_matrix(view.view_from_rig).as_rotvec()
    return np.array(
        [across, down / across, *view.centre_px, *(*view.distortion, *np.zeros(5))[:5], *turn, *view.position_mm, 0]
    )


def project(cameras: Array, points_mm: Array) -> Array:
    """OpenCV's model of five coefficients, for one camera's parameters or for a row of them to each point."""
    x, y, z = rotated(cameras[..., ROTATION], points_mm - cameras[..., POSITION]).T
    x, y, (focal, aspect, cx, cy, k1, k2, p1, p2, k3) = x / z, y / z, cameras[..., : DISTORTION.stop].T
    r2 = x * x + y * y
    gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)) + 2 * (p1 * y + p2 * x)
    return np.column_stack([cx + focal * (x * gain + p2 * r2), cy + focal * aspect * (y * gain + p1 * r2)])


def median_error_px(view: View, corners: Corners, axes: Array, origin_mm: Array) -> float:
    """The median reprojection error of a board with these axes and this origin."""
    pixels = project(parameters(view), corners.board_mm @ axes.T + origin_mm)
    return float(np.median(np.linalg.norm(pixels - corners.pixels, axis=1)))


def board_pose(views: Mapping[str, View], observation: BoardObservation) -> Array:
    """Rotation vector and origin: of each camera's own estimate, the one that suits the cameras best."""
    poses = [corners.pose(views[name]) for name, corners in observation.items()]
    axes, origin_mm = min(
        poses, key=lambda pose: sum(median_error_px(views[name], observation[name], *pose) for name in observation)
    )
    return np.concatenate([Rotation.from_matrix(axes).as_rotvec(), origin_mm])


def _view(values: Array, before: View) -> View:
    focal_px, rotation = values[FOCAL] * np.array([1, values[1]]), rotation_of_vector(values[ROTATION])
    return View(
        before.size_px, focal_px, values[CENTRE], values[POSITION], rotation, tuple(values[DISTORTION].tolist())
    )
