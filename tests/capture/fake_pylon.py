"""What pylon's emulator lacks, at pypylon's boundary: clocks, trigger lines, action commands, PTP and links.

The behaviour follows docs.baslerweb.com: Timestamp, Scheduled Action Commands, Acquisition Frame Rate and Resulting
Acquisition Frame Rate. Nothing here opens a socket.
"""
# ruff: noqa: N802

import time
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
from pypylon import genicam

from cockpit_gaze.capture.feed import now_ns

SIZE_PX = (64, 48)
PTP_EPOCH_NS = 1_800_000_000 * 10**9
EVERY_MODEL = {
    "Width": 64,
    "Height": 48,
    "WidthMax": 64,
    "HeightMax": 48,
    "OffsetX": 0,
    "OffsetY": 0,
    "PixelFormat": "Mono12",
    "ExposureAuto": "Continuous",
    "GainAuto": "Continuous",
    "PayloadSize": 64 * 48,
    "TriggerSelector": "FrameStart",
    "TriggerMode": "Off",
    "TriggerSource": "Line1",
    "TriggerActivation": "RisingEdge",
    "AcquisitionFrameRateEnable": False,
    "MaxNumBuffer": 10,
    "UserSetSelector": "UserSet1",
    "UserSetLoad": None,
}
GIGE = {"GevSCPSPacketSize": 1500, "ActionDeviceKey": 0, "ActionGroupKey": 0, "ActionGroupMask": 0}
SFNC_2 = {"ExposureTime": 5000.0, "Gain": 0.0, "AcquisitionFrameRate": 100.0, "TimestampLatchValue": 0}
SFNC_2 |= {"UserSetDefault": "Default"}
MODELS = {
    "classic": GIGE
    | {"ExposureTimeAbs": 5000.0, "GainRaw": 0, "AcquisitionFrameRateAbs": 100.0, "ResultingFrameRateAbs": 100.0}
    | {"GevTimestampValue": 0, "GevTimestampTickFrequency": 125_000_000, "GevLinkSpeed": 1000}
    | {"GevIEEE1588": False, "GevIEEE1588StatusLatched": "Disabled", "UserSetDefaultSelector": "Default"},
    "ace 2": GIGE
    | SFNC_2
    | {"BslResultingAcquisitionFrameRate": 100.0, "DeviceLinkSpeed": 125_000_000}
    | {"PtpEnable": False, "PtpStatus": "Disabled", "PtpServoStatus": "Locked"},
    "usb": SFNC_2
    | {"ResultingFrameRate": 100.0, "DeviceLinkSpeed": 500_000_000}
    | {"DeviceLinkThroughputLimitMode": "On", "DeviceLinkThroughputLimit": 360_000_000},
}
LATCHES = {
    "GevTimestampControlLatch": "GevTimestampValue",
    "TimestampLatch": "TimestampLatchValue",
    "GevIEEE1588DataSetLatch": "GevIEEE1588StatusLatched",
    "PtpDataSetLatch": "PtpStatus",
}


def exposed_ns(image):
    """When a fake picture was really taken."""
    return int(image[0, :8].view(np.int64)[0])


