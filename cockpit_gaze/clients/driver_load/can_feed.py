"""Vehicle signals from a live CAN bus. It sends no frame."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

import can

from cockpit_gaze.clients.driver_load.can_decoder import CanDecoder
from cockpit_gaze.clients.driver_load.drive import Series
from cockpit_gaze.clients.driver_load.feeds import POLL_S, Feed, SenderClock, clock_s
from cockpit_gaze.errors import GazeError

# An active adapter acknowledges frames, and at a wrong bit rate it destroys them with error frames.
LISTEN_ONLY: dict[str, dict[str, Any]] = {
    "cantact": {"monitor": True},
    "kvaser": {"driver_mode": False, "single_handle": True},  # DRIVER_MODE_SILENT, which it sets on one handle
    "nixnet": {"listen_only": True},
    "pcan": {"state": can.BusState.PASSIVE},
    "seeedstudio": {"operation_mode": "silent"},
    "slcan": {"listen_only": True},
    "systec": {"state": can.BusState.PASSIVE},
    "vector": {"listen_only": True},
}

log = logging.getLogger(__name__)


class CanFeed(Feed):
    def __init__(self, bus: str, decoder: CanDecoder, bitrate: int | None = None, listen_only: bool = True) -> None:
        """`bus` is python-can's interface and channel, as socketcan:can0."""
        interface, _, channel = bus.partition(":")
        if not channel or interface not in can.VALID_INTERFACES:
            known = ", ".join(sorted(can.VALID_INTERFACES))
            raise GazeError(f"--bus is {bus!r}, but must be INTERFACE:CHANNEL, as socketcan:can0; there are {known}")
        self._name, self._decoder = bus, decoder
        options: dict[str, Any] = {"bitrate": bitrate} if bitrate else {}
        if listen_only:
            options |= LISTEN_ONLY.get(interface, {})
        try:
            self._bus = can.Bus(channel, interface, **options)
        except Exception as error:  # without its maker's driver, a back end raises anything, even a NameError
            raise GazeError(f"{bus}: cannot be opened: {error}; check the adapter and its maker's driver") from error
        super().__init__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._bus.shutdown()

    def notes(self) -> list[str]:
        return [f"{self._name}: {note}" for note in self._decoder.notes()]

    def _receive(self) -> Iterator[can.Message]:
        clock, failing = SenderClock(), False
        while not self._closing.is_set():
            try:
                frame = self._bus.recv(POLL_S)
            except (can.CanError, OSError) as error:
                if not failing:
                    log.warning("%s: %s; trying on", self._name, error)
                failing = not self._closing.wait(POLL_S)
                continue
            if frame is not None:
                frame.timestamp, failing = clock.ours(frame.timestamp or clock_s(), clock_s()), False
                yield frame

    def _signals(self, items: list[can.Message]) -> list[Mapping[str, Series]]:
        return [*self._decoder.decode_messages(items)]
