"""Measures a physical panel from a calibrated person's gaze at its four corners, from two or more head positions."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from cockpit_gaze.capture import Recording
from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.rig import Area, Array, Panel, Rig
from cockpit_gaze.rig.geometry import angle_between_deg, dot, nearest_point, nearest_rotation, unit
from cockpit_gaze.tables.reading import read_table
from cockpit_gaze.tracking import TrackingResult
from cockpit_gaze.tracking.correction import RADIUS_SDS

CORNERS = {"top left": (-0.5, 0.5), "top right": (0.5, 0.5), "bottom right": (0.5, -0.5), "bottom left": (-0.5, -0.5)}
POSITION_MM = 40.0  # samples whose eyes are nearer to each other count as one head position, and share their error
USUAL_DISTANCE_MM, STRAY_DEG = 700.0, 2.0  # a sample this far from the others of its position was not at the corner
# A third of the error's variance is taken to go with the head's position, and a third with the gaze's direction.
SHARED_MM, SHARED_DEG = 100.0, 10.0  # how far the head or the gaze moves before that part of the error changes
MIN_PARALLAX_DEG = 6.0
MAX_SCATTER = 3.0  # of the residuals, in standard deviations
MAX_ERROR_MM, CONFIDENCE = 15.0, 0.9


@dataclass(frozen=True)
class PanelMeasurement:
    panel: Panel
    error_mm: float
    """Nine times in ten, no corner is further off than this."""
    residual_deg: float
    """The root mean square angle between the lines of sight and the fitted corners."""


class _LineOfSight(NamedTuple):
    corner: str
    origin_mm: Array
    direction: Array
    sd_rad: float  # along each axis


def without_surfaces(rig: Rig) -> Rig:
    """The rig to track in while a panel is measured. The eyes must not be taken to converge on a screen behind it."""
    return rig.model_copy(update={"screens": [], "areas": []})


def read_corners(recording: Recording) -> dict[int, str]:
    """By frame, the corner that the column `point` of `targets.csv` names."""
    frames, corners = set(recording.frames), dict[int, str]()
    for row in read_table(recording.folder / "targets.csv", ("frame", "point")):
        if row.lacks("point"):
            continue
        if (corner := re.sub(r"[\s_-]+", " ", row.cells["point"].casefold())) not in CORNERS:
            raise row.error(f"point is {row.cells['point']!r}, but must be one of {', '.join(CORNERS)}")
        if (frame := row.count("frame")) not in frames:
            raise row.error(f"the recording has no frame {frame}; its frames run from {min(frames)} to {max(frames)}")
        if corners.setdefault(frame, corner) != corner:
            raise row.error(f"frame {frame} already has another corner")
    return corners


def fit_panel(
    name: str,
    results: Iterable[tuple[str, TrackingResult]],
    size_mm: tuple[float, float] | None = None,
    max_error_mm: float = MAX_ERROR_MM,
) -> PanelMeasurement:
    """The rectangle that fits the gaze at each of `CORNERS`, by generalised least squares in the angles.

    `results` come from a tracker with a profile, in a rig `without_surfaces`. `size_mm` is a width and a height that
    were measured with a tape. It makes the distance far more certain.
    """
    if size_mm is not None and not (len(size_mm) == 2 and all(0 < side < math.inf for side in size_mm)):
        raise GazeError(f"the panel's size is {size_mm}, but must be a width and a height in millimetres")
    lines = _lines_of_sight(results)
    names, origins_mm, directions, sds_rad = map(np.array, zip(*lines, strict=True))
    layout, owners = np.array(list(CORNERS.values())), [list(CORNERS).index(each) for each in names]
    rough_mm = np.array([nearest_point(origins_mm[names == each], directions[names == each]) for each in CORNERS])
    if (dot(rough_mm[owners] - origins_mm, directions) <= 0).any():
        raise GazeError("the lines of sight to a corner meet behind the head; look at the same corners from each side")
    across, up = layout.T @ rough_mm
    rough_rotation = nearest_rotation(np.column_stack([unit(across), unit(up), np.cross(unit(across), unit(up))]))

    def corners_mm(unknowns: Array) -> Array:
        """(4, 3), from the centre, a rotation vector and, unless they are given, the width and the height."""
        axes = (Rotation.from_rotvec(unknowns[3:6]).as_matrix() @ rough_rotation).T[:2]
        points_mm: Array = unknowns[:3] + (layout * (size_mm or unknowns[6:])) @ axes
        return points_mm

    def residuals_rad(unknowns: Array) -> Array:
        residuals: Array = unit(corners_mm(unknowns)[owners] - origins_mm) - directions
        return residuals

    by_position, by_direction = (
        np.exp(-cdist(each, each, "sqeuclidean") / 2)
        for each in (origins_mm / SHARED_MM, np.degrees(directions) / SHARED_DEG)
    )
    covariance = np.outer(sds_rad, sds_rad) * (by_position + by_direction + np.eye(len(lines))) / 3
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    start = np.r_[rough_mm.mean(axis=0), np.zeros(3), () if size_mm else np.linalg.norm([across, up], axis=1)]
    fit = least_squares(lambda unknowns: (whitening @ residuals_rad(unknowns)).ravel(), start, x_scale="jac")

    scatter = math.sqrt(2 * fit.cost / (2 * len(lines) - len(start)))
    residual_deg = math.degrees(math.sqrt(np.square(residuals_rad(fit.x)).sum(axis=1).mean()))
    if scatter > MAX_SCATTER:
        raise GazeError(
            f"the lines of sight pass {residual_deg:.1f}° from the corners of the best rectangle; look at each corner"
            " in the order that is asked for" + ", and check the size" * bool(size_mm)
        )
    deviations = np.linalg.cholesky(np.linalg.inv(fit.jac.T @ fit.jac)) * max(scatter, 1)
    changes_mm = np.array([corners_mm(fit.x + each) - corners_mm(fit.x) for each in deviations.T])
    if not (error_mm := _error_bound_mm(changes_mm)) <= max_error_mm:
        raise GazeError(
            f"a corner may be {error_mm:.0f} mm off, and the limit is {max_error_mm:g} mm; lean further, "
            + "give the panel's size, " * (not size_mm)
            + "or raise --max-error-mm"
        )
    top_left, top_right, _, bottom_left = corners_mm(fit.x).round(1).tolist()
    if np.cross(np.subtract(top_right, top_left), np.subtract(bottom_left, top_left)) @ directions.mean(axis=0) <= 0:
        raise GazeError("the corners are in mirrored order; left and right are as the person sees them")
    with reported_as(f"the panel {name!r} cannot be added", ValueError):
        panel = Panel(name=name, top_left_mm=top_left, top_right_mm=top_right, bottom_left_mm=bottom_left)
    return PanelMeasurement(panel, error_mm, residual_deg)


def _error_bound_mm(changes_mm: Array) -> float:
    """By Monte Carlo, from the corners' (unknowns, 4, 3) changes for independent steps of one standard deviation."""
    steps = np.random.default_rng(0).standard_normal((2000, len(changes_mm)))
    return float(np.quantile(np.linalg.norm(np.tensordot(steps, changes_mm, 1), axis=2).max(axis=1), CONFIDENCE))


