"""Writes rig files. A change keeps the user's own text, and the file as it was is kept beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from cockpit_gaze.documents import MAX_BYTES, parsed_toml
from cockpit_gaze.files import read_text, replacing
from cockpit_gaze.rig.fields import Fields, rig_of
from cockpit_gaze.rig.file import Rig
from cockpit_gaze.rig.writing import rig_toml

NEW = "# Made by `cockpit-gaze rig init` from tape measurements, which `cockpit-gaze calibrate` refines.\n"


@dataclass(frozen=True)
class Changes:
    """New fields for some of a rig's entries, by their place in its lists."""

    screens: Mapping[int, Fields] = field(default_factory=dict)
    cameras: Mapping[int, Fields] = field(default_factory=dict)
    areas: Mapping[int, Fields] = field(default_factory=dict)
    lamps_mm: Sequence[Sequence[float]] | None = None
    sheet_square_mm: float | None = None

    def text(self, before: str) -> str:
        document: Any = tomlkit.parse(before)
        for kind, entries in {"screens": self.screens, "cameras": self.cameras, "areas": self.areas}.items():
            for place, fields in entries.items():
                entry = document[_as_spelt(kind, document)][place]
                entry.update({_as_spelt(key, entry): value for key, value in fields.items()})
        if self.lamps_mm:
            lamps = tomlkit.array()
            lamps.extend(self.lamps_mm)
            document[_as_spelt("lamps_mm", document)] = lamps.multiline(True)
        if self.sheet_square_mm:
            document[_as_spelt("sheet_square_mm", document)] = self.sheet_square_mm
        document.setdefault(_as_spelt("version", document), 1)
        return tomlkit.dumps(document)

    def applied(self, rig: Rig) -> Rig:
        return _rig_in(self.text(rig_toml(rig, sources=True)))


class RigFile:
    def __init__(self, path: Path) -> None:
        self.path, self.rig, self._text = path, Rig.load(path), read_text(path, MAX_BYTES)

    def save(self, changes: Changes) -> Path | None:
        """Gives the name under which the old file is kept."""
        return _write(self.path, changes.text(self._text))


def save_new(path: Path, fields: Fields) -> Path | None:
    """Gives the name under which a file that was there is kept."""
    return _write(path, NEW + rig_toml(rig_of(fields), sources=True))


def _rig_in(text: str) -> Rig:
    return rig_of(parsed_toml(text, Rig))


def _as_spelt(key: str, table: Mapping[str, Any]) -> str:
    return next((each for each in table if each.lower() == key), key)


def _write(path: Path, text: str) -> Path | None:
    _rig_in(text)
    kept = None
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
        if path.exists():
            kept = next(each for n in count(1) if not (each := path.with_stem(f"{path.stem}.old{n}")).exists())
            with replacing(kept) as copy:
                copy.write_bytes(path.read_bytes())
    return kept
