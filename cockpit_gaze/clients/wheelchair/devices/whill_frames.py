"""The WHILL Model CR's serial protocol, revision 10. It does no I/O."""

import math
import struct
from dataclasses import dataclass
from functools import reduce
from operator import xor
from typing import Self

from cockpit_gaze.clients.wheelchair.motion import Stick, clamped

SIGN = 0xAF
SERIAL_MODE = 4
PROFILE_SET, STATE_SET, POWERED = 0, 1, 0x52
PAYLOAD_BYTES = {PROFILE_SET: 11, STATE_SET: 30, POWERED: 1}
_STATE = struct.Struct(">13xbb3xhhhhBxBx")
_SPEED_M_S = 0.004 / 3.6


def frame(payload: bytes) -> bytes:
    body = bytes([SIGN, len(payload) + 1]) + payload
    return body + bytes([reduce(xor, body)])


POWER_ON, STOP_DATA, HAND_BACK = frame(b"\x02\x01"), frame(b"\x01"), frame(b"\x03\x01\x00\x00")


def start_data(data_set: int, interval_ms: int) -> bytes:
    return frame(struct.pack(">BBHB", 0, data_set, interval_ms, SERIAL_MODE))


def joystick(stick: Stick) -> bytes:
    """It takes the rider's own joystick away. What is not a number is a stop."""
    axes = (stick.front, stick.right) if math.isfinite(stick.front + stick.right) else (0, 0)
    return frame(struct.pack("BBbb", 3, 0, *(round(100 * clamped(axis, 1)) for axis in axes)))


def speed_profile(limits: bytes) -> bytes:
    """Top speed in 0.1 km/h, acceleration and deceleration: forward, then in reverse, then in turning."""
    return frame(bytes([4, SERIAL_MODE]) + limits)


@dataclass(frozen=True)
class State:
    """Both wheels count forward as positive; on the wire, the right one's angle and speed are negated."""

    stick: Stick
    left_rad: float
    right_rad: float
    left_m_s: float
    right_m_s: float
    powered: bool
    error: int

    @classmethod
    def of(cls, payload: bytes) -> Self:
        front, side, right, left, right_speed, left_speed, power, error = _STATE.unpack(payload)
        stick = Stick(clamped(front / 100, 1), clamped(side / 100, 1))
        speeds_m_s = left_speed * _SPEED_M_S, -right_speed * _SPEED_M_S
        return cls(stick, left / 1000, -right / 1000, *speeds_m_s, power == 1, error)


class Parser:
    """Finds the chair's frames in a stream, whatever lies between them."""

    def __init__(self) -> None:
        self._unread = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The payloads that are now whole."""
        data, payloads, at = self._unread + data, [], 0
        while 0 <= (at := data.find(SIGN, at)) <= len(data) - 3:
            end = at + data[at + 1] + 2
            known = PAYLOAD_BYTES.get(data[at + 2]) == data[at + 1] - 1
            if known and end > len(data):
                break
            if known and reduce(xor, data[at:end]) == 0:
                payloads.append(data[at + 2 : end - 1])
                at = end
            else:
                at += 1
        self._unread = data[at:] if at >= 0 else b""
        return payloads
