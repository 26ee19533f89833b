"""GigE action commands, broadcast only to the subnet that the camera is on."""

from ipaddress import IPv4Interface
from typing import Any

from cockpit_gaze.capture.basler_bus import explained
from cockpit_gaze.capture.basler_clock import BaslerClock
from cockpit_gaze.capture.basler_setup import ACTION_GROUP_KEY, ACTION_GROUP_MASK
from cockpit_gaze.capture.device import CameraError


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
