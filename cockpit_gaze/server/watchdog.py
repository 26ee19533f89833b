"""Tells the health check, the log and systemd whether samples still come."""

import asyncio
import logging
import os
import socket
import sys
from contextlib import suppress
from typing import Any

from grpc_health.v1.health_pb2 import HealthCheckResponse

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.wire import SERVICE
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.server.statistics import Statistics

PERIOD_S = 0.25

log = logging.getLogger(__name__)


async def report_health(health: Any, serving: bool) -> None:
    for name in ("", SERVICE.full_name):
        await health.set(name, HealthCheckResponse.SERVING if serving else HealthCheckResponse.NOT_SERVING)


async def watch(statistics: Statistics, health: Any) -> None:
    stalled = False
    while (state := statistics.state(now_ns())) != pb.PIPELINE_STATE_STOPPED:
        if stalled != (state == pb.PIPELINE_STATE_STALLED):
            if stalled := not stalled:
                log.warning("the pipeline has stalled: no samples come", extra={"event": "pipeline_stalled"})
            else:
                log.warning("the pipeline runs again", extra={"event": "pipeline_resumed"})
            await report_health(health, serving=not stalled)
        if not stalled:
            _notify_systemd(b"WATCHDOG=1")
        await asyncio.sleep(PERIOD_S)


def _notify_systemd(message: bytes) -> None:
    """As sd_notify(3) does, where a leading @ is the abstract namespace."""
    if sys.platform == "linux" and (address := os.environ.get("NOTIFY_SOCKET")):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message, "\0" + address[1:] if address.startswith("@") else address)
