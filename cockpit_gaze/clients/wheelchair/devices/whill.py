"""Drives a WHILL Model CR through its joystick command, which obeys the speed profile as its velocity one does not."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.devices import whill_frames as frames
from cockpit_gaze.clients.wheelchair.devices.port import Port
from cockpit_gaze.clients.wheelchair.intention.labels import Intention, label_of
from cockpit_gaze.clients.wheelchair.motion import RELEASED, STILL, Pose, Stick, Velocity, wrapped
from cockpit_gaze.clients.wheelchair.senses import Wheels, now_s
from cockpit_gaze.errors import GazeError

BETWEEN_COMMANDS_S = 0.002
BYTE_S = 11 / 38400
STATE_EVERY_MS = 20
TRIES, REPLY_S = 20, 0.1
LET_GO_S, HAND_BACK_S, HAND_BACKS = 5.0, 2.0, 3  # the chair does not acknowledge one
SLOWEST = 8  # the least top speed that a profile may have, in 0.1 km/h
GENTLE, FIRM = 24, 160  # the profile's acceleration and deceleration, in units that the protocol does not give


class Whill:
    """One thread may `read` while another `send`s."""

    simulated = False

    def __init__(self, port: Port, chair: Chair) -> None:
        self._port, self._chair, self._parser = port, chair, frames.Parser()
        self._state: frames.State | None = None
        self._odometry, self._free_s, self._taken = Pose(), 0.0, False
        self._moved_s = -math.inf
        # In a turn, the profile's speed is taken to be the difference between the wheels.
        wanted_m_s = chair.max_speed_m_s, chair.max_turn_rad_s * chair.track_m
        self._top_speed, self._top_turn = (
            min(max(SLOWEST, round(36 * each)), top) for each, top in zip(wanted_m_s, (60, 35), strict=True)
        )

    def read(self) -> Wheels | None:
        """The newest state, if one comes soon, with any error of those that came with it."""
        payloads = self._parser.feed(self._port.read())
        states = [self._wheels(frames.State.of(each)) for each in payloads if each[0] == frames.STATE_SET]
        return replace(states[-1], healthy=all(each.healthy for each in states)) if states else None

    def send(self, velocity: Velocity) -> None:
        front, right = (
            36 * velocity.speed_m_s / self._top_speed,
            -36 * velocity.left_rad_s * self._chair.track_m / self._top_turn,
        )
        self._taken = True
        if velocity != STILL:
            self._moved_s = now_s()
        self._write(frames.joystick(Stick(front, right)))

    def start(self, driving: bool) -> None:
        """A chair may ignore its own joystick after the power-on command, so that is handed back."""
        self._ask(frames.POWER_ON, bytes([frames.POWERED]))
        if driving:
            limits = bytes(
                [self._top_speed, GENTLE, FIRM, SLOWEST, GENTLE, FIRM // 2, self._top_turn, 2 * GENTLE, FIRM]
            )
            self._write(frames.speed_profile(limits))
            self._ask(
                frames.start_data(frames.PROFILE_SET, STATE_EVERY_MS),
                bytes([frames.PROFILE_SET, frames.SERIAL_MODE]) + limits,
                "does not take the slow speed profile",
            )
        self._ask(frames.start_data(frames.STATE_SET, STATE_EVERY_MS), bytes([frames.STATE_SET]))
        self._hand_back()

    def finish(self) -> None:
        """Holds the chair still until it has braked and the rider has let go, and then gives them the joystick."""
        try:
            with suppress(GazeError):
                self._hold()
        finally:
            self._hand_back(frames.STOP_DATA)

    def _hold(self) -> None:
        """A joystick that is handed back while pushed would set off at the chair's own speed, unguarded."""
        braked_s, until_s = self._moved_s + self._chair.max_speed_m_s / self._chair.braking_m_s2, now_s() + LET_GO_S
        while self._taken:
            self._write(frames.joystick(RELEASED))
            self.read()
            let_go = self._state is None or label_of(self._state.stick) is Intention.STOP
            if now_s() >= braked_s and (let_go or now_s() >= until_s):
                return

    def _hand_back(self, *then: bytes) -> None:
        until_s = now_s() + HAND_BACK_S
        while True:
            try:
                for frame in (*[frames.HAND_BACK] * HAND_BACKS, *then):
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

    def _wheels(self, state: frames.State) -> Wheels:
        chair, before, self._state = self._chair, self._state or state, state
        turns_rad = wrapped(state.left_rad - before.left_rad), wrapped(state.right_rad - before.right_rad)
        left_m, right_m = (chair.wheel_radius_m * each for each in turns_rad)
        self._odometry = self._odometry.rolled(left_m, right_m, chair.track_m)
        velocity = Velocity((state.left_m_s + state.right_m_s) / 2, (state.right_m_s - state.left_m_s) / chair.track_m)
        return Wheels(now_s(), self._odometry, velocity, state.stick, healthy=state.powered and not state.error)


@contextmanager
def open_whill(path: str, chair: Chair, driving: bool = True) -> Iterator[Whill]:
    with Port(path, "chair", baudrate=38400, stopbits=2) as port:
        whill = Whill(port, chair)
        try:
            whill.start(driving)
            yield whill
        finally:
            whill.finish()
