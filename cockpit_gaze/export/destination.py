"""Where an export goes: private files, which appear together when all are whole."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import replacing


@contextmanager
def writing(paths: Sequence[Path], overwrite: bool) -> Iterator[list[Path]]:
    """A scratch file for each path."""
    for path in paths:
        if path.exists() and not overwrite:
            raise GazeError(f"{path}: exists already; choose another --out, or pass --overwrite")
    with ExitStack() as stack:
        scratches = [stack.enter_context(replacing(path, private=True)) for path in paths]
        try:
            yield scratches
        except OSError as error:
            raise GazeError(f"{paths[0]}: cannot be written: {error.strerror}") from error


def with_markers(path: Path) -> list[Path]:
    return [path, path.with_name(f"{path.stem}.markers{path.suffix}")]
