"""What `cockpit-gaze track` does: from recordings, videos and photos to tables and overlays."""

import logging
import os
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from joblib import Parallel, cpu_count, delayed

from cockpit_gaze.api.sample import COLUMNS, row_of
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.footage import IMAGE_SUFFIXES, VIDEO_SUFFIXES, natural_order
from cockpit_gaze.capture.recording import recordings_inside
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import PathName, as_path, listed
from cockpit_gaze.library.overlay import TrackedFrame, overlay_writer
from cockpit_gaze.library.recordings import recording_tracker
from cockpit_gaze.library.rigless import PhotoSource, VideoSource
from cockpit_gaze.outputs import Kind, check_outputs
from cockpit_gaze.rig import Rig
from cockpit_gaze.sessions.log import FILE_NAME, seat_folder
from cockpit_gaze.tables.cells import as_name, cell, table_writer
from cockpit_gaze.tasks import Progress, unshown
from cockpit_gaze.tracking import Profile
from cockpit_gaze.tracking.sample import message_of

if TYPE_CHECKING:
    import polars as pl

USUAL_FOV_DEG, MIN_FOV_DEG, MAX_FOV_DEG = 75.0, 1.0, 140.0  # diagonal; webcams and phones are near the first
LOOSE_VIDEO_SUFFIXES = VIDEO_SUFFIXES | {".3gp", ".flv", ".gif", ".mpeg", ".mpg", ".ogv", ".wmv"}
LOOSE_VIDEO_SUFFIXES |= {".h264", ".m2ts", ".mts", ".ts"}  # streams, as from a camcorder or a Raspberry Pi
PHOTO_SUFFIXES = IMAGE_SUFFIXES | {".avif", ".jfif", ".jpe"}
UNREADABLE_PHOTO_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".heic", ".heif", ".jxl", ".nef"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrackOptions:
    profile: Profile | PathName | None = None
    no_profile: bool = False
    model: PathName | None = None
    fov_deg: float | None = None
    seat: str | None = None


class RecordingSource:
    fov_deg = None  # its rig describes the cameras

    def __init__(self, folder: Path, options: TrackOptions) -> None:
        self._recording, self._options = Recording(folder, options.seat), options
        self.paths, self.count = self._recording.paths, len(self._recording.frames)

    def frames(self, colour: bool) -> Generator[TrackedFrame]:
        """A recording's pictures are always read in grey."""
        recording, options = self._recording, self._options
        tracker = recording_tracker(recording, options.profile, options.no_profile, options.model)
        views = {camera.name: camera.view for camera in recording.rig.cameras}
        with recording.prefetched() as frame_sets:
            for frames in frame_sets:
                result = tracker.track(frames)
                yield TrackedFrame(message_of(result, seat=recording.rig.only_seat), result, views, frames.images)


def open_source(paths: Sequence[Path], options: TrackOptions) -> RecordingSource | VideoSource | PhotoSource:
    """One path of any kind, or several photos."""
    for path in paths:
        if not path.exists():
            raise GazeError(f"{path}: there is no such file or folder")
    if (path / "rig.toml").exists() or recordings_inside(path):
        if options.fov_deg is not None:
            raise GazeError(f"{path}: has a rig, which describes its cameras; leave out the field of view")
        return RecordingSource(path, options)
    photos = _photos_in(path) if path.is_dir() else list(filter(_is_photo, paths))
    if (options.profile, options.model, options.seat) != (None, None, None):
        raise GazeError(
            f"{path}: has no rig, and a profile, a model or a seat needs one; give a recording with a rig.toml"
        )
    fov_deg: object = USUAL_FOV_DEG if options.fov_deg is None else options.fov_deg
    if not (isinstance(fov_deg, Real) and MIN_FOV_DEG <= float(fov_deg) <= MAX_FOV_DEG):
        raise GazeError(
            f"the field of view is {fov_deg!r}, but must be from {MIN_FOV_DEG:g} to {MAX_FOV_DEG:g} degrees"
        )
    if photos:
        return PhotoSource(natural_order(photos), float(fov_deg))
    if path.suffix.lower() not in LOOSE_VIDEO_SUFFIXES:  # FFmpeg would make a video even of a text file
        raise GazeError(f"{path}: does not have the suffix of a video or a photo, such as .mp4 or .jpg")
    return VideoSource(path, float(fov_deg))


def _is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES and not path.is_dir()


def _photos_in(folder: Path) -> list[Path]:
    if unread := listed(folder, UNREADABLE_PHOTO_SUFFIXES):
        log.warning(
            "%s: photos such as %s are left out, %d in all; save them as JPEG", folder, unread[0].name, len(unread)
        )
    if not (photos := listed(folder, PHOTO_SUFFIXES)):
        videos = "; to track its videos with no rig, name each" if listed(folder, LOOSE_VIDEO_SUFFIXES) else ""
        raise GazeError(f"{folder}: has neither a rig.toml nor photos in a format such as JPEG or PNG{videos}")
    return photos


def track(
    source: PathName,
    profile: Profile | PathName | None = None,
    *,
    no_profile: bool = False,
    model: PathName | None = None,
    fov_deg: float | None = None,
    seat: str | None = None,
) -> "pl.DataFrame":
    """Tracks a recording, a video, a photo or a folder of photos, and gives the table of `cockpit-gaze track`."""
    import polars as pl  # slow to load, and the command does without it

    from cockpit_gaze.sessions.reading import samples_frame

    opened = open_source([as_path(source, "the source")], TrackOptions(profile, no_profile, model, fov_deg, seat))
    with closing(opened.frames(colour=False)) as frames:
        rows = [(frame.message, frame.file) for frame in frames]
    table = samples_frame(message for message, _ in rows)
    if isinstance(opened, PhotoSource):
        table.insert_column(-1, pl.Series("file", [file for _, file in rows]))
    return table


