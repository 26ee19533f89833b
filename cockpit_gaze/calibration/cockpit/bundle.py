"""Bundle adjustment: the lenses, poses and delays of cameras, a board's bend, and its pose at each moment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from cockpit_gaze.calibration.cockpit.corners import Corners
from cockpit_gaze.calibration.cockpit.fitting import Fit, Problem, fitted, turned
from cockpit_gaze.rig import Array, View
from cockpit_gaze.rig.geometry import rotation_of_vector, unit

Moment = Mapping[str, Corners]  # by camera

# A camera's parameters: focal length, aspect, centre, k1 k2 p1 p2 k3, rotation vector, position, delay.
FOCAL, CENTRE, DISTORTION, TURN, POSITION, DELAY = 0, slice(2, 4), slice(4, 9), slice(9, 12), slice(12, 15), 15
PER_CAMERA, BENDS = 16, 3
# Real lenses lie well within these. They keep in bounds what the views leave open, such as k3 of a narrow lens.
ASPECT_SPREAD, DISTORTION_SPREADS = 0.01, (1.0, 1.0, 0.002, 0.002, 0.3)
DELAY_SPREAD_S = 0.1  # a webcam's picture can be older than its time stamp by this much
BEND_SPREAD_MM = 1.0
FREE, FIXED = 1e5, 1e-9


@dataclass(frozen=True, eq=False)
class Bundle:
    views: dict[str, View]
    fit: Fit
    cameras: Array  # for each corner, the place of its camera in `views`

    def spreads(self, place: int) -> Array:
        """The standard deviations of one camera's parameters."""
        return np.sqrt(np.abs(self.fit.covariance.diagonal()))[PER_CAMERA * place :][:PER_CAMERA]

    def distance_spread_mm(self, place: int, other: int) -> float:
        """The standard deviation of the distance between two cameras."""
        own, its = (PER_CAMERA * each + np.r_[POSITION] for each in (place, other))
        along = unit(self.fit.values[own] - self.fit.values[its])
        slopes, both = np.r_[along, -along], np.r_[own, its]
        return math.sqrt(abs(slopes @ self.fit.covariance[np.ix_(both, both)] @ slopes))

    def lens_spread_deg(self, place: int, view: View, points_mm: Array) -> float:
        """The standard deviation of the least certain ray to some points, beyond what a turn of the camera undoes."""
        values, lens = parameters(view), PER_CAMERA * place + np.arange(DISTORTION.stop)
        steps = np.diag(1e-6 * (1 + abs(values)))[: TURN.stop]
        there = projected(values, points_mm)
        slopes = np.array([(projected(values + each, points_mm) - there).ravel() / each.sum() for each in steps]).T
        left = slopes[:, : TURN.start] - slopes[:, TURN] @ np.linalg.lstsq(slopes[:, TURN], slopes[:, : TURN.start])[0]
        variances_px2 = np.vecdot(left @ self.fit.covariance[np.ix_(lens, lens)], left).reshape(-1, 2).sum(axis=1)
        return math.degrees(math.sqrt(abs(variances_px2).max()) / abs(values[FOCAL]))


