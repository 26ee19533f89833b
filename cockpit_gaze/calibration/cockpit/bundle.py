"""Bundle adjustment: the lenses and poses of cameras, and the pose of a rigid board at each moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from cockpit_gaze.calibration.cockpit.corners import Corners
from cockpit_gaze.calibration.cockpit.fitting import Fit, Problem, fitted, turned
from cockpit_gaze.rig import Array, View
from cockpit_gaze.rig.geometry import rotation_of_vector

Moment = Mapping[str, Corners]  # by camera

# A camera's parameters: focal length, aspect, centre, k1 k2 p1 p2 k3, rotation vector, position.
FOCAL, CENTRE, DISTORTION, TURN, POSITION, PER_CAMERA = 0, slice(2, 4), slice(4, 9), slice(9, 12), slice(12, 15), 15
# Real lenses lie well within these. They keep in bounds what the views leave open, such as k3 of a narrow lens.
ASPECT_SPREAD, DISTORTION_SPREADS = 0.01, (1.0, 1.0, 0.002, 0.002, 0.3)
FREE, FIXED = 1e5, 1e-9


@dataclass(frozen=True, eq=False)
class Bundle:
    views: dict[str, View]
    fit: Fit
    cameras: Array  # for each corner, the place of its camera in `views`

    def spreads(self, place: int) -> Array:
        """The standard deviations of one camera's parameters."""
        return np.sqrt(np.abs(self.fit.covariance.diagonal()))[PER_CAMERA * place :][:PER_CAMERA]


def adjusted(views: Mapping[str, View], moments: Sequence[Moment], keep_lenses: bool = False) -> Bundle:
    """From rough views. The first camera stays where it is."""
    boards = [board_pose(views, moment) for moment in moments]
    start = np.concatenate([*map(parameters, views.values()), *boards])
    places, leading = {name: place for place, name in enumerate(views)}, PER_CAMERA * len(views)
    seen = [(places[name], number, each) for number, moment in enumerate(moments) for name, each in moment.items()]
    counts = [len(corners.pixels) for *_, corners in seen]
    cameras, numbers = np.repeat([each[:2] for each in seen], counts, axis=0).T
    columns = np.hstack([PER_CAMERA * cameras[:, None] + range(PER_CAMERA), leading + 6 * numbers[:, None] + range(6)])
    board_mm = np.concatenate([corners.board_mm for *_, corners in seen])

    usual, spreads = start.copy(), np.full(len(start), FREE)
    for place, view in enumerate(views.values()):
        lens = slice(PER_CAMERA * place + 1, PER_CAMERA * place + DISTORTION.stop)
        if keep_lenses:
            spreads[lens.start - 1 : lens.stop] = FIXED
            continue
        usual[lens] = 1, *(np.array(view.size_px) - 1) / 2, *np.zeros(5)
        spreads[lens] = ASPECT_SPREAD, *np.array(view.size_px) / 4, *DISTORTION_SPREADS
    spreads[TURN.start : POSITION.stop] = FIXED

    def predict(own: Array) -> Array:
        return projected(own, turned(own[:, -6:-3], board_mm) + own[:, -3:])

    pixels, pictures = np.concatenate([each.pixels for *_, each in seen]), np.repeat(range(len(seen)), counts)
    fit = fitted(Problem(predict, columns, pixels, cameras, pictures, usual, spreads), start, leading)
    solved = fit.values[:leading].reshape(-1, PER_CAMERA)
    return Bundle({name: _view(solved[places[name]], view) for name, view in views.items()}, fit, cameras)


def parameters(view: View) -> Array:
    (across, down), turn = view.focal_px, Rotation.from_matrix(view.view_from_rig).as_rotvec()
    return np.array(
        [across, down / across, *view.centre_px, *(*view.distortion, *np.zeros(5))[:5], *turn, *view.position_mm]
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
