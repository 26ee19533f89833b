"""Starts and stops recordings, each in a new numbered folder."""

import logging
import re
import shutil
import threading
from datetime import UTC, datetime
from pathlib import Path

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import make_private_folder
from cockpit_gaze.recorder.frames import BufferedFrames
from cockpit_gaze.recorder.session import SessionWriter
from cockpit_gaze.rig import Rig, ScreenPoint
from cockpit_gaze.tracking import Profile

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, folder: Path, rig: Rig) -> None:
        self._folder, self._rig = folder, rig
        self._session: SessionWriter | None = None
        self._switching = threading.Lock()
        if (folder / "rig.toml").exists() and any(folder.glob("*.mcap")):
            raise GazeError(f"{folder}: is itself a recording; give --record the folder that holds recordings")
        try:
            make_private_folder(folder, exist_ok=True)
        except OSError as error:
            raise GazeError(f"{folder}: cannot hold recordings: {error.strerror}") from error

    def status(self) -> pb.RecordingStatus | None:
        """Of the present or the last recording."""
        return self._session.status() if self._session else None

    def start(self, name: str = "", frames: bool = False, participant: str = "") -> pb.RecordingStatus:
        with self._switching:
            if self._session and self._session.status().active:
                raise GazeError(f"recording {self._session.folder.name} is running; stop it first")
            self.close()
            try:
                self._session = self._new_session(name, frames, participant.strip())
            except OSError as error:
                raise GazeError(f"{self._folder}: a recording cannot be started: {error.strerror}") from error
            folder = self._session.folder
            log.info("recording to %s", folder, extra={"event": "recording_started", "folder": folder.name})
            return self._session.status()

    def stop(self) -> pb.RecordingStatus:
        """Stopping twice does no harm. A recording that failed is an error here, so that nobody takes it for whole."""
        with self._switching:
            if self._session is None:
                raise GazeError("no recording has been started")
            self._session.close()
            status = self._session.status()
        if status.error:
            raise GazeError(status.error)
        return status

    def close(self) -> None:
        if self._session:
            self._session.close()

    def add_sample(self, sample: pb.Sample, frames: FrameSet, profile: Profile | None = None) -> None:
        """`profile` is the one that the sample was tracked with."""
        if session := self._session:
            session.add_sample(sample, frames, profile)

    def add_marker(self, marker: pb.Marker) -> bool:
        return self._session is not None and self._session.add(marker)

    def store_target(self, time_ns: int, target: ScreenPoint) -> BufferedFrames:
        session = self._session
        if session is None or not session.status().active:
            raise GazeError((session and session.status().error) or "no recording is running; start one first")
        return session.store_target(time_ns, target)

    def _new_session(self, name: str, frames: bool, participant: str) -> SessionWriter:
        numbers = (re.match(r"(\d+)_\d{4}-", path.name) for path in self._folder.iterdir())
        number = max((int(found[1]) for found in numbers if found), default=0) + 1
        folder = self._folder / f"{number:04}_{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}"
        make_private_folder(folder)
        try:
            return SessionWriter(folder, self._rig, name, frames, participant)
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)  # it holds no sample, and would pass for the latest recording
            raise
