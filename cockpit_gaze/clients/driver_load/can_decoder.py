"""Decodes CAN frames into signals with a DBC file and a map, for logs and live buses alike."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import can
import cantools
import numpy as np

from cockpit_gaze.clients.driver_load.drive import VEHICLE_RANGES, SignalMap, TimeSeries
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text
from cockpit_gaze.rig import Array
from cockpit_gaze.telemetry.maps import SignalSource, factor_of, units_of

MAX_BYTES = 50_000_000
EXTENDED = 1 << 31  # marks a 29-bit id, as in DBC files
MAX_STANDARD_ID, MAX_EXTENDED_ID = 0x7FF, 0x1FFFFFFF
_MESSAGE = re.compile(r"^[ \t]*BO_ +(\d{1,10}) +([^\s:]+) *: *(\d+).*((?:\s*^[ \t]*SG_ .*)*+)", re.MULTILINE)
_SIGNAL = re.compile(r'SG_ +([^\s:]+)([^"\n]*+(?:"[^"\n]*")?)')
# A name has at most 32 characters, and a longer one is kept in an attribute.
_LONG_NAME = re.compile(r'BA_ +"System\w+LongSymbol" +(?:BO|SG)_ +(\d+) +(\w*) *"(\w+)"')
_LAYOUT = re.compile(r"^[ \t]*(SIG_VALTYPE_|SG_MUL_VAL_|VAL_) +(\d+) +(\w+)(.*);", re.MULTILINE)


@dataclass(frozen=True)
class DbcMessage:
    definition: Any
    """cantools' own."""
    signals: dict[str, Any]
    """By MESSAGE.SIGNAL in lower case."""


def read_dbc(path: Path, signals: Collection[str]) -> tuple[set[int], dict[int, DbcMessage]]:
    """The ids of all its messages, and by id those that could hold one of `signals`, named as MESSAGE.SIGNAL.

    Real files have faults that cantools refuses, even when it is not strict: names that start with a digit, long ids
    without their flag, value tables of signals that are gone. So it is given only the lines that decoding needs.
    """
    # Comments come in any encoding. Only the names matter, and are ASCII.
    text = read_text(path, MAX_BYTES, errors="replace").replace("\t", " ")
    wanted = {name.casefold().partition(".")[0] for name in signals}
    long_names = {(number, signal): name for number, signal, name in _LONG_NAME.findall(text)}
    layouts, ids, messages = _LAYOUT.findall(text), set[int](), {}
    for number, short_name, length, lines in _MESSAGE.findall(text):
        frame_id = int(number) & MAX_EXTENDED_ID | EXTENDED * (int(number) > MAX_STANDARD_ID)
        ids.add(frame_id)
        if (name := long_names.get((number, ""), short_name)).casefold() not in wanted:
            continue
        own = [(keyword, signal, rest) for keyword, of, signal, rest in layouts if of == number]
        definition, found = _parse_message(path, name, frame_id, length, dict(_SIGNAL.findall(lines)), own)
        named = {f"{name}.{long_names.get((number, key), key)}".casefold(): each for key, each in found.items()}
        messages[frame_id] = DbcMessage(definition, named)
    if not ids:
        raise GazeError(f"{path}: is not a DBC file: no line defines a message, as BO_ 37 STEERING: 8 ECU does")
    return ids, messages


def _parse_message(
    path: Path, name: str, frame_id: int, length: str, signals: dict[str, str], layouts: list[tuple[str, str, str]]
) -> tuple[Any, dict[str, Any]]:
    """One message, and its signals by their names in the file. cantools knows them by plain stand-ins."""
    plain = {signal: f"S{place}" for place, signal in enumerate(signals)}
    lines = [f"BO_ {frame_id} M: {length} X", *(f" SG_ {plain[signal]}{rest} X" for signal, rest in signals.items())]
    for keyword, signal, rest in layouts:
        # Only a multiplexer's value table counts: it lists the pages that have no signals of their own.
        if signal in signals and (keyword != "VAL_" or "M" in signals[signal].partition(":")[0]):
            words = (plain.get(word, word) for word in (signal, *rest.split()))
            lines.append(f"{keyword} {frame_id} {' '.join(words)};")
    logging.getLogger("cantools").setLevel(logging.ERROR)
    try:
        database: Any = cantools.database.load_string("\n".join(lines), "dbc", strict=False)  # signals may overlap
    except cantools.database.errors.Error as error:
        raise GazeError(f"{path}: the map uses the message {name}, which cannot be read: {str(error)[:200]}") from error
    (message,) = database.messages
    return message, {signal: message.get_signal_by_name(each) for signal, each in plain.items()}


@dataclass(frozen=True)
class _SignalBinding:
    signal: str
    rank: int
    source: SignalSource
    names: list[str]


