"""Reads a recording's samples and markers, as far as the file is whole."""

import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from mcap.exceptions import EndOfFile
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.stored_profiles import stored_profile_paths
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder.log_writer import FILE_NAME, FORMAT_VERSION, METADATA, TOPICS
from cockpit_gaze.rig import Rig

MAX_RECORD_BYTES = 100_000_000
Kind = TypeVar("Kind", pb.Sample, pb.Marker)

log = logging.getLogger(__name__)


class _WholeReads(io.BufferedReader):
    """The MCAP library would take a short read for a whole field."""

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size) if (size or 0) <= MAX_RECORD_BYTES else None
        if data is None:
            raise ValueError("a field is longer than any record")
        if len(data) < (size or 0):
            raise EndOfFile
        return data


class RecordedLog:
    def __init__(self, folder: Path) -> None:
        """`folder` is a recording, or holds exactly one."""
        self.folder = _the_recording(folder)
        self._path, self._warned = self.folder / FILE_NAME, False
        self.metadata: dict[str, str] = {}
        own = (each.metadata for each in self._records() if isinstance(each, Metadata) and each.name == METADATA)
        self.metadata = next(own, {})
        if not self.metadata:
            raise GazeError(f"{self._path}: is empty or damaged, or was not written by `cockpit-gaze serve --record`")
        if (version := self.metadata.get("format_version")) != FORMAT_VERSION:
            raise GazeError(f"{self._path}: has format version {version}, which needs a later cockpit-gaze")

    def paths(self) -> list[Path]:
        """The files and folders that the recorder writes."""
        names = FILE_NAME, "rig.toml", "frames.csv", "targets.csv", *(camera.name for camera in self.rig().cameras)
        return [self.folder / name for name in names] + stored_profile_paths(self.folder)

    def rig(self) -> Rig:
        return Rig.load(self.folder / "rig.toml")

    def samples(self) -> Iterator[pb.Sample]:
        return self._messages(pb.Sample)

    def markers(self) -> list[pb.Marker]:
        """In the order of their times."""
        return sorted(self._messages(pb.Marker), key=lambda marker: marker.time_ns)

    def _messages(self, kind: type[Kind]) -> Iterator[Kind]:
        channel = None
        for record in self._records():
            if isinstance(record, Channel) and record.topic == TOPICS[kind]:
                channel = record.id
            elif isinstance(record, Message) and record.channel_id == channel:
                yield kind.FromString(record.data)

    def _records(self) -> Iterator[McapRecord]:
        with _WholeReads(io.FileIO(self._path)) as file:
            try:
                yield from StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records
            except Exception as error:  # damage surfaces as the errors of struct, zstandard, codecs and mcap
                if self.metadata and not self._warned:
                    fault = "is cut short" if isinstance(error, EndOfFile) else "is damaged"
                    place = f"near byte {file.tell()} of {self._path.stat().st_size}"
                    log.warning("%s: %s %s; only what comes before is read", self._path, fault, place)
                    self._warned = True


def _the_recording(folder: Path) -> Path:
    if (folder / FILE_NAME).is_file():
        return folder
    found = sorted(path.parent for path in folder.glob(f"*/{FILE_NAME}"))
    if not found:
        raise GazeError(f"{folder}: holds no {FILE_NAME}; give a folder that `serve --record` wrote")
    if len(found) > 1:
        raise GazeError(f"{folder}: holds {len(found)} recordings; name one, such as the latest, {found[-1]}")
    return found[0]
