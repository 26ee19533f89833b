"""One camera's stored pictures: a folder of images, or a video."""

import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cockpit_gaze.capture.feed import check_size, checked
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

    def picture(self, index: int) -> Array:
        file = self._files[index]
        try:
            with Image.open(file) as image:
                check_size(image.size, self._camera, file)
                if image.mode.startswith("I"):  # 10, 12 or 16 bits
                    deep = np.asarray(image)
                    return (deep >> max(int(deep.max()).bit_length() - 8, 0)).astype(np.uint8)
                image.draft("L", None)
                return np.asarray(image if image.mode == "L" else image.convert("L"))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise GazeError(f"{file}: is not a readable image; it may be damaged or cut short") from error

    def close(self) -> None:
        pass


class Video:
    def __init__(self, path: Path, camera: Camera) -> None:
        self.path, self._camera, self._next = path, camera, 0
        # Containers may state no count or a wrong one, so count the packets, which needs no decoding.
        packets = self._open(cv2.CAP_PROP_FORMAT, -1)
        self.count = sum(1 for _ in iter(packets.grab, False))
        self.frame_rate_hz = packets.get(cv2.CAP_PROP_FPS)
        packets.release()
        self._capture = packets

    def picture(self, index: int) -> Array:
        # Seeking is not exact in every codec, but starting again is.
        if index < self._next - 1 or not self._capture.isOpened():
            self._capture, self._next = self._open(), 0
        while self._next <= index and self._capture.grab():
            self._next += 1
        image = self._capture.retrieve()[1] if self._next > index else None
        if image is None:
            raise GazeError(f"{self.path}: frame {index} of {self.count} cannot be decoded; the video is damaged")
        return checked(image, self._camera, self.path)

    def close(self) -> None:
        self._capture.release()

    def _open(self, *settings: int) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG, settings)
        if not capture.isOpened():
            raise GazeError(f"{self.path}: is not a readable video; it may be damaged or cut short")
        return capture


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
