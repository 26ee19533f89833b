"""Streams scans from a Hokuyo URG-04LX."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from cockpit_gaze.clients.wheelchair.devices import scip
from cockpit_gaze.clients.wheelchair.devices.port import Port
from cockpit_gaze.clients.wheelchair.senses import Scan, now_s
from cockpit_gaze.errors import GazeError

REPLY_S = 2.0
ERROR_CODES = 20  # values below this are no distances
CLOCK_WRAP_MS = 2**24
DRIFT = 1e-3  # the most that the scanner's clock may lose on ours


class Hokuyo:
    def __init__(self, port: Port) -> None:
        self._port, self._parser = port, scip.Parser()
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

    def read(self) -> list[Scan | None]:
        """What comes soon. None stands for a scan that is damaged, faulty, or older than the last."""
        return [self._scan(reply) for reply in self._parser.feed(self._port.read())]

    def _scan(self, reply: scip.Reply) -> Scan | None:
        if (found := reply.scan(len(self._bearings_rad))) is None:
            return None
        (clock_ms, values), time_s = found, now_s()
        if self._latest:  # a scan that was held up on the way, or is repeated, keeps its age
            if (step_ms := (clock_ms - self._latest[0]) % CLOCK_WRAP_MS) > CLOCK_WRAP_MS / 2:
                return None
            time_s = min(time_s, self._latest[1] + (1 + DRIFT) * step_ms / 1000)
        self._latest = clock_ms, time_s
        measured = (values >= ERROR_CODES) & (values <= self._max_mm)
        return Scan(time_s, self._bearings_rad, np.where(measured, values / 1000, np.nan), values == 0)

    def _ask(self, command: bytes) -> scip.Reply:
        self._port.write(command + b"\n")
        until_s = now_s() + REPLY_S
        while now_s() < until_s:
            for reply in self._parser.feed(self._port.read()):
                if reply.echo == command:
                    return reply
        raise GazeError(f"{self._port.name} does not answer {command.decode()}; check that it is a Hokuyo URG")


@contextmanager
def open_hokuyo(path: str) -> Iterator[Hokuyo]:
    with Port(path, "laser", baudrate=115200) as port:  # over USB, the rate means nothing
        try:
            yield Hokuyo(port)
        finally:
            with suppress(GazeError):
                port.write(b"QT\n")
