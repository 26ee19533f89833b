"""A private file that is whole after every write."""

import os
from contextlib import suppress
from pathlib import Path

from cockpit_gaze.files import create_private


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
