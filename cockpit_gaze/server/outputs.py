"""The outputs beside gRPC: Lab Streaming Layer, and datagrams for any program, for FlightGear and for opentrack."""

import logging
import math
import socket
import struct
from collections.abc import Iterable

from pydantic_core import to_json

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import row_of
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig
from cockpit_gaze.telemetry.datagrams import udp_address
from cockpit_gaze.telemetry.simulators import flightgear_line

NAME = "cockpit-gaze"
WORLD, IMAGE, HEAD = "world-space", "image-space", "object-space"
# By the table's column: type, unit and coordinate system. The types are XDF's, where it has one.
CHANNELS = {
    "screen": ("Screen", "number", IMAGE),
    "x_px": ("ScreenX", "pixels", IMAGE),
    "y_px": ("ScreenY", "pixels", IMAGE),
    "gaze_yaw_deg": ("Yaw", "degrees", WORLD),
    "gaze_pitch_deg": ("Pitch", "degrees", WORLD),
    "uncertainty_deg": ("Uncertainty", "degrees", WORLD),
    "eye_x_mm": ("PositionX", "mm", WORLD),
    "eye_y_mm": ("PositionY", "mm", WORLD),
    "eye_z_mm": ("PositionZ", "mm", WORLD),
    "head_yaw_deg": ("HeadYaw", "degrees", WORLD),
    "head_pitch_deg": ("HeadPitch", "degrees", WORLD),
    "head_roll_deg": ("HeadRoll", "degrees", WORLD),
    "eye_in_head_yaw_deg": ("Yaw", "degrees", HEAD),
    "eye_in_head_pitch_deg": ("Pitch", "degrees", HEAD),
    "eye_opening_mm": ("Opening", "mm", HEAD),
    "pupil_diameter_mm": ("Diameter", "mm", HEAD),
    "status": ("Status", "number", HEAD),
    "frame": ("FrameNumber", "number", IMAGE),
}
POSE = struct.Struct("<6d")

log = logging.getLogger(__name__)


class LslOutput:
    """Samples and markers, as two streams."""

    def __init__(self, rig: Rig, allow_unencrypted: bool = False) -> None:
        if not allow_unencrypted:
            raise GazeError(
                "LSL offers gaze to the whole network, without TLS or a token; pass --allow-unencrypted with --lsl"
            )
        try:
            import pylsl
        except (ImportError, RuntimeError) as error:  # the second is for a missing liblsl
            raise GazeError(f'--lsl needs cockpit-gaze\'s "lsl" extra: {str(error).splitlines()[0]}') from error

        name = f"{NAME}-{rig.only_seat}" if rig.only_seat else NAME
        # An inlet finds a restarted server again by this.
        source = f"{name}-{socket.gethostname()}-{rig.layout}"
        gaze = pylsl.StreamInfo(name, "Gaze", len(CHANNELS), rig.frame_rate_hz, pylsl.cf_double64, source)
        channels = gaze.desc().append_child("channels")
        for label, described in CHANNELS.items():
            channel = channels.append_child("channel")
            keys = ("label", "eye", "type", "unit", "coordinate_system")
            for key, value in zip(keys, (label, "both", *described), strict=True):
                channel.append_child_value(key, value)
        marks = pylsl.StreamInfo(f"{name}-markers", "Markers", 1, pylsl.IRREGULAR_RATE, "string", f"{source}-markers")
        self._gaze, self._markers, self._clock = pylsl.StreamOutlet(gaze), pylsl.StreamOutlet(marks), pylsl.local_clock

    def send_sample(self, sample: pb.Sample) -> None:
        row = row_of(sample) | {"status": sample.status}
        values = [math.nan if row[label] is None else row[label] for label in CHANNELS]
        self._gaze.push_sample(values, self._lsl_time_s(sample.time_ns))

    def send_marker(self, marker: pb.Marker) -> None:
        self._markers.push_sample([marker.text], self._lsl_time_s(marker.time_ns))

    def _lsl_time_s(self, time_ns: int) -> float:
        # A thread can be paused between reading the two clocks, so the tightest of a few readings counts.
        readings = [(now_ns(), float(self._clock()), now_ns()) for _ in range(3)]
        before_ns, lsl_s, after_ns = min(readings, key=lambda reading: reading[2] - reading[0])
        return lsl_s + (time_ns - (before_ns + after_ns) // 2) / 1e9


class DatagramOutput:
    """Sends without waiting, whether or not anything listens."""

    def __init__(self, option: str, address: str, allow_unencrypted: bool) -> None:
        self._option, self._destination = option, udp_address(f"--{option}", address, allow_unencrypted)
        self._socket, self._warned = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), False
        self._socket.setblocking(False)

    def send_marker(self, marker: pb.Marker) -> None:
        """Every datagram is a sample."""

    def close(self) -> None:
        self._socket.close()

    def _send(self, datagram: bytes) -> None:
        try:
            self._socket.sendto(datagram, self._destination)
        except OSError as error:
            if not self._warned:
                event = {"event": f"{self._option}_failed"}
                log.warning("the address of --%s cannot be reached: %s", self._option, error.strerror, extra=event)
            self._warned = True


class JsonOutput(DatagramOutput):
    """One JSON object for each sample, with the columns of `track`. What was not measured is null."""

    def __init__(self, address: str, allow_unencrypted: bool = False) -> None:
        super().__init__("udp", address, allow_unencrypted)

    def send_sample(self, sample: pb.Sample) -> None:
        self._send(to_json(row_of(sample) | {"time_s": sample.time_ns / 1e9}, inf_nan_mode="null") + b"\n")


class FlightGearOutput(DatagramOutput):
    """The input of the protocol that `cockpit-gaze flightgear` writes."""

    def __init__(self, address: str, allow_unencrypted: bool = False) -> None:
        super().__init__("flightgear", address, allow_unencrypted)

    def send_sample(self, sample: pb.Sample) -> None:
        self._send(flightgear_line(row_of(sample)))

    def close(self) -> None:
        self._send(flightgear_line({"status": "stopped"}))  # or its properties would keep the last gaze
        super().close()


class OpentrackOutput(DatagramOutput):
    """The head's pose, for opentrack's input "UDP over network"."""

    def __init__(
        self, address: str, allow_unencrypted: bool = False, eye_point_mm: Iterable[float] = (0, 0, 0)
    ) -> None:
        super().__init__("opentrack", address, allow_unencrypted)
        self._eye_point_mm = tuple(eye_point_mm)

    def send_sample(self, sample: pb.Sample) -> None:
        if not sample.HasField("head"):
            return  # a datagram has no way to say so
        eye, head = sample.eye_position, sample.head
        x, y, z = (own - origin for own, origin in zip((eye.x_mm, eye.y_mm, eye.z_mm), self._eye_point_mm, strict=True))
        # opentrack counts in centimetres, and its x and its roll are positive to the left.
        self._send(POSE.pack(-x / 10, y / 10, z / 10, head.yaw_deg, head.pitch_deg, -head.roll_deg))
