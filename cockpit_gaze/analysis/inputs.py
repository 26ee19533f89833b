"""Finds the sessions among what the user names, and gives each a name of its own."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import listed
from cockpit_gaze.outputs import Kind, kind_of
from cockpit_gaze.sessions.log import FILE_NAME

MAX_SESSIONS, MAX_DEPTH = 5000, 6
MARKERS_ENDING = ".markers.csv"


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


def _session_of(file: Path) -> Path:
    """A shell's `*.csv` names the markers too."""
    if file.name.lower().endswith(MARKERS_ENDING):
        return file.with_name(file.name[: -len(MARKERS_ENDING)] + file.suffix)
    return file.parent if file.name == FILE_NAME else file


def _sessions_in(folder: Path, depth: int) -> Iterator[Path]:
    if (folder / FILE_NAME).exists() or not os.access(folder, os.R_OK | os.X_OK):
        yield folder
        return
    found = [_session_of(path) for path in listed(folder, {".csv"}) if path.is_file() and _may_be_gaze(path)]
    for child in sorted(folder.iterdir()) if depth else ():
        if child.name[0] != "." and child.is_dir():
            found += _sessions_in(child, depth - 1)
    yield from found or [folder] * (folder / "rig.toml").exists()  # a recording that has lost its samples


def _may_be_gaze(path: Path) -> bool:
    """A file that is not recognised may be a damaged session, so it is tried, and named if it cannot be read."""
    return kind_of(path) in (None, Kind.EXPORT, Kind.MARKED_GAZE, Kind.GAZE, Kind.MARKERS)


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
