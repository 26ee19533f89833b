"""Starts and stops recordings, each in a new numbered folder. Threads of its own write, so tracking never waits."""

import logging
import re
import shutil
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cockpit_gaze.api import Cause
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.stored_profiles import store_profile
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.files import make_private_folder, write_private, write_whole
from cockpit_gaze.recorder.frames import BufferedFrames, FrameRingBuffer, FrameWriter, ScreenVideos
from cockpit_gaze.recorder.log import Entry, LogWriter
from cockpit_gaze.rig import Area, Rig, ScreenPoint
from cockpit_gaze.rig.saving import rig_toml
from cockpit_gaze.tracking import Profile

COMMIT_PERIOD_S = 0.4
MAX_UNWRITTEN_ENTRIES = 20_000
MAX_PICTURE_LAG_NS = 500_000_000  # so that a kill loses under a second of pictures too

log = logging.getLogger(__name__)


class ActiveRecording:
    """One recording's folder. With several seats, each has a recording of its own inside it, and they end together."""

    def __init__(self, folder: Path, rig: Rig, request: pb.StartRecordingRequest, lock: "threading.RLock") -> None:
        self.folder, self.lock, self.ended = folder, lock, threading.Event()
        self.error: str | None = None
        self.started_ns = now_ns()
        self.screens, self.seats = ScreenVideos(folder), dict[str, SeatWriter]()
        try:
            for seat, own_rig in (rigs := rig.by_seat()).items():
                make_private_folder(own_folder := folder / seat if len(rigs) > 1 else folder, exist_ok=True)
                self.seats[seat] = SeatWriter(self, own_folder, own_rig, seat, request)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self.lock:
            was_running = not self.ended.is_set()
            self.ended.set()
        self.screens.close()
        for writer in self.seats.values():
            writer.join()
        if was_running and self.seats and not self.error:
            name = self.folder.name
            log.info("stopped recording %s", name, extra={"event": "recording_stopped", "folder": name})

    def fail(self, cause: object) -> None:
        with self.lock:
            if not self.error:
                cause = getattr(cause, "strerror", None) or cause
                self.error = f"recording {self.folder.name} ended early: {cause}; what came before is kept"
                log.error("%s", self.error, extra={"event": "recording_failed", "folder": self.folder.name})
            self.ended.set()


class SeatWriter:
    """Writes one seat's samples, markers, profiles and pictures."""

    def __init__(
        self, recording: ActiveRecording, folder: Path, rig: Rig, seat: str, request: pb.StartRecordingRequest
    ) -> None:
        self.folder, self._recording, self._every_frame = folder, recording, request.frames or request.video
        self._lock, self._ended, self._fail = recording.lock, recording.ended, recording.fail
        self._labels = {
            "name": request.name,
            "participant": request.participants[seat].strip(),
            "condition": request.condition.strip(),
            "notes": request.notes.strip(),
        }
        write_private(folder / "rig.toml", rig_toml(rig).encode())
        crew = {"recording": recording.folder.name} if folder != recording.folder else {}
        self._log = LogWriter(folder, self._labels | crew | {"seat": seat, "software_version": version("cockpit-gaze")})
        self._profile: tuple[Profile | None, str] | None = None  # of the last sample, with its name
        self._frames, self._ring = FrameWriter(folder, rig.cameras, request.video), FrameRingBuffer()
        self._pictures = ThreadPoolExecutor(1, "pictures")
        self._queued: deque[tuple[int, Future[None]]] = deque()  # by the time of exposure
        self._unwritten: list[Entry] = []
        self._frame, self._times_ns = -1, {camera.name: 0 for camera in rig.cameras}
        self._written, self._skipped = Counter[type[Entry]](), 0
        self._thread = threading.Thread(target=self._write_log, name="recorder", daemon=True)
        self._thread.start()

    def status(self) -> pb.RecordingStatus:
        return pb.RecordingStatus(
            active=not self._ended.is_set(),
            folder=self.folder.relative_to(self._recording.folder.parent).as_posix(),
            samples=self._written[pb.Sample],
            markers=self._written[pb.Marker],
            targets=self._frames.targets,
            frame_sets=self._frames.frame_sets,
            skipped_frame_sets=self._skipped,
            screen_frames=dict(self._recording.screens.frames),
            error=self._recording.error,
            **self._labels,
        )

    def add_sample(self, sample: pb.Sample, frames: FrameSet, profile: Profile | None) -> None:
        with self._lock:
            # A looped source repeats its numbers, and a recording whose times run backwards would not open.
            self._frame += 1 + (frames.dropped_before if self._frame >= 0 else 0)
            self._times_ns = {
                camera: max(before_ns, frames.times_ns.get(camera, sample.time_ns))
                for camera, before_ns in self._times_ns.items()
            }
            if any(warning.cause == Cause.NEIGHBOUR_LEANING for warning in sample.warnings):
                frames = frames.without(frames.images)  # they may show the other seat's person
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
                raise GazeError(self._recording.error or "the recording has just been stopped")
            written = self._pictures.submit(self._write_pictures, buffered, target)
        written.result()
        if self._recording.error:
            raise GazeError(self._recording.error)
        return buffered

    def join(self) -> None:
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
        if self._recording.error:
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

    def _commit(self) -> None:
        with self._lock:
            entries, self._unwritten = self._unwritten, []
        if entries:
            self._log.commit(entries)
            self._written.update(map(type, entries))


