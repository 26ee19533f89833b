"""A WHILL and a Hokuyo on ptys, written from their protocols. They share no code with the drivers."""

import cmath
import math
import os
import select
import threading
import time
from contextlib import suppress

import pytest

tty = pytest.importorskip("tty", reason="needs a pty", exc_type=ImportError)
now_s = time.perf_counter


class Device:
    def __init__(self):
        self._master, self.slave = os.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self._master, False)
        self.path, self.received, self.mute, self.reported_s = os.ttyname(self.slave), b"", False, None
        self._over, self._thread = threading.Event(), threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.unplug()
        os.close(self.slave)

    def unplug(self):
        if not self._over.is_set():
            self._over.set()
            self._thread.join()
            os.close(self._master)

    @property
    def idle(self):
        return not select.select([self._master], [], [], 0)[0]

    def write(self, data):
        if not self.mute:
            with suppress(BlockingIOError):
                os.write(self._master, data)

    def _run(self):
        unread, due_s = b"", now_s()
        while not self._over.is_set():
            if select.select([self._master], [], [], max(0, min(due_s - now_s(), 0.02)))[0]:
                data = os.read(self._master, 4096)
                self.received += data
                unread = self.take(unread + data)
            if now_s() >= due_s:
                due_s = now_s() + self.period_s
                self.report()


def whill_frame(payload):
    data, check = [0xAF, len(payload) + 1, *payload], 0
    for byte in data:
        check ^= byte
    return bytes([*data, check])


def whill_state(stick=(0, 0), right_rad=0.0, left_rad=0.0, right_m_s=0.0, left_m_s=0.0, error=0):
    """Both wheels are given as forward. The right one's angle and speed are sent negated."""
    angles = [1000 * math.remainder(angle, math.tau) for angle in (-right_rad, left_rad)]
    words = b"".join(round(each).to_bytes(2, signed=True) for each in (150, *angles, -900 * right_m_s, 900 * left_m_s))
    return whill_frame([1, *bytes(12), stick[0] % 256, stick[1] % 256, 87, *words, 1, 4, error, 0])


class Whill(Device):
    period_s = 0.02

    def __init__(self):
        super().__init__()
        self.sticks = []  # each joystick command that takes the rider's away: its time, front and side
        self.rider_has_joystick, self.takes_profile, self.own_stick, self.error = True, True, (0, 0), 0
        self.profile, self.position_m, self.heading_rad = bytes([60, 32, 96, 20, 24, 64, 35, 56, 72]), 0j, 0.0
        self._on, self._data_set, self._angles_rad, self._moved_s = False, None, [0.0, 0.0], now_s()

    @property
    def stick(self):
        """A command lasts 200 ms."""
        time_s, *stick = self.sticks[-1] if self.sticks else (-math.inf,)
        return tuple(stick) if now_s() - time_s < 0.2 and not self.rider_has_joystick else (0, 0)

    def take(self, data):
        while len(data) >= 2 and len(data) >= data[1] + 2:
            frame, data = data[: data[1] + 2], data[data[1] + 2 :]
            assert frame == whill_frame(frame[2:-1])
            match list(frame[2:-1]):
                case [0, data_set, _, _, _]:
                    self._data_set = data_set
                case [1]:
                    self._data_set = None
                case [2, 1]:
                    self._on, self.rider_has_joystick = True, False  # as a lab has found of a Model CR2
                    self.write(b"\xaf\x02\x52\xff")
                case [3, user, *axes]:
                    self.rider_has_joystick = bool(user)
                    self.sticks += [] if user else [(now_s(), *((axis + 128) % 256 - 128 for axis in axes))]
                case [4, 4, *limits] if self.takes_profile:
                    self.profile = bytes(limits)
        return data

    def report(self):
        (front, side), step_s, self._moved_s = self.stick, now_s() - self._moved_s, now_s()
        speed_m_s, apart_m_s = front * self.profile[0] / 3600, side * self.profile[6] / 3600
        speeds_m_s = speed_m_s - apart_m_s / 2, speed_m_s + apart_m_s / 2
        self._angles_rad = [a + v * step_s / 0.1325 for a, v in zip(self._angles_rad, speeds_m_s, strict=True)]
        self.heading_rad -= apart_m_s / 0.496 * step_s
        self.position_m += cmath.rect(speed_m_s * step_s, self.heading_rad)
        if self._on and self._data_set == 0:
            self.write(whill_frame([0, 4, *self.profile]))
        elif self._on and self._data_set == 1 and not self.mute:
            self.reported_s = now_s()
            self.write(whill_state(self.own_stick, *self._angles_rad, *speeds_m_s, self.error))


def summed(line):
    return line + bytes([(sum(line) & 0x3F) + 0x30]) + b"\n"


def encoded(value, characters):
    return bytes((value >> 6 * shift & 0x3F) + 0x30 for shift in reversed(range(characters)))


def scan_reply(values, clock_ms=0, echo=b"MD0044072501000"):
    data = b"".join(encoded(value, 3) for value in values)
    lines = [b"99", encoded(clock_ms, 4), *(data[n : n + 64] for n in range(0, len(data), 64))]
    return echo + b"\n" + b"".join(map(summed, lines)) + b"\n"


class Hokuyo(Device):
    """It starts in SCIP 1.1, as a new one does."""

    period_s = 0.1
    PARAMETERS = b"MODL:URG-04LX", b"DMIN:20", b"DMAX:5600", b"ARES:1024", b"AMIN:44", b"AMAX:725", b"AFRT:384"

    def __init__(self):
        super().__init__()
        self.values, self.spoil, self.scanning, self.scip2 = lambda: [3000] * 682, lambda reply: reply, None, False

    def take(self, data):
        *commands, data = data.split(b"\n")
        for command in commands:
            body = summed(b"00")
            if not self.scip2:
                self.scip2, body = command == b"SCIP2.0", b"0\n" if command == b"SCIP2.0" else b"E\n"
            elif command == b"PP":
                body += b"".join(line + b";" + summed(line)[-2:] for line in self.PARAMETERS)
            elif command in (b"QT", b"MD0044072501000"):
                self.scanning = None if command == b"QT" else command
            else:
                body = summed(b"0E")
            self.write(command + b"\n" + body + b"\n")
        return data

    def report(self):
        if self.scanning and not self.mute:
            reply = self.spoil(scan_reply(self.values(), round(1000 * now_s()) % 2**24))
            self.reported_s = now_s()
            self.write(reply)
