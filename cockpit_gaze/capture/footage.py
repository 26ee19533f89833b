"""One camera's stored frames: a folder of images in the order of their names, or a video."""

import filecmp
import logging
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cockpit_gaze.capture.feed import check_size
from cockpit_gaze.capture.video import Video
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import listed
from cockpit_gaze.rig import Array, Camera
from cockpit_gaze.sessions.log import FILE_NAME
from cockpit_gaze.tables.recordings import FRAMES

WHOLE = re.compile(r"(\d+)")
DECIMAL = re.compile(r"((?<![\d.,])\d+[.,]\d+(?![.,]?\d)|\d+)")  # but not in a date such as 2027.1.2
TRAILING_ZERO = re.compile(r"\d[.,]\d+0(?!\d)")
MIN_SERIES = 3  # fewer pictures that are named alike do not make a series of their own
MAX_WARNINGS = 5
IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"}
SURVEYED_PICTURES = 32  # evenly spread, to find a folder's bit depth
FLOAT_OVERSHOOT = 1.5  # a filter can leave floating-point values above white

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _FileName:
    """`shot 12 b.png` has the pattern ("shot ", " b") and the numbers (12,)."""

    path: Path
    pattern: tuple[str, ...]
    numbers: tuple[Decimal, ...]

    @property
    def order(self) -> list[object]:
        pairs = zip(self.pattern, self.numbers, strict=False)
        return [*(part for pair in pairs for part in pair), self.pattern[-1] + self.path.suffix.casefold()]


def in_order(files: Sequence[Path], timed: bool = False) -> list[Path]:
    """The frames in natural order. A stray picture would shift all later frames, so it is left out with a warning.

    `timed` says that they are one sequence, and no loose collection of photos, whatever their numbers are.
    """
    names = sorted(_parsed(files), key=lambda name: name.order)
    if strays := _strays(names, timed):
        for stray in strays[:MAX_WARNINGS]:
            log.warning("%s: is not named as the frames are, so it is left out; rename it to keep it", stray.path)
        if len(strays) > MAX_WARNINGS:
            log.warning("%s: %d pictures are left out in all", strays[0].path.parent, len(strays))
    left_out, seen = set(strays), dict[object, Path]()
    for name in names:
        if name not in left_out and (twin := seen.setdefault((name.pattern, name.numbers), name.path)) != name.path:
            raise GazeError(f"{twin.parent}: {twin.name} and {name.path.name} name the same frame; keep one")
    return list(seen.values())


def natural_order(files: Sequence[Path]) -> list[Path]:
    """Of loose photos, of which none is left out."""
    return [name.path for name in sorted(_parsed(files), key=lambda name: name.order)]


def _gaps(names: Sequence[_FileName]) -> set[int] | None:
    """The places at which the ordered files' numbers skip. None if the names do not count frames."""
    if not all(name.numbers for name in names):
        return None
    steps = [after.numbers[-1] - before.numbers[-1] for before, after in pairwise(names)]
    return (
        {place for place, step in enumerate(steps, 1) if step != 1}
        if 2 * steps.count(Decimal(1)) > len(steps)
        else None
    )


def _parsed(files: Sequence[Path]) -> list[_FileName]:
    """`0.5` follows `0.25`, unless a like name such as `1.10` shows that what follows the point is counted.

    Times that are padded with zeros have one length, so both readings give them the same order.
    """
    stems = [file.stem.casefold() for file in files]
    counted = {WHOLE.sub("0", stem) for stem in stems if TRAILING_ZERO.search(stem)}
    parts = ((WHOLE if WHOLE.sub("0", stem) in counted else DECIMAL).split(stem) for stem in stems)
    return [
        _FileName(file, tuple(each[::2]), tuple(Decimal(number.replace(",", ".")) for number in each[1::2]))
        for file, each in zip(files, parts, strict=True)
    ]


def _strays(names: Sequence[_FileName], timed: bool) -> list[_FileName]:
    """Where most pictures form one series: exact copies of its members and, in a sequence, the odd names.

    Many odd names, or many alike such as `p1 glasses` and `p2 glasses` beside `p1` and `p2`, are photos of their own.
    """
    sizes = Counter(name.pattern for name in names)
    usual = max(sizes, key=lambda pattern: (sizes[pattern], -len("".join(pattern))), default=())
    if len(sizes) < 2 or len(usual) < 2 or 2 * sizes[usual] < len(names):
        return []
    series = [name for name in names if name.pattern == usual]
    members = {name.numbers: name.path for name in series}
    first, last = series[0].numbers[-1], series[-1].numbers[-1]
    copies, odd = list[_FileName](), list[_FileName]()
    for name in (name for name in names if name.pattern != usual):
        member = members.get(numbers := name.numbers[: len(usual) - 1])
        if member and member.stem in name.path.stem and filecmp.cmp(member, name.path, shallow=False):
            copies.append(name)
        elif not member and len(numbers) == len(usual) - 1 and first - 1 <= numbers[-1] <= last + 1:
            continue  # "00005 blink" is a frame if there is no "00005"
        elif sizes[name.pattern] < MIN_SERIES or (timed and member and name.path.stem.startswith(member.stem)):
            odd.append(name)
    counts_up = len(series) >= MIN_SERIES and _gaps(series) is not None
    return copies + odd if timed or (counts_up and len(odd) < MIN_SERIES) else copies


