"""Calibrates a rig's cameras from views of a board."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from cockpit_gaze.calibration.cockpit.bundle import (
    DELAY,
    FOCAL,
    PER_CAMERA,
    BoardObservation,
    Bundle,
    bundle_adjust,
    median_error_px,
)
from cockpit_gaze.calibration.cockpit.coverage import BoardViews, Coverage
from cockpit_gaze.calibration.cockpit.fitting import rms
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Rig, View
from cockpit_gaze.rig.geometry import nearest_rotation
from cockpit_gaze.rig.saving import RigChanges, camera_fields

MAX_RMS_SHARE = 0.002  # of the picture's diagonal: about 3 px
MIN_KEPT_SHARE = 0.7
MAX_FOCAL_SD, MAX_DISTANCE_SD, MAX_LENS_SD_DEG = 0.02, 0.0075, 0.1
REACH_MM = 150.0  # from the seat: where the head, and the mirror, will be
MAX_RESCALE = 3.0
VIEWS_FOR_A_GUESS = 20

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class CameraFit:
    view: View
    rms_px: float  # of the corners that were kept
    corners: int
    left_out: int
    focal_sd_px: float  # this and the next two are standard deviations
    lens_sd_deg: float  # of rays to the seat's surroundings
    distance_sds_mm: Mapping[str, float]  # to each other camera
    delay_s: float  # the age of its pictures beyond that of the best-tied camera's; 0 if none can be shown


def calibrate_cameras(views: BoardViews) -> dict[str, CameraFit]:
    """In the rig's order, and as near to where the rig has them as a rigid move can bring them."""
    if shortfalls := views.shortfalls(views.minimum):
        raise GazeError("; ".join(f'camera "{name}" {shortfall}' for name, shortfall in list(shortfalls.items())[:3]))
    rough: dict[str, View] = {}
    for name, _ in views.chain():
        own = views.coverage[name]
        lens = own.camera.view if views.keep_lenses else _intrinsics(own)
        rough[name] = _initial_pose(name, lens, rough, views.shared(name, set(rough))) if rough else lens
    bundle = bundle_adjust(rough, views.observations, views.keep_lenses)
    placed = _aligned_to_rig(bundle.views, views.rig)
    for place, name in enumerate(bundle.views):
        remedy = "the cameras must expose together and stay put, and the board must be flat and move slowly"
        _check_residuals(name, bundle, place, remedy)
    fits = {name: _camera_fit(name, views, bundle, placed[name]) for name in views.coverage}
    _check_scale(placed, views.rig)
    return fits


def camera_changes(fits: Mapping[str, CameraFit]) -> RigChanges:
    return RigChanges(cameras={place: camera_fields(fit.view) for place, fit in enumerate(fits.values())})


def moved(view: View, rotation: Array, shift_mm: Array) -> View:
    return replace(
        view, position_mm=rotation @ view.position_mm + shift_mm, view_from_rig=view.view_from_rig @ rotation.T
    )


def rigid_move(points_mm: Array, onto_mm: Array) -> tuple[Array, Array]:
    """The rotation, and then the shift, that bring points nearest to others."""
    rotation = nearest_rotation((onto_mm - onto_mm.mean(axis=0)).T @ (points_mm - points_mm.mean(axis=0)))
    return rotation, onto_mm.mean(axis=0) - rotation @ points_mm.mean(axis=0)


def _subsample(items: Sequence[Item]) -> Sequence[Item]:
    return items[:: math.ceil(len(items) / VIEWS_FOR_A_GUESS)]


def _intrinsics(own: Coverage) -> View:
    name = own.camera.name
    alone = bundle_adjust({name: own.camera.view}, [{name: corners} for corners in _subsample(own.views)])
    _check_residuals(name, alone, 0, "check that the board is flat and sharp, and is the one that the options name")
    return alone.views[name]


def _initial_pose(name: str, lens: View, known: Mapping[str, View], shared: Sequence[BoardObservation]) -> View:
    """Each shared moment places the camera. The place that suits the other moments best is immune to a few bad ones."""
    boards, guesses = [], []
    for observation in _subsample(shared):
        other = max(known.keys() & observation.keys(), key=lambda each: (len(observation[each].pixels), each))
        axes, origin_mm = observation[other].pose(known[other])
        own_axes, own_origin_mm = observation[name].pose(lens)
        boards.append((observation[name], axes, origin_mm))
        guesses.append(moved(lens, axes @ own_axes.T, origin_mm - axes @ own_axes.T @ own_origin_mm))
    return min(guesses, key=lambda guess: np.median([median_error_px(guess, *board) for board in boards]).item())


