"""The WHILL Model CR's serial protocol, revision 10, and its driver.

The driver uses the joystick command, which obeys the speed profile as the velocity command does not.
"""

import math
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import xor
from typing import Self

from cockpit_gaze.clients.wheelchair.chair import RELEASED, STILL, Chair, Joystick, Pose, Velocity, clamped, wrapped
from cockpit_gaze.clients.wheelchair.devices.port import SerialPort
from cockpit_gaze.clients.wheelchair.intention.model import Intention, label_of
from cockpit_gaze.clients.wheelchair.state import WheelState, now_s
from cockpit_gaze.errors import GazeError

SIGN = 0xAF
SERIAL_MODE = 4
PROFILE_SET, STATE_SET, POWERED = 0, 1, 0x52
PAYLOAD_BYTES = {PROFILE_SET: 11, STATE_SET: 30, POWERED: 1}
_STATE = struct.Struct(">13xbb3xhhhhBxBx")
_SPEED_M_S = 0.004 / 3.6

BETWEEN_COMMANDS_S = 0.002
BYTE_S = 11 / 38400
STATE_EVERY_MS = 20
TRIES, REPLY_S = 20, 0.1
LET_GO_S, HAND_BACK_S, HAND_BACKS = 5.0, 2.0, 3  # the chair does not acknowledge one
SLOWEST = 8  # the least top speed that a profile may have, in 0.1 km/h
GENTLE, FIRM = 24, 160  # the profile's acceleration and deceleration, in units that the protocol does not give


def framed(payload: bytes) -> bytes:
    body = bytes([SIGN, len(payload) + 1]) + payload
    return body + bytes([reduce(xor, body)])


POWER_ON, STOP_DATA, HAND_BACK = framed(b"\x02\x01"), framed(b"\x01"), framed(b"\x03\x01\x00\x00")


def start_data(data_set: int, interval_ms: int) -> bytes:
    return framed(struct.pack(">BBHB", 0, data_set, interval_ms, SERIAL_MODE))


def joystick(stick: Joystick) -> bytes:
    """The joystick command, which disables the rider's own joystick. A value that is not finite gives a stop."""
    axes = (stick.front, stick.right) if math.isfinite(stick.front + stick.right) else (0, 0)
    return framed(struct.pack("BBbb", 3, 0, *(round(100 * clamped(axis, 1)) for axis in axes)))


def speed_profile(limits: bytes) -> bytes:
    """Top speed in 0.1 km/h, acceleration and deceleration: forward, then in reverse, then in turning."""
    return framed(bytes([4, SERIAL_MODE]) + limits)


@dataclass(frozen=True)
class WhillState:
    """Both wheels count forward as positive; on the wire, the right one's angle and speed are negated."""

    stick: Joystick
    left_rad: float
    right_rad: float
    left_m_s: float
    right_m_s: float
    powered: bool
    error: int

    @classmethod
    def of(cls, payload: bytes) -> Self:
        front, side, right, left, right_speed, left_speed, power, error = _STATE.unpack(payload)
        stick = Joystick(clamped(front / 100, 1), clamped(side / 100, 1))
        speeds_m_s = left_speed * _SPEED_M_S, -right_speed * _SPEED_M_S
        return cls(stick, left / 1000, -right / 1000, *speeds_m_s, power == 1, error)


class WhillParser:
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


