"""A recording's samples and markers, as an MCAP file that is complete after every commit."""

import io
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from mcap.data_stream import RecordBuilder
from mcap.exceptions import EndOfFile
from mcap.records import Channel, DataEnd, Footer, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.stored_profiles import stored_profile_paths
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import GrowingFile
from cockpit_gaze.rig import Rig

FILE_NAME, METADATA, FORMAT_VERSION = "samples.mcap", "cockpit_gaze", "1"

Entry = pb.Sample | pb.Marker
TOPICS: dict[type[Entry], str] = {pb.Sample: "/samples", pb.Marker: "/markers"}
MAX_RECORD_BYTES = 100_000_000
Kind = TypeVar("Kind", pb.Sample, pb.Marker)

log = logging.getLogger(__name__)


class _Staging(io.BytesIO):
    """Holds what the MCAP library has written since the last commit, and tells it the place in the whole file."""

    _taken = 0

    def tell(self) -> int:
        return self._taken + super().tell()

    def take(self) -> bytes:
        data = self.getvalue()
        self._taken += len(data)
        self.seek(0)
        self.truncate()
        return data


class LogWriter:
    def __init__(self, folder: Path, metadata: Mapping[str, str]) -> None:
        self._unix_offset_ns = time.time_ns() - now_ns()
        self._staging = _Staging()
        self._writer = Writer(self._staging)
        self._writer.start()
        own = {"format_version": FORMAT_VERSION, "unix_offset_ns": str(self._unix_offset_ns)}
        self._writer.add_metadata(METADATA, {**metadata, **own})
        self._channels = {kind: self._channel(kind.DESCRIPTOR.full_name, topic) for kind, topic in TOPICS.items()}
        self._file = GrowingFile(folder / FILE_NAME, _ending())
        try:
            self._file.append(self._staging.take())
        except OSError:
            self.close()
            raise

    def commit(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            unix_ns = entry.time_ns + self._unix_offset_ns
            self._writer.add_message(self._channels[type(entry)], unix_ns, entry.SerializeToString(), unix_ns)
        self._writer.flush()  # type: ignore[no-untyped-call]
        self._file.append(self._staging.take())
        self._file.sync()

    def finish(self) -> None:
        """Adds the index, which readers can do without."""
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.append(self._staging.take(), last=True)
        self._file.sync()

    def close(self) -> None:
        self._file.close()

    def _channel(self, message_name: str, topic: str) -> int:
        described = FileDescriptorSet(file=[FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb)])
        schema = self._writer.register_schema(message_name, "protobuf", described.SerializeToString())
        return int(self._writer.register_channel(topic, "protobuf", schema))


def _ending() -> bytes:
    """That of a file without an index. Readers look for it first, and refuse a file that lacks it."""
    records = RecordBuilder()
    DataEnd(data_section_crc=0).write(records)
    Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(records)
    return bytes(records.end() + MCAP0_MAGIC)  # type: ignore[no-untyped-call]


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
    """Reads a recording's samples and markers, as far as the file is whole."""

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
