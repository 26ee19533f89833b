"""Puts the rig file's settings on a Basler camera, and reads what they ask of its link."""

from typing import Any

from cockpit_gaze.capture.bandwidth import CameraLink, on_ethernet
from cockpit_gaze.capture.basler_bus import NodeMap, explained, pylon
from cockpit_gaze.capture.device import CameraError
from cockpit_gaze.capture.feed import check_size
from cockpit_gaze.rig import BaslerSource, Camera

ACTION_GROUP_KEY = ACTION_GROUP_MASK = 1
MIN_RATE_SHARE = 0.98  # a camera rounds its rate to whole sensor lines
USB_BUFFERS = 3  # one being filled, one waiting and one being read. With pylon's ten, Linux has memory for one camera


def configure(nodes: NodeMap, camera: Camera, source: BaslerSource, frame_rate_hz: float) -> None:
    if source.settings:
        if not source.settings.is_file():
            raise CameraError(nodes.label, "failing", f"its settings file {source.settings} does not exist")
        with explained(nodes.label, f"cannot load {source.settings}"):
            pylon.FeaturePersistence.Load(str(source.settings), nodes.camera.GetNodeMap(), True)
    else:
        _restore_picture(nodes, camera)
    if source.transport == "usb":
        nodes.set("MaxNumBuffer", USB_BUFFERS)
    nodes.set("PixelFormat", "Mono8")
    nodes.set_if_present("AcquisitionMode", "Continuous")
    _set_region(nodes, camera, source)
    _set_brightness(nodes, source)
    _set_trigger(nodes, source, frame_rate_hz)
    if source.ptp and not nodes.get("PtpEnable"):
        nodes.set("PtpEnable", True, "remove ptp")


def link_of(nodes: NodeMap, info: Any, source: BaslerSource, frame_rate_hz: float) -> CameraLink | None:
    mbit_s = nodes.get("GevLinkSpeed")
    speed_bytes_s = mbit_s * 1e6 / 8 if mbit_s else nodes.get("DeviceLinkSpeed")
    limited = nodes.get("DeviceLinkThroughputLimitMode") != "Off"
    limit_bytes_s = nodes.get("DeviceLinkThroughputLimit") if limited else None
    if (capacity_bytes_s := min(filter(None, (speed_bytes_s, limit_bytes_s)), default=None)) is None:
        return None
    needed_bytes_s = nodes.get("PayloadSize") * frame_rate_hz
    if source.transport != "gige":
        buffer_bytes = USB_BUFFERS * nodes.get("PayloadSize") if source.transport == "usb" else 0
        return CameraLink(needed_bytes_s, capacity_bytes_s, usb_buffer_bytes=buffer_bytes)
    port_bytes_s = source.host_port_mbit_s * 1e6 / 8 if source.host_port_mbit_s else speed_bytes_s or capacity_bytes_s
    needed_bytes_s = on_ethernet(needed_bytes_s, nodes.get("GevSCPSPacketSize"))
    return CameraLink(needed_bytes_s, capacity_bytes_s, info.GetInterface(), port_bytes_s)


def check_rate(nodes: NodeMap, frame_rate_hz: float) -> None:
    """A camera ignores triggers that come faster than it can follow."""
    fastest_hz = nodes.get("BslResultingAcquisitionFrameRate")
    if fastest_hz and fastest_hz < MIN_RATE_SHARE * frame_rate_hz:
        cause = f"reaches only {fastest_hz:.3g} Hz, but frame_rate_hz is {frame_rate_hz:.3g}"
        raise CameraError(nodes.label, "failing", f"{cause}; lower that or exposure_us, or set a region_px")


def _restore_picture(nodes: NodeMap, camera: Camera) -> None:
    """A camera keeps a region, ours or pylon Viewer's, until it loses power. Many start with less than the sensor."""
    if camera.size_px == (nodes.get("WidthMax"), nodes.get("HeightMax")):
        _place(nodes, 0, 0, *camera.size_px)
    elif camera.size_px != (nodes.get("Width"), nodes.get("Height")) and (start_up := nodes.get("UserSetDefault")):
        nodes.set("UserSetSelector", start_up)
        with explained(nodes.label, "cannot load its start-up settings"):
            nodes.find("UserSetLoad").Execute()


def _set_region(nodes: NodeMap, camera: Camera, source: BaslerSource) -> None:
    check_size((nodes.get("Width"), nodes.get("Height")), camera, nodes.label)
    if source.region_px:
        x, y, width, height = source.region_px
        _place(nodes, nodes.get("OffsetX") + x, nodes.get("OffsetY") + y, width, height)


def _place(nodes: NodeMap, x: int, y: int, width: int, height: int) -> None:
    for axis, extent, offset_px, extent_px in (("X", "Width", x, width), ("Y", "Height", y, height)):
        nodes.set_if_present(f"Center{axis}", False)
        nodes.set(f"Offset{axis}", 0)  # the offset limits the size, and the size the offset
        nodes.set(extent, extent_px)
        nodes.set(f"Offset{axis}", offset_px)


def _set_brightness(nodes: NodeMap, source: BaslerSource) -> None:
    if source.exposure_us is not None:
        nodes.set_if_present("ExposureAuto", "Off")
        nodes.set_if_present("ExposureMode", "Timed")
        nodes.set("ExposureTime", source.exposure_us)
    for name, gain, other in (("Gain", source.gain_db, "gain_raw"), ("GainRaw", source.gain_raw, "gain_db")):
        if gain is not None:
            nodes.set_if_present("GainAuto", "Off")
            nodes.set(name, gain, f"use {other} for this model")


def _set_trigger(nodes: NodeMap, source: BaslerSource, frame_rate_hz: float) -> None:
    for selector in nodes.find("TriggerSelector").Symbolics:  # any other that is left on would hold frames back
        nodes.set("TriggerSelector", selector)
        nodes.set_if_present("TriggerMode", "Off")
    nodes.set("TriggerSelector", "FrameStart")
    nodes.set_if_present("AcquisitionFrameRateEnable", source.trigger == "free")
    if source.trigger == "free":
        nodes.set("AcquisitionFrameRate", frame_rate_hz)
        return
    nodes.set("TriggerMode", "On")
    if source.trigger == "software":
        nodes.set("TriggerSource", "Software")
    elif source.trigger == "hardware":
        line = f"Line{source.trigger_line}"
        if nodes.find("LineSelector") is not None:
            nodes.set("LineSelector", line)
            nodes.set_if_present("LineMode", "Input")
        nodes.set("TriggerSource", line)
        nodes.set("TriggerActivation", f"{source.trigger_edge.title()}Edge")
    else:
        nodes.set_if_present("ActionSelector", 1)
        nodes.set("ActionDeviceKey", source.action_key, "choose another trigger for this model")
        nodes.set("ActionGroupKey", ACTION_GROUP_KEY)
        nodes.set("ActionGroupMask", ACTION_GROUP_MASK)
        nodes.set("TriggerSource", "Action1")
