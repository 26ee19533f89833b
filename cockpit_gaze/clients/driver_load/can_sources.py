"""Where CAN frames come from: a log in any format that python-can knows, or a live bus."""

import gzip
import logging
import re
import zlib
from binascii import unhexlify
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Mapping
from decimal import Decimal
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

import can
import numpy as np

from cockpit_gaze.clients.driver_load.can_decoder import EXTENDED, CanDecoder, id_of
from cockpit_gaze.clients.driver_load.drive import Drive, SignalMap, TimeSeries, check_signals
from cockpit_gaze.clients.driver_load.feeds import SenderClock, SignalFeed, clock_s
from cockpit_gaze.errors import GazeError, reported_as
from cockpit_gaze.telemetry.datagrams import POLL_S

MAX_BYTES = 20_000_000_000  # once unpacked; six days of a busy bus
CHUNK_BYTES, CHUNK_FRAMES = 1 << 19, 10_000
ERROR_FRAME = 1 << 29
# As `candump -L` writes it: time, channel, id, and the payload unless the frame is a remote one.
_LINE = re.compile(
    rb"^[ \t]*\((\d+\.\d+)\)[ \t]+(\S+)[ \t]+([0-9A-F]{1,8})#"
    rb"(?:R\d?|(?:#[0-9A-F])?([0-9A-F]*))(?:_.)?(?: [RT])?[ \t\r]*$",
    re.MULTILINE | re.IGNORECASE,
)
_FILLED_LINE = re.compile(rb"\S.*")
_ASC_EVENT = re.compile(r"\s*(\d+\.\d+)(\s.*)", re.DOTALL)
_ASC_RELATIVE = re.compile(r"\s*base\s+\w+\s+timestamps\s+relative", re.IGNORECASE)
# An active adapter acknowledges frames, and at a wrong bit rate it destroys them with error frames.
LISTEN_ONLY: dict[str, dict[str, Any]] = {
    "cantact": {"monitor": True},
    "kvaser": {"driver_mode": False, "single_handle": True},  # DRIVER_MODE_SILENT, which it sets on one handle
    "nixnet": {"listen_only": True},
    "pcan": {"state": can.BusState.PASSIVE},
    "seeedstudio": {"operation_mode": "silent"},
    "slcan": {"listen_only": True},
    "systec": {"state": can.BusState.PASSIVE},
    "vector": {"listen_only": True},
}
log = logging.getLogger(__name__)


def read_can_log(path: Path, dbc: Path, signal_map: SignalMap, channel: str | None = None) -> Drive:
    reader, parts = _CanLogReader(path, CanDecoder(dbc, signal_map), channel), defaultdict(list)
    is_candump = path.name.casefold().removesuffix(".gz").endswith((".log", ".txt"))
    with reported_as(f"{path}: cannot be read", OSError):
        path.open("rb").close()
        for found in reader.candump() if is_candump else reader.other_format():
            for name, series in found.items():
                parts[name].append(series)
    if shared := next((channels for channels in reader.channels.values() if len(channels) > 1), None):
        raise GazeError(f"{path}: has the same id on {' and '.join(sorted(shared))}; choose one with --channel")
    if not reader.decoder.frames:
        raise GazeError(f"{path}: has no CAN frames" + (f" on channel {channel}" if channel else f" {reader.expected}"))
    notes = [f"{path}: {note}" for note in reader.notes() + reader.decoder.notes()]
    signals = {
        name: TimeSeries(
            np.concatenate([each.time_s for each in found]), np.concatenate([each.values for each in found])
        )
        for name, found in parts.items()
    }
    return Drive(check_signals(path, signals, notes), notes=tuple(notes))


