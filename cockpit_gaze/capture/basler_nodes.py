"""A Basler camera's features, under the names of either generation."""

from typing import Any

from cockpit_gaze.capture.basler_bus import explained
from cockpit_gaze.capture.device import CameraError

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


class Nodes:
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
