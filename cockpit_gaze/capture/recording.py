"""A recording: a folder with a rig, each camera's footage, and perhaps tables of times and targets."""

import logging
import time
import unicodedata
from collections.abc import Container, Generator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from cockpit_gaze.api.stored_profiles import stored_profile_paths
from cockpit_gaze.capture.feed import FramePrefetcher, FrameSet, mean_ns, now_ns
from cockpit_gaze.capture.footage import ImageFolder, find_footage, open_footage
from cockpit_gaze.capture.video import Video
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Rig, ScreenPoint
from cockpit_gaze.sessions.log import seat_folder
from cockpit_gaze.tables.reading import read_table
from cockpit_gaze.tables.recordings import read_exclusions

Schedule = dict[int, tuple[int | None, int | None]]  # by frame: the index in the footage, and the time
MIN_PERIOD_NS, MAX_SKEW_NS = 200_000, 2_000_000_000
MAX_RATE_RATIO, MAX_PERIODS_APART = 1.02, 0.75  # of videos without a table of times
GAP = "missing: the recording has no picture"
STILL_PERIOD_NS = 1_000_000_000 // 30
NOTABLE_LAG_NS = 1_000_000_000

log = logging.getLogger(__name__)


class Recording:
    """Everything but the pictures themselves is checked on opening."""

    def __init__(self, folder: Path, seat: str | None = None) -> None:
        """`seat` narrows a recording of two seats to one. The other's pictures, if they are there, are still read."""
        folder = seat_folder(folder, seat)
        if not folder.is_dir():
            raise GazeError(f"{folder}: is not a folder; a recording is a folder with rig.toml in it")
        if inner := recordings_inside(folder):
            raise GazeError(f"{folder}: is not a recording, but holds some; name one, such as {inner[0]}")
        self.folder, self.rig = folder, Rig.load(folder / "rig.toml")
        cameras = {camera.name.casefold() for camera in self.rig.cameras}
        self.rig = self.rig.for_seat(seat) if seat else self.rig
        neighbours = [camera for camera in self.rig.other_cameras if find_footage(folder, camera)]
        self._footage = {camera.name: open_footage(folder, camera) for camera in (*self.rig.cameras, *neighbours)}
        self._denoised = any(isinstance(each, Video) and each.is_denoised for each in self._footage.values())
        table = folder / "frames.csv"
        names = "rig.toml", "frames.csv", "targets.csv", "excluded.csv"
        self.paths = [folder / name for name in names]  # which no output may take
        self.paths += [*stored_profile_paths(folder), *(footage.path for footage in self._footage.values())]
        self._schedules = _listed(table, self._footage, cameras) if table.exists() else _in_step(folder, self._footage)
        self.frames: Sequence[int] = sorted(set().union(*self._schedules.values()))
        if not self.frames:
            raise GazeError(f"{folder}: holds no frames")

    def frame_sets(self, frames: Sequence[int] | None = None) -> Generator[FrameSet]:
        """All frames, or those named. One pass at a time: the passes share the videos' decoders."""
        with closing(self), ThreadPoolExecutor(len(self._footage), "read") as pool:
            for number in self.frames if frames is None else frames:
                yield self._frame_set(number, pool)

    def prefetched(self, frames: Sequence[int] | None = None) -> closing[FramePrefetcher]:
        """The same, read ahead on a thread for the length of a block."""
        return closing(FramePrefetcher(self.frame_sets(frames)))

    def picture(self, camera: str, frame: int) -> Array | None:
        """One camera's, if it was stored. A video stays open for the next, until `close`."""
        index, _ = self._schedules[camera].get(frame, (None, None))
        return None if index is None else self._footage[camera].picture(index)

    def close(self) -> None:
        for footage in self._footage.values():
            footage.close()

    def _frame_set(self, number: int, pool: Executor) -> FrameSet:
        rows = {name: schedule.get(number, (None, None)) for name, schedule in self._schedules.items()}
        reads = {
            name: pool.submit(self._footage[name].picture, index)
            for name, (index, _) in rows.items()
            if index is not None
        }
        listed_ns = {name: time_ns for name, (_, time_ns) in rows.items() if time_ns is not None}
        return FrameSet(
            number,
            mean_ns(listed_ns),
            {name: read.result() for name, read in reads.items()},
            still=bool(reads) and not listed_ns,
            times_ns={name: time_ns for name, time_ns in listed_ns.items() if name in reads},
            faults={name: GAP for name in rows if name not in reads},
            denoised=self._denoised,
        )