class Whill:
    """The chair's driver. One thread may `read` while another `send`s."""

    simulated = False

    def __init__(self, port: SerialPort, chair: Chair) -> None:
        self._port, self._chair, self._parser = port, chair, WhillParser()
        self._state: WhillState | None = None
        self._odometry, self._free_s, self._taken = Pose(), 0.0, False
        self._moved_s = -math.inf
        # In a turn, the profile's speed is taken to be the difference between the wheels.
        wanted_m_s = chair.max_speed_m_s, chair.max_turn_rad_s * chair.track_m
        self._top_speed, self._top_turn = (
            min(max(SLOWEST, round(36 * each)), top) for each, top in zip(wanted_m_s, (60, 35), strict=True)
        )

    def read(self) -> WheelState | None:
        """The newest state, if one comes soon, with any error of those that came with it."""
        payloads = self._parser.feed(self._port.read())
        states = [self._wheels(WhillState.of(each)) for each in payloads if each[0] == STATE_SET]
        return replace(states[-1], healthy=all(each.healthy for each in states)) if states else None

    def send(self, velocity: Velocity) -> None:
        front, right = (
            36 * velocity.speed_m_s / self._top_speed,
            -36 * velocity.left_rad_s * self._chair.track_m / self._top_turn,
        )
        self._taken = True
        if velocity != STILL:
            self._moved_s = now_s()
        self._write(joystick(Joystick(front, right)))

    def start(self, driving: bool) -> None:
        """A chair may ignore its own joystick after the power-on command, so that is handed back."""
        self._ask(POWER_ON, bytes([POWERED]))
        if driving:
            limits = bytes(
                [self._top_speed, GENTLE, FIRM, SLOWEST, GENTLE, FIRM // 2, self._top_turn, 2 * GENTLE, FIRM]
            )
            self._write(speed_profile(limits))
            self._ask(
                start_data(PROFILE_SET, STATE_EVERY_MS),
                bytes([PROFILE_SET, SERIAL_MODE]) + limits,
                "does not take the slow speed profile",
            )
        self._ask(start_data(STATE_SET, STATE_EVERY_MS), bytes([STATE_SET]))
        self._hand_back()

    def finish(self) -> None:
        """Holds the chair still until it has braked and the rider has let go, and then gives them the joystick."""
        try:
            with suppress(GazeError):
                self._hold()
        finally:
            self._hand_back(STOP_DATA)

    def _hold(self) -> None:
        """A joystick that is handed back while pushed would set off at the chair's own speed, unguarded."""
        braked_s, until_s = self._moved_s + self._chair.max_speed_m_s / self._chair.braking_m_s2, now_s() + LET_GO_S
        while self._taken:
            self._write(joystick(RELEASED))
            self.read()
            let_go = self._state is None or label_of(self._state.stick) is Intention.STOP
            if now_s() >= braked_s and (let_go or now_s() >= until_s):
                return

    def _hand_back(self, *then: bytes) -> None:
        until_s = now_s() + HAND_BACK_S
        while True:
            try:
                for frame in (*[HAND_BACK] * HAND_BACKS, *then):
                    self._write(frame)
                return
            except GazeError as error:
                if not self._taken:
                    return
                if now_s() >= until_s:
                    raise GazeError(f"{error}; its joystick may still be locked, so switch it off and on") from error
                time.sleep(REPLY_S)

    def _write(self, frame: bytes) -> None:
        time.sleep(max(0.0, min(self._free_s - now_s(), 0.01)))
        self._port.write(frame)
        self._free_s = now_s() + len(frame) * BYTE_S + BETWEEN_COMMANDS_S

    def _ask(self, frame: bytes, reply: bytes, fault: str = "does not answer") -> None:
        for _ in range(TRIES):
            self._write(frame)
            until_s = now_s() + REPLY_S
            while now_s() < until_s:
                if any(payload.startswith(reply) for payload in self._parser.feed(self._port.read())):
                    return
        raise GazeError(f"{self._port.name} {fault}; check that it is a WHILL Model CR, with its battery in")

    def _wheels(self, state: WhillState) -> WheelState:
        chair, before, self._state = self._chair, self._state or state, state
        turns_rad = wrapped(state.left_rad - before.left_rad), wrapped(state.right_rad - before.right_rad)
        left_m, right_m = (chair.wheel_radius_m * each for each in turns_rad)
        self._odometry = self._odometry.integrated(left_m, right_m, chair.track_m)
        velocity = Velocity((state.left_m_s + state.right_m_s) / 2, (state.right_m_s - state.left_m_s) / chair.track_m)
        return WheelState(now_s(), self._odometry, velocity, state.stick, healthy=state.powered and not state.error)


@contextmanager
def open_whill(path: str, chair: Chair, driving: bool = True) -> Iterator[Whill]:
    with SerialPort(path, "chair", baudrate=38400, stopbits=2) as port:
        whill = Whill(port, chair)
        try:
            whill.start(driving)
            yield whill
        finally:
            whill.finish()