@dataclass(frozen=True)
class TrackJob:
    sources: Sequence[Path]
    out: Path
    overlay: Path | None

    def run(
        self, options: TrackOptions, inputs: Sequence[Path], overwrite: bool, progress: Progress = unshown
    ) -> "TrackSummary":
        """No output takes the place of one of `inputs`. If the tracking ends in an error, nothing is written."""
        source, statuses = open_source(self.sources, options), Counter[str]()
        if self.overlay and self.overlay.suffix.lower() != ".mp4":
            raise GazeError(f"{self.overlay}: must end in .mp4")
        check_outputs([(self.out, Kind.GAZE), (self.overlay, Kind.OVERLAY)], [*source.paths, *inputs], overwrite)
        columns = (*COLUMNS[:-1], "file", COLUMNS[-1]) if isinstance(source, PhotoSource) else COLUMNS
        with ExitStack() as stack:
            table = stack.enter_context(table_writer(self.out, columns))
            add_to_overlay = stack.enter_context(overlay_writer(self.overlay)) if self.overlay else None
            frames = stack.enter_context(closing(source.frames(colour=self.overlay is not None)))
            for frame in progress(frames, "Tracking", source.count):
                row = row_of(frame.message) | {"file": as_name(frame.file)}
                table.writerow(cell(row[column]) for column in columns)
                statuses[row["status"]] += 1
                if add_to_overlay:
                    add_to_overlay(frame)
        return TrackSummary(self, statuses, source.fov_deg)


@dataclass(frozen=True)
class TrackSummary:
    job: TrackJob
    statuses: Counter[str]
    fov_deg: float | None
    """The diagonal field of view that stood in for a rig."""


def plan_jobs(sources: Sequence[Path], out: Path, overlay: Path | None, seat: str | None) -> list[TrackJob]:
    """A folder of recordings stands for those. With several sources, `out` and `overlay` are folders.

    Photos that are named one by one, as by `*.jpg`, share one table if `out` is a CSV file.
    """
    sources = [seat_folder(source, seat) for source in sources]
    found = [each for source in sources for each in _recordings_under(source, seat) or [source]]
    if (len(found) == 1 or (all(map(_is_photo, found)) and out.suffix.lower() == ".csv")) and not out.is_dir():
        return [TrackJob(found, out, overlay)]
    for folder in filter(None, (out, overlay)):
        if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in (".csv", ".mp4")):
            listing = f"{len(found)} sources are given, such as {found[0]}" if len(found) > 1 else "--out is one"
            raise GazeError(f"{folder}: must be a folder, since {listing}; name a folder, or one source")
    return [
        TrackJob([source], out / f"{name}.csv", overlay and overlay / f"{name}.overlay.mp4")
        for source, name in zip(found, _distinct_names(found), strict=True)
    ]


def _recordings_under(folder: Path, seat: str | None) -> list[Path]:
    """Those in it, and of a session with two seats, that of `seat` or else of each."""
    if not folder.is_dir() or (folder / "rig.toml").exists():
        return []
    seats = (each for session in folder.iterdir() for each in recordings_inside(session) if (each / FILE_NAME).exists())
    return sorted(
        [*recordings_inside(folder), *(each for each in seats if (seat or each.name).lower() == each.name.lower())]
    )


def _distinct_names(sources: Sequence[Path]) -> list[str]:
    """Their own names or, where those are alike, with as many of their folders as tell them apart."""
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100, since a link keeps its own name
    plain = [(path if path.is_dir() else path.with_suffix("")).parts[1:] for path in paths]
    for spelling in (plain, [path.parts[1:] for path in paths]):
        for depth in range(1, max(map(len, spelling)) + 1):
            names = ["-".join(parts[-depth:]) for parts in spelling]
            if len({name.casefold() for name in names}) == len(names):
                return names
    twice = Counter(str(path).casefold() for path in paths).most_common(1)[0][0]
    raise GazeError(f"{next(path for path in paths if str(path).casefold() == twice)}: is given twice")


def run_jobs(
    jobs: Sequence[TrackJob], options: TrackOptions, overwrite: bool, progress: Progress = unshown
) -> Iterator[TrackSummary | GazeError]:
    """Each in a process of its own, one for each core. A job that fails gives its error, and the others go on."""
    files = (each for each in (options.profile, options.model) if isinstance(each, str | os.PathLike))
    sources = [source for job in jobs for source in job.sources]
    inputs = [*map(Path, files), *filter(Path.is_file, sources)]
    if options.profile is not None and len(jobs) > 1:
        rigs = (source / "rig.toml" for source in sources)
        if len({Rig.load(path).only_seat for path in rigs if path.exists()} - {None}) > 1:
            raise GazeError("a profile is one person's, but these recordings are of two seats; choose one with --seat")
    if len(jobs) == 1:
        yield jobs[0].run(options, inputs, overwrite, progress)
        return
    parallel = Parallel(min(len(jobs), cpu_count()), return_as="generator")
    yield from parallel(delayed(_outcome)(job, options, inputs, overwrite) for job in jobs)


def _outcome(job: TrackJob, options: TrackOptions, inputs: Sequence[Path], overwrite: bool) -> TrackSummary | GazeError:
    try:
        return job.run(options, inputs, overwrite)
    except (GazeError, OSError) as error:
        return GazeError(str(error))
