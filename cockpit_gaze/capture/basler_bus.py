"""Basler cameras as pylon presents them: finding one, opening it, and reading its features."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from cockpit_gaze.capture.device import CameraError
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import BaslerSource
from cockpit_gaze.rig.camera import Transport

try:
    from pypylon import genicam, pylon
except ImportError as error:
    raise GazeError('Basler cameras need pypylon; install cockpit-gaze with its "basler" extra') from error

__all__ = ["BaslerHandle", "NodeMap", "connected", "explained", "genicam", "pylon", "transport_layer"]

TRANSPORTS = {"usb": "BaslerUsb", "gige": "BaslerGigE", "emulator": "BaslerCamEmu"}
IN_USE = re.compile("controlled by another application|exclusively opened|0xE1018006", re.IGNORECASE)
BUSY = (
    "is in use by another program; close pylon Viewer or the other tracker."
    " After a crash, a GigE camera stays taken until its heartbeat times out"
)
_searching = threading.Lock()
OPENINGS = 100  # then it is made anew, in case it has gone bad without a sign
# SFNC 2 (USB, ace 2) to what other models, mostly the classic GigE ones of SFNC 1, call the same feature.
OTHER_NAMES = {
    "AcquisitionFrameRate": ("AcquisitionFrameRateAbs",),
    "BslResultingAcquisitionFrameRate": ("ResultingFrameRate", "ResultingFrameRateAbs"),
    "ExposureTime": ("ExposureTimeAbs",),
    "Gain": ("GainAbs",),
    "PtpDataSetLatch": ("GevIEEE1588DataSetLatch",),
    "PtpEnable": ("GevIEEE1588",),
    "PtpStatus": ("GevIEEE1588StatusLatched",),
    "TimestampLatch": ("GevTimestampControlLatch",),
    "TimestampLatchValue": ("GevTimestampValue",),
    "UserSetDefault": ("UserSetDefaultSelector",),
}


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


class BaslerHandle:
    """pylon loses memory with each device that it creates, and a camera with no trigger is reopened all night."""

    def __init__(self, source: BaslerSource) -> None:
        self.layer = transport_layer(source.transport)
        self.camera: Any = pylon.InstantCamera()
        self._source, self._openings_left = source, 0

    def open(self, label: str) -> Any:
        """Returns pylon's description of the camera."""
        try:
            found = connected(self.layer)
            if (info := found.get(self._source.serial)) is None:
                cause = f"is not connected by {self._source.transport}; found {', '.join(found) or 'none'}"
                raise CameraError(label, "unplugged", cause)
            if not self._openings_left:
                self.camera.Attach(self.layer.CreateDevice(info))
                self._openings_left = OPENINGS
            self._openings_left -= 1
            self.camera.Open()
        except BaseException:
            self._destroy()
            raise
        return info

    def close(self) -> None:
        try:
            if self._openings_left and not self.camera.IsCameraDeviceRemoved():
                self.camera.Close()
                return
        except genicam.GenericException:
            pass
        self._destroy()

    def _destroy(self) -> None:
        self._openings_left = 0
        self.camera.DestroyDevice()


class NodeMap:
    """A camera's GenICam features, under the names of either generation."""

    def __init__(self, camera: Any, label: str) -> None:
        self.camera, self.label = camera, label

    def find(self, name: str) -> Any:
        """None if the camera lacks it. pypylon answers to any name, so only access tells."""
        nodes = (getattr(self.camera, each) for each in (name, *OTHER_NAMES.get(name, ())))
        return next((node for node in nodes if node.IsReadable() or node.IsWritable()), None)

    def get(self, name: str) -> Any:
        node = self.find(name)
        return None if node is None else node.Value

    def set(self, name: str, value: object, remedy: str = "") -> None:
        if (node := self.find(name)) is None:
            raise CameraError(self.label, "failing", f"has no {name}" + (f"; {remedy}" if remedy else ""))
        with explained(self.label, f"cannot set {name} to {value}"):
            node.Value = value

    def set_if_present(self, name: str, value: object) -> None:
        if (node := self.find(name)) is not None and node.IsWritable():
            self.set(name, value)