def adjusted(views: Mapping[str, View], moments: Sequence[Moment], keep_lenses: bool = False) -> Bundle:
    """From rough views. The first camera stays where it is, and has no delay."""
    boards = [board_pose(views, moment) for moment in moments]
    start = np.concatenate([*map(parameters, views.values()), np.zeros(BENDS), *boards])
    places, leading = {name: place for place, name in enumerate(views)}, PER_CAMERA * len(views)
    seen = [(places[name], number, each) for number, moment in enumerate(moments) for name, each in moment.items()]
    counts = [len(corners.pixels) for *_, corners in seen]
    cameras, numbers = np.repeat([each[:2] for each in seen], counts, axis=0).T
    bends = np.tile(leading + np.arange(BENDS), (len(numbers), 1))
    poses = leading + BENDS + 6 * numbers[:, None] + range(6)
    columns = np.hstack([PER_CAMERA * cameras[:, None] + range(PER_CAMERA), bends, poses])
    board_mm = np.concatenate([corners.board_mm for *_, corners in seen])
    speeds_px_s = np.concatenate([corners.speeds_px_s for *_, corners in seen])
    across, down = 2 * ((board_mm - board_mm.min(axis=0))[:, :2] / np.ptp(board_mm[:, :2], axis=0)).T - 1
    shapes = np.column_stack([across**2, down**2, across * down])  # two bows and a twist

    usual, spreads = start.copy(), np.full(len(start), FREE)
    for place, view in enumerate(views.values()):
        lens = slice(PER_CAMERA * place + 1, PER_CAMERA * place + DISTORTION.stop)
        if keep_lenses:
            spreads[lens.start - 1 : lens.stop] = FIXED
            continue
        usual[lens] = 1, *(np.array(view.size_px) - 1) / 2, *np.zeros(5)
        spreads[lens] = ASPECT_SPREAD, *np.array(view.size_px) / 4, *DISTORTION_SPREADS
    spreads[DELAY:leading:PER_CAMERA], spreads[leading : leading + BENDS] = DELAY_SPREAD_S, BEND_SPREAD_MM
    spreads[TURN.start : PER_CAMERA] = FIXED

    def predict(own: Array) -> Array:
        bent_mm = board_mm + np.outer(np.vecdot(shapes, own[:, PER_CAMERA:-6]), (0, 0, 1))
        pixels: Array = projected(own, turned(own[:, -6:-3], bent_mm) + own[:, -3:]) - own[:, [DELAY]] * speeds_px_s
        return pixels

    pixels, pictures = np.concatenate([each.pixels for *_, each in seen]), np.repeat(range(len(seen)), counts)
    fit = fitted(Problem(predict, columns, pixels, cameras, pictures, usual, spreads), start, leading)
    solved = fit.values[:leading].reshape(-1, PER_CAMERA)
    return Bundle({name: _view(solved[places[name]], view) for name, view in views.items()}, fit, cameras)


def parameters(view: View) -> Array:
    (across, down), turn = view.focal_px, Rotation.from_matrix(view.view_from_rig).as_rotvec()
    return np.array(
        [across, down / across, *view.centre_px, *(*view.distortion, *np.zeros(5))[:5], *turn, *view.position_mm, 0]
    )


def projected(cameras: Array, points_mm: Array) -> Array:
    """OpenCV's model of five coefficients, for one camera's parameters or for a row of them to each point."""
    x, y, z = turned(cameras[..., TURN], points_mm - cameras[..., POSITION]).T
    x, y, (focal, aspect, cx, cy, k1, k2, p1, p2, k3) = x / z, y / z, cameras[..., : DISTORTION.stop].T
    r2 = x * x + y * y
    gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)) + 2 * (p1 * y + p2 * x)
    return np.column_stack([cx + focal * (x * gain + p2 * r2), cy + focal * aspect * (y * gain + p1 * r2)])


def miss_px(view: View, corners: Corners, axes: Array, origin_mm: Array) -> float:
    """The median error of a board that lies so."""
    pixels = projected(parameters(view), corners.board_mm @ axes.T + origin_mm)
    return float(np.median(np.linalg.norm(pixels - corners.pixels, axis=1)))


def board_pose(views: Mapping[str, View], moment: Moment) -> Array:
    """Rotation vector and origin: of each camera's own estimate, the one that suits the cameras best."""
    poses = [corners.pose(views[name]) for name, corners in moment.items()]
    axes, origin_mm = min(poses, key=lambda pose: sum(miss_px(views[name], moment[name], *pose) for name in moment))
    return np.concatenate([Rotation.from_matrix(axes).as_rotvec(), origin_mm])


def _view(values: Array, before: View) -> View:
    focal_px, rotation = values[FOCAL] * np.array([1, values[1]]), rotation_of_vector(values[TURN])
    return View(
        before.size_px, focal_px, values[CENTRE], values[POSITION], rotation, tuple(values[DISTORTION].tolist())
    )
