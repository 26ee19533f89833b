"""Writes frame sets and targets in the layout that `track` reads. A row is added only once its picture is whole."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import GrowingFile, make_private_folder, write_private
from cockpit_gaze.rig import ScreenPoint
from cockpit_gaze.tables.recordings import FRAMES, HEADERS, TARGETS, frame_line, target_line

# PNG is exact, but too slow for every frame of three cameras.
QUICK, EXACT = (".jpg", (cv2.IMWRITE_JPEG_QUALITY, 95)), (".png", ())


class Footage:
    """Makes no file before the first frame set. Use it from one thread, and give every camera a time."""

    def __init__(self, folder: Path, cameras: Sequence[str]) -> None:
        self._folder, self._counts = folder, dict.fromkeys(cameras, 0)
        self._tables: dict[str, GrowingFile] = {}
        self._targets: dict[int, ScreenPoint] = {}
        self.frame_sets = 0

    @property
    def targets(self) -> int:
        return len(self._targets)

    def add(self, frames: FrameSet, encoding: tuple[str, Sequence[int]] = QUICK) -> None:
        if not self._tables:
            for camera in self._counts:
                make_private_folder(self._folder / camera)
        lines = ""
        for camera, index in self._counts.items():
            if seen := camera in frames.images:
                picture = cv2.imencode(encoding[0], frames.images[camera], encoding[1])[1]
                write_private(self._folder / camera / f"{index:07}{encoding[0]}", picture.tobytes())
                self._counts[camera] += 1
            lines += frame_line(frames.number, camera, frames.times_ns[camera], index if seen else None)
        self._append(FRAMES, lines)
        self.frame_sets += 1

    def add_target(self, frames: FrameSet, target: ScreenPoint, stored: bool) -> None:
        """`stored` says that `add` has had this frame set."""
        if earlier := self._targets.get(frames.number):
            if earlier != target:
                raise GazeError(f"frame {frames.number}, the nearest to that time, already has another target")
            return
        if not stored:
            self.add(frames, EXACT)
        self._append(TARGETS, target_line(frames.number, **vars(target)))
        self._targets[frames.number] = target

    def close(self) -> None:
        for table in self._tables.values():
            table.close()

    def _append(self, name: str, text: str) -> None:
        if name not in self._tables:
            self._tables[name], text = GrowingFile(self._folder / name), HEADERS[name] + text
        self._tables[name].append(text.encode())