class CanDecoder:
    """Turns CAN frames into the map's signals, and counts the frames that it cannot use."""

    def __init__(self, dbc: Path, signal_map: SignalMap) -> None:
        self.frames: Counter[int] = Counter()
        self.undecodable = self.errors = 0
        self.bindings: dict[int, list[_SignalBinding]] = {}
        self._ranks: dict[str, int] = {}  # by signal, of the best source that has given it
        self._wanted = [signal for signal in signal_map.signals if signal in VEHICLE_RANGES]
        parts = [part for signal in self._wanted for source in signal_map.signals[signal] for part in source.parts]
        self._known_ids, self._messages = read_dbc(dbc, parts)
        for signal in self._wanted:
            for rank, source in enumerate(signal_map.signals[signal]):
                self._bind(dbc, signal, rank, source)
        if not self.bindings:
            named = [part for signal in self._wanted for part in signal_map.signals[signal][0].parts]
            raise GazeError(f"{dbc}: has none of the map's signals ({', '.join(named)}); name them as MESSAGE.SIGNAL")

    def decode(self, frame_id: int, time_s: Array, payloads: Sequence[bytes]) -> dict[str, TimeSeries]:
        """The signals in frames of one id. Once the map's first choice has given a signal, the others are ignored."""
        message, decoded = self._messages[frame_id].definition, dict[bytes, Any]()
        for payload in set(payloads):
            try:
                decoded[payload] = message.decode_simple(payload, decode_choices=False)
            except cantools.database.DecodeError:
                decoded[payload] = {}
        rows = [decoded[payload] for payload in payloads]
        self.undecodable += rows.count({})
        found = {}
        for binding in self.bindings[frame_id]:
            if binding.signal not in found and binding.rank <= self._ranks.get(binding.signal, binding.rank):
                parts = [np.array([row.get(name, np.nan) for row in rows], float) for name in binding.names]
                sent = ~np.isnan(np.sum(parts, axis=0))  # a multiplexed signal is not in every frame
                if sent.any():
                    values = binding.source.value(binding.signal, parts)
                    found[binding.signal] = TimeSeries(time_s, values).where(sent)
                    if not np.isnan(values).all():
                        self._ranks[binding.signal] = binding.rank
        return found

    def decode_messages(self, frames: Iterable[can.Message]) -> list[dict[str, TimeSeries]]:
        by_id = defaultdict(list)
        for frame in frames:
            if frame.is_error_frame:
                self.errors += 1
            elif not frame.is_remote_frame:
                by_id[id_of(frame)].append(frame)
        self.frames.update({frame_id: len(group) for frame_id, group in by_id.items()})
        return [
            self.decode(frame_id, np.array([each.timestamp for each in group]), [bytes(each.data) for each in group])
            for frame_id in self.in_order(by_id)
            for group in [by_id[frame_id]]
        ]

    def in_order(self, frame_ids: Iterable[int]) -> list[int]:
        """Those of the ids that carry a wanted signal, with the map's first choices first."""
        return sorted(
            self.bindings.keys() & set(frame_ids), key=lambda each: min(binding.rank for binding in self.bindings[each])
        )

    def notes(self) -> list[str]:
        notes = []
        if unknown := sorted(self.frames.keys() - self._known_ids):
            ids = ", ".join(f"0x{each & ~EXTENDED:X}" for each in unknown[:5]) + ", ..." * (len(unknown) > 5)
            count = sum(self.frames[each] for each in unknown)
            notes.append(f"{count:,} of {self.frames.total():,} frames have {len(unknown)} unknown ids ({ids})")
        if self.undecodable:
            notes.append(f"{self.undecodable:,} frames are cut off or do not fit the DBC file, and are left out")
        if self.errors:
            notes.append(f"{self.errors:,} error frames are left out")
        if absent := [signal for signal in self._wanted if signal not in self._ranks]:
            notes.append(f"no frame gave {', '.join(absent)}")
        return notes

    def _bind(self, dbc: Path, signal: str, rank: int, source: SignalSource) -> None:
        wanted = [part.casefold() for part in source.parts]
        for frame_id, message in self._messages.items():
            own = message.signals
            if all(part in own for part in wanted):
                with_unit = _with_unit(dbc, signal, source, own[wanted[0]])
                binding = _SignalBinding(signal, rank, with_unit, [own[part].name for part in wanted])
                self.bindings.setdefault(frame_id, []).append(binding)


def _with_unit(dbc: Path, signal: str, source: SignalSource, described: Any) -> SignalSource:
    """The source with the unit that the DBC file states, unless the map does the converting."""
    is_fraction = signal.endswith("_percent") and described.maximum == 1  # as some files give a pedal
    unit = (described.unit or "").strip(" -") or "fraction" * is_fraction
    if source.converts or not (unit and units_of(signal)):
        return source
    if not factor_of(signal, unit):
        raise GazeError(
            f"{dbc}: {source.parts[0]} is in {unit!r}, which is not a known unit of {signal};"
            f" in the map, give it a `unit` ({', '.join(units_of(signal))}) or a `scale`"
        )
    return source.model_copy(update={"unit": unit})


def id_of(frame: can.Message) -> int:
    return frame.arbitration_id | EXTENDED * frame.is_extended_id