def recordings_inside(folder: Path) -> list[Path]:
    """Empty for a folder that is a recording itself."""
    return [] if (folder / "rig.toml").exists() else sorted(path.parent for path in folder.glob("*/rig.toml"))


def _in_step(folder: Path, footage: Mapping[str, ImageFolder | Video]) -> dict[str, Schedule]:
    counts = {each.count for each in footage.values()}
    if len(counts) > 1:
        told = ", ".join(f"{each.path.name} has {each.count}" for each in footage.values())
        raise GazeError(f"{folder}: the cameras' frame counts differ ({told}); add a frames.csv that pairs the frames")
    gaps = [each.gaps for each in footage.values() if isinstance(each, ImageFolder)]
    if (known := [each for each in gaps if each is not None]) and (odd := set.union(*known) - set.intersection(*known)):
        raise GazeError(
            f"{folder}: only some cameras' file numbers skip before frame {min(odd)}, so the pictures would be of"
            " different moments; add a frames.csv that pairs the frames"
        )
    videos = [each for each in footage.values() if isinstance(each, Video)]
    for video in videos[1:]:
        _check_in_step(folder, videos[0], video)
    schedule: Schedule = {n: (n, videos[0].times_ns[n] if videos else None) for n in range(counts.pop())}
    return dict.fromkeys(footage, schedule)


def _check_in_step(folder: Path, first: Video, other: Video) -> None:
    """Frames are paired by their number, so both must have dropped the same ones. Their clocks may drift a little."""
    if first.count < 2:
        return
    spans_ns = np.maximum([first.times_ns[-1], other.times_ns[-1]], 1)
    if spans_ns.max() > MAX_RATE_RATIO * spans_ns.min():
        told = ", ".join(f"{1e9 * (first.count - 1) / span_ns:.4g} Hz" for span_ns in spans_ns)
        raise GazeError(f"{folder}: the videos' frame rates differ ({told}); add a frames.csv that gives the times")
    steps_ns = np.diff([first.times_ns, other.times_ns])
    if (odd := np.ptp(steps_ns, axis=0) > MAX_PERIODS_APART * np.median(steps_ns)).any():
        raise GazeError(
            f"{folder}: the time stamps of {first.path.name} and {other.path.name} diverge at frame {odd.argmax() + 1},"
            " so the pictures would be of different moments; add a frames.csv that pairs the frames"
        )


def _listed(path: Path, footage: Mapping[str, ImageFolder | Video], cameras: Container[str]) -> dict[str, Schedule]:
    names = {name.casefold(): name for name in footage}
    schedules: dict[str, Schedule] = {name: {} for name in footage}
    for row in read_table(path, ("frame", "camera", "time_ns", "index")):
        if (name := names.get(row.cells["camera"].casefold())) is None:
            if row.cells["camera"].casefold() in cameras:
                continue  # another seat's
            raise row.error(f"the rig has no camera {row.cells['camera']!r}")
        frame, index = row.count("frame"), None if row.lacks("index") else row.count("index")
        if frame in schedules[name]:
            raise row.error(f'frame {frame} of camera "{name}" is listed twice')
        if index is not None and index >= (own := footage[name]).count:
            if not (isinstance(own, Video) and own.is_unfinished):
                raise row.error(f"index is {index}, but {own.path.name} has only {own.count} frames")
            index = None  # its writer was killed before this picture reached the disk
        schedules[name][frame] = index, None if index is None and row.lacks("time_ns") else row.count("time_ns")
    _check_times(path, schedules)
    return schedules


def _check_times(path: Path, schedules: Mapping[str, Schedule]) -> None:
    first_ns: dict[int, int] = {}
    for name, schedule in schedules.items():
        timed = sorted((frame, time_ns) for frame, (_, time_ns) in schedule.items() if time_ns is not None)
        for (_, before_ns), (after, after_ns) in pairwise(timed):
            if after_ns < before_ns:
                raise GazeError(f'{path}: time_ns of camera "{name}" runs backwards at frame {after}')
        if timed and 0 < (span_ns := timed[-1][1] - timed[0][1]) < MIN_PERIOD_NS * (len(timed) - 1):
            raise GazeError(f"{path}: time_ns rises by only {span_ns} in {len(timed)} frames; it is in nanoseconds")
        for frame, time_ns in timed:
            if (skew_ns := abs(time_ns - first_ns.setdefault(frame, time_ns))) > MAX_SKEW_NS:
                raise GazeError(
                    f'{path}: in frame {frame}, camera "{name}" is {skew_ns / 1e9:.3g} s from another; give all'
                    " cameras' times on one clock"
                )


