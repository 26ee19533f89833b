"""Occupancy maps, in the YAML and image form of ROS's map server."""

import hashlib
import os
import re
import warnings
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self

import numpy as np
import yaml
from PIL import Image
from pydantic import ConfigDict, Field, field_validator
from scipy import ndimage

from cockpit_gaze.clients.wheelchair.chair import Pose
from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

MAX_PIXELS = 4096**2
MAX_AREA_M2 = 5000  # of the rectangle around the free space
BORDER_M = 0.5
OPENCV_DIRECTIVE = re.compile(r"\A%YAML:.*")  # which is not YAML, but which ROS reads


class MapFile(Document):
    model_config = ConfigDict(extra="ignore")  # other programs add keys of their own

    image: str
    """The map's picture."""
    resolution: float = Field(ge=0.005, le=0.2)
    """The side of a pixel, in metres."""
    origin: tuple[float, float, float]
    """The x and y in metres, and the yaw in radians, of the picture's bottom-left corner."""
    negate: bool
    """Whether white is occupied, in place of black."""
    occupied_thresh: float = Field(gt=0, le=1)
    """A pixel that is darker than this, from 0 to 1, is occupied."""
    free_thresh: float = Field(gt=0, lt=1)
    """A pixel that is less dark than this is free. The chair keeps out of all others."""
    mode: Literal["trinary", "scale", "raw"] = "trinary"
    """How grey levels are read. In `raw` they are percentages, and in `trinary` the level 205 is unknown."""

    @field_validator("origin", mode="before")
    @classmethod
    def _with_a_yaw(cls, origin: Any) -> Any:
        """The map saver writes -nan as the yaw of a map that came without a rotation."""
        unturned = isinstance(origin, list) and len(origin) == 3 and str(origin[2]).lower().lstrip("+-") == "nan"
        return [*origin[:2], 0] if unturned else origin

    @field_validator("mode", mode="before")
    @classmethod
    def _in_lower_case(cls, mode: Any) -> Any:
        return mode.lower() if isinstance(mode, str) else mode

    def image_path(self, folder: Path) -> Path:
        """Savers write the image's path as it was typed, so one that leads nowhere is tried beside the YAML file."""
        stated, beside = folder / self.image, folder / PureWindowsPath(self.image).name
        return next((each for each in (stated, beside) if os.access(each, os.R_OK)), stated)


class OccupancyMap:
    """Whatever is not known to be free is a wall. `free` is indexed by x, then y, from `origin`."""

    def __init__(self, free: Array, cell_m: float, origin: Pose) -> None:
        across, up = (np.flatnonzero(free.any(axis=axis)) for axis in (1, 0))
        border = round(BORDER_M / cell_m)
        self.free = np.pad(free[across[0] : across[-1] + 1, up[0] : up[-1] + 1], border)
        self.cell_m = cell_m
        self.origin = Pose(origin.placed(cell_m * complex(across[0] - border, up[0] - border)), origin.heading_rad)

    @classmethod
    def load(cls, path: Path) -> Self:
        file = read_document(path, MapFile, _parsed)
        levels, opaque = _read_picture(file.image_path(path.parent))
        darkness = levels / 100 if file.mode == "raw" else levels / 255 if file.negate else 1 - levels / 255
        # The map saver writes unknown cells as 205, which the free_thresh of 0.25 that it also writes would make free.
        unknown = (levels == 205) & (file.mode == "trinary")
        free = ((darkness < min(file.free_thresh, file.occupied_thresh)) & opaque & ~unknown)[::-1].T
        if not free.any():
            raise GazeError(f"{path}: has no free space; check negate and free_thresh")
        found = cls(free, file.resolution, Pose(complex(*file.origin[:2]), file.origin[2]))
        if (area_m2 := found.free.size * file.resolution**2) > MAX_AREA_M2:
            raise GazeError(f"{path}: its free space spans {area_m2:.0f} m², and the limit is {MAX_AREA_M2}; crop it")
        return found

    @cached_property
    def fingerprint(self) -> str:
        frame = f"{self.free.shape} {self.cell_m:.6f} {self.origin.position_m:.4f} {self.origin.heading_rad:.4f}"
        return hashlib.sha256(np.packbits(self.free).tobytes() + frame.encode()).hexdigest()[:16]

    def cells(self, size_m: float) -> tuple[int, int]:
        """The shape of a coarser grid over the map."""
        across, up = (int(count * self.cell_m / size_m) + 1 for count in self.free.shape)
        return across, up

    def wall_distances_m(self, points_m: Array) -> Array:
        """The distance from each point to the nearest wall, which is negative inside a wall."""
        cells = self.origin.local(points_m) / self.cell_m - (0.5 + 0.5j)
        distances_m: Array = ndimage.map_coordinates(self._field_m, (cells.real, cells.imag), order=1, mode="nearest")
        return distances_m

    @cached_property
    def walls_m(self) -> Array:
        """The two ends of every straight stretch of the free space's edge."""
        stretches = []
        for free, across, along in ((self.free, 1, 1j), (self.free.T, 1j, 1)):
            lines, ends = np.nonzero(np.diff(np.diff(free, axis=0), axis=1, prepend=False, append=False))
            stretches.append(((lines + 1) * across + ends * along).reshape(-1, 2))
        walls_m: Array = self.origin.placed(np.concatenate(stretches) * self.cell_m)
        return walls_m

    @cached_property
    def _field_m(self) -> Array:
        outside, inside = (ndimage.distance_transform_edt(cells) for cells in (self.free, ~self.free))
        field_m: Array = np.where(self.free, outside - 0.5, 0.5 - inside) * self.cell_m
        return field_m


def _parsed(text: str) -> Any:
    try:
        return yaml.safe_load(OPENCV_DIRECTIVE.sub("", text)) or {}  # an empty file lacks every key
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error


def _read_picture(path: Path) -> tuple[Array, Array]:
    """Its grey levels, and where it is opaque."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if picture.mode.startswith(("I", "F")):
                raise GazeError(f"{path}: has more than 8 bits to a pixel; save it with 8")
            colours = np.asarray(picture.convert("RGBA"))
    except Image.DecompressionBombError as error:
        raise GazeError(f"{path}: has more than the limit of {MAX_PIXELS:,} pixels; crop it") from error
    except (OSError, ValueError) as error:
        raise GazeError(f"{path}: the map's image cannot be read: {getattr(error, 'strerror', 0) or error}") from error
    return colours[..., :3].mean(axis=2, dtype=np.float32), colours[..., 3] == 255
