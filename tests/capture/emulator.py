"""Three cameras of pylon's emulator that play given pictures, and that can be made to fail."""

from contextlib import ExitStack, suppress
from unittest.mock import patch

from pypylon import genicam, pylon

from tests.recordings import CAMERAS, EXAMPLES, write_image

FAULTS = {"removed": "unplugged", "silent": "frozen", "stuck": "frozen", "damaged": "incomplete", "erring": "failing"}
SERIALS = {name: f"0815-000{number}" for number, name in enumerate(CAMERAS)}


def emulated_rig(folder, frame_sets, frame_rate_hz):
    """The example rig's file. Each camera plays its own pictures, whose first pixel is the frame's number."""
    layer = pylon.TlFactory.GetInstance().CreateTl("BaslerCamEmu")
    text = f"frame_rate_hz = {frame_rate_hz}\n" + (EXAMPLES / "cockpit.toml").read_text()
    for number, (name, info) in enumerate(zip(CAMERAS, layer.EnumerateDevices(), strict=True), 1):
        (folder / name).mkdir()
        for frames in frame_sets:
            stamped = frames.images[name].copy()
            stamped[0, 0] = frames.number
            write_image(folder / name / f"{frames.number:02}.bmp", stamped)
        device = pylon.InstantCamera(layer.CreateDevice(info))
        device.Open()
        device.Width.Value, device.Height.Value = 1280, 1024
        device.TestImageSelector.Value, device.ImageFileMode.Value = "Off", "On"
        device.ImageFilename.Value = str(folder / name)
        pylon.FeaturePersistence.Save(str(folder / f"{name}.pfs"), device.GetNodeMap())
        device.DestroyDevice()
        source = f'"emulator", serial = "{SERIALS[name]}", settings = "{name}.pfs"'
        text = text.replace(f'"usb", serial = "4000000{number}"', source)
    assert '"usb"' not in text
    assert '"gige"' not in text
    (folder / "rig.toml").write_text(text)
    return folder / "rig.toml"


class Mischief(ExitStack):
    """While it is entered, a camera named in `faults` has that one of `FAULTS`.

    Removal and damaged buffers are the emulator's own. The rest are put in between it and the driver.
    """

    def __enter__(self):
        self.faults, self._pictures, self._real = {}, {}, (pylon.InstantCamera, pylon.TlFactory.GetInstance())
        self.enter_context(patch.object(pylon, "InstantCamera", lambda: _Camera(self._real[0](), self)))
        self.enter_context(patch.object(pylon, "TlFactory", self))
        return self

    def of(self, serial):
        return next((self.faults.get(name) for name in CAMERAS if SERIALS[name] == serial), None)

    def GetInstance(self):  # noqa: N802
        return self

    def CreateTl(self, kind):  # noqa: N802
        assert kind == "BaslerCamEmu"
        layer = self._real[1].CreateTl(kind)

        def present():
            return [info for info in layer.EnumerateDevices() if self.of(info.GetSerialNumber()) != "removed"]

        return _Changed(layer, EnumerateDevices=present)

    def shown(self, serial, result):
        if not (result.IsValid() and result.GrabSucceeded()):
            return result
        if self.of(serial) != "stuck" or serial not in self._pictures:
            self._pictures[serial] = result.Array
        return _Changed(result, Array=self._pictures[serial])


class _Changed:
    def __init__(self, real, **changes):
        self.__dict__.update(changes, _real=real)

    def __getattr__(self, name):
        return getattr(self._real, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._real.Release()


class _Camera(_Changed):
    def __init__(self, real, mischief):
        super().__init__(real, _mischief=mischief, ExecuteSoftwareTrigger=self._trigger, RetrieveResult=self._retrieve)

    def _serial(self):
        return self._real.GetDeviceInfo().GetSerialNumber()

    def _trigger(self):
        fault = self._mischief.of(self._serial())
        if fault == "erring":
            raise genicam.RuntimeException("The device does not answer")
        if fault == "damaged":
            self._real.ForceFailedBufferCount.Value = 1
            self._real.ForceFailedBuffer.Execute()
        if fault == "removed":
            with suppress(genicam.GenericException):
                self._real.FirePnPCallback.Execute()
        if fault != "silent":
            self._real.ExecuteSoftwareTrigger()

    def _retrieve(self, *arguments):
        return self._mischief.shown(self._serial(), self._real.RetrieveResult(*arguments))
