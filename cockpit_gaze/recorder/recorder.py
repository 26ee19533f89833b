"""Starts and stops recordings, each in a new numbered folder. Threads of its own write, so tracking never waits."""

import logging
import re
import shutil
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.stored_profiles import store_profile
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import make_private_folder, write_private
from cockpit_gaze.recorder.frames import BufferedFrames, FrameRingBuffer, FrameWriter
from cockpit_gaze.recorder.log import Entry, LogWriter
from cockpit_gaze.rig import Rig, ScreenPoint
from cockpit_gaze.rig.saving import rig_toml
from cockpit_gaze.tracking import Profile

COMMIT_PERIOD_S = 0.4
MAX_UNWRITTEN_ENTRIES = 20_000
MAX_PICTURE_LAG_NS = 500_000_000  # so that a kill loses under a second of pictures too

log = logging.getLogger(__name__)


class SessionWriter:
    """One recording in progress."""

    def __init__(self, folder: Path, rig: Rig, name: str, every_frame: bool, participant: str) -> None:
        self.folder, self._name, self._participant, self._every_frame = folder, name, participant, every_frame
        write_private(folder / "rig.toml", rig_toml(rig).encode())
        metadata = {"name": name, "participant": participant, "software_version": version("cockpit-gaze")}
        self._log = LogWriter(folder, metadata)
        self._profile: tuple[Profile | None, str] | None = None  # of the last sample, with its name
        self._frames, self._ring = FrameWriter(folder, [camera.name for camera in rig.cameras]), FrameRingBuffer()
        self._pictures = ThreadPoolExecutor(1, "pictures")
        self._queued: deque[tuple[int, Future[None]]] = deque()  # by the time of exposure
        self._unwritten: list[Entry] = []
        self._frame, self._times_ns = -1, {camera.name: 0 for camera in rig.cameras}
        self._samples = self._markers = self._skipped = 0
        self._error: str | None = None
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._write_log, name="recorder", daemon=True)
        self._thread.start()

    def status(self) -> pb.RecordingStatus:
        return pb.RecordingStatus(
            active=not self._ended.is_set(),
            folder=self.folder.name,
            name=self._name,
            participant=self._participant,
            samples=self._samples,
            markers=self._markers,
            targets=self._frames.targets,
            frame_sets=self._frames.frame_sets,
            skipped_frame_sets=self._skipped,
            error=self._error,
        )

    def add_sample(self, sample: pb.Sample, frames: FrameSet, profile: Profile | None) -> None:
        with self._lock:
            # A looped source repeats its numbers, and a recording whose times run backwards would not open.
            self._frame += 1 + (frames.dropped_before if self._frame >= 0 else 0)
            self._times_ns = {
                camera: max(before_ns, frames.times_ns.get(camera, sample.time_ns))
                for camera, before_ns in self._times_ns.items()
            }
            own = pb.Sample()
            own.CopyFrom(sample)
            own.frame = self._frame
            if self.add(own):
                if self._profile is None or self._profile[0] is not profile or self._profile[1] != own.profile:
                    self._profile = profile, own.profile  # queued first, so that it is on the disk before its pictures
                    self._pictures.submit(self._write_profile, own.frame, *self._profile)
                buffered = BufferedFrames(own, replace(frames, number=own.frame, times_ns=self._times_ns), profile)
                if self._every_frame:
                    self._queue(buffered)
                self._ring.add(buffered)

    def add(self, entry: Entry) -> bool:
        """False once the recording has ended."""
        with self._lock:
            if len(self._unwritten) >= MAX_UNWRITTEN_ENTRIES:
                self._fail("the disk does not answer")
            if self._ended.is_set():
                return False
            self._unwritten.append(entry)
            return True

    def store_target(self, time_ns: int, target: ScreenPoint) -> BufferedFrames:
        """Returns once it is written."""
        buffered = self._ring.nearest(time_ns)
        with self._lock:
            if self._ended.is_set():
                raise GazeError(self._error or "the recording has just been stopped")
            written = self._pictures.submit(self._write_pictures, buffered, target)
        written.result()
        if self._error:
            raise GazeError(self._error)
        return buffered

    def close(self) -> None:
        with self._lock:
            self._ended.set()
        self._thread.join()

    def _queue(self, buffered: BufferedFrames) -> None:
        while self._queued and self._queued[0][1].done():
            self._queued.popleft()
        if not self._queued or buffered.time_ns - self._queued[0][0] < MAX_PICTURE_LAG_NS:
            self._queued.append((buffered.time_ns, self._pictures.submit(self._write_pictures, buffered)))
            return
        if not self._skipped:
            log.warning("%s: pictures come faster than they can be stored, so some are skipped", self.folder)
        self._skipped += 1

    def _write_profile(self, frame: int, profile: Profile | None, name: str) -> None:
        if profile and not self._every_frame:  # nobody asked for pictures of the face
            profile = profile.without_snapshots()
        try:
            store_profile(self.folder, frame, name or None, profile.model_dump_json() if profile else None)
        except Exception as error:
            self._fail(error.__cause__ or error)

    def _write_pictures(self, buffered: BufferedFrames, target: ScreenPoint | None = None) -> None:
        if self._error:
            return
        try:
            if target:
                self._frames.add_target(buffered.frames, target, buffered.stored)
            elif not buffered.stored:
                self._frames.add(buffered.frames)
            buffered.stored = True
        except GazeError:
            raise
        except Exception as error:
            self._fail(error)

    def _write_log(self) -> None:
        try:
            with closing(self._log):
                ended = False
                while not ended:
                    ended = self._ended.wait(COMMIT_PERIOD_S)
                    self._commit()
                self._log.finish()
        except Exception as error:
            self._fail(error)
        self._pictures.shutdown()
        self._frames.close()
        self._ring.clear()
        if not self._error:
            name = self.folder.name
            log.info("stopped recording %s", name, extra={"event": "recording_stopped", "folder": name})

    def _commit(self) -> None:
        with self._lock:
            entries, self._unwritten = self._unwritten, []
        if entries:
            self._log.commit(entries)
            markers = sum(isinstance(entry, pb.Marker) for entry in entries)
            self._samples, self._markers = self._samples + len(entries) - markers, self._markers + markers

    def _fail(self, cause: object) -> None:
        with self._lock:
            if not self._error:
                cause = getattr(cause, "strerror", None) or cause
                self._error = f"recording {self.folder.name} ended early: {cause}; what came before is kept"
                log.error("%s", self._error, extra={"event": "recording_failed", "folder": self.folder.name})
            self._ended.set()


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
