"""One camera's stored pictures: a folder of images, or a video."""

import math
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from cockpit_gaze.capture import sequence
from cockpit_gaze.capture.feed import check_size
from cockpit_gaze.capture.video import Video
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import listed
from cockpit_gaze.rig import Array, Camera
from cockpit_gaze.tables.recordings import FRAMES

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"}
SURVEYED_PICTURES = 32  # evenly spread, to find a folder's bit depth
FLOAT_OVERSHOOT = 1.5  # a filter can leave floating-point values above white
UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class ImageFolder:
    def __init__(self, path: Path, camera: Camera) -> None:
        self.path, self._camera = path, camera
        self._files = sequence.in_order(listed(path, IMAGE_SUFFIXES), timed=path.with_name(FRAMES).exists())
        self.count = len(self._files)

    @property
    def gaps(self) -> set[int] | None:
        return sequence.gaps(self._files)

    def picture(self, index: int) -> Array:
        """In 8-bit grey."""
        levels = self._levels(self._files[index])
        if levels.dtype == np.uint8:
            return levels
        return np.asarray(np.clip(levels * np.float32(256 / self._full_scale), 0, 255), np.uint8)

    def close(self) -> None:
        pass

    @cached_property
    def _full_scale(self) -> float:
        """One for the folder, so that brightness cannot jump. Files do not say how many of their bits a camera uses."""
        surveyed = map(self._levels, self._files[:: math.ceil(self.count / SURVEYED_PICTURES)])
        peak = max(each.max() / (FLOAT_OVERSHOOT if each.dtype.kind == "f" else 1) for each in surveyed)
        if 0 < peak < 1:
            return 1.0
        bits = max(int(peak).bit_length(), 8)
        return float(2 ** (bits + bits % 2))  # cameras give 8, 10, 12, 14 or 16 bits

    def _levels(self, file: Path) -> Array:
        """In grey, at the file's own depth."""
        try:
            levels = _grey(file, self._camera)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError, cv2.error) as error:
            raise GazeError(f"{file}: is not a readable image; it may be damaged or cut short") from error
        check_size((levels.shape[1], levels.shape[0]), self._camera, file)
        return np.nan_to_num(levels, posinf=0, neginf=0) if levels.dtype.kind == "f" else levels


def open_footage(folder: Path, camera: Camera) -> ImageFolder | Video:
    def is_footage(path: Path) -> bool:
        name = path.name if path.is_dir() else path.stem if path.suffix.lower() in VIDEO_SUFFIXES else ""
        return name.casefold() == camera.name.casefold()

    found = sorted(filter(is_footage, folder.iterdir()))
    if not found:
        raise GazeError(f'{folder}: has neither a folder of images nor a video named after camera "{camera.name}"')
    if len(found) > 1:
        raise GazeError(f'{folder}: both {found[0].name} and {found[1].name} could be camera "{camera.name}"; keep one')
    return ImageFolder(found[0], camera) if found[0].is_dir() else Video(found[0], camera)


def _grey(file: Path, camera: Camera) -> Array:
    """Pillow reads most. OpenCV takes those that it lacks or would cut to 8 bits: 64-bit grey, and deep colour."""
    # Given a name, Pillow maps a plain TIFF into memory, and then misreads one that is on its side.
    with suppress(UnidentifiedImageError), file.open("rb") as stream, Image.open(stream) as image:
        if len(image.getbands()) == 1 or ";16" not in str(image.tile):
            return _upright(image, camera)
    levels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if levels is None:
        raise ValueError("OpenCV cannot decode it")
    levels = levels.astype(np.float32) if levels.dtype.kind == "f" else levels
    return levels if levels.ndim == 2 else cv2.cvtColor(levels, cv2.COLOR_BGR2GRAY)


def _upright(image: Image.Image, camera: Camera) -> Array:
    """As a viewer shows it, unless only the stored size is the camera's: that rig describes the sensor."""
    image.draft("L", None)
    image.load()  # which turns a TIFF, and drops its tag
    grey = image if image.mode in ("L", "F") or image.mode.startswith("I") else image.convert("L")
    turn = UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    upright = grey if turn is None else grey.transpose(turn)
    return np.asarray(grey if grey.size == camera.size_px != upright.size else upright)
