"""Threads that hand on what the tracker, the laser and the chair report. The first fault in any ends them all."""

import threading
from collections.abc import Callable
from typing import Protocol, Self

from cockpit_gaze.clients import GazeClient
from cockpit_gaze.clients.wheelchair.motion import Velocity
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import Look, Scan, Wheels
from cockpit_gaze.errors import GazeError

JOIN_S = 0.2


class Base(Protocol):
    """The chair itself."""

    simulated: bool

    def read(self) -> Wheels | None: ...

    def send(self, velocity: Velocity) -> None: ...


class Laser(Protocol):
    def read(self) -> list[Scan | None]: ...


class Listener(Protocol):
    def see_look(self, look: Look) -> None: ...

    def see_scan(self, scan: Scan | None) -> None: ...

    def see_wheels(self, wheels: Wheels) -> None: ...

    def fail(self, stop: Stop) -> None: ...


class Feeds:
    """Give it a client that does not reconnect: a lost service ends the drive."""

    def __init__(self, listener: Listener, base: Base, laser: Laser, client: GazeClient | None) -> None:
        self._listener, self._base, self._laser, self._client = listener, base, laser, client
        self.ended, self._threads = threading.Event(), list[threading.Thread]()
        self._fault: BaseException | None = None

    def __enter__(self) -> Self:
        self.repeat(self._read_wheels, Stop.CHAIR)
        self.repeat(self._read_scans, Stop.SCAN_FAULTY)
        if self._client:
            self.repeat(self._read_gaze, Stop.SERVER_LOST)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        fault = self._fault
        self.ended.set()
        for thread in self._threads:
            thread.join(JOIN_S)
        if fault and kind is None:
            raise fault

    def repeat(self, step: Callable[[], None], stop: Stop) -> None:
        """On a thread of its own. `stop` is what the listener is told if the step raises."""

        def run() -> None:
            try:
                while not self.ended.is_set():
                    step()
            except BaseException as error:
                self._listener.fail(stop)
                self._fault = self._fault or error
                self.ended.set()

        self._threads.append(threading.Thread(target=run, name=f"wheelchair {stop.name.lower()}", daemon=True))
        self._threads[-1].start()

    def _read_wheels(self) -> None:
        if wheels := self._base.read():
            self._listener.see_wheels(wheels)

    def _read_scans(self) -> None:
        for scan in self._laser.read():
            self._listener.see_scan(scan)

    def _read_gaze(self) -> None:
        assert self._client
        for sample in self._client.angles():
            if self.ended.is_set():
                return
            self._listener.see_look(Look.of(sample))
        raise GazeError(f"{self._client.address}: the gaze service has ended its stream")
