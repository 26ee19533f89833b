"""Reads from a DBC file the messages that a map names.

Real files have faults that cantools refuses, even when it is not strict: names that start with a digit, long ids
without their flag, value tables of signals that are gone. So it is given only the lines that decoding needs.
"""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cantools

from cockpit_gaze.errors import GazeError

MAX_BYTES = 50_000_000
EXTENDED = 1 << 31  # marks a 29-bit id, as in DBC files
MAX_STANDARD_ID, MAX_EXTENDED_ID = 0x7FF, 0x1FFFFFFF
_MESSAGE = re.compile(r"^[ \t]*BO_ +(\d{1,10}) +([^\s:]+) *: *(\d+).*((?:\s*^[ \t]*SG_ .*)*+)", re.MULTILINE)
_SIGNAL = re.compile(r'SG_ +([^\s:]+)([^"\n]*+(?:"[^"\n]*")?)')
# A name has at most 32 characters, and a longer one is kept in an attribute.
_LONG_NAME = re.compile(r'BA_ +"System\w+LongSymbol" +(?:BO|SG)_ +(\d+) +(\w*) *"(\w+)"')
_LAYOUT = re.compile(r"^[ \t]*(SIG_VALTYPE_|SG_MUL_VAL_|VAL_) +(\d+) +(\w+)(.*);", re.MULTILINE)


@dataclass(frozen=True)
class Message:
    definition: Any
    """cantools' own."""
    signals: dict[str, Any]
    """By MESSAGE.SIGNAL in lower case."""


def read_dbc(path: Path, signals: Collection[str]) -> tuple[set[int], dict[int, Message]]:
    """The ids of all its messages, and by id those that could hold one of `signals`, named as MESSAGE.SIGNAL."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise GazeError(f"{path}: is larger than the limit of {MAX_BYTES // 1_000_000} MB")
        # Comments come in any encoding. Only the names matter, and are ASCII.
        text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\t", " ")
    except OSError as error:
        raise GazeError(f"{path}: cannot be read: {error.strerror}") from error
    wanted = {name.casefold().partition(".")[0] for name in signals}
    long_names = {(number, signal): name for number, signal, name in _LONG_NAME.findall(text)}
    layouts, ids, messages = _LAYOUT.findall(text), set[int](), {}
    for number, short_name, length, lines in _MESSAGE.findall(text):
        frame_id = int(number) & MAX_EXTENDED_ID | EXTENDED * (int(number) > MAX_STANDARD_ID)
        ids.add(frame_id)
        if (name := long_names.get((number, ""), short_name)).casefold() not in wanted:
            continue
        own = [(keyword, signal, rest) for keyword, of, signal, rest in layouts if of == number]
        definition, found = _parsed(path, name, frame_id, length, dict(_SIGNAL.findall(lines)), own)
        named = {f"{name}.{long_names.get((number, key), key)}".casefold(): each for key, each in found.items()}
        messages[frame_id] = Message(definition, named)
    if not ids:
        raise GazeError(f"{path}: is not a DBC file: no line defines a message, as BO_ 37 STEERING: 8 ECU does")
    return ids, messages


def _parsed(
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
