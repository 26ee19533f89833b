"""Reads a recording's MCAP file, as far as it is whole."""

import io
import struct
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeVar

from google.protobuf.message import Message
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Metadata
from mcap.stream_reader import get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.stored_profiles import stored_profile_paths
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.tables.recordings import FRAMES, TARGETS

FILE_NAME, METADATA, FORMAT_VERSION = "samples.mcap", "cockpit_gaze", "1"
TOPICS: dict[type[Message], str] = {pb.Sample: "/samples", pb.Marker: "/markers", pb.Variables: "/variables"}
MAX_RECORD_BYTES = 100_000_000

_RECORD_HEADER = struct.Struct("<BQ")  # the opcode, and the length of what follows
_MESSAGE_HEADER_BYTES = 22  # the channel in two bytes, a sequence number and two times
_LAST_OPCODE = max(Opcode).value

Entry = TypeVar("Entry", bound=Message)


class RecordedLog:
    """Each method that gives messages reads the file anew, and keeps little of it in memory."""

    def __init__(self, path: Path, seat: str | None = None) -> None:
        """`path` is a recording, its MCAP file, or a folder that holds exactly one. `seat` chooses one of two."""
        self.folder = _the_recording(path, seat)
        self._path = self.folder / FILE_NAME
        self.damage: str | None = None
        """Where the file is cut short or damaged, once a reading has come that far."""
        self.metadata: dict[str, str] = {}
        records = chain.from_iterable(self._chunks())
        found = (Metadata.read(_stream(body)) for opcode, body in records if opcode == Opcode.METADATA)
        try:
            self.metadata = next(each.metadata for each in found if each.name == METADATA)
        except Exception as error:  # as in `_chunks`
            cause = "is empty or damaged, or was not written by `cockpit-gaze serve --record`"
            raise GazeError(f"{self._path}: {cause}") from error
        if (version := self.metadata.get("format_version")) != FORMAT_VERSION:
            raise GazeError(f"{self._path}: has format version {version}, which needs a later cockpit-gaze")
        if seat and seat.lower() != self.metadata.get("seat", "").lower():
            raise GazeError(f'{self.folder}: is not a recording of seat "{seat}"')

    @property
    def recording(self) -> str:
        """The name of its folder or, for one of two seats, of the folder that both were recorded in."""
        return self.metadata.get("recording") or self.folder.resolve().name

    def paths(self) -> list[Path]:
        """The files and folders that the recorder writes."""
        names = FILE_NAME, "rig.toml", FRAMES, TARGETS, *(camera.name for camera in self.rig().cameras)
        return [self.folder / name for name in names] + stored_profile_paths(self.folder)

    def rig(self) -> Rig:
        return Rig.load(self.folder / "rig.toml")

    def samples(self) -> Iterator[pb.Sample]:
        return self.messages(pb.Sample)

    def markers(self) -> list[pb.Marker]:
        """In the order of their times."""
        return sorted(self.messages(pb.Marker), key=lambda marker: marker.time_ns)

    def messages(self, kind: type[Entry]) -> Iterator[Entry]:
        return (kind.FromString(data) for messages in self.serialised(kind) for data in messages[kind])

    def serialised_samples(self) -> Iterator[list[bytes]]:
        return (messages[pb.Sample] for messages in self.serialised(pb.Sample))

    def serialised(self, *kinds: type[Message]) -> Iterator[dict[type[Message], list[bytes]]]:
        """The messages of these kinds, one chunk of the file at a time."""
        wanted, channels = {TOPICS[kind]: kind for kind in kinds}, dict[bytes, type[Message] | None]()
        message = Opcode.MESSAGE.value
        for records in self._chunks():
            found: dict[type[Message], list[bytes]] = {kind: [] for kind in kinds}
            for opcode, body in records:
                if opcode == message:
                    if kind := channels.get(body[:2]):
                        found[kind].append(body[_MESSAGE_HEADER_BYTES:])
                elif opcode == Opcode.CHANNEL:
                    channels[body[:2]] = wanted.get(Channel.read(_stream(body)).topic)
            yield found

    def _chunks(self) -> Iterator[list[tuple[int, bytes]]]:
        """The opcode and the body of each record in a chunk. A record outside the chunks comes alone.

        The MCAP library unpacks and checks the chunks. Its own walk over the records is ten times slower.
        """
        with self._path.open("rb") as file:
            try:
                if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                    raise ValueError("it is not an MCAP file")
                while (record := _next_record(file))[0] != Opcode.DATA_END:  # what follows is an index
                    if record[0] == Opcode.CHUNK:
                        yield _records_in(Chunk.read(_stream(record[1])))
                    elif record[0] != Opcode.MESSAGE_INDEX:
                        yield [record]
            except Exception as error:  # damage surfaces as the errors of struct, zstandard, codecs and mcap
                fault = "is cut short" if isinstance(error, EOFError) else "is damaged"
                place = f"near byte {file.tell()} of {self._path.stat().st_size}"
                self.damage = f"{self._path}: {fault} {place}; only what comes before is read"


def _next_record(file: BinaryIO) -> tuple[int, bytes]:
    if len(header := file.read(_RECORD_HEADER.size)) < _RECORD_HEADER.size:
        raise EOFError
    opcode, length = _RECORD_HEADER.unpack(header)
    if not 0 < opcode <= _LAST_OPCODE or length > MAX_RECORD_BYTES:
        raise ValueError("it is not an MCAP record")
    if len(body := file.read(length)) < length:
        raise EOFError
    return opcode, body


def _records_in(chunk: Chunk) -> list[tuple[int, bytes]]:
    if chunk.uncompressed_size > MAX_RECORD_BYTES:
        raise ValueError("a chunk is larger than any record")
    stream, size = get_chunk_data_stream(chunk, validate_crc=True)
    data, end, records, unpack = stream.read(size), 0, [], _RECORD_HEADER.unpack_from
    while end < size:
        opcode, length = unpack(data, end)
        start = end + _RECORD_HEADER.size
        records.append((opcode, data[start : (end := start + length)]))
    if end > size:
        raise ValueError("a record goes beyond its chunk")
    return records


def _stream(body: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(body))


def seat_folder(folder: Path, seat: str | None) -> Path:
    """The seat's own recording, where `folder` holds one for each seat. Otherwise `folder` itself."""
    if not seat or (folder / "rig.toml").exists() or not (inner := sorted(folder.glob("*/rig.toml"))):
        return folder
    if found := [each.parent for each in inner if each.parent.name.lower() == seat.lower()]:
        return found[0]
    raise GazeError(f'{folder}: has no seat "{seat}"; it holds {", ".join(each.parent.name for each in inner[:4])}')


def _the_recording(path: Path, seat: str | None) -> Path:
    if path.name == FILE_NAME and path.is_file():
        return path.parent
    if (path / FILE_NAME).is_file():
        return path
    files = sorted([*path.glob(f"*/{FILE_NAME}"), *path.glob(f"*/*/{FILE_NAME}")])
    found = [each.parent for each in files]
    found = [each for each in found if each.name.lower() == (seat or "").lower()] or found
    if not found:
        raise GazeError(f"{path}: holds no {FILE_NAME}; give a folder that `serve --record` wrote")
    if len(found) > 1:
        raise GazeError(f"{path}: holds {len(found)} recordings; name one, such as the latest, {found[-1]}")
    return found[0]