class ImageFolder:
    def __init__(self, path: Path, camera: Camera) -> None:
        self.path, self._camera = path, camera
        self._files = in_order(listed(path, IMAGE_SUFFIXES), timed=path.with_name(FRAMES).exists())
        self.count = len(self._files)

    @property
    def gaps(self) -> set[int] | None:
        return _gaps(_parsed(self._files))

    def picture(self, index: int) -> Array:
        """In 8-bit grey."""
        levels = self._levels(self._files[index])
        return levels if levels.dtype == np.uint8 else in_8_bits(levels, self._full_scale)

    def close(self) -> None:
        pass

    @cached_property
    def _full_scale(self) -> float:
        """One for the folder, so that brightness cannot jump. Files do not say how many of their bits a camera uses."""
        surveyed = map(self._levels, self._files[:: math.ceil(self.count / SURVEYED_PICTURES)])
        return max(map(full_scale, surveyed))

    def _levels(self, file: Path) -> Array:
        levels = grey_levels(file, self._camera.size_px)
        check_size((levels.shape[1], levels.shape[0]), self._camera, file)
        return levels


def grey_levels(file: Path, size_px: tuple[int, int] | None = None) -> Array:
    """At the file's own depth. `size_px` is that of the camera, if one is known."""
    try:
        levels = _grey(file, size_px)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError, cv2.error) as error:
        raise GazeError(f"{file}: is not a readable image; it may be damaged or cut short") from error
    return np.nan_to_num(levels, posinf=0, neginf=0) if levels.dtype.kind == "f" else levels


def colour_picture(file: Path, grey: Array) -> Array:
    """In RGB, for display. `grey` is the file's picture, which stands in where Pillow cannot give the colours."""
    with suppress(UnidentifiedImageError), file.open("rb") as stream, Image.open(stream) as image:
        if Image.getmodebase(image.mode) != "L" and ";16" not in str(image.tile):
            image.load()
            return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    return grey


def full_scale(levels: Array) -> float:
    """The level that stands for white, judged by the brightest one. It is 0 for a black picture."""
    peak = levels.max() / (FLOAT_OVERSHOOT if levels.dtype.kind == "f" else 1)
    if peak < 1:
        return float(peak > 0)
    bits = max(int(peak).bit_length(), 8)
    return float(2 ** (bits + bits % 2))  # cameras give 8, 10, 12, 14 or 16 bits


def in_8_bits(levels: Array, white: float) -> Array:
    return np.asarray(np.clip(levels * np.float32(256 / (white or 256)), 0, 255), np.uint8)


def find_footage(folder: Path, camera: Camera) -> list[Path]:
    def is_footage(path: Path) -> bool:
        name = path.name if path.is_dir() else path.stem if path.suffix.lower() in VIDEO_SUFFIXES else ""
        return name.casefold() == camera.name.casefold()

    return sorted(filter(is_footage, folder.iterdir()))


def open_footage(folder: Path, camera: Camera) -> ImageFolder | Video:
    found = find_footage(folder, camera)
    if not found:
        lack = f'{folder}: has neither a folder of images nor a video named after camera "{camera.name}"'
        raise GazeError(lack + "; `export` writes the samples that it holds" * (folder / FILE_NAME).exists())
    if len(found) > 1:
        raise GazeError(f'{folder}: both {found[0].name} and {found[1].name} could be camera "{camera.name}"; keep one')
    return ImageFolder(found[0], camera) if found[0].is_dir() else Video(found[0], camera)


def _grey(file: Path, size_px: tuple[int, int] | None) -> Array:
    """Pillow reads most. OpenCV takes those that it lacks or would cut to 8 bits: 64-bit grey, and deep colour."""
    # Given a name, Pillow maps a plain TIFF into memory, and then misreads one that is on its side.
    with suppress(UnidentifiedImageError), file.open("rb") as stream, Image.open(stream) as image:
        if len(image.getbands()) == 1 or ";16" not in str(image.tile):
            return _upright(image, size_px)
    levels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if levels is None:
        raise ValueError("OpenCV cannot decode it")
    levels = levels.astype(np.float32) if levels.dtype.kind == "f" else levels
    return levels if levels.ndim == 2 else cv2.cvtColor(levels, cv2.COLOR_BGR2GRAY)


def _upright(image: Image.Image, size_px: tuple[int, int] | None) -> Array:
    """As a viewer shows it, unless only the stored size is the camera's: that rig describes the sensor."""
    image.draft("L", None)
    image.load()  # which turns a TIFF, and drops its tag
    upright = ImageOps.exif_transpose(image)
    shown = image if image.size == size_px != upright.size else upright
    return np.asarray(shown if shown.mode in ("L", "F") or shown.mode.startswith("I") else shown.convert("L"))
