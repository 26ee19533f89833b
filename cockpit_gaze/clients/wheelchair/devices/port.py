"""A serial port whose faults are errors that name it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import serial

from cockpit_gaze.errors import GazeError

READ_TIMEOUT_S = 0.02
WRITE_TIMEOUT_S = 0.2  # by when a WHILL has stopped of itself
MAX_QUEUED_BYTES = 64


class SerialPort(AbstractContextManager["SerialPort"]):
    def __init__(self, path: str, device: str, **line: Any) -> None:
        self.name = f"{path}: the {device}"
        with self._faults("cannot be opened"):
            self._serial = serial.Serial(
                path, timeout=READ_TIMEOUT_S, write_timeout=WRITE_TIMEOUT_S, exclusive=True, **line
            )

    def __exit__(self, *_: object) -> None:
        self._serial.close()

    def read(self) -> bytes:
        """All that has come, after a short wait for the first of it."""
        with self._faults("cannot be read"):
            return self._serial.read(1) + self._serial.read(self._serial.in_waiting)

    def write(self, data: bytes) -> None:
        """What cannot be sent now is thrown away, since a late command is a wrong one."""
        with self._faults("takes no commands"):
            try:
                if self._serial.out_waiting > MAX_QUEUED_BYTES:
                    raise serial.SerialTimeoutException("its line is blocked")
                self._serial.write(data)
            except serial.SerialTimeoutException:
                self._serial.reset_output_buffer()
                raise

    @contextmanager
    def _faults(self, what: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise GazeError(f"{self.name} {what} ({error}); check its port and cable") from error