def _lines_of_sight(results: Iterable[tuple[str, TrackingResult]]) -> list[_LineOfSight]:
    """One for each corner and head position."""
    positions, lines = defaultdict[str, list[list[_LineOfSight]]](list), []
    for corner, result in results:
        if result.warnings:
            raise GazeError(f"a panel cannot be measured while the tracker warns: {result.warnings[0].text}")
        if result.head and result.gaze:
            sd_rad = math.radians(result.gaze.uncertainty_deg) / RADIUS_SDS
            line = _LineOfSight(corner, result.head.eye_position_mm, result.gaze.direction, sd_rad)
            near = (each for each in positions[corner] if math.dist(each[0].origin_mm, line.origin_mm) < POSITION_MM)
            if group := next(near, None):
                group.append(line)
            else:
                positions[corner].append([line])
    for corner in CORNERS:
        if not (own := list(map(_mean_line, positions[corner]))):
            raise GazeError(f"there was no gaze at the {corner} corner; the cameras must see the eyes meanwhile")
        pairs = list(combinations(own, 2))
        parallax_deg = max((angle_between_deg(one.direction, other.direction) for one, other in pairs), default=0)
        if parallax_deg < MIN_PARALLAX_DEG:
            raise GazeError(
                f"the head positions are too alike: the lines of sight to the {corner} corner differ by"
                f" {parallax_deg:.1f}°, and {MIN_PARALLAX_DEG:g}° is the least; lean about 120 mm to each side"
            )
        lines += own
    return lines


def _mean_line(lines: Sequence[_LineOfSight]) -> _LineOfSight:
    """Without the samples in which the eyes were elsewhere. The mean of lines that meet passes through their point."""
    _, origins_mm, directions, sds_rad = map(np.array, zip(*lines, strict=True))
    gaps = cdist(*[origins_mm / USUAL_DISTANCE_MM + directions] * 2)
    weights = (gaps[gaps.sum(axis=1).argmin()] < math.radians(STRAY_DEG)) / sds_rad**2
    shares = weights / weights.sum()
    return _LineOfSight(lines[0].corner, shares @ origins_mm, unit(shares @ directions), float(shares @ sds_rad))


def areas_with(rig: Rig, panel: Panel) -> list[Area]:
    """The rig's areas and this panel. One of its name gets the new corners, and keeps its groups and areas."""
    if (old := rig.area(panel.name)) is None:
        return [*rig.areas, panel]
    if not isinstance(old, Panel):
        raise GazeError(f'the rig has an area "{old.name}" that is no panel; choose another name')
    corners = panel.model_dump(include={"top_left_mm", "top_right_mm", "bottom_left_mm"})
    return [old.model_copy(update=corners) if each is old else each for each in rig.areas]
