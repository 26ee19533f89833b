"""Finds lamps where the rays to their images in the mirror meet."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cockpit_gaze.calibration.cockpit.board import Board
from cockpit_gaze.calibration.cockpit.corners import Corners, undistorted
from cockpit_gaze.calibration.cockpit.mirror import MirrorView, reflected
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.rig.geometry import dot, nearest_point, unit
from cockpit_gaze.rig.saving import RigChanges, rounded

BRIGHT = 250  # a lamp that faces the camera saturates it
MAX_SPOT_SHARE, MAX_SPOTS = 0.06, 32  # of the picture's width; in one picture
MAX_RESIDUAL_MM, MAX_SD_MM = 3.0, 2.0
MIN_RAYS = 5
BEYOND_MM = 200.0  # from the mirror; nearer spots are on the mirror itself or whoever holds it
APART_MM, SAME_LAMP_MM = 10.0, 60.0


@dataclass(frozen=True, eq=False)
class Lamp:
    position_mm: Array
    rays: int
    residual_mm: float  # root mean square


def bright_spots(image: Array, corners: Corners, board: Board) -> Array:
    """The middles of small round saturated patches that are off the board."""
    _, _, boxes, middles_px = cv2.connectedComponentsWithStats((image >= BRIGHT).view(np.uint8))
    left, top, width, height, area = boxes.T
    longer, shorter = np.maximum(width, height), np.minimum(width, height)
    whole = (left > 0) & (top > 0) & (left + width < image.shape[1]) & (top + height < image.shape[0])
    spots = whole & (area >= 3) & (longer < MAX_SPOT_SHARE * image.shape[1]) & (longer <= 2 * shorter)
    spots &= area > 0.5 * width * height
    homography = cv2.findHomography(corners.pixels, corners.board_mm[:, :2] / board.square_mm)[0]
    if homography is None:
        return np.empty((0, 2))
    squares = cv2.perspectiveTransform(middles_px[:, None], homography)[:, 0]
    spots &= ((squares < 0) | (squares > (board.columns, board.rows))).any(axis=1)
    found: Array = middles_px[spots][np.argsort(-area[spots])[:MAX_SPOTS]]
    return found


def locate_lamps(views: Iterable[tuple[MirrorView, Array | None]]) -> list[Lamp]:
    """From views with their mirrors. The point that most rays meet is taken first, and its rays are spent."""
    rays = np.concatenate([np.empty((0, 6)), *(_rays(view, mirror) for view, mirror in views if mirror is not None)])
    starts_mm, directions = rays[:, :3], rays[:, 3:]
    lamps: list[Lamp] = []
    meetings = [_meeting(seed, starts_mm, directions) for seed in range(len(rays))]
    free = np.ones(len(rays), bool)
    for met in sorted(meetings, key=len, reverse=True):
        if len(met := met[free[met]]) < MIN_RAYS:
            continue
        for _ in range(3):
            point_mm = nearest_point(starts_mm[met], directions[met])
            residuals_mm = np.linalg.norm(np.cross(point_mm - starts_mm, directions), axis=1)
            limit_mm = np.clip(3 * np.median(residuals_mm[met]), 0.5, MAX_RESIDUAL_MM)
            met = np.flatnonzero(free & (residuals_mm < limit_mm) & (dot(point_mm - starts_mm, directions) > BEYOND_MM))
            precision = np.linalg.eigvalsh(len(met) * np.eye(3) - directions[met].T @ directions[met])[0]
            if len(met) < MIN_RAYS or precision < 1e-3:
                break
        else:
            residual_mm = math.sqrt(np.mean(residuals_mm[met] ** 2))
            if residual_mm / math.sqrt(precision) < MAX_SD_MM:
                free &= residuals_mm > MAX_RESIDUAL_MM
                if all(math.dist(point_mm, lamp.position_mm) > APART_MM for lamp in lamps):
                    lamps.append(Lamp(point_mm, len(met), residual_mm))
    return sorted(lamps, key=lambda lamp: lamp.position_mm[0])


def not_found_again(known_mm: Array, found: Sequence[Lamp], count: int) -> list[Array]:
    """The rig's lamps that still stand. If there is no room for them all, there is no saying which have moved."""
    unseen = [each for each in known_mm if all(math.dist(each, lamp.position_mm) > SAME_LAMP_MM for lamp in found)]
    return unseen if len(unseen) + len(found) <= count else []


def known_lamps_mm(rig: Rig) -> Array:
    """The (N, 3) places of the lamps that light any seat, each once."""
    lamps_mm = dict.fromkeys(lamp_mm for own in rig.by_seat().values() for lamp_mm in own.lamps_mm)
    return np.reshape(list(lamps_mm), (-1, 3))


def lamp_changes(rig: Rig, lamps_mm: Sequence[Array]) -> RigChanges:
    """Each lamp replaces a known one, in every list that has that one. A further lamp goes to the nearest seat."""
    # A list of lamps is a seat's own, by that seat's place in the file, or else the rig's, which is None here.
    lists = [place if seat.lamps_mm else None for place, seat in enumerate(rig.seats)] or [None]
    seats, known_mm = list(zip(lists, rig.by_seat().values(), strict=True)), known_lamps_mm(rig)
    replaced = dict(zip(*linear_sum_assignment(cdist(np.reshape(lamps_mm, (-1, 3)), known_mm)), strict=True))
    filled = defaultdict[int | None, list[list[float]]](list)
    for number, lamp_mm in enumerate(lamps_mm):
        if number in replaced:
            owners = {key for key, seat in seats if tuple(known_mm[replaced[number]]) in seat.lamps_mm}
        else:
            owners = {seats[np.argmin([math.dist(seat.eye_point_mm, lamp_mm) for _, seat in seats])][0]}
        for key in owners:
            filled[key].append(rounded(lamp_mm))
    of_seats = {key: {"lamps_mm": own} for key, own in filled.items() if key is not None}
    return RigChanges(lamps_mm=filled[None], seats=of_seats)


def _rays(view: MirrorView, mirror_mm: Array) -> Array:
    """Rows of the place where each ray leaves the mirror, and its direction."""
    sights = unit(view.camera.rays(undistorted(view.spots_px, view.camera)))
    hits_mm = sights * ((mirror_mm @ mirror_mm) / (sights @ mirror_mm))[:, None]
    return np.hstack([view.camera.position_mm + hits_mm, reflected(hits_mm + sights, mirror_mm) - hits_mm])


def _meeting(seed: int, starts_mm: Array, directions: Array) -> Array:
    """The rays that pass the busiest point along one of them."""
    offsets_mm, across = starts_mm - starts_mm[seed], np.cross(directions[seed], directions)
    sines = np.maximum(np.linalg.norm(across, axis=1), 1e-9)
    reaches_mm = dot(np.cross(offsets_mm, directions), across) / sines**2
    near = np.flatnonzero(
        (sines > 0.03) & (abs(dot(offsets_mm, across)) < MAX_RESIDUAL_MM * sines) & (reaches_mm > BEYOND_MM)
    )
    passes = abs(reaches_mm[near, None] - reaches_mm[near]) * sines[near] < MAX_RESIDUAL_MM
    return np.append(near[passes[passes.sum(axis=1).argmax()]], seed) if len(near) else near
