"""Fits a curved or collimated screen: its place, its curve and its extent, starting from the tape's rough shape.

The result is judged by what matters to the gaze, which is the direction of each pixel from the seat. The depth of a
far screen is much less certain than that, and a collimated picture has none.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from cockpit_gaze.calibration.cockpit.fitting import propagate_covariance, rms
from cockpit_gaze.calibration.cockpit.mirror import MirrorFit, MirrorView, fit_in_mirror
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Screen
from cockpit_gaze.rig.geometry import rotation_of_vector, unit
from cockpit_gaze.rig.screen import COLLIMATED_SCALE
from cockpit_gaze.rig.shapes import SAMPLE_SHARES, Cylinder, Rectangle, Shape, Sphere

# A shape's parameters are changes to the rough one: a rotation about its middle, a shift in units of its distance, the
# logarithms of the ratios of its radius, width and height, and a rise of a dome's top edge.
ROTATION, SHIFT, RADIUS, WIDTH, HEIGHT, RISE, PARAMETERS = slice(0, 3), slice(3, 6), 6, 7, 8, 9, 10
ROUGH_SD, TAPE_SD = 0.2, 0.005  # the tape gives the scale, which one camera cannot: a dome's radius, or else the height
MIRROR_SD_MM = 300.0
MARK_SD_MM = 1.0  # of a sheet's corner that is put on a mark by hand
MAX_MARK_RESIDUAL_DEG = 0.3
MIN_COVERED_SHARE = 0.6  # of the picture's width, and of its height
FRESH = "check that `calibrate patterns` was run since the rig last changed"
HEAD_MOVES_MM = np.array([[100.0, 0, 0], [-100, 0, 0], [0, 50, 0], [0, 0, -100]])


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A screen's shape as a function of the parameters above."""

    screen: Screen
    eye_point_mm: Array | float = 0.0

    @property
    def prior_sds(self) -> Array:
        sds = np.full(PARAMETERS, ROUGH_SD)
        sds[RADIUS if self.screen.dome else HEIGHT] = TAPE_SD
        return sds

    def shape(self, values: Array) -> Shape:
        rough, middle_mm = self.screen.shape, self.screen.middle_mm
        radius, width, height = np.exp(values[[RADIUS, WIDTH, HEIGHT]]).tolist()
        sized: Shape
        match rough:
            case Rectangle():
                sized = replace(rough, sides_mm=rough.sides_mm * [[width], [height]])
            case Cylinder():
                radius_mm, arc_rad = rough.radius_mm * radius, rough.arc_rad * width / radius
                sized = Cylinder(rough.centre_mm, rough.axes, radius_mm, arc_rad, rough.height_mm * height)
            case Sphere():
                angles_rad = rough.arc_rad * width, rough.top_rad + values[RISE], rough.height_rad * height
                sized = Sphere(rough.centre_mm, rough.axes, rough.radius_mm * radius, *angles_rad)
        rotation, middle_mm = rotation_of_vector(values[ROTATION]), middle_mm + values[SHIFT] * math.hypot(*middle_mm)
        return sized.moved(rotation, middle_mm - rotation @ sized.point_mm(np.full(2, 0.5)))

    def points_mm(self, values: Array, shares: Array) -> Array:
        return self.shape(values).point_mm(shares) * (COLLIMATED_SCALE if self.screen.collimated else 1)

    def sd_deg(self, values: Array, covariance: Array) -> float:
        """The standard deviation of the least certain pixel's direction, from anywhere that the head usually is."""
        eyes_mm = self.eye_point_mm + HEAD_MOVES_MM

        def directions(values: Array) -> Array:
            return unit(self.points_mm(values, SAMPLE_SHARES)[:, None] - eyes_mm).reshape(-1, 3)

        variances_rad2 = propagate_covariance(directions, values, covariance).trace(axis1=1, axis2=2)
        return math.degrees(math.sqrt(variances_rad2.max()))


def fit_to_pattern(model: ShapeModel, views: Sequence[MirrorView], shares: Sequence[Array]) -> MirrorFit:
    """From mirror views of a pattern that the screen shows. `shares` has each view's corners' places on the screen."""
    mirrors_mm, zero, all_shares = [], np.zeros(PARAMETERS), np.concatenate(shares)
    for view, own_shares in zip(views, shares, strict=True):
        # At first each mirror is at the seat, and faces halfway between the camera and that part of the screen.
        camera = view.camera
        to_mirror_mm = unit(camera.rays(view.corners.pixels.mean(axis=0))) * math.hypot(*camera.position_mm)
        onwards_mm = model.points_mm(zero, own_shares.mean(axis=0)) - camera.position_mm - to_mirror_mm
        normal = unit(unit(to_mirror_mm) - unit(onwards_mm))
        mirrors_mm.append(normal * (normal @ to_mirror_mm))
    for side, low, high, ends in zip(
        ("width", "height"), all_shares.min(axis=0), all_shares.max(axis=0), ("left right", "top bottom"), strict=True
    ):
        if high - low < MIN_COVERED_SHARE:
            end = ends.split()[int(low < 1 - high)]
            raise GazeError(f"the mirror showed {high - low:.0%} of its {side}; show more of its {end}, and {FRESH}")
    start = np.concatenate([zero, *mirrors_mm])
    sds = np.concatenate([model.prior_sds, np.full(3 * len(views), MIRROR_SD_MM)])
    remedy = f"its pixels must be evenly spaced on the shape that the rig gives it, and the mirror flat; {FRESH}"
    return fit_in_mirror(views, lambda own: model.points_mm(own[0], all_shares), [start], sds, remedy)


def fit_to_marks(model: ShapeModel, shares: Array, marks_mm: Array, covariances: Array) -> tuple[Array, Array]:
    """The parameters and their covariance, from the (marks, 2) shares, (marks, 3) places and (marks, 3, 3)
    covariances of marks on the screen."""
    whitening = np.linalg.inv(np.linalg.cholesky(covariances + MARK_SD_MM**2 * np.eye(3)))

    def residuals(values: Array) -> Array:
        whitened = np.einsum("mij,mj->mi", whitening, model.points_mm(values, shares) - marks_mm)
        return np.concatenate([whitened.ravel(), values / model.prior_sds])

    fit = least_squares(residuals, np.zeros(PARAMETERS), method="lm")
    errors_deg = np.degrees(np.linalg.norm(unit(model.points_mm(fit.x, shares)) - unit(marks_mm), axis=1))
    if rms(errors_deg) > MAX_MARK_RESIDUAL_DEG:
        raise GazeError(
            f"its marks miss the fitted shape by {rms(errors_deg):.1f}°; put the sheet's cut corner on each mark in"
            " turn, and check that the pixels are evenly spaced on the shape that the rig gives it"
        )
    variance = max(2 * fit.cost / (marks_mm.size - PARAMETERS), 1)
    return fit.x, variance * np.linalg.inv(fit.jac.T @ fit.jac)
