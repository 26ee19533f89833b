"""Basler cameras through pypylon, exposed together by software trigger."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cockpit_gaze.capture.feed import check_size, now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, BaslerSource, Camera

try:
    from pypylon import genicam, pylon
except ImportError as error:
    raise GazeError('Basler cameras need pypylon; install cockpit-gaze with its "basler" extra') from error

TRANSPORTS = {"usb": "BaslerUsb", "gige": "BaslerGigE", "emulator": "BaslerCamEmu"}
TIMEOUT_MS, FAILING_TIMEOUT_MS = 500, 150  # the other cameras wait this long too
GIVE_UP_NS = 5_000_000_000
log = logging.getLogger(__name__)


class BaslerFeed:
    def __init__(self, camera: Camera, source: BaslerSource) -> None:
        self._label = f'camera "{camera.name}" (Basler {source.serial})'
        self._device: Any = pylon.InstantCamera()
        self._ready = self._exposing = self._failing = False
        self._owed_until_ns = 0
        try:
            self._start(camera, source)
        except BaseException as error:
            self.close()
            if isinstance(error, genicam.GenericException):
                raise GazeError(f"{self._label}: {error}") from error
            raise

    def prepare(self) -> None:
        """A camera that still owes a frame sits out, so that its late frame cannot pass for a new one."""
        self._ready = self._exposing = False
        with self._noting_errors():
            while self._retrieve(0) is not None:
                pass
            if now_ns() >= self._owed_until_ns:
                # A trigger that comes too early vanishes without a word.
                timeout_ms = 0 if self._failing else TIMEOUT_MS
                self._ready = self._device.WaitForFrameTriggerReady(timeout_ms, pylon.TimeoutHandling_Return)
            if not self._ready:
                self._note_loss("it is not ready for a trigger")

    def expose(self, frame: int) -> int | None:
        time_ns = now_ns()
        with self._noting_errors():
            if self._ready:
                self._device.ExecuteSoftwareTrigger()
                self._exposing, self._owed_until_ns = True, time_ns + GIVE_UP_NS
        return time_ns if self._exposing else None

    def read(self) -> Array | None:
        with self._noting_errors():
            if self._exposing:
                if (image := self._retrieve(FAILING_TIMEOUT_MS if self._failing else TIMEOUT_MS)) is not None:
                    self._failing = False
                    return image
                self._note_loss("a frame was late or incomplete")
        return None

    def close(self) -> None:
        self._device.DestroyDevice()

    def _start(self, camera: Camera, source: BaslerSource) -> None:
        # Asking one transport alone keeps GigE's discovery broadcast off the networks of labs that use USB.
        factory = pylon.TlFactory.GetInstance()
        transport = factory.CreateTl(TRANSPORTS[source.transport])
        found = {info.GetSerialNumber(): info for info in transport.EnumerateDevices()} if transport else {}
        if source.serial not in found:
            raise GazeError(
                f"{self._label}: is not connected by {source.transport}; found {', '.join(found) or 'none'}"
            )
        device = self._device
        device.Attach(transport.CreateDevice(found[source.serial]))
        device.Open()
        if source.settings:
            if not source.settings.is_file():
                raise GazeError(f"{self._label}: its settings file {source.settings} does not exist")
            pylon.FeaturePersistence.Load(str(source.settings), device.GetNodeMap(), True)
        check_size((device.Width.Value, device.Height.Value), camera, self._label)
        device.PixelFormat.Value = "Mono8"
        device.TriggerSelector.Value = "FrameStart"
        device.TriggerMode.Value = "On"
        device.TriggerSource.Value = "Software"
        device.StartGrabbing(pylon.GrabStrategy_OneByOne)

    def _retrieve(self, timeout_ms: int) -> Array | None:
        with self._device.RetrieveResult(timeout_ms, pylon.TimeoutHandling_Return) as result:
            if not result.IsValid():
                return None
            self._owed_until_ns = 0
            return result.Array if result.GrabSucceeded() else None

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except genicam.GenericException as error:
            self._note_loss(error)

    def _note_loss(self, cause: object) -> None:
        if not self._failing:
            log.warning("%s: is losing frames: %s", self._label, cause)
        self._failing = True
