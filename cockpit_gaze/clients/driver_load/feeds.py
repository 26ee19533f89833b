"""Live inputs: a simulator's datagrams, the gaze service, or a replayed drive, all on the monitor's clock."""

import ipaddress
import json
import logging
import math
import re
import socket
import struct
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from cockpit_gaze.clients import GazeClient, Sample, ServiceError, now_ns
from cockpit_gaze.clients.driver_load.drive import VEHICLE_RANGES, Drive, EyeState, TimeSeries, target_name
from cockpit_gaze.clients.driver_load.maps import SignalMap
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables import column_name

MAX_WAITING = 200_000  # ten seconds of the busiest bus
POLL_S = 0.1
MAX_DRIFT, MAX_JUMP_S = 2e-4, 2.0
_UNIX_AT_ZERO_S = time.time() - now_ns() / 1e9
log = logging.getLogger(__name__)


def clock_s(time_ns: int | None = None) -> float:
    """Unix time, but one that never steps when the machine's clock is set."""
    return _UNIX_AT_ZERO_S + (now_ns() if time_ns is None else time_ns) / 1e9


class SenderClock:
    """Carries a sender's own stamps over to ours, by the quickest delivery so far. Arrival times alone would jitter."""

    def __init__(self) -> None:
        self._offset_s, self._arrived_s, self._quick_s = math.inf, 0.0, 0.0

    def to_local(self, stamp_s: float, arrived_s: float) -> float:
        allowed_s = self._offset_s + MAX_DRIFT * (arrived_s - self._arrived_s)
        offset_s, self._arrived_s = arrived_s - stamp_s, arrived_s
        if offset_s < allowed_s + POLL_S:
            self._quick_s = arrived_s
        restarted = offset_s > allowed_s + MAX_JUMP_S or arrived_s - self._quick_s > MAX_JUMP_S  # or it had paused
        self._offset_s = offset_s if restarted else min(offset_s, allowed_s)
        return stamp_s + self._offset_s


class SignalFeed(AbstractContextManager["SignalFeed"]):
    """`_receive` runs on a thread of its own, and `_signals` on the monitor's."""

    targets: tuple[str, ...] = ()

    def __init__(self) -> None:
        self._waiting: deque[Any] = deque(maxlen=MAX_WAITING)
        self._closing, self._failure = threading.Event(), list[Exception]()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(5)

    def take(self) -> list[Mapping[str, TimeSeries]]:
        if self._failure:
            raise self._failure[0]
        return self._signals([self._waiting.popleft() for _ in range(len(self._waiting))])

    def notes(self) -> list[str]:
        return []

    def _run(self) -> None:
        try:
            for item in self._receive():
                self._waiting.append(item)
        except Exception as error:
            self._failure.append(error)

    def _receive(self) -> Iterator[Any]:
        raise NotImplementedError

    def _signals(self, items: list[Any]) -> list[Mapping[str, TimeSeries]]:
        return items


def series_of(rows: Iterable[tuple[float, Mapping[str, float | None]]]) -> dict[str, TimeSeries]:
    pairs = defaultdict(list)
    for time_s, values in rows:
        for name, value in values.items():
            pairs[name].append((time_s, value))
    return {name: TimeSeries(*np.array(each, float).T) for name, each in pairs.items()}


class ReplayFeed(SignalFeed):
    """Plays a drive once, from now."""

    def __init__(self, drive: Drive) -> None:
        self._drive, self.targets = drive, drive.targets
        super().__init__()

    def _receive(self) -> Iterator[Mapping[str, TimeSeries]]:
        shift_s, sent = clock_s() - self._drive.span_s[0], dict.fromkeys(self._drive.signals, 0)
        while not self._closing.wait(POLL_S / 2):
            due = {}
            for name, series in self._drive.signals.items():
                part = slice(sent[name], int(np.searchsorted(series.time_s, clock_s() - shift_s)))
                due[name], sent[name] = TimeSeries(series.time_s[part] + shift_s, series.values[part]), part.stop
            yield due


