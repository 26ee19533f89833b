"""Finds pupil, limbus and glints in close-ups of the irises."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.landmarks import Head
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Array, View

MIN_GLINT_LOGIT = -1.0


@dataclass(frozen=True)
class IrisSettings:
    side_px: int = 40
    side_mm: float = 14.0


@dataclass(frozen=True, eq=False)
class EyeFeatures:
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


class EyeFeatureDetector:
    def __init__(self) -> None:
        self._network = Network(shipped("iris"))
        self._settings = IrisSettings(**self._network.settings)

    def read(self, images: Mapping[str, Array], head: Head, offsets_mm: Array) -> EyeFeatures:
        """In each of the head's views. `offsets_mm` run from the eyeballs to the irises."""
        side_px, side_mm = self._settings.side_px, self._settings.side_mm
        middles_mm = (
            np.array([head.placed(each.face, each.face.eyeballs_mm) for each in head.observations]) + offsets_mm
        )
        cameras, up = [observation.camera for observation in head.observations], head.rig_from_head[:, 1]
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
        return EyeFeatures(
            cameras_mm=np.array([camera.view.position_mm for camera in cameras]),
            middles_mm=middles_mm,
            axes=np.reshape(axes, (len(cameras), 2, 2, 3)),
            circles_mm=circles_mm,
            glints_mm=glints_mm[..., :3],
        )
