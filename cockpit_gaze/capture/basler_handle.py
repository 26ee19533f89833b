"""pylon's object for one camera, kept from one opening to the next."""

from typing import Any

from cockpit_gaze.capture.basler_bus import connected, genicam, pylon, transport_layer
from cockpit_gaze.capture.device import CameraError
from cockpit_gaze.rig import BaslerSource

OPENINGS = 100  # then it is made anew, in case it has gone bad without a sign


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
