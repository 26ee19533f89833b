"""One camera's stored pictures: a folder of images, or a video."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from cockpit_gaze.capture.feed import check_size
from cockpit_gaze.capture.video import Video
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"}


class ImageFolder:
    frame_rate_hz = None

    def __init__(self, path: Path, camera: Camera) -> None:
        self.path, self._camera = path, camera
        images = (file for file in path.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and file.name[0] != ".")
        self._files = sorted(images, key=_natural_order)
        self.count = len(self._files)

    @property
    def gaps(self) -> set[int] | None:
        """The places at which the files' numbers skip. None if the names do not count frames."""
        numbers = [int(found[-1]) for file in self._files if (found := re.findall(r"\d+", file.stem))]
        steps = np.diff(numbers)
        if len(numbers) < self.count or 2 * (steps == 1).sum() <= len(steps):
            return None
        return set((np.flatnonzero(steps != 1) + 1).tolist())

    def picture(self, index: int) -> Array:
        file = self._files[index]
        try:
            with Image.open(file) as image:
                check_size(image.size, self._camera, file)
                if image.mode.startswith("I"):  # 10, 12 or 16 bits
                    deep = np.asarray(image)
                    return np.asarray(deep >> max(int(deep.max()).bit_length() - 8, 0), np.uint8)
                image.draft("L", None)
                return np.asarray(image if image.mode == "L" else image.convert("L"))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise GazeError(f"{file}: is not a readable image; it may be damaged or cut short") from error

    def close(self) -> None:
        pass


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


def _natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
