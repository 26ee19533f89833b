"""Hokuyo's SCIP 2.0 protocol, and a driver that streams scans from a URG-04LX."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.clients.wheelchair.devices.port import SerialPort
from cockpit_gaze.clients.wheelchair.state import LaserScan, now_s
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array

MAX_REPLY_BYTES = 16_000
SCANNING = b"99"

REPLY_S = 2.0
ERROR_CODES = 20  # values below this are no distances
CLOCK_WRAP_MS = 2**24
DRIFT = 1e-3  # the most that the scanner's clock may lose on ours


@dataclass(frozen=True)
class ScipReply:
    echo: bytes
    status: bytes
    lines: tuple[bytes, ...]
    """Without their checksums."""
    intact: bool

    @property
    def parameters(self) -> dict[str, str]:
        """The names and values in a reply to `PP`, `VV` or `II`."""
        pairs = (line.decode("ascii", "replace").removesuffix(";").partition(":") for line in self.lines)
        return {name: value for name, _, value in pairs}

    def scan(self, steps: int) -> tuple[int, Array] | None:
        """The scanner's clock in milliseconds, and each step's millimetres or error code. None unless all is well."""
        if not (self.intact and self.status == SCANNING and self.lines and len(self.lines[0]) == 4):
            return None
        digits = np.frombuffer(b"".join(self.lines), np.uint8).astype(int) - 0x30
        if len(digits) != 4 + 3 * steps or not ((digits >= 0) & (digits < 64)).all():
            return None
        return int(digits[:4] @ (64 ** np.arange(4))[::-1]), digits[4:].reshape(-1, 3) @ [64**2, 64, 1]


class ScipParser:
    def __init__(self) -> None:
        self._unread = b""

    def feed(self, data: bytes) -> list[ScipReply]:
        """The replies that are now whole."""
        *blocks, unread = (self._unread + data).split(b"\n\n")
        self._unread = unread[-MAX_REPLY_BYTES:]
        return [_reply(block.lstrip(b"\n")) for block in blocks]


def _reply(block: bytes) -> ScipReply:
    echo, *lines = block.split(b"\n")
    worded = echo[:2] in (b"PP", b"VV", b"II")  # their checksums leave out the semicolon
    sums = (sum(line[:-1].removesuffix(b";" * worded)) for line in lines)
    intact = bool(lines) and all(line[-1] == total % 64 + 0x30 for line, total in zip(lines, sums, strict=True))
    return ScipReply(echo, lines[0][:2] if lines else b"", tuple(line[:-1] for line in lines[1:]), intact)


class Hokuyo:
    """The scanner's driver. It asks for the geometry, and starts an endless stream of scans."""

    def __init__(self, port: SerialPort) -> None:
        self._port, self._parser = port, ScipParser()
        self._latest: tuple[int, float] | None = None  # a scan's time on the scanner's clock, and on ours
        if not self._ask(b"QT").intact:  # SCIP 1.1, in which it starts, has no checksums
            self._ask(b"SCIP2.0")
        geometry = self._ask(b"PP")
        try:
            first, last, front, per_turn, self._max_mm = (
                int(geometry.parameters[name]) for name in ("AMIN", "AMAX", "AFRT", "ARES", "DMAX")
            )
            if not (geometry.intact and 0 <= first < front < last <= per_turn < 10_000):
                raise ValueError
        except (KeyError, ValueError) as error:
            raise GazeError(f"{port.name} does not state its geometry in SCIP 2.0; update its firmware") from error
        self._bearings_rad = (np.arange(first, last + 1) - front) * math.tau / per_turn
        if (status := self._ask(b"MD%04d%04d01000" % (first, last)).status) != b"00":
            raise GazeError(f"{port.name} refuses to scan, with status {status.decode(errors='replace')}; restart it")

    def read(self) -> list[LaserScan | None]:
        """What comes soon. None stands for a scan that is damaged, faulty, or older than the last."""
        return [self._scan(reply) for reply in self._parser.feed(self._port.read())]

    def _scan(self, reply: ScipReply) -> LaserScan | None:
        if (found := reply.scan(len(self._bearings_rad))) is None:
            return None
        (clock_ms, values), time_s = found, now_s()
        if self._latest:  # a scan that was held up on the way, or is repeated, keeps its age
            if (step_ms := (clock_ms - self._latest[0]) % CLOCK_WRAP_MS) > CLOCK_WRAP_MS / 2:
                return None
            time_s = min(time_s, self._latest[1] + (1 + DRIFT) * step_ms / 1000)
        self._latest = clock_ms, time_s
        measured = (values >= ERROR_CODES) & (values <= self._max_mm)
        return LaserScan(time_s, self._bearings_rad, np.where(measured, values / 1000, np.nan), values == 0)

    def _ask(self, command: bytes) -> ScipReply:
        self._port.write(command + b"\n")
        until_s = now_s() + REPLY_S
        while now_s() < until_s:
            for reply in self._parser.feed(self._port.read()):
                if reply.echo == command:
                    return reply
        raise GazeError(f"{self._port.name} does not answer {command.decode()}; check that it is a Hokuyo URG")


@contextmanager
def open_hokuyo(path: str) -> Iterator[Hokuyo]:
    with SerialPort(path, "laser", baudrate=115200) as port:  # over USB, the rate means nothing
        try:
            yield Hokuyo(port)
        finally:
            with suppress(GazeError):
                port.write(b"QT\n")
