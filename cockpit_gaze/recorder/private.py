"""New files and folders that only their owner can read."""

import io
import os
from contextlib import suppress
from pathlib import Path


def make_folder(path: Path, exist_ok: bool = False) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=exist_ok)


def create(path: Path) -> io.FileIO:
    """Unbuffered. It fails if the file exists."""
    return io.FileIO(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_new(path: Path, data: bytes) -> None:
    with io.BufferedWriter(create(path)) as file:
        file.write(data)


class GrowingFile:
    """Grows by whole pieces, and always ends in `ending`. A piece that cannot be written is taken back."""

    def __init__(self, path: Path, ending: bytes = b"") -> None:
        self._file, self._ending, self._size = create(path), ending, 0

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
