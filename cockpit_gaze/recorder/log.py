"""Writes a recording's samples and markers, as an MCAP file that is complete after every commit."""

import io
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.files import GrowingFile
from cockpit_gaze.sessions.log import FILE_NAME, FORMAT_VERSION, METADATA, TOPICS

Entry = pb.Sample | pb.Marker | pb.Variables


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
    return bytes(records.end() + MCAP0_MAGIC)
