"""Turns CAN frames into signals, by a DBC file and a map. It serves logs and live buses alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import can
import cantools
import numpy as np

from cockpit_gaze.clients.driver_load.dbc import EXTENDED, read_dbc
from cockpit_gaze.clients.driver_load.drive import VEHICLE_RANGES, Series
from cockpit_gaze.clients.driver_load.maps import SignalMap, Source, factor_of, units_of
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array


@dataclass(frozen=True)
class _Tap:
    signal: str
    rank: int
    source: Source
    names: list[str]


class CanDecoder:
    def __init__(self, dbc: Path, signal_map: SignalMap) -> None:
        self.frames: Counter[int] = Counter()
        self.undecodable = self.errors = 0
        self.taps: dict[int, list[_Tap]] = {}
        self._best: dict[str, int] = {}
        self._wanted = [signal for signal in signal_map.signals if signal in VEHICLE_RANGES]
        parts = [part for signal in self._wanted for source in signal_map.signals[signal] for part in source.parts]
        self._known_ids, self._messages = read_dbc(dbc, parts)
        for signal in self._wanted:
            for rank, source in enumerate(signal_map.signals[signal]):
                self._tap(dbc, signal, rank, source)
        if not self.taps:
            named = [part for signal in self._wanted for part in signal_map.signals[signal][0].parts]
            raise GazeError(f"{dbc}: has none of the map's signals ({', '.join(named)}); name them as MESSAGE.SIGNAL")

    def decode(self, frame_id: int, time_s: Array, payloads: Sequence[bytes]) -> dict[str, Series]:
        """Frames of one id in `taps`. Once a signal has come from the map's first choice, the others are ignored."""
        message, decoded = self._messages[frame_id].definition, dict[bytes, Any]()
        for payload in set(payloads):
            try:
                decoded[payload] = message.decode_simple(payload, decode_choices=False)
            except cantools.database.DecodeError:
                decoded[payload] = {}
        rows = [decoded[payload] for payload in payloads]
        self.undecodable += rows.count({})
        found = {}
        for tap in self.taps[frame_id]:
            if tap.signal not in found and tap.rank <= self._best.get(tap.signal, tap.rank):
                parts = [np.array([row.get(name, np.nan) for row in rows], float) for name in tap.names]
                sent = ~np.isnan(np.sum(parts, axis=0))  # a multiplexed signal is not in every frame
                if sent.any():
                    values = tap.source.value(tap.signal, parts)
                    found[tap.signal] = Series(time_s, values).where(sent)
                    if not np.isnan(values).all():
                        self._best[tap.signal] = tap.rank
        return found

    def decode_messages(self, frames: Iterable[can.Message]) -> list[dict[str, Series]]:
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
        """Those in `taps`, with the map's first choices first."""
        return sorted(self.taps.keys() & set(frame_ids), key=lambda each: min(tap.rank for tap in self.taps[each]))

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
        if absent := [signal for signal in self._wanted if signal not in self._best]:
            notes.append(f"no frame gave {', '.join(absent)}")
        return notes

    def _tap(self, dbc: Path, signal: str, rank: int, source: Source) -> None:
        wanted = [part.casefold() for part in source.parts]
        for frame_id, message in self._messages.items():
            own = message.signals
            if all(part in own for part in wanted):
                with_unit = _with_unit(dbc, signal, source, own[wanted[0]])
                tap = _Tap(signal, rank, with_unit, [own[part].name for part in wanted])
                self.taps.setdefault(frame_id, []).append(tap)


def _with_unit(dbc: Path, signal: str, source: Source, described: Any) -> Source:
    """That of the DBC file, unless the map does the converting."""
    is_fraction = signal.endswith("_percent") and described.maximum == 1  # as some files give a pedal
    unit = (described.unit or "").strip(" -") or "fraction" * is_fraction
    if source.converts or not (unit and units_of(signal)):
        return source
    if not factor_of(signal, unit):
        raise GazeError(
            f"{dbc}: {source.parts[0]} is in {unit!r}, which is no known unit of {signal};"
            f" in the map, give it a `unit` ({', '.join(units_of(signal))}) or a `scale`"
        )
    return source.model_copy(update={"unit": unit})


def id_of(frame: can.Message) -> int:
    return frame.arbitration_id | EXTENDED * frame.is_extended_id