class Camera:
    def __init__(self, serial, model, bus):
        self.serial, self.model, self.bus, self.values = serial, model, bus, EVERY_MODEL | MODELS[model]
        self.subnet, self.ptp_state, self.refusals, self.delay_s, self.is_open = "192.0.2", "Slave", 0, 0.0, False
        self.powered_ns, self.drift = now_ns() - int(serial) * 10**12, (int(serial) - 2) * 80e-6
        self.exposures_ns, self.user_sets = [], {"Default": dict(self.values)}

    def __getattr__(self, name):
        return Node(self, name)

    def has_ptp(self):
        return self.values.get("PtpEnable") or self.values.get("GevIEEE1588")

    def clock_ns(self, host_ns):
        if self.has_ptp() and self.ptp_state in ("Master", "Slave"):
            return PTP_EPOCH_NS + host_ns
        return round((host_ns - self.powered_ns) * (1 + self.drift))

    def ticks(self, host_ns):
        return self.clock_ns(host_ns) * self.values.get("GevTimestampTickFrequency", 10**9) // 10**9

    def source(self):
        return self.values["TriggerSource"] if self.values["TriggerMode"] == "On" else None

    def Open(self):
        if self.refusals:
            self.refusals -= 1
            raise genicam.RuntimeException("Failed to open. The device is controlled by another application.")
        self.is_open = True

    def StartGrabbing(self, _):
        self.exposures_ns, self.sent_ns = [], now_ns()

    def ExecuteSoftwareTrigger(self):
        if self.source() == "Software":
            self.exposures_ns.append(now_ns())

    def RetrieveResult(self, timeout_ms, _):
        until_ns = now_ns() + timeout_ms * 10**6
        while (time_ns := self.next_exposure_ns()) is None:
            if now_ns() >= until_ns:
                return nullcontext(SimpleNamespace(IsValid=lambda: False))
            time.sleep(0.004)
        image = np.full((self.values["Height"], self.values["Width"]), 120, np.uint8)
        image[0, :8] = np.array([time_ns], np.int64).view(np.uint8)
        good = {"IsValid": lambda: True, "GrabSucceeded": lambda: True, "GetNumberOfSkippedImages": lambda: 0}
        return nullcontext(SimpleNamespace(Array=image, TimeStamp=self.ticks(time_ns), **good))

    def next_exposure_ns(self):
        ready_ns = now_ns() - round(self.delay_s * 1e9)
        if self.source() in ("Software", "Action1"):
            return self.exposures_ns.pop(0) if self.exposures_ns and self.exposures_ns[0] <= ready_ns else None
        if self.source() is None:
            assert self.values["AcquisitionFrameRateEnable"]
            period_ns = round(1e9 / (self.values.get("AcquisitionFrameRate") or self.values["AcquisitionFrameRateAbs"]))
            time_ns = ready_ns - (ready_ns - int(self.serial) * period_ns // 7) % period_ns
        elif self.source() == self.bus.wired_line:
            time_ns = ready_ns - ready_ns % self.bus.pulse_period_ns
        else:
            return None
        is_new, self.sent_ns = time_ns > self.sent_ns, max(time_ns, self.sent_ns)
        return time_ns if is_new else None

    def info(self):
        return SimpleNamespace(
            camera=self,
            GetSerialNumber=lambda: self.serial,
            GetModelName=lambda: self.model,
            GetIpAddress=lambda: f"{self.subnet}.1{self.serial}",
            GetSubnetMask=lambda: "255.255.255.0",
            GetInterface=lambda: f"{self.subnet}.1",
        )


class Node:
    Symbolics = ("AcquisitionStart", "FrameStart")

    def __init__(self, camera, name):
        self.camera, self.name = camera, name

    def IsReadable(self):
        return self.name in self.camera.values

    def IsWritable(self):
        return LATCHES.get(self.name, self.name) in self.camera.values

    def Execute(self):
        camera = self.camera
        if self.name == "UserSetLoad":
            camera.values = dict(camera.user_sets[camera.values["UserSetSelector"]])
            return
        target = LATCHES[self.name]
        camera.values[target] = camera.ptp_state if "Status" in target else camera.ticks(now_ns())

    @property
    def Value(self):
        return self.camera.values[self.name]

    @Value.setter
    def Value(self, value):
        values = self.camera.values | {self.name: value}
        if values["OffsetX"] + values["Width"] > SIZE_PX[0] or values["OffsetY"] + values["Height"] > SIZE_PX[1]:
            raise genicam.OutOfRangeException("The value must be equal or smaller than Max")
        if self.name == "GevIEEE1588":
            values["GevTimestampTickFrequency"] = 10**9 if value else 125_000_000
        self.camera.values = values


class InstantCamera:
    camera = None

    def __getattr__(self, name):
        return getattr(self.camera, name)

    def Attach(self, camera):
        self.camera = camera

    def Close(self):
        if self.camera:
            self.camera.is_open = False

    def DestroyDevice(self):
        self.Close()
        self.camera = None

    def CanWaitForFrameTriggerReady(self):
        return False

    def IsCameraDeviceRemoved(self):
        return False


class Bus:
    """Stands for the factory and for its transport layers."""

    def __init__(self, *models):
        self.cameras = [Camera(str(number), model, self) for number, model in enumerate(models, 1)]
        self.created = 0
        self.commands, self.wired_line, self.pulse_period_ns = [], "Line1", 50_000_000

    def GetInstance(self):
        return self

    def CreateTl(self, _):
        return self

    def EnumerateDevices(self):
        return [camera.info() for camera in self.cameras]

    def CreateDevice(self, info):
        self.created += 1
        return info.camera

    def IssueActionCommandNoWait(self, device_key, group_key, group_mask, address):
        self.IssueScheduledActionCommandNoWait(device_key, group_key, group_mask, 0, address)

    def IssueScheduledActionCommandNoWait(self, device_key, group_key, group_mask, action_ns, address):
        self.commands.append((address, action_ns))
        sent_ns = now_ns()
        for camera in self.cameras:
            values = camera.values
            keys = values["ActionDeviceKey"], values["ActionGroupKey"], bool(values["ActionGroupMask"] & group_mask)
            addressed = address == f"{camera.subnet}.255" and keys == (device_key, group_key, True)
            if addressed and camera.source() == "Action1":
                camera.exposures_ns.append(sent_ns + max(action_ns - camera.clock_ns(sent_ns), 0))
