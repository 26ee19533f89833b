"""The tracker in use, and the profiles that clients may switch it to."""

import logging
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.calibration.updating import refined
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder.replay import ReplayTracker
from cockpit_gaze.server.limits import RequestError
from cockpit_gaze.tracking import Profile, TrackingPipeline

NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)$)\w([\w -]{0,62}\w)?")  # a file's name on any system

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProfileStore:
    """The profiles on offer: those in a folder, which need not exist yet, and the one the server started with."""

    load: Callable[[Path | None], TrackingPipeline]
    folder: Path | None = None
    first: Path | None = None

    def files(self) -> dict[str, Path]:
        """A client's name is only ever a key into this."""
        listed = sorted(self.folder.glob("*.json")) if self.folder else []
        return {path.stem: path for path in (*listed, self.first) if path and not path.name.startswith(".")}


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise RequestError(f"{name[:64]!r} cannot name a profile; use up to 64 letters, digits, spaces, _ and -")


class Profiles:
    def __init__(
        self, tracker: TrackingPipeline, store: ProfileStore | None, replay: ReplayTracker | None = None
    ) -> None:
        """With `replay` they follow the recording that is played, until a client chooses one."""
        # One value, so that another thread never sees a tracker under the wrong name.
        self.in_use = tracker, store.first.stem if store and store.first else None
        self._store, self._switching = store, threading.Lock()
        self._held, self._replay, self._refining = False, replay, threading.Lock()
        self.for_frame(0)

    def for_frame(self, number: int) -> tuple[TrackingPipeline, str | None]:
        if self._replay:
            with self._switching:
                if self._replay:
                    self.in_use = self._replay.in_use(number)
        return self.in_use

    def names(self) -> list[str]:
        return sorted(self._store.files()) if self._store else []

    def switch(self, name: str) -> None:
        """The empty name is no profile. If the new one does not load, the old one stays."""
        if self._store is None:
            raise GazeError("this server cannot change its profile")
        files = self._store.files()
        if name and name not in files:
            raise GazeError(f"there is no profile {name[:64]!r}; put its file into the folder that --profiles names")
        tracker = self._store.load(files.get(name))
        with self._switching:
            self._check_free()
            self.in_use, self._replay = (tracker, name or None), None
        log.info("the profile was changed", extra={"event": "profile_changed"})

    @property
    def keeps_profiles(self) -> bool:
        return self._store is not None and self._store.folder is not None

    def checked_folder(self) -> Path:
        """The folder for new profiles."""
        if self._store is None or self._store.folder is None:
            raise GazeError("this server keeps no profiles, so it cannot calibrate")
        return self._store.folder

    def add(self, name: str, profile: Profile, replace: bool) -> None:
        """Saves it, and switches to it."""
        check_name(name)
        folder = self.checked_folder()
        with self._switching:
            self._check_free()
            files = self._store.files() if self._store else {}
            twin = next((path for each, path in files.items() if each.casefold() == name.casefold()), None)
            if twin and not replace:
                raise GazeError(f"the profile {twin.stem!r} exists; choose another name, or ask to replace it")
            profile.save(path := files.get(name) or twin or folder / f"{name}.json")
        self.switch(path.stem)

    def refine(self, tracker: TrackingPipeline, samples: Sequence[CalibrationSample], save: bool) -> None:
        """`tracker` gave the samples. It keeps running, so the gaze and its events go on without a break."""
        with self._refining:
            self._check_free()
            if tracker.profile is None:
                raise GazeError("no profile is in use; calibrate first")
            path = self._store.files().get(self.in_use[1] or "") if self._store and not self._replay else None
            if save and path is None:
                raise GazeError("the profile in use has no file to be saved in")
            profile = refined(tracker.profile, tracker.rig, samples)
            with self._switching:
                self._check_free()
                if self.in_use[0] is not tracker:
                    raise GazeError("the profile has been changed since that look")
                if save and path:
                    profile.save(path)
                tracker.profile, self._replay = profile, None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Nobody can switch or refine the profile until the block ends."""
        with self._switching:
            self._held = True
        try:
            yield
        finally:
            self._held = False

    def _check_free(self) -> None:
        if self._held:
            raise GazeError("a calibration or validation is running; wait for it, or cancel it")
