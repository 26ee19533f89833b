"""Basler cameras through pypylon, exposed together by software trigger."""

import logging
from typing import Any

from cockpit_gaze.capture.feed import check_size, now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, BaslerSource, Camera

try:
    from pypylon import genicam, pylon
except ImportError as error:
    raise GazeError('Basler cameras need pypylon; install cockpit-gaze with its "basler" extra') from error

TRANSPORTS = {"usb": "BaslerUsb", "gige": "BaslerGigE", "emulator": "BaslerCamEmu"}
TIMEOUT_MS = 500
log = logging.getLogger(__name__)


class BaslerFeed:
    def __init__(self, camera: Camera, source: BaslerSource) -> None:
        self._label = f'camera "{camera.name}" (Basler {source.serial})'
        self._device: Any = pylon.InstantCamera()
        self._exposing = self._failing = False
        try:
            self._start(camera, source)
        except BaseException as error:
            self.close()
            if isinstance(error, genicam.GenericException):
                raise GazeError(f"{self._label}: {error}") from error
            raise

    def expose(self, frame: int) -> int | None:
        self._exposing = False
        try:
            while self._retrieve(0) is not None:
                pass  # a frame that came after its time-out must not pass for this one
            # A trigger that comes too early vanishes without a word.
            self._device.WaitForFrameTriggerReady(TIMEOUT_MS, pylon.TimeoutHandling_ThrowException)
            time_ns = now_ns()
            self._device.ExecuteSoftwareTrigger()
        except genicam.GenericException as error:
            self._note_loss(error)
            return None
        self._exposing = True
        return time_ns

    def read(self) -> Array | None:
        if not self._exposing:
            return None
        try:
            image = self._retrieve(TIMEOUT_MS)
        except genicam.GenericException as error:
            self._note_loss(error)
            return None
        if image is None:
            self._note_loss("the frame was late or incomplete")
        else:
            self._failing = False
        return image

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
            return result.Array if result.IsValid() and result.GrabSucceeded() else None

    def _note_loss(self, cause: object) -> None:
        if not self._failing:
            log.warning("%s: is losing frames: %s", self._label, cause)
        self._failing = True
