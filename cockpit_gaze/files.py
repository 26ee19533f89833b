"""Reads text within a limit, writes files whole or not at all, and keeps personal ones private."""

import errno
import io
import os
import secrets
import shutil
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cockpit_gaze.errors import GazeError, reported_as

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
OPEN_FILES = Path("/proc/self/fd")

PathName = str | os.PathLike[str]


def as_path(given: PathName, what: str) -> Path:
    """A path from a caller of the library, who may pass anything."""
    if not isinstance(given, str | os.PathLike):
        raise GazeError(f"{what} is {type(given).__name__}, but must be a path")
    if not (name := os.fsdecode(given)) or "\0" in name:
        raise GazeError(f"{what} is {name!r}, which is not a valid path")
    return Path(name)


def read_text(path: Path, max_bytes: int, errors: str = "strict") -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise GazeError(f"{path}: is larger than the limit of {max_bytes // 1_000_000} MB")
        return path.read_text(encoding="utf-8-sig", errors=errors)
    except OSError as error:
        raise GazeError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise GazeError(f"{path}: is not UTF-8 text; save it as UTF-8") from error


def listed(folder: Path, suffixes: Container[str]) -> list[Path]:
    """A folder's files with these suffixes in any letter case, but no hidden ones, such as the `._` twins of macOS."""
    named = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")
    return sorted(path for path in named if not path.is_dir())


def check_is_file(path: Path) -> None:
    """A path that does not exist yet passes."""
    if path.exists() and not path.is_file():
        raise GazeError(f"{path}: is a folder or a device; name a file to write")


@contextmanager
def naming_write_errors(path: Path) -> Iterator[None]:
    """The system's error for a full disk names no file, so this adds the one that the block writes."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise GazeError(f"{path}: cannot be written: {os.strerror(error.errno)}") from error


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block ends well, and vanishes otherwise.

    Only its owner can read a private one, as suits faces and gaze. Where the system allows, a private scratch file has
    no name until it is whole, so that even a kill leaves nothing. Tell its writer the format: no suffix does.
    """
    check_is_file(path)
    if path.parent == OPEN_FILES:  # already a scratch file
        yield path
        return
    target = path.resolve()  # so that a link stays a link
    # It is in plain sight, but no listing of numbered files, rides or profiles takes it for one of them.
    named = target.with_name(f"partial-{secrets.token_hex(4)}-{target.name}" + (".tmp" if private else ""))
    with reported_as(f"{path}: cannot be written", OSError):
        target.parent.mkdir(parents=True, exist_ok=True)
        unnamed = _open_unnamed(target.parent) if private else None
        if unnamed is None:
            named.touch(0o600 if private else 0o666)
    try:
        with naming_write_errors(path):
            yield named if unnamed is None else OPEN_FILES / str(unnamed)
            if unnamed is not None:
                # Only with a descriptor does Python call linkat, which can follow the path to the open file.
                os.link(OPEN_FILES / str(unnamed), named, src_dir_fd=unnamed)
    except BaseException:
        named.unlink(missing_ok=True)
        raise
    finally:
        if unnamed is not None:
            os.close(unnamed)
    try:
        named.replace(target)
    except OSError as error:
        raise GazeError(f"{path}: cannot be replaced ({error.strerror}); the result is in {named.name}") from error


def write_whole(path: Path, content: str | bytes, private: bool = False) -> None:
    """As `replacing` does. Text is written as UTF-8."""
    with replacing(path, private) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def _open_unnamed(folder: Path) -> int | None:
    """The descriptor of a private file without a name. Only Linux has them, and not on every file system."""
    if sys.platform == "linux" and OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    return None


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """An empty or new folder, which is as it was again unless the block ends well."""
    if (existed := folder.exists()) and (not folder.is_dir() or any(folder.iterdir())):
        raise GazeError(f"{folder}: is not an empty folder; remove it, or pass another --out")
    try:
        with naming_write_errors(folder):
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


class GrowingFile:
    """Grows by whole pieces, and always ends in `ending`. A piece that cannot be written is taken back."""

    def __init__(self, path: Path, ending: bytes = b"") -> None:
        self._file, self._ending, self._size = create_private(path), ending, 0

    def append(self, piece: bytes, last: bool = False) -> None:
        """The last piece brings its own ending."""
        try:
            self._write(piece if last else piece + self._ending)
        except OSError:
            with suppress(OSError):  # this needs no more room than the file had
                self._file.truncate(self._size + len(self._ending) if self._size else 0)
                self._write(self._ending if self._size else b"")
            raise
        self._size += len(piece)

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _write(self, data: bytes) -> None:
        self._file.seek(self._size)
        while data:
            data = data[self._file.write(data) :]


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
