"""Tracks a recording again with the profiles that it was made with."""

import logging
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cockpit_gaze.api.stored_profiles import ProfileUse, StoredProfiles
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.tracking import TrackingPipeline, TrackingResult

KEPT_TRACKERS = 8  # a profile that was refined at every press of a button is stored hundreds of times

log = logging.getLogger(__name__)


class ReplayTracker:
    """Changes its profile at the frames at which the service did. `load` makes a tracker from a profile's file."""

    def __init__(self, recording: Path, load: Callable[[Path | None], TrackingPipeline]) -> None:
        self._uses = sorted(StoredProfiles.of(recording).uses, key=lambda use: use.frame)
        if not self._uses:
            _warn_of_missing_profile(recording)
            self._uses = [ProfileUse(frame=0)]
        self._tracker = lru_cache(KEPT_TRACKERS)(lambda file: load(recording / file if file else None))
        files = list(dict.fromkeys(use.file for use in self._uses))
        try:
            for file in files[:KEPT_TRACKERS]:
                self._tracker(file)
        except GazeError as error:
            if not any(files):
                raise
            raise GazeError(f"{error} (the recording's own profile; --profile or --no-profile replaces it)") from error

    def in_use(self, frame: int) -> tuple[TrackingPipeline, str | None]:
        """The tracker for that frame, and its profile's name."""
        use = self._uses[max(bisect_right(self._uses, frame, key=lambda use: use.frame) - 1, 0)]
        return self._tracker(use.file), use.name

    def track(self, frames: FrameSet) -> TrackingResult:
        return self.in_use(frames.number)[0].track(frames)


def _warn_of_missing_profile(recording: Path) -> None:
    """Version 0.1.0 kept only a profile's name, in each sample."""
    with suppress(GazeError):  # most recordings have no samples
        if name := next((sample.profile for sample in RecordedLog(recording).samples() if sample.profile), None):
            log.warning("%s: was made with the profile %r, but does not hold it; pass it as --profile", recording, name)
