"""Finds the sessions among what the user names, gives each a name of its own, and reads them."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import PathName, listed
from cockpit_gaze.outputs import Kind, kind_of
from cockpit_gaze.rig import Rig
from cockpit_gaze.sessions.log import FILE_NAME
from cockpit_gaze.sessions.reading import Session, load_session
from cockpit_gaze.tables.recordings import EXCLUDED, FRAMES, TARGETS
from cockpit_gaze.tasks import Progress

MAX_SESSIONS, MAX_DEPTH = 5000, 6
COMPANION = re.compile(r"\.(markers|variables)(?=\.csv$)", re.IGNORECASE)


def find_sessions(inputs: Iterable[Path], read_already: Container[Path] = ()) -> dict[str, Path]:
    """Recordings and tables by name, each once. A path that was named is among them even if it cannot be read."""
    found: dict[Path, Path] = {}
    for path in inputs:
        within = list(_sessions_in(path, MAX_DEPTH)) if path.is_dir() and path not in read_already else []
        for each in within or [_session_of(path)]:
            found.setdefault(each.resolve(), each)
    if len(found) > MAX_SESSIONS:
        raise GazeError(f"there are {len(found)} sessions, and the limit is {MAX_SESSIONS}; analyse them in parts")
    return dict(zip(_names(list(found.values())), found.values(), strict=True))


def holds_footage(folder: Path) -> bool:
    """Whether it has pictures or a video under the name of one of its rig's cameras."""
    cameras = {camera.name.casefold() for camera in Rig.load(folder / "rig.toml").cameras}
    return any(cameras & {path.name.casefold(), path.stem.casefold()} for path in folder.iterdir())


class SessionReader:
    """Reads sessions in their order. While one is analysed, a thread reads the next."""

    def __init__(
        self, paths: Iterable[Path], read_already: Mapping[Path, Session], profile: PathName | None, progress: Progress
    ) -> None:
        self._following, self._read_already = dict(pairwise(paths)), read_already
        self._profile, self._progress = profile, progress
        self._thread, self._ahead = ThreadPoolExecutor(1, "reading"), dict[Path, Future[Session]]()

    def read(self, path: Path) -> Session:
        """A recording that has pictures but no samples is tracked."""
        own, following = self._ahead.pop(path, None) or self._started(path), self._following.get(path)
        if following and (started := self._started(following)):
            self._ahead[following] = started
        if own or path in self._read_already:
            return own.result() if own else self._read_already[path]
        if not ((path / "rig.toml").is_file() and holds_footage(path)):
            return load_session(path)  # it fails, with the cause
        from cockpit_gaze.library.recordings import tracked_session  # the networks are slow to import

        return tracked_session(Session(path), self._profile, self._progress)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _started(self, path: Path) -> Future[Session] | None:
        """For stored samples alone, since Ctrl-C could not end a long tracking in another thread."""
        if path in self._read_already or not (path.is_file() or os.access(path / FILE_NAME, os.F_OK)):
            return None
        return self._thread.submit(load_session, path, derived=False)  # `prepare` finds what the rays hit


def _session_of(file: Path) -> Path:
    """A shell's `*.csv` names the files of markers and variables too."""
    if COMPANION.search(file.name):
        return file.with_name(COMPANION.sub("", file.name))
    return file.parent if file.name == FILE_NAME else file


def _sessions_in(folder: Path, depth: int) -> Iterator[Path]:
    if (folder / FILE_NAME).exists() or not os.access(folder, os.R_OK | os.X_OK):
        yield folder
        return
    found = [_session_of(path) for path in listed(folder, {".csv"}) if path.is_file() and _may_be_gaze(path)]
    for child in sorted(folder.iterdir()) if depth else ():
        if child.name[0] != "." and child.is_dir():
            found += _sessions_in(child, depth - 1)
    yield from found or [folder] * (folder / "rig.toml").exists()  # a recording without samples


def _may_be_gaze(path: Path) -> bool:
    """A file that is not recognised may be a damaged session, so it is tried, and named if it cannot be read."""
    gaze = None, Kind.EXPORT, Kind.MARKED_GAZE, Kind.GAZE, Kind.MARKERS
    return not os.access(path, os.R_OK) or (path.name not in (FRAMES, TARGETS, EXCLUDED) and kind_of(path) in gaze)


def _names(paths: list[Path]) -> list[str]:
    """A folder's name, or a table's without `.csv`. Where names would be alike, the folders above tell them apart."""
    whole = [path.resolve() if path.name in ("", "..") else path.absolute() for path in paths]
    bare = [path.with_suffix("") if path.suffix.lower() == ".csv" else path for path in whole]
    twins = Counter(bare)
    parts = [(short if twins[short] == 1 else path).parts for short, path in zip(bare, whole, strict=True)]
    names = [own[-1] for own in parts]
    for depth in range(2, max(map(len, parts), default=0) + 1):
        twins_by_name = Counter(names)
        names = [
            "/".join(own[-depth:]) if twins_by_name[name] > 1 else name for name, own in zip(names, parts, strict=True)
        ]
    return [os.fsencode(name).decode(errors="replace") for name in names]
