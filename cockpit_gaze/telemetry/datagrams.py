"""UDP: which addresses may be used, the socket that receives, and the values in a datagram."""

import ipaddress
import json
import logging
import math
import re
import socket
import struct
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, Self

from pydantic import Field, model_validator

from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables.cells import column_name
from cockpit_gaze.telemetry.maps import SignalSource

MAX_DATAGRAM_BYTES, MAX_NESTING = 65_535, 8
MAX_MAGNITUDE = 1e30  # more is rubbish, or a float's largest value that stands for none.
POLL_S = 0.1
MAX_CPU_SHARE, BURST_S = 0.2, 0.25  # of one core, so that a flood of datagrams leaves the tracker its time

Address = tuple[str, int]
Values = dict[str, float]

log = logging.getLogger(__name__)
_field_name = lru_cache(1024)(column_name)


def udp_address(origin: str, text: str, allow_unencrypted: bool, listening: bool = False) -> Address:
    """From IP:PORT, or from a port on loopback. To listen on port 0 is to take a free one."""
    host, _, port = text.strip().rpartition(":")
    try:
        own = ipaddress.IPv4Address(LOOPBACK if host.casefold() in ("", "localhost") else host)
        if not (0 if listening else 1) <= int(port) < 65_536:
            raise ValueError(port)
    except ValueError:
        raise GazeError(f"{origin} is {text!r}, but must be an IPv4 address and port, as 127.0.0.1:4242") from None
    if not (own.is_loopback or allow_unencrypted):
        risk = f"on {host}, anyone on the network could send signals" if listening else f"UDP to {host} is in the clear"
        raise GazeError(f"{origin}: {risk}; pass --allow-unencrypted")
    return str(own), int(port)


class DatagramFormat(Document):
    """A datagram is a JSON object, a line of values, or packed numbers."""

    fields: list[str] = Field(default=[])
    """The names of a line's or a packed datagram's values, in order."""
    layout: str | None = Field(default=None, max_length=1000)
    """Of a packed datagram, as Python's `struct` spells it."""

    @model_validator(mode="after")
    def _layout_fits_the_fields(self) -> Self:
        try:
            if self.layout and (struct.calcsize(self.layout) > 65_000 or set(self.layout) & set("csp")):
                raise struct.error("it must hold numbers alone, in up to 65,000 bytes")
            if self.layout and len(struct.unpack(self.layout, bytes(struct.calcsize(self.layout)))) != len(self.fields):
                raise struct.error("it must hold one value for each of the fields")
        except struct.error as error:
            raise ValueError(f"layout is {self.layout!r}: {error}") from None
        return self

    def texts_in(self, datagram: bytes) -> dict[str, str]:
        """Its values, by their names as `column_name` spells them. In nested JSON, a name is like `engines.0.rpm`."""
        if self.layout:
            pairs: Any = zip(self.fields, struct.unpack_from(self.layout, datagram), strict=True)
        elif (text := datagram.decode("utf-8-sig").strip("\0 \t\r\n")).startswith("{"):
            pairs = _leaves(json.loads(text))
        elif not self.fields:
            raise ValueError("it is not a JSON object, and the map names no `fields`")
        elif len(cells := re.split(r" *[,;\t] *| +", text.rstrip(",;"))) == len(self.fields):
            pairs = zip(self.fields, cells, strict=True)
        else:
            raise ValueError(f"it has {len(cells)} values, and the map names {len(self.fields)} fields")
        return {_field_name(name): str(value) for name, value in pairs}


def _leaves(node: Any, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    if depth > MAX_NESTING:
        raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING}")
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(value, dict | list):
            yield from _leaves(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value


def measured(value: float) -> float:
    """NaN in place of a value that no simulator measures, and that would overflow a mean or a chart."""
    return value if abs(value) < MAX_MAGNITUDE else math.nan


def mapped_values(texts: Mapping[str, str], signals: Mapping[str, Sequence[SignalSource]]) -> Values:
    """The signals that one datagram has. NaN is one that it gives as not measured."""
    values = {}
    for signal, sources in signals.items():
        for source in sources:
            if None not in (parts := [texts.get(_field_name(part)) for part in source.parts]):
                try:
                    value = float(source.value(signal, [source.number(str(part)) for part in parts]))
                except ValueError:
                    raise ValueError(f"{signal} is {parts[0]!r}, which is not a number; give its `words`") from None
                values[signal] = measured(value)
                break
    if not values:
        raise ValueError(f"it has none of the map's signals, but {', '.join(texts) or 'nothing'}")
    return values


class UdpReceiver:
    """Listens from the moment that it is made. `parse` raises ValueError for a datagram that cannot be read."""

    def __init__(self, address: Address, parse: Callable[[bytes], Values]) -> None:
        self._parse, self.unreadable = parse, 0
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(address)
        except OSError as error:
            self._socket.close()
            raise GazeError("UDP {}:{} cannot be listened on: {}".format(*address, error.strerror)) from error
        self._socket.settimeout(POLL_S)
        self.address = "{}:{}".format(*self._socket.getsockname())
        self._least_lead_s = math.inf

    def receive(self) -> tuple[int, Values | None]:
        """The time, and the next datagram's values. They are None after `POLL_S`, or if it cannot be read."""
        lead_s = time.thread_time() / MAX_CPU_SHARE - time.monotonic()  # grows while the thread uses over its share
        self._least_lead_s = min(self._least_lead_s, lead_s)
        if (excess_s := lead_s - self._least_lead_s - BURST_S) > 0:
            time.sleep(excess_s)
        try:
            datagram, (sender, _) = self._socket.recvfrom(MAX_DATAGRAM_BYTES)
        except OSError:  # a time-out or, on Windows, the news that nobody took what this socket sent
            return time.perf_counter_ns(), None
        arrived_ns = time.perf_counter_ns()
        try:
            return arrived_ns, self._values(datagram, sender)
        except (ValueError, struct.error, RecursionError) as error:
            if not self.unreadable:
                cause = ascii(str(error)[:300])[1:-1]  # it may quote the datagram
                log.warning("%s: a datagram cannot be read: %s", self.address, cause, extra={"event": "bad_datagram"})
            self.unreadable += 1
            return arrived_ns, None

    def close(self) -> None:
        self._socket.close()

    def _values(self, datagram: bytes, sender: str) -> Values:
        return self._parse(datagram)