class Recorder:
    """A `seat` is named as `Rig.by_seat` names it. None is the first."""

    def __init__(self, folder: Path, rig: Rig) -> None:
        self.lock = threading.RLock()
        """No recording starts or stops while it is held, so that all seats get the same frame sets."""
        self.on_start: list[Callable[[], None]] = []
        """Each is called under the lock as a recording starts, to add what holds at that moment."""
        self._folder, self._rig = folder, rig
        self._recording: ActiveRecording | None = None
        self._switching = threading.Lock()
        if any(folder.glob("*.mcap")) and (folder / "rig.toml").exists():
            raise GazeError(f"{folder}: is itself a recording; give --record the folder that holds recordings")
        with reported_as(f"{folder}: cannot hold recordings", OSError):
            make_private_folder(folder, exist_ok=True)

    @property
    def running(self) -> ActiveRecording | None:
        return recording if (recording := self._recording) and not recording.ended.is_set() else None

    def status(self, seat: str | None = None) -> pb.RecordingStatus | None:
        """Of the present or the last recording."""
        return self._writer(seat).status() if self._recording else None

    def start(self, name: str = "", *, seat: str | None = None, **fields: Any) -> pb.RecordingStatus:
        """The fields are those of `StartRecordingRequest`. Its `participant` is in `seat`."""
        request = pb.StartRecordingRequest(name=name, **fields)
        request.participants.update(self._participants(request, seat))
        with self._switching:
            if running := self.running:
                raise GazeError(f"recording {running.folder.name} is running; stop it first")
            self.close()
            with reported_as(f"{self._folder}: a recording cannot be started", OSError):
                recording = self._new_recording(request)
            with self.lock:
                self._recording, folder = recording, recording.folder
                for call in self.on_start:
                    call()
            log.info("recording to %s", folder, extra={"event": "recording_started", "folder": folder.name})
            return self._writer(seat).status()

    def stop(self, seat: str | None = None) -> pb.RecordingStatus:
        """Stopping twice does no harm. A recording that failed is an error here, so that nobody takes it for whole."""
        with self._switching:
            self.close()
            status = self.status(seat)
        if status is None or status.error:
            raise GazeError(status.error if status else "no recording has been started")
        return status

    def close(self) -> None:
        if self._recording:
            self._recording.close()

    def set_areas(self, areas: list[Area]) -> None:
        """For later recordings, and for the one that is running, so that its analysis finds them."""
        with self._switching:
            self._rig = self._rig.model_copy(update={"areas": areas})
            for seat, writer in running.seats.items() if (running := self.running) else ():
                write_whole(writer.folder / "rig.toml", rig_toml(self._rig.for_seat(seat)), private=True)

    def add_sample(self, sample: pb.Sample, frames: FrameSet, profile: Profile | None = None) -> None:
        """`profile` is the one that the sample was tracked with."""
        if self._recording:
            self._writer(sample.seat).add_sample(sample, frames, profile)

    def add_marker(self, marker: pb.Marker, seat: str | None = None) -> bool:
        return self._recording is not None and self._writer(seat).add(marker)

    def add_variables(self, variables: pb.Variables) -> None:
        for writer in self._recording.seats.values() if self._recording else ():
            writer.add(variables)

    def store_target(self, time_ns: int, target: ScreenPoint, seat: str | None = None) -> BufferedFrames:
        if not self.running:
            raise GazeError((self._recording and self._recording.error) or "no recording is running; start one first")
        return self._writer(seat).store_target(time_ns, target)

    def _writer(self, seat: str | None) -> SeatWriter:
        assert self._recording
        return self._recording.seats[seat] if seat else next(iter(self._recording.seats.values()))

    def _participants(self, request: pb.StartRecordingRequest, seat: str | None) -> dict[str, str]:
        """Of every seat, under its name as the rig spells it."""
        names = dict.fromkeys(self._rig.by_seat(), "")
        names[seat or next(iter(names))] = request.participant
        for typed, name in request.participants.items():
            names[self._rig.for_seat(typed).only_seat or ""] = name
        named = [name.strip().casefold() for name in names.values() if name.strip()]
        if len(set(named)) < len(named):
            raise GazeError("one participant is named for two seats; give each seat its own")
        return names

    def _new_recording(self, request: pb.StartRecordingRequest) -> ActiveRecording:
        numbers = (re.match(r"(\d+)_\d{4}-", path.name) for path in self._folder.iterdir())
        number = max((int(found[1]) for found in numbers if found), default=0) + 1
        folder = self._folder / f"{number:04}_{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}"
        make_private_folder(folder)
        try:
            return ActiveRecording(folder, self._rig, request, self.lock)
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)  # it holds no sample, and would pass for the latest recording
            raise
