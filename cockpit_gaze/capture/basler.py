"""Basler cameras through pypylon. This driver has been tested only against pylon's emulator."""

import logging
from ipaddress import IPv4Interface
from typing import Any

import numpy as np

from cockpit_gaze.capture.basler_bus import BaslerHandle, NodeMap, explained, pylon
from cockpit_gaze.capture.basler_setup import ACTION_GROUP_KEY, ACTION_GROUP_MASK, check_rate, configure, link_of
from cockpit_gaze.capture.clock import ClockMap, ClockReading
from cockpit_gaze.capture.device import CameraError, CameraFrame, CameraInfo, Triggers
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.rig import Array, BaslerSource, Camera

SAME_PULSE_NS = 5_000_000  # several times the error of a mapped clock
SILENCE_REMEDIES = {
    "hardware": "; check the trigger's wiring, trigger_line and the pulse generator",
    "action": "; check that no firewall or router stops broadcasts to the camera",
}
READING_PERIOD_NS = 500_000_000
TRIES = 3  # the latch's delay varies, and the quickest answer bounds it best
EARLY_NS, OLD_NS = 5_000_000, 500_000_000

log = logging.getLogger(__name__)


class BaslerCamera:
    def __init__(self, camera: Camera, source: BaslerSource, triggers: Triggers, handle: BaslerHandle) -> None:
        self._camera, self._source, self._triggers = camera, source, triggers
        self._label = f'camera "{camera.name}" (Basler {source.serial})'
        self._action: BaslerAction | None = None
        self._trigger = -1
        self._handle, self._device = handle, handle.camera
        try:
            with explained(self._label):
                self.info = self._open()
        except BaseException:
            self.close()
            raise

    def start(self) -> None:
        with explained(self._label):
            self._device.StartGrabbing(pylon.GrabStrategy_LatestImageOnly)
        if self._action:
            self._triggers.join(self._action)

    def read(self, timeout_s: float) -> CameraFrame | None:
        try:
            with explained(self._label):
                return self._next_frame(timeout_s)
        finally:
            # Removal explains any other error, and makes any picture doubtful.
            if self._device.IsCameraDeviceRemoved():
                raise CameraError(self._label, "unplugged", "pylon reports that it was removed")

    def close(self) -> None:
        if self._action:
            self._triggers.leave(self._action)
        self._handle.close()

    def _open(self) -> CameraInfo:
        source, rate_hz = self._source, 1e9 / self._triggers.period_ns
        info = self._handle.open(self._label)
        nodes = NodeMap(self._device, self._label)
        configure(nodes, self._camera, source, rate_hz)
        link = link_of(nodes, info, source, rate_hz)
        if link is None or link.needed_bytes_s <= link.capacity_bytes_s:  # else the link is the cause to name
            check_rate(nodes, rate_hz)
        self._clock = clock = BaslerClock(nodes, source.ptp)
        if source.trigger == "action":
            self._action = BaslerAction(self._handle.layer, info, source.action_key, clock, self._label)
        exposure_us = nodes.get("ExposureTime")
        return CameraInfo(
            info.GetModelName(), link, exposure_us, clock.map is not None, clock.ptp_state, clock.ptp_locked
        )

    def _next_frame(self, timeout_s: float) -> CameraFrame | None:
        if self._action and self._action.failure:
            raise self._action.failure
        self._clock.keep_up()
        by_software, timeout_ms = self._source.trigger == "software", round(timeout_s * 1000)
        triggered_ns = self._give_trigger(timeout_ms) if by_software else None
        if by_software and triggered_ns is None:
            return None
        image, ticks, skipped = self._retrieve(timeout_ms)
        exposed_by_ns = now_ns() - round((self.info.exposure_us or 0) * 1000)
        stamped_ns = self._clock.host_ns(ticks)
        if stamped_ns and not (triggered_ns or 0) - self._triggers.period_ns // 2 < stamped_ns < now_ns() + EARLY_NS:
            raise CameraError(self._label, "incomplete", "a picture's time stamp cannot be right")
        time_ns = stamped_ns or triggered_ns or exposed_by_ns
        tolerance_ns = self._tolerance_ns(stamped_ns is not None)
        return CameraFrame(image, time_ns, tolerance_ns, self._trigger if by_software else None, skipped)

    def _give_trigger(self, timeout_ms: int) -> int | None:
        """One at a time, and a camera that does not answer is opened afresh: no picture can pass for a later one."""
        device = self._device
        # A trigger that comes too early vanishes without a word.
        if device.CanWaitForFrameTriggerReady() and not device.WaitForFrameTriggerReady(
            timeout_ms, pylon.TimeoutHandling_Return
        ):
            raise CameraError(self._label, "frozen", "it does not become ready for a trigger")
        if (trigger := self._triggers.wait(self._trigger, timeout_ms / 1000)) is None:
            return None
        with device.RetrieveResult(0, pylon.TimeoutHandling_Return):
            pass  # a picture that nobody asked for
        self._trigger, time_ns = trigger, now_ns()
        device.ExecuteSoftwareTrigger()
        return time_ns

    def _retrieve(self, timeout_ms: int) -> tuple[Array, int, int]:
        with self._device.RetrieveResult(timeout_ms, pylon.TimeoutHandling_Return) as result:
            if not result.IsValid():
                remedy = SILENCE_REMEDIES.get(self._source.trigger, "")
                raise CameraError(self._label, "frozen", f"no picture came for {timeout_ms / 1000:g} s{remedy}")
            if not result.GrabSucceeded():
                cause = " ".join(result.GetErrorDescription().split()) or "a picture arrived damaged"
                raise CameraError(self._label, "incomplete", cause)
            return self._in_place(result.Array), result.TimeStamp, result.GetNumberOfSkippedImages()

    def _in_place(self, part: Array) -> Array:
        (x, y, width, height), (full_width, full_height) = self._camera.region_px, self._camera.size_px
        if part.shape != (height, width):
            raise CameraError(self._label, "failing", f"sent a picture of shape {part.shape}, not {(height, width)}")
        if (width, height) == self._camera.size_px:
            return part
        image = np.zeros((full_height, full_width), np.uint8)
        image[y : y + height, x : x + width] = part
        return image

    def _tolerance_ns(self, stamped: bool) -> int:
        period_ns = self._triggers.period_ns
        if self._source.trigger == "free":
            return period_ns
        return min(SAME_PULSE_NS, period_ns // 2) if stamped and self._source.trigger != "software" else period_ns // 2


class BaslerClock:
    """Reads a camera's clock often enough to follow its drift. `map` is None if the clock cannot be read."""

    def __init__(self, nodes: NodeMap, ptp: bool) -> None:
        self.map: ClockMap | None = None
        self.ptp_state: str | None = None
        self.ptp_locked = False
        self._nodes, self._ptp = nodes, ptp
        self._latch, self._value = nodes.find("TimestampLatch"), nodes.find("TimestampLatchValue")
        self._ticks_hz, self._read_ns = 10**9, 0
        self._read()

    def keep_up(self) -> None:
        """A clock that PTP has yet to lock may jump at any time."""
        if now_ns() - self._read_ns > READING_PERIOD_NS or (self._ptp and not self.ptp_locked):
            self._read()

    def host_ns(self, ticks: int) -> int | None:
        """The time of a picture that has just arrived. One that looks wrong may follow a jump of the clock."""
        if self.map is None or not ticks:
            return None
        if not -EARLY_NS < now_ns() - self.map.host_ns(self._ns(ticks)) < OLD_NS:
            self._read()
        return self.map.host_ns(self._ns(ticks))

    def _ns(self, ticks: int) -> int:
        return ticks * 10**9 // self._ticks_hz

    def _read(self) -> None:
        if self._ptp:
            self._read_ptp()
        if self._latch is not None and self._value is not None:
            # Classic GigE cameras tick every 8 ns, but every 1 ns under PTP. The others always tick every 1 ns.
            self._ticks_hz = self._nodes.get("GevTimestampTickFrequency") or 10**9
            reading = min((self._latched() for _ in range(TRIES)), key=lambda each: each.uncertainty_ns)
            if reading.camera_ns:
                self.map = self.map.updated(reading) if self.map else ClockMap.fitted(reading)
        self._read_ns = now_ns()

    def _latched(self) -> ClockReading:
        asked_ns = now_ns()
        self._latch.Execute()
        answered_ns = now_ns()
        return ClockReading(self._ns(self._value.Value), asked_ns, answered_ns)

    def _read_ptp(self) -> None:
        if (latch := self._nodes.find("PtpDataSetLatch")) is not None:
            latch.Execute()
        state = self._nodes.get("PtpStatus")
        locked = state == "Master" or (state == "Slave" and self._nodes.get("PtpServoStatus") in (None, "Locked"))
        if self.ptp_state is None or locked != self.ptp_locked:
            level, verb = (logging.INFO, "is") if locked else (logging.WARNING, "is not")
            log.log(level, "%s: PTP %s locked (%s)", self._nodes.label, verb, state)
        self.ptp_state, self.ptp_locked = str(state), locked


class BaslerAction:
    """GigE action commands, for the camera's subnet alone. Another thread sends, so the camera's raises `failure`."""

    def __init__(self, layer: Any, info: Any, key: int, clock: BaslerClock, label: str) -> None:
        subnet = IPv4Interface(f"{info.GetIpAddress()}/{info.GetSubnetMask()}").network
        self.group = str(subnet.broadcast_address), key
        self.failure: CameraError | None = None
        self._layer, self._clock, self._label = layer, clock, label

    def ptp_ns(self, host_ns: int) -> int | None:
        return self._clock.map.camera_ns(host_ns) if self._clock.ptp_locked and self._clock.map else None

    def send(self, ptp_ns: int | None) -> None:
        address, key = self.group
        keys = key, ACTION_GROUP_KEY, ACTION_GROUP_MASK
        try:
            with explained(self._label, f"cannot send an action command to {address}"):
                if ptp_ns is None:
                    self._layer.IssueActionCommandNoWait(*keys, address)
                else:
                    self._layer.IssueScheduledActionCommandNoWait(*keys, ptp_ns, address)
        except CameraError as error:
            self.failure = error
