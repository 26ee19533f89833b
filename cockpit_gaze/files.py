"""Reads text within a limit, writes files whole or not at all, and keeps personal ones private."""

import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cockpit_gaze.errors import GazeError


def read_text(path: Path, max_bytes: int) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise GazeError(f"{path}: is larger than the limit of {max_bytes // 1_000_000} MB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GazeError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise GazeError(f"{path}: is not UTF-8 text; save it as UTF-8") from error


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block ends well, and vanishes otherwise.

    Only its owner can read a private one, as suits faces and gaze.
    """
    if path.exists() and not path.is_file():
        raise GazeError(f"{path}: is a folder or a device; name a file to write")
    path = path.resolve()  # so that a link stays a link
    scratch = path.with_name(f".{path.name}.{os.getpid()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(0o600 if private else 0o666)
    except OSError as error:
        raise GazeError(f"{path}: cannot be written: {error.strerror}") from error
    try:
        yield scratch
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise
    try:
        scratch.replace(path)
    except OSError as error:
        raise GazeError(f"{path}: cannot be replaced ({error.strerror}); the result is in {scratch.name}") from error


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """An empty or new folder, which is as it was again unless the block ends well."""
    if (existed := folder.exists()) and (not folder.is_dir() or any(folder.iterdir())):
        raise GazeError(f"{folder}: is not an empty folder; remove it, or pass another --out")
    try:
        yield
    except BaseException:
        for path in list(folder.iterdir()) if existed else [folder]:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            elif path.exists():
                path.unlink()
        raise


def make_private_folder(path: Path, exist_ok: bool = False) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=exist_ok)


def create_private(path: Path) -> io.FileIO:
    """Unbuffered, and for its owner alone. It fails if the file exists."""
    return io.FileIO(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_private(path: Path, data: bytes) -> None:
    with io.BufferedWriter(create_private(path)) as file:
        file.write(data)


def for_opencv(path: Path) -> str:
    """OpenCV takes names as UTF-8, and crashes on the stand-ins that Python has for bytes beyond the locale."""
    return os.fsencode(path).decode(errors="replace")


def is_among(path: Path, inputs: Iterable[Path | None]) -> bool:
    """Whether it is one of them under any name, or lies directly in one that is a folder."""
    path = path.resolve()
    return any(
        each.resolve() == path
        or (each.is_dir() and each.resolve() == path.parent)
        or (each.exists() and path.exists() and each.samefile(path))
        for each in filter(None, inputs)
    )
