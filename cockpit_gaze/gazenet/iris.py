"""Finds pupil, limbus and glints in crops of the irises."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.landmarks import Head
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Array, View
from cockpit_gaze.rig.geometry import dot

MIN_GLINT_LOGIT = -1.0
MAX_OFF_CENTRE_MM = 1.5  # an iris that is this far from its crop's centre gives about a seventh more error

MapViews = Callable[[Callable[[Array], list[Array]], Sequence[Array]], Iterable[list[Array]]]


@dataclass(frozen=True)
class IrisSettings:
    side_px: int = 40
    side_mm: float = 14.0


@dataclass(frozen=True, eq=False)
class IrisCrops:
    pictures: Array  # (views * eyes, side, side)
    cameras_mm: Array  # (views, 3)
    middles_mm: Array  # (views, eyes, 3): each crop's centre, in the iris's plane
    axes: Array  # (views, eyes, 2, 3): each crop's right and down, in the rig


@dataclass(frozen=True, eq=False)
class EyeFeatures:
    """The first three are as in `IrisCrops`. Eyes are right, then left; x and y are right and down from the centre."""

    cameras_mm: Array
    middles_mm: Array
    axes: Array
    circles_mm: Array  # (views, eyes, 2, 4): for the pupil and the limbus x, y, radius and standard deviation
    glints_mm: Array  # (views, eyes, glints, 3): x, y and standard deviation, which is infinite where there is no glint

    def points_mm(self, positions_mm: Array) -> Array:
        """From (views, eyes, n, 2) in the crops to (views, eyes, n, 3) in the rig."""
        points: Array = self.middles_mm[:, :, None] + positions_mm @ self.axes
        return points

    def covers(self, head: Head, offsets_mm: Array) -> bool:
        """Whether the crops are through this head's cameras, and well enough centred on irises at these offsets."""
        if self.cameras_mm.tolist() != [each.camera.view.position_mm.tolist() for each in head.observations]:
            return False
        across_mm = (self.axes @ (head.eyeballs_mm + offsets_mm - self.middles_mm)[..., None])[..., 0]
        return bool(dot(across_mm, across_mm).max() < MAX_OFF_CENTRE_MM**2)


class EyeFeatureDetector:
    def __init__(self) -> None:
        self._network = Network(shipped("iris"))
        self._settings = IrisSettings(**self._network.settings)

    def crop(self, images: Mapping[str, Array], head: Head, offsets_mm: Array) -> IrisCrops:
        """In each of the head's views. `offsets_mm` run from the eyeballs to the irises."""
        side_px, side_mm = self._settings.side_px, self._settings.side_mm
        middles_mm = head.eyeballs_mm + offsets_mm
        cameras, up = [observation.camera for observation in head.observations], head.rig_from_head[:, 1]
        crops, axes = [], []
        for camera, pair_mm in zip(cameras, middles_mm, strict=True):
            for middle_mm in pair_mm:
                view = View.aimed(camera.view.position_mm, middle_mm, (side_px, side_px), side_mm, up=up)
                crops.append(crop(images[camera.name], camera.view, view))
                axes.append(view.view_from_rig[:2])
        cameras_mm = np.array([camera.view.position_mm for camera in cameras])
        return IrisCrops(np.array(crops), cameras_mm, middles_mm, np.array(axes).reshape(-1, 2, 2, 3))

    def detect(self, crops: IrisCrops, map_views: MapViews | None = None) -> EyeFeatures:
        """With `map_views`, which may take them in parallel, each view is a batch of its own."""
        side_px, side_mm = self._settings.side_px, self._settings.side_mm
        batches = list(crops.pictures.reshape(len(crops.axes) if map_views else 1, -1, side_px, side_px))
        outputs = zip(*(map_views or map)(lambda pictures: self._network(irises=pictures), batches), strict=True)
        circles, glints = (np.concatenate(each).reshape(len(crops.axes), 2, -1, 4) for each in outputs)
        origin_px = np.array([1, 1, 0, 0]) * (side_px - 1) / 2
        circles_mm, glints_mm = ((each - origin_px) * (side_mm / side_px) for each in (circles, glints))
        glints_mm[glints[..., 3] < MIN_GLINT_LOGIT, 2] = np.inf
        return EyeFeatures(crops.cameras_mm, crops.middles_mm, crops.axes, circles_mm, glints_mm[..., :3])