def read_targets(recording: Recording) -> dict[int, ScreenPoint]:
    """Those of `read_all_targets` that are on screens."""
    return {frame: each for frame, each in read_all_targets(recording).items() if isinstance(each, ScreenPoint)}


def read_all_targets(recording: Recording) -> dict[int, ScreenPoint | str]:
    """By frame, from `targets.csv` less `excluded.csv`: a pixel or, in the column `point`, one of the rig's points.

    Further columns are truth for scoring, and are not read.
    """
    frames, targets, rig = set(recording.frames), dict[int, ScreenPoint | str](), recording.rig
    path, names = recording.folder / "targets.csv", {_folded(each.name): each.name for each in rig.points}
    pixel_columns = "screen", "x_px", "y_px"
    optional = (*pixel_columns, "point") if names else ()
    for row in read_table(path, ("frame",) if names else ("frame", *pixel_columns), (*optional, "seat")):
        if rig.seats and (seat := row.cells.get("seat", "").lower()):
            if seat not in (each.name.lower() for each in rig.seats):
                raise row.error(f"the rig has no seat {row.cells['seat']!r}")
            if seat not in map(str.lower, rig.seat_names):
                continue
        frame, name = row.count("frame"), row.cells.get("point", "")
        if not all(row.lacks(column) for column in pixel_columns if column in row.cells):
            if absent := [column for column in pixel_columns if column not in row.cells]:
                raise row.error(f"the table has no column {absent[0]}")
            own: ScreenPoint | str = ScreenPoint(row.count("screen"), row.number("x_px"), row.number("y_px"))
        elif _folded(name) in names:
            own = names[_folded(name)]
        elif name and not row.lacks("point"):
            raise row.error(f"the rig has no point {name!r}; add it under [[points]]")
        else:
            continue  # a frame without a target
        if frame not in frames:
            raise row.error(f"the recording has no frame {frame}; its frames run from {min(frames)} to {max(frames)}")
        if isinstance(own, ScreenPoint) and (fault := rig.fault_of(own)):
            raise row.error(fault)
        if targets.setdefault(frame, own) != own:
            raise row.error(f"frame {frame} already has another target")
    pixels = [max(each.x_px, each.y_px) for each in targets.values() if isinstance(each, ScreenPoint)]
    if len(pixels) > 1 and 0 < max(pixels) <= 1:
        raise GazeError(f"{path}: x_px and y_px are all between 0 and 1, but must be pixels")
    excluded = read_exclusions(recording.folder)
    return {frame: target for frame, target in targets.items() if frame not in excluded}


def _folded(name: str) -> str:
    """The same for any letter case, kind of space and way of encoding an accent."""
    return unicodedata.normalize("NFKC", name).casefold()


def played(recording: Recording, loop: bool) -> Generator[FrameSet]:
    """Frame sets at the recording's pace. Each pass starts at the host's time, and keeps the recorded intervals.

    A slow reader gets them late, but none is skipped and their times stay true, as eye events need. `late_ns` then
    ties them to the host's clock, on which clients judge a sample's age and name a moment.
    """
    due_ns, warned = now_ns(), False
    while True:
        before_ns = None
        with recording.prefetched() as decoded:
            for frames in decoded:
                timed = frames.time_ns is not None and before_ns is not None
                if timed:
                    due_ns += (frames.time_ns or 0) - (before_ns or 0)
                else:
                    due_ns = max(due_ns + STILL_PERIOD_NS, now_ns())
                before_ns, ahead_ns = frames.time_ns, due_ns - now_ns()
                if (late_ns := max(-ahead_ns, 0)) > NOTABLE_LAG_NS and not warned:
                    log.info("the recording plays slower than it was recorded, so samples come after their times")
                    warned = True
                time.sleep(max(ahead_ns, 0) / 1e9)
                shift_ns = due_ns - (frames.time_ns or 0)
                times_ns = {name: time_ns + shift_ns for name, time_ns in frames.times_ns.items()}
                last = not loop and frames.number == recording.frames[-1]
                yield replace(frames, time_ns=due_ns, still=not timed, last=last, times_ns=times_ns, late_ns=late_ns)
        if not loop:
            return
