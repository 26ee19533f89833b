"""Finds Basler cameras, and turns pylon's errors into ours."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from cockpit_gaze.capture.device import CameraError
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.source import Transport

try:
    from pypylon import genicam, pylon
except ImportError as error:
    raise GazeError('Basler cameras need pypylon; install cockpit-gaze with its "basler" extra') from error

__all__ = ["connected", "explained", "genicam", "pylon", "transport_layer"]

TRANSPORTS = {"usb": "BaslerUsb", "gige": "BaslerGigE", "emulator": "BaslerCamEmu"}
IN_USE = re.compile("controlled by another application|exclusively opened|0xE1018006", re.IGNORECASE)
BUSY = (
    "is in use by another program; close pylon Viewer or the other tracker."
    " After a crash, a GigE camera stays taken until its heartbeat times out"
)
_searching = threading.Lock()


def transport_layer(transport: Transport) -> Any:
    """Asking one transport alone keeps GigE's discovery broadcast off the networks of labs that use USB."""
    if _first_user() != os.getpid():
        raise GazeError('pylon does not survive a fork; start this process with multiprocessing\'s "spawn" method')
    with _searching:
        return pylon.TlFactory.GetInstance().CreateTl(TRANSPORTS[transport])


def connected(layer: Any) -> dict[str, Any]:
    """pylon's description of each camera, by serial number."""
    with _searching:
        return {info.GetSerialNumber(): info for info in layer.EnumerateDevices()} if layer else {}


@contextmanager
def explained(label: str, doing: str = "") -> Iterator[None]:
    try:
        yield
    except genicam.GenericException as error:
        if IN_USE.search(str(error)):
            raise CameraError(label, "busy", BUSY) from error
        cause = re.sub(r" : \w+Exception thrown.*", "", " ".join(str(error).split()))  # a place in pylon's source
        raise CameraError(label, "failing", f"{doing}: {cause}" if doing else cause) from error


@cache
def _first_user() -> int:
    return os.getpid()
