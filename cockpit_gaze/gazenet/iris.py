"""Finds pupil, limbus and glints in close-ups of the irises."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.gazenet.reader import Reading
from cockpit_gaze.landmarks import Head
from cockpit_gaze.landmarks.face_model import IRIS_DEPTH_MM
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.networks.overlap import second_core
from cockpit_gaze.rig import Array, View

MIN_GLINT_LOGIT = -1.0
MAX_MOVE_MM = 1.0  # within how far off centre the network has seen irises


@dataclass(frozen=True)
class IrisSettings:
    side_px: int = 40
    side_mm: float = 14.0


@dataclass(frozen=True, eq=False)
class CloseUps:
    """By view, then by eye (right, left). Places are right and down from a close-up's middle, in the iris's plane."""

    cameras_mm: Array
    middles_mm: Array
    axes: Array  # a close-up's right and down, in the rig
    circles_mm: Array  # of the pupil, then the limbus: place, radius and the place's spread
    glints_mm: Array  # place and spread, which is infinite where there is no glint

    def points_mm(self, places_mm: Array) -> Array:
        """In the rig, for several places in each close-up."""
        points: Array = self.middles_mm[:, :, None] + places_mm @ self.axes
        return points


class IrisReader:
    """Follows one head."""

    def __init__(self) -> None:
        self._network = Network(shipped("iris"))
        self._settings = IrisSettings(**self._network.settings)
        self._offsets_mm: Array | None = None  # from the eyeballs to the irises, when they were last read
        self._early: tuple[Head, Array, Future[CloseUps]] | None = None

    def anticipate(self, images: Mapping[str, Array], head: Head) -> None:
        """Starts to read where the irises were before, so that this runs beside the hybrid."""
        if (offsets_mm := self._offsets_mm) is not None:
            self._early = head, offsets_mm, second_core.submit(self._close_ups, images, head, offsets_mm)

    def read(self, images: Mapping[str, Array], head: Head, reading: Reading, gaze: Array) -> CloseUps:
        """In each of the head's views. `reading` and `gaze` say where to look."""
        self._offsets_mm = _offsets_mm(head, reading, gaze)
        if self._early:
            early_head, offsets_mm, close_ups = self._early
            if early_head is head and np.linalg.norm(offsets_mm - self._offsets_mm, axis=1).max() < MAX_MOVE_MM:
                return close_ups.result()
        return self._close_ups(images, head, self._offsets_mm)

    def _close_ups(self, images: Mapping[str, Array], head: Head, offsets_mm: Array) -> CloseUps:
        side_px, side_mm = self._settings.side_px, self._settings.side_mm
        middles_mm = np.array([head.placed(each.face, each.face.eyeballs_mm) for each in head.sightings]) + offsets_mm
        cameras, up = [sighting.camera for sighting in head.sightings], head.rig_from_head[:, 1]
        crops, axes = [], []
        for camera, pair_mm in zip(cameras, middles_mm, strict=True):
            for middle_mm in pair_mm:
                view = View.aimed(camera.view.position_mm, middle_mm, (side_px, side_px), side_mm, up=up)
                crops.append(crop(images[camera.name], camera.view, view))
                axes.append(view.view_from_rig[:2])
        circles, glints = (each.reshape(len(cameras), 2, -1, 4) for each in self._network(irises=np.array(crops)))
        origin_px = np.array([1, 1, 0, 0]) * (side_px - 1) / 2
        circles_mm, glints_mm = ((each - origin_px) * (side_mm / side_px) for each in (circles, glints))
        glints_mm[glints[..., 3] < MIN_GLINT_LOGIT, 2] = np.inf
        return CloseUps(
            cameras_mm=np.array([camera.view.position_mm for camera in cameras]),
            middles_mm=middles_mm,
            axes=np.reshape(axes, (len(cameras), 2, 2, 3)),
            circles_mm=circles_mm,
            glints_mm=glints_mm[..., :3],
        )


def _offsets_mm(head: Head, reading: Reading, gaze: Array) -> Array:
    """From each eyeball to its iris: along the gaze, less the miss that the hybrid sees in its own view."""
    face, across = reading.sighting.face, reading.frontal_from_rig[:2]
    misses_mm = head.placed(face, reading.irises_mm) - head.placed(face, face.eyeballs_mm) - IRIS_DEPTH_MM * gaze
    offsets_mm: Array = IRIS_DEPTH_MM * gaze + misses_mm @ across.T @ across
    return offsets_mm
