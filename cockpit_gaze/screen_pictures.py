"""What was on the displays: the picture behind a screen at a time of a session."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps
from pydantic import Field

from cockpit_gaze.documents import Document, RelativePath
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array
from cockpit_gaze.sessions.reading import Session
from cockpit_gaze.video import START_TAG, VideoReader

FILE_STEM = re.compile(r"screen[-_ ]?(\d{1,4})(?:-\d+)?", re.IGNORECASE)
STILL_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}  # any other file is a video
MAX_CAPTURE_AGE_S = 1.0  # `record screen` repeats a picture sooner, so an older one means that frames were lost


class ScreenPicture(Document):
    """A still picture, or a video from another recorder, that covers a whole screen."""

    screen: int = Field(ge=1)
    """The screen's number."""
    file: RelativePath
    """The picture or the video."""
    start_s: float = 0.0
    """When the video starts, counted from the first sample. Negative if it started before."""
    marker: str | None = None
    """If given, `start_s` counts from the first marker with this text."""


class _Still:
    def __init__(self, path: Path) -> None:
        try:
            with Image.open(path) as image:
                self._picture = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise GazeError(f"{path}: is not a readable image; it may be damaged or cut short") from error

    def at(self, time_s: float, width_px: int | None) -> Array:
        return self._picture

    def close(self) -> None:
        pass


class _Clip:
    def __init__(self, path: Path, start_s: float) -> None:
        """A video of `record screen` knows its own start."""
        self._video = VideoReader(path)
        start_ns = self._video.tags.get(START_TAG, "")
        self._start_s = int(start_ns) / 1e9 if start_ns.isdecimal() else start_s
        self._max_age_s = MAX_CAPTURE_AGE_S if start_ns.isdecimal() else None
        self._reformatter = VideoReformatter()  # making one for each frame would cost more than decoding it
        self._last: tuple[object, Array] | None = None

    def at(self, time_s: float, width_px: int | None) -> Array | None:
        """The same frame gives the same array, so that a caller sees that nothing has changed."""
        if (frame := self._video.frame_at(time_s - self._start_s, self._max_age_s)) is None:
            return None
        if self._last is None or self._last[0] != (frame.pts, width_px):
            turns, size_px = round(frame.rotation / 90), (frame.width, frame.height)
            scale = min((width_px or math.inf) / size_px[turns % 2], 1)
            width, height = (max(round(scale * side_px), 1) for side_px in size_px)
            rgb = self._reformatter.reformat(frame, width, height, "rgb24", interpolation="AREA").to_ndarray()
            self._last = (frame.pts, width_px), np.ascontiguousarray(np.rot90(rgb, turns))
        return self._last[1]

    def close(self) -> None:
        self._video.close()


class ScreenPictures(AbstractContextManager["ScreenPictures"]):
    """The session's own pictures, named as `screen-2-001.mkv` or `screen-2.png`, and any `extra` ones.

    Where several cover a moment, a video goes before a still, and an extra one before the session's own.
    A file that cannot be used is left out, and named in `warnings`. Use it from one thread at a time.
    """

    def __init__(self, session: Session, extra: Iterable[ScreenPicture] = ()) -> None:
        self.warnings: list[str] = []
        self._sources = defaultdict[int, list[_Clip | _Still]](list)
        for picture in (*extra, *_own_pictures(session)):
            try:
                source = _opened(picture, session)
            except GazeError as error:
                self.warnings.append(str(error))
            else:
                self._sources[picture.screen].append(source)
        for sources in self._sources.values():
            sources.sort(key=lambda source: isinstance(source, _Still))
        self.screens = sorted(self._sources)

    def __exit__(self, *_: object) -> None:
        self.close()

    def at(self, screen: int, time_s: float, width_px: int | None = None) -> Array | None:
        """The (height, width, 3) RGB picture at a `time_s` of the samples' clock.

        A video's picture that is wider than `width_px` is scaled down as it is converted, which is quicker than after.
        """
        pictures = (source.at(time_s, width_px) for source in self._sources.get(screen, ()) if math.isfinite(time_s))
        return next((picture for picture in pictures if picture is not None), None)

    def close(self) -> None:
        for sources in self._sources.values():
            for source in sources:
                source.close()


def _own_pictures(session: Session) -> list[ScreenPicture]:
    """The latest first. Two seats share the pictures in the folder that holds both their recordings."""
    if not session.path.is_dir():
        return []
    folder = session.path.resolve()
    folders = [folder, folder.parent] if session.seat and folder.name != session.recording else [folder]
    paths = (path for each in folders for path in sorted(each.iterdir(), reverse=True) if path.is_file())
    named = ((path, FILE_STEM.fullmatch(path.stem)) for path in paths)
    return [ScreenPicture(screen=int(found[1]), file=path) for path, found in named if found and int(found[1])]


def _opened(picture: ScreenPicture, session: Session) -> _Clip | _Still:
    if not picture.file.is_file():
        raise GazeError(f"{picture.file}: there is no such file, so screen {picture.screen} lacks this picture")
    if session.rig and session.rig.screen(picture.screen) is None:
        raise GazeError(f"{picture.file}: is for screen {picture.screen}, which the rig does not have")
    if picture.file.suffix.lower() in STILL_SUFFIXES:
        return _Still(picture.file)
    times_s = session.samples["time_s"]
    if picture.marker is not None:
        times_s = session.markers["time_s"].filter(session.markers["text"] == picture.marker)
    if (times_s := times_s.drop_nulls()).is_empty():
        lacking = "timed sample" if picture.marker is None else f'marker "{picture.marker}"'
        raise GazeError(f"{picture.file}: cannot be placed in time, since {session.path} has no {lacking}")
    return _Clip(picture.file, times_s[0] + picture.start_s)