class _CanLogReader:
    def __init__(self, path: Path, decoder: CanDecoder, channel: str | None) -> None:
        self._path, self.decoder, self._channel = path, decoder, channel
        self.channels: dict[int, set[str]] = defaultdict(set)
        self.expected = "in the format that its name's ending stands for"
        self._bad_lines, self._cut_off = 0, False

    def notes(self) -> list[str]:
        lines = f"{self._bad_lines:,} line{'s are' if self._bad_lines > 1 else ' is'} cut off or damaged, and left out"
        return [lines] * bool(self._bad_lines) + ["is cut off; all before the cut is used"] * self._cut_off

    def candump(self) -> Iterator[dict[str, TimeSeries]]:
        """Reads candump's format. python-can's reader is slower, and gives up at a damaged line."""
        self.expected = "in lines such as (12.345678) can0 025#0001"
        for chunk in self._chunks():
            rows = _LINE.findall(chunk)
            if len(rows) != chunk.count(b"\n"):
                self._bad_lines += len(_FILLED_LINE.findall(chunk)) - len(rows)
            if self._channel:
                rows = [row for row in rows if row[1] == self._channel.encode()]
            groups: dict[int, list[Any]] = defaultdict(list)
            wanted = {}
            for text, count in Counter(map(itemgetter(2), rows)).items():
                if (frame_id := int(text, 16) | EXTENDED * (len(text) > 3)) & ERROR_FRAME:
                    self.decoder.errors += count
                    continue
                self.decoder.frames[frame_id] += count
                if frame_id in self.decoder.bindings:
                    wanted[text] = groups[frame_id]
            for row in rows:
                if row[2] in wanted and row[3]:
                    wanted[row[2]].append(row)
            for frame_id in self.decoder.in_order(groups):
                if whole := [row for row in groups[frame_id] if not len(row[3]) % 2]:
                    times, channels, _, payloads = zip(*whole, strict=True)
                    self.channels[frame_id].update(each.decode(errors="replace") for each in set(channels))
                    yield self.decoder.decode(frame_id, np.array(list(map(float, times))), [*map(unhexlify, payloads)])
                self._bad_lines += len(groups[frame_id]) - len(whole)

    def other_format(self) -> Iterator[dict[str, TimeSeries]]:
        frames = (frame for frame in self._frames() if self._channel in (None, str(frame.channel)))
        while chunk := list(islice(frames, CHUNK_FRAMES)):
            for frame_id, channel in {(id_of(frame), frame.channel) for frame in chunk if not frame.is_error_frame}:
                if frame_id in self.decoder.bindings:
                    self.channels[frame_id].add(str(channel))
            yield from self.decoder.decode_messages(chunk)

    def _chunks(self) -> Iterator[bytes]:
        """The file in pieces that hold whole lines."""
        rest, size = b"", 0
        with gzip.open(self._path) if self._path.suffix.casefold() == ".gz" else self._path.open("rb") as file:
            try:
                while block := file.read1(CHUNK_BYTES):
                    lines, end, rest = (rest + (block if size else block.removeprefix(BOM_UTF8))).rpartition(b"\n")
                    if (size := size + len(block)) > MAX_BYTES or len(rest) > CHUNK_BYTES:
                        raise GazeError(f"{self._path}: is over {MAX_BYTES // 10**9} GB, or has no lines of text")
                    yield lines + end
            except (EOFError, zlib.error):
                self._cut_off = True
        # candump ends every line. One without an end is whole only if its payload is as long as any can be.
        if (last := _LINE.match(rest)) and len(last[4] or "") in (16, 128):
            yield rest + b"\n"
        elif rest.strip():
            self._bad_lines += 1

    def _frames(self) -> Iterator[can.Message]:
        reader: Any = None
        count, last = 0, None
        try:
            reader = can.LogReader(self._path)
            if isinstance(reader, can.ASCReader):
                reader.file = _with_absolute_times(reader.file)  # type: ignore[assignment]
            for frame in reader:
                if last:
                    yield last
                count, last = count + 1, frame
            self._cut_off = isinstance(reader, can.BLFReader) and reader.file_size > self._path.stat().st_size
            if self._ends_within_a_line():
                self._cut_off, last = True, None  # half a byte would pass for a whole one
        except EOFError:
            self._cut_off = True
        except Exception as error:  # each of python-can's readers fails in its own way
            if not (count and hasattr(reader, "file")) or next(iter(reader.file), None):
                raise GazeError(f"{self._path}: cannot be read as a CAN log after frame {count}: {error}") from error
            self._cut_off = True
        finally:
            if reader:
                reader.stop()
        if last:
            yield last

    def _ends_within_a_line(self) -> bool:
        if self._path.suffix.casefold() not in (".asc", ".trc"):
            return False
        with self._path.open("rb") as file:
            file.seek(max(self._path.stat().st_size - 1000, 0))
            return file.read().rpartition(b"\n")[2].strip()[:1].isdigit()


def _with_absolute_times(file: TextIO) -> Generator[str]:
    """The lines of an ASC log. python-can takes a relative time for an absolute one.

    It counts from the event before, which may be one that python-can passes over, such as the bus's statistics.
    """
    with file:
        file.reconfigure(errors="replace")  # type: ignore[attr-defined]  # for comments, and a German month
        opening = list(islice(file, 1000))
        stamps = [float(event[1]) for event in map(_ASC_EVENT.match, opening) if event]
        # Some converters write "relative" for times from the start. Steps between events never only rise.
        rising = stamps == sorted(stamps) and len(set(stamps)) > 10
        relative, time_s = any(map(_ASC_RELATIVE.match, opening)) and not rising, Decimal()
        for line in chain(opening, file):
            if relative and (event := _ASC_EVENT.match(line)):
                time_s += Decimal(event[1])
                line = f"{time_s:f}{event[2]}"
            yield line


class CanFeed(SignalFeed):
    """Vehicle signals from a live bus. It sends no frame."""

    def __init__(
        self, bus: str, dbc: Path, signal_map: SignalMap, bitrate: int | None = None, listen_only: bool = True
    ) -> None:
        """`bus` is python-can's interface and channel, as socketcan:can0."""
        interface, _, channel = bus.partition(":")
        if not channel or interface not in can.VALID_INTERFACES:
            known = ", ".join(sorted(can.VALID_INTERFACES))
            raise GazeError(f"--bus is {bus!r}, but must be INTERFACE:CHANNEL, as socketcan:can0; there are {known}")
        self._name, self._decoder = bus, CanDecoder(dbc, signal_map)
        options: dict[str, Any] = {"bitrate": bitrate} if bitrate else {}
        if listen_only:
            options |= LISTEN_ONLY.get(interface, {})
        try:
            self._bus = can.Bus(channel, interface, **options)
        except Exception as error:  # without its maker's driver, a back end raises anything, even a NameError
            raise GazeError(f"{bus}: cannot be opened: {error}; check the adapter and its maker's driver") from error
        super().__init__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._bus.shutdown()

    def notes(self) -> list[str]:
        return [f"{self._name}: {note}" for note in self._decoder.notes()]

    def _receive(self) -> Iterator[can.Message]:
        clock, failing = SenderClock(), False
        while not self._closing.is_set():
            try:
                frame = self._bus.recv(POLL_S)
            except (can.CanError, OSError) as error:
                if not failing:
                    log.warning("%s: %s; still trying", self._name, error)
                failing = not self._closing.wait(POLL_S)
                continue
            if frame is not None:
                frame.timestamp, failing = clock.to_local(frame.timestamp or clock_s(), clock_s()), False
                yield frame

    def _signals(self, items: list[can.Message]) -> list[Mapping[str, TimeSeries]]:
        return [*self._decoder.decode_messages(items)]
