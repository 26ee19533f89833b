"""The head's pose as the datagrams of opentrack's "UDP over network" input."""

import ipaddress
import logging
import socket
import struct

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.errors import GazeError

POSE = struct.Struct("<6d")

log = logging.getLogger(__name__)


def checked_destination(address: str, allow_unencrypted: bool) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    try:
        own = ipaddress.IPv4Address("127.0.0.1" if host == "localhost" else host)
        if not 0 < int(port) < 65536:
            raise ValueError(port)
    except ValueError:
        raise GazeError(
            f"--opentrack is {address!r}, but must be an IPv4 address and port, as 127.0.0.1:4242"
        ) from None
    if not (own.is_loopback or allow_unencrypted):
        raise GazeError(f"opentrack's UDP would carry the head's pose to {host} in the clear; pass --allow-unencrypted")
    return str(own), int(port)


class OpentrackOutput:
    def __init__(self, address: str, allow_unencrypted: bool = False) -> None:
        self._destination, self._warned = checked_destination(address, allow_unencrypted), False
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def send_sample(self, sample: pb.Sample) -> None:
        if not sample.HasField("head"):
            return  # a datagram has no way to say so
        eye, head = sample.eye_position, sample.head
        # opentrack counts in centimetres, and its x and its roll are positive to the left.
        pose = POSE.pack(-eye.x_mm / 10, eye.y_mm / 10, eye.z_mm / 10, head.yaw_deg, head.pitch_deg, -head.roll_deg)
        try:
            self._socket.sendto(pose, self._destination)
        except OSError as error:
            if not self._warned:
                log.warning("opentrack cannot be reached: %s", error.strerror, extra={"event": "opentrack_failed"})
            self._warned = True

    def send_marker(self, marker: pb.Marker) -> None:
        """opentrack has no use for them."""

    def close(self) -> None:
        self._socket.close()
