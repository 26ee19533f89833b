"""What is particular to each simulator: X-Plane's subscriptions, and FlightGear's protocol file."""

import math
import struct
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np

from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.api.sample import LIST_SEPARATOR
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tables.cells import column_name
from cockpit_gaze.telemetry.datagrams import Address, UdpReceiver, Values, mapped_values, udp_address
from cockpit_gaze.telemetry.flight_map import PORT, XPLANE_PORT, FlightMap

# From "Exchanging Data with X-Plane": the rate, our index and the dataref; and in a reply, pairs of index and value.
RREF, RREF_REQUEST, RREF_VALUE, RREF_HEADER_BYTES = b"RREF", struct.Struct("<4sxii400s"), struct.Struct("<if"), 5
RESUBSCRIBE_S = 2.0

# The properties under /gaze, in the order of the line that FlightGear gets. Most are named after track's columns.
GAZE_PROPERTIES = {
    "valid": "bool", "status": "string", "area": "string", "areas": "string", "frame": "int", "screen": "int",
    "x_px": "double", "y_px": "double", "gaze_yaw_deg": "double", "gaze_pitch_deg": "double",
    "uncertainty_deg": "double", "head_yaw_deg": "double", "head_pitch_deg": "double", "head_roll_deg": "double",
}  # fmt: skip
_ABSENT = {"bool": 0, "int": 0, "string": "", "double": math.nan}


def open_receiver(flight_map: FlightMap, allow_unencrypted: bool = False) -> UdpReceiver:
    origin = "the flight data's address"
    if flight_map.simulator == "xplane":
        return XPlaneReceiver(
            udp_address(origin, flight_map.address or str(XPLANE_PORT), allow_unencrypted), flight_map
        )
    address = udp_address(origin, flight_map.address or str(PORT), allow_unencrypted, listening=True)
    return UdpReceiver(address, flight_map.values_in)


class XPlaneReceiver(UdpReceiver):
    """Asks again for whatever does not come, since X-Plane forgets its subscribers when it restarts."""

    def __init__(self, xplane: Address, flight_map: FlightMap) -> None:
        super().__init__((LOOPBACK if xplane[0].startswith("127.") else "0.0.0.0", 0), self._reply_values)
        self._xplane, self._map, self.address = xplane, flight_map, "{}:{}".format(*xplane)
        self._datarefs = dict(enumerate(flight_map.paths))
        self._answered, self._asked_s = set[int](), -math.inf

    def receive(self) -> tuple[int, Values | None]:
        if time.monotonic() - self._asked_s > RESUBSCRIBE_S:
            self._request(self._datarefs.keys() - self._answered, self._map.rate_hz)
            self._answered, self._asked_s = set(), time.monotonic()
        return super().receive()

    def close(self) -> None:
        self._request(self._datarefs, 0)
        super().close()

    def _request(self, indices: Iterable[int], rate_hz: int) -> None:
        for index in sorted(indices):
            with suppress(OSError):  # X-Plane may not be there yet
                self._socket.sendto(
                    RREF_REQUEST.pack(RREF, rate_hz, index, self._datarefs[index].encode()), self._xplane
                )

    def _values(self, datagram: bytes, sender: str) -> Values:
        # Only the host is compared, as X-Plane need not answer from the port that it listens on.
        if sender != self._xplane[0] and not sender.startswith("127."):
            raise ValueError(f"it comes from {sender}, and not from X-Plane")
        return super()._values(datagram, sender)

    def _reply_values(self, datagram: bytes) -> Values:
        if not datagram.startswith(RREF):
            raise ValueError("it is not a reply to RREF")
        replies = dict(RREF_VALUE.iter_unpack(datagram[RREF_HEADER_BYTES:]))
        self._answered |= (known := replies.keys() & self._datarefs.keys())
        # The shortest text that gives the same 32-bit float, so that 0.1 stays 0.1 and a longitude loses no digit.
        texts = {column_name(self._datarefs[index]): str(np.float32(replies[index])) for index in known}
        return mapped_values(texts, self._map.sources)


def flightgear_protocol(flight_map: FlightMap) -> str:
    """The XML of a generic protocol: the map's properties go out as one JSON object, and the gaze comes in as a line.

    Properties go out as text, so that one that does not exist is empty. As a number, it would be zero.
    """
    if flight_map.simulator != "flightgear":
        raise GazeError(f"the map is for {flight_map.simulator}, but a protocol file is only for FlightGear")
    root = ElementTree.Element("PropertyList")
    root.append(ElementTree.Comment(" Written by cockpit-gaze flightgear. "))
    generic, paths = ElementTree.SubElement(root, "generic"), flight_map.paths
    output = _element(generic, "output", line_separator="newline", var_separator=",")
    for path in paths:
        member = "{" * (path == paths[0]) + f'"{path}":"%s"' + "}" * (path == paths[-1])
        _element(output, "chunk", node=path, type="string", format=member)
    gaze = _element(generic, "input", line_separator="newline", var_separator="tab")
    for name, kind in GAZE_PROPERTIES.items():
        _element(gaze, "chunk", node="/gaze/" + name.removeprefix("gaze_").replace("_", "-"), type=kind)
    ElementTree.indent(root)
    return f'<?xml version="1.0"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _element(parent: ElementTree.Element, tag: str, **children: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag)
    for name, text in children.items():
        ElementTree.SubElement(element, name).text = text
    return element


def flightgear_line(row: Mapping[str, Any]) -> bytes:
    """A row of track's columns, as the protocol's input. FlightGear cannot parse JSON there."""
    values = {**row, "valid": int(row["status"] == "ok"), "area": (row.get("areas") or "").partition(LIST_SEPARATOR)[0]}
    cells = (_ABSENT[kind] if values.get(name) is None else values[name] for name, kind in GAZE_PROPERTIES.items())
    return ("\t".join(" ".join(str(cell).split()) for cell in cells) + "\n").encode()
