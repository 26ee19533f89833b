"""The tracker in use, and the profiles that clients may switch it to."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.tracking import Tracker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shelf:
    """The profiles on offer: those in a folder, and the one that the server started with."""

    load: Callable[[Path | None], Tracker]
    folder: Path | None = None
    first: Path | None = None

    def __post_init__(self) -> None:
        if self.folder and not self.folder.is_dir():
            raise GazeError(f"{self.folder}: is not a folder; --profiles takes a folder of .json profiles")

    def files(self) -> dict[str, Path]:
        """A client's name is only ever a key into this."""
        listed = sorted(self.folder.glob("*.json")) if self.folder else []
        return {path.stem: path for path in (*listed, self.first) if path and not path.name.startswith(".")}


class Profiles:
    def __init__(self, tracker: Tracker, shelf: Shelf | None) -> None:
        # One value, so that another thread never sees a tracker under the wrong name.
        self.in_use = tracker, shelf.first.stem if shelf and shelf.first else None
        self._shelf, self._switching = shelf, threading.Lock()

    def names(self) -> list[str]:
        return sorted(self._shelf.files()) if self._shelf else []

    def switch(self, name: str) -> None:
        """The empty name is no profile. If the new one does not load, the old one stays."""
        if self._shelf is None:
            raise GazeError("this server cannot change its profile")
        files = self._shelf.files()
        if name and name not in files:
            raise GazeError(f"there is no profile {name[:64]!r}; put its file into the folder that --profiles names")
        with self._switching:
            self.in_use = self._shelf.load(files.get(name)), name or None
        log.info("the profile was changed", extra={"event": "profile_changed"})
