"""Threads that hand on what the tracker, the laser and the chair report. The first fault in any ends them all."""

import math
import threading
from collections.abc import Callable, Iterator
from typing import Protocol, Self

from cockpit_gaze.api import Cause
from cockpit_gaze.clients import AngleSample, GazeClient, ServiceStatus
from cockpit_gaze.clients.wheelchair.motion import Velocity
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import Look, Scan, Wheels, now_s
from cockpit_gaze.errors import GazeError

JOIN_S = 0.2
STATUS_EVERY_S = 1.0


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


def checked_status(client: GazeClient, live_only: bool) -> ServiceStatus:
    """`live_only` is for a real rider, whose own gaze it must be."""
    if (status := client.status()).playback and live_only:
        raise GazeError(
            f"{client.address}: plays a recording, a video file or an emulated camera, which is not the rider's gaze;"
            " serve the chair's own camera"
        )
    # The tracker then goes on without the profile, so the rider's stop look would no longer read as they showed it.
    if live_only and (warning := next((each for each in status.warnings if each.cause == Cause.WRONG_PROFILE), None)):
        raise GazeError(f"{client.address}: {warning.text}")
    return status


def looks_from(client: GazeClient, live_only: bool, look_of: Callable[[AngleSample], Look] = Look.of) -> Iterator[Look]:
    """Give it a client that does not reconnect. A lost service is an error, and so is a change of its profile."""
    profile, checked_s = checked_status(client, live_only).profile, -math.inf
    for sample in client.angles():
        if now_s() - checked_s >= STATUS_EVERY_S:  # a service knows whether its frames are live once it has had one
            if checked_status(client, live_only).profile != profile:
                raise GazeError(f"{client.address}: has changed its profile, so the same look now reads differently")
            checked_s = now_s()
        yield look_of(sample)
    raise GazeError(f"{client.address}: the gaze service has ended its stream")


class Feeds:
    def __init__(self, listener: Listener, base: Base, laser: Laser, looks: Iterator[Look] | None) -> None:
        self._listener, self._base, self._laser, self._looks = listener, base, laser, looks
        self.ended, self._threads = threading.Event(), list[threading.Thread]()
        self._fault: BaseException | None = None

    def __enter__(self) -> Self:
        self.repeat(self._read_wheels, Stop.CHAIR)
        self.repeat(self._read_scans, Stop.SCAN_FAULTY)
        if self._looks:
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
        assert self._looks
        self._listener.see_look(next(self._looks))