def _aligned_to_rig(views: Mapping[str, View], rig: Rig) -> Mapping[str, View]:
    """Positions and aims count, but not roll, since a tape does not say which way up a camera is."""
    if len(views) == 1:
        return views

    def points_mm(view: View, before: View) -> Array:
        return np.array(
            [view.position_mm, view.position_mm + np.linalg.norm(before.position_mm) / 2 * view.view_from_rig[2]]
        )

    now_mm = np.concatenate([points_mm(views[camera.name], camera.view) for camera in rig.cameras])
    move = rigid_move(now_mm, np.concatenate([points_mm(camera.view, camera.view) for camera in rig.cameras]))
    return {name: moved(view, *move) for name, view in views.items()}


def _check_residuals(name: str, bundle: Bundle, place: int, remedy: str) -> None:
    own = bundle.cameras == place
    kept, errors_px = bundle.fit.kept[own], bundle.fit.errors_px[own]
    if kept.mean() < MIN_KEPT_SHARE:
        raise GazeError(f'camera "{name}": {1 - kept.mean():.0%} of its corners contradict the rest; {remedy}')
    if not rms(errors_px[kept]) < MAX_RMS_SHARE * math.hypot(*bundle.views[name].size_px):
        raise GazeError(f'camera "{name}": the fit has an RMS error of {rms(errors_px[kept]):.1f} px; {remedy}')


def _check_scale(views: Mapping[str, View], rig: Rig) -> None:
    places_mm = np.array([(views[camera.name].position_mm, camera.position_mm) for camera in rig.cameras])
    now_mm, before_mm = np.linalg.norm(places_mm[:, None] - places_mm, axis=-1).max(axis=(0, 1))
    if not before_mm / MAX_RESCALE <= now_mm <= before_mm * MAX_RESCALE:
        raise GazeError(
            f"the cameras come out {now_mm:.0f} mm apart, but the rig has {before_mm:.0f} mm;"
            " --square-mm is the side of one square, in millimetres"
        )


def _around_the_seat_mm(view: View, shared_px: Sequence[Array]) -> Array:
    """Within the picture. The seat is where the cameras saw the board together, or else where the rig says."""
    seat_px = np.concatenate(shared_px).mean(axis=0) if shared_px else view.project(np.zeros(3))
    grid, distance_mm = np.mgrid[-1:1:9j, -1:1:9j].reshape(2, -1).T, np.linalg.norm(view.position_mm)
    pixels = seat_px + grid[np.hypot(*grid.T) <= 1] * view.focal_px * REACH_MM / distance_mm
    points_mm: Array = view.position_mm + distance_mm * view.rays(pixels.clip(0, view.size_px))
    return points_mm


def _camera_fit(name: str, views: BoardViews, bundle: Bundle, view: View) -> CameraFit:
    """Refuses a camera whose lens or place is too uncertain."""
    places = {each: place for place, each in enumerate(bundle.views)}
    place = places.pop(name)
    around_mm = _around_the_seat_mm(view, [observation[name].pixels for observation in views.shared(name, set(places))])
    sds, uncertain = bundle.sds(place), f'camera "{name}": its {{}} is uncertain by {{}}; {{}}'.format
    if not (share := sds[FOCAL] / abs(view.focal_px[0])) < MAX_FOCAL_SD:
        raise GazeError(uncertain("focal length", f"{share:.0%}", "tilt the board more, and closer"))
    if not (lens_deg := bundle.lens_sd_deg(place, view, around_mm)) < MAX_LENS_SD_DEG:
        remedy = f"the board covered {views.coverage[name].cells.mean():.0%} of the picture; move it further"
        raise GazeError(uncertain("lens", f"{lens_deg:.2f}° around the seat", remedy))
    distances_mm = {other: bundle.distance_sd_mm(place, its) for other, its in places.items()}
    for other, sd_mm in distances_mm.items():
        if not sd_mm < MAX_DISTANCE_SD * np.linalg.norm(view.position_mm):
            remedy = "show both the board in more places"
            raise GazeError(uncertain(f'distance from "{other}"', f"{sd_mm:.0f} mm", remedy))
    kept, errors_px = bundle.fit.kept[bundle.cameras == place], bundle.fit.errors_px[bundle.cameras == place]
    delay_s = bundle.fit.values[PER_CAMERA * place + DELAY]
    delay_s = float(delay_s) if abs(delay_s) > 4 * sds[DELAY] else 0.0
    left_out = int((~kept).sum())
    return CameraFit(view, rms(errors_px[kept]), len(kept), left_out, sds[FOCAL], lens_deg, distances_mm, delay_s)
