"""Reads the recordings from which a rig is measured."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from cockpit_gaze.capture import FrameSet, Recording
from cockpit_gaze.capture.footage import find_footage, open_footage
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera, Rig
from cockpit_gaze.tasks import Progress, unshown

MAX_FRAMES = 300  # of a longer recording, this many are read, evenly spread


def recorded_frame_sets(folder: Path, rig: Rig, progress: Progress = unshown) -> Iterator[FrameSet]:
    recording = Recording(folder)
    own, its = ({(camera.name, camera.size_px) for camera in each.cameras} for each in (rig, recording.rig))
    if odd := own ^ its:
        raise GazeError(
            f'{folder}: its camera "{min(odd)[0]}" is missing or has another size_px in one rig; use the same rig'
        )
    frames = _evenly(recording.frames)
    with closing(recording.frame_sets(frames)) as frame_sets:
        yield from progress(frame_sets, f"Reading {folder.name}", len(frames))


def recorded_pictures(folder: Path, rig: Rig, progress: Progress = unshown) -> Iterator[tuple[Camera, Array]]:
    """The pictures of whichever cameras have footage in the folder. It need not be in step."""
    if not folder.is_dir():
        raise GazeError(f"{folder}: is not a folder")
    if not (cameras := [camera for camera in rig.cameras if find_footage(folder, camera)]):
        raise GazeError(
            f'{folder}: has no video or folder of images named after a camera, such as "{rig.cameras[0].name}"'
        )
    for camera in cameras:
        with closing(open_footage(folder, camera)) as footage:
            indices = _evenly(range(footage.count))
            for index in progress(indices, f"Reading {footage.path.name}", len(indices)):
                yield camera, footage.picture(index)


def step_folder(folder: Path, name: str) -> Path:
    found = [path for path in folder.iterdir() if path.name.casefold() == name.casefold()] if folder.is_dir() else []
    if not found:
        raise GazeError(f"{folder}: has no folder {name}; add it, or choose an existing one with --screen or --panel")
    return found[0]


def _evenly(numbers: Sequence[int]) -> Sequence[int]:
    return numbers[:: math.ceil(len(numbers) / MAX_FRAMES) or 1]
