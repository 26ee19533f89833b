"""Vehicle signals from a simulator's datagrams: JSON, a line of values, or packed numbers."""

import ipaddress
import json
import logging
import math
import re
import socket
import struct
from collections.abc import Iterator, Mapping

import numpy as np

from cockpit_gaze.clients.driver_load.drive import VEHICLE_RANGES, Series
from cockpit_gaze.clients.driver_load.feeds import POLL_S, Feed, SenderClock, clock_s, series_of
from cockpit_gaze.clients.driver_load.maps import SignalMap
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables import column_name

log = logging.getLogger(__name__)


class UdpFeed(Feed):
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
                arrived_s, values = clock_s(), values_in(datagram, self._map)
                stamp_s = values.pop("time_s", None)
                yield arrived_s if stamp_s is None else self._clock.ours(stamp_s, arrived_s), values
            except TimeoutError:
                pass
            except (ValueError, struct.error, RecursionError) as error:
                if not self._unread:
                    log.warning("%s: a datagram cannot be read: %.200s", self.address, error)
                self._unread += 1

    def _signals(self, items: list[tuple[float, dict[str, float]]]) -> list[Mapping[str, Series]]:
        return [series_of(items)]


def values_in(datagram: bytes, signal_map: SignalMap) -> dict[str, float]:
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