class UdpFeed(SignalFeed):
    """Vehicle signals from a simulator's datagrams: JSON, a line of values, or packed numbers."""

    def __init__(self, address: str, signal_map: SignalMap | None = None, allow_unencrypted: bool = False) -> None:
        host, _, port = address.rpartition(":")
        self._map, self._clock, self._unread = signal_map or SignalMap.plain(), SenderClock(), 0
        try:
            own, number = ipaddress.IPv4Address(host if host not in ("", "localhost") else "127.0.0.1"), int(port)
        except ValueError:
            raise GazeError(f"--udp is {address!r}, but must be a port, or an IPv4 address and a port") from None
        if not (own.is_loopback or allow_unencrypted):
            raise GazeError(f"on {host}, anyone on the network could send signals; pass --allow-unencrypted")
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((str(own), number))
        except (OSError, OverflowError) as error:
            self._socket.close()
            raise GazeError(f"--udp {address}: cannot be listened on: {error}") from error
        self._socket.settimeout(POLL_S)
        self.address = "{}:{}".format(*self._socket.getsockname())
        super().__init__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._socket.close()

    def notes(self) -> list[str]:
        return [f"{self.address}: {self._unread:,} datagrams could not be read"] * bool(self._unread)

    def _receive(self) -> Iterator[tuple[float, dict[str, float]]]:
        while not self._closing.is_set():
            try:
                datagram = self._socket.recv(65_535)
                arrived_s, values = clock_s(), parse_datagram(datagram, self._map)
                stamp_s = values.pop("time_s", None)
                yield arrived_s if stamp_s is None else self._clock.to_local(stamp_s, arrived_s), values
            except TimeoutError:
                pass
            except (ValueError, struct.error, RecursionError) as error:
                if not self._unread:
                    log.warning("%s: a datagram cannot be read: %.200s", self.address, error)
                self._unread += 1

    def _signals(self, items: list[tuple[float, dict[str, float]]]) -> list[Mapping[str, TimeSeries]]:
        return [series_of(items)]


def parse_datagram(datagram: bytes, signal_map: SignalMap) -> dict[str, float]:
    if signal_map.layout:
        pairs = zip(signal_map.fields, struct.unpack_from(signal_map.layout, datagram), strict=True)
    elif (text := datagram.decode().strip("\0 \r\n")).startswith("{"):
        pairs = json.loads(text).items()
    elif len(cells := re.split(r" *[,;\t] *| +", text.rstrip(",;"))) == len(signal_map.fields):
        pairs = zip(signal_map.fields, cells, strict=True)
    else:
        raise ValueError(f"it has {len(cells)} values, and the map names {len(signal_map.fields)} fields")
    named = {column_name(name): str(int(value) if isinstance(value, bool) else value) for name, value in pairs}
    values = {}
    for signal in signal_map.signals.keys() & {"time_s", *VEHICLE_RANGES}:
        for source in signal_map.signals[signal]:
            if None not in (texts := [named.get(column_name(part)) for part in source.parts]):
                values[signal] = float(source.value(signal, [np.array(source.number(str(each))) for each in texts]))
                break
    if not values.keys() - {"time_s"}:
        raise ValueError(f"it has none of the map's signals, but {', '.join(named)}")
    return {signal: value for signal, value in values.items() if math.isfinite(value)}


class GazeFeed(SignalFeed):
    def __init__(self, client: GazeClient) -> None:
        self._client, areas = client, client.rig().areas
        self._codes = {
            name: code for code, name in enumerate(dict.fromkeys(["", *(target_name(a.name) for a in areas)]))
        }
        self._has_areas, self.targets = bool(areas), tuple(self._codes)
        super().__init__()

    def __exit__(self, *_: object) -> None:
        self._client.close()
        super().__exit__()

    def _receive(self) -> Iterator[Sample]:
        while not self._closing.is_set():
            cause = f"{self._client.address}: the gaze has ended"
            try:
                yield from self._client.angles()
            except ServiceError as error:
                cause = str(error)
            if not self._closing.wait(1):
                log.warning("%s; waiting for more", cause)
                while not (self._closing.wait(1) or self._serving()):
                    pass

    def _serving(self) -> bool:
        try:
            return self._client.status().state in ("waiting", "running")
        except (ServiceError, ValueError):  # the second is gRPC's word for a channel that was just closed
            return False

    def _signals(self, items: list[Sample]) -> list[Mapping[str, TimeSeries]]:
        found = series_of((clock_s(sample.local_time_ns), self._values(sample)) for sample in items)
        self.targets = tuple(self._codes)
        return [found]

    def _values(self, sample: Sample) -> dict[str, float | None]:
        gaze = sample.gaze
        values: dict[str, Any] = {
            "eyes": EyeState.of(sample.status),
            "gaze_yaw_deg": gaze and gaze.yaw_deg,
            "gaze_pitch_deg": gaze and gaze.pitch_deg,
            "head_yaw_deg": sample.head and sample.head.yaw_deg,
            "pupil_diameter_mm": gaze and sample.pupil_diameter_mm,
        }
        if self._has_areas:
            values["target"] = gaze and self._codes.setdefault(target_name("|".join(sample.areas)), len(self._codes))
        return values
