"""The timing of a Basler camera: its clock, its PTP state, and GigE action commands."""

import logging
from ipaddress import IPv4Interface
from typing import Any

from cockpit_gaze.capture.basler_bus import Nodes, explained
from cockpit_gaze.capture.basler_setup import ACTION_GROUP_KEY, ACTION_GROUP_MASK
from cockpit_gaze.capture.clock import ClockMap, ClockReading
from cockpit_gaze.capture.device import CameraError
from cockpit_gaze.capture.feed import now_ns

# MERGED Reads a Basler camera's clock and its PTP state, often enough to follow its drift.

READING_PERIOD_NS = 500_000_000
TRIES = 3  # the latch's delay varies, and the quickest answer bounds it best
EARLY_NS, OLD_NS = 5_000_000, 500_000_000

log = logging.getLogger(__name__)


class BaslerClock:
    """`map` is None for a camera whose clock cannot be read."""

    def __init__(self, nodes: Nodes, ptp: bool) -> None:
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
            reading = min((self._latched() for _ in range(TRIES)), key=lambda each: each.doubt_ns)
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


# MERGED GigE action commands, broadcast only to the subnet that the camera is on.


class BaslerAction:
    """`failure` is for the camera's own thread to raise, since another one sends."""

    def __init__(self, layer: Any, info: Any, key: int, clock: BaslerClock, label: str) -> None:
        subnet = IPv4Interface(f"{info.GetIpAddress()}/{info.GetSubnetMask()}").network
        self.audience = str(subnet.broadcast_address), key
        self.failure: CameraError | None = None
        self._layer, self._clock, self._label = layer, clock, label

    def ptp_ns(self, host_ns: int) -> int | None:
        return self._clock.map.camera_ns(host_ns) if self._clock.ptp_locked and self._clock.map else None

    def send(self, ptp_ns: int | None) -> None:
        address, key = self.audience
        keys = key, ACTION_GROUP_KEY, ACTION_GROUP_MASK
        try:
            with explained(self._label, f"cannot send an action command to {address}"):
                if ptp_ns is None:
                    self._layer.IssueActionCommandNoWait(*keys, address)
                else:
                    self._layer.IssueScheduledActionCommandNoWait(*keys, ptp_ns, address)
        except CameraError as error:
            self.failure = error
