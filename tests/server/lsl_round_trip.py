"""Serves two frame sets and a marker over LSL, and prints what real inlets receive.

It is a process of its own, since liblsl reads its configuration once, and so that it can have a network of its own.
"""

import json
import socket
import struct
import sys

from cockpit_gaze.capture import Recording
from cockpit_gaze.clients import GazeClient, now_ns
from cockpit_gaze.server.outputs import LslOutput
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import DEMO
from tests.service import PATIENCE_S, blank, retimed, running

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
LOOPBACK_ONLY = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
Interfaces = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
"""
OWN_NETWORK = ["unshare", "--map-root-user", "--net"]


def bring_loopback_up():
    """It is down in a new network namespace."""
    import fcntl

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def main():
    if "--own-network" in sys.argv:
        bring_loopback_up()
    import pylsl

    recording = Recording(DEMO / "flight")
    output = LslOutput(recording.rig, allow_unencrypted=True)
    inlets = [pylsl.StreamInlet(pylsl.resolve_byprop("type", kind, 1, PATIENCE_S)[0]) for kind in ("Gaze", "Markers")]
    for inlet in inlets:
        inlet.open_stream(PATIENCE_S)
    with (
        running(TrackingPipeline(recording.rig), outputs=[output]) as (server, feed),
        GazeClient(server.address) as client,
    ):
        (frames,), before_s, read_ns, after_s = (
            retimed(list(recording.frame_sets([0]))),
            pylsl.local_clock(),
            now_ns(),
            pylsl.local_clock(),
        )
        feed(frames, blank())
        clock = client.clock_offset()
        client.mark("gear ↓", frames.time_ns - clock.offset_ns)
    info = inlets[0].info(PATIENCE_S)
    received = {
        "labels": info.get_channel_labels(),
        "units": info.get_channel_units(),
        "samples": [inlets[0].pull_sample(PATIENCE_S) for _ in range(2)],
        "marker": inlets[1].pull_sample(PATIENCE_S),
        "exposed_between_s": [each + (frames.time_ns - read_ns) / 1e9 for each in (before_s, after_s)],
    }
    print(json.dumps(received))


if __name__ == "__main__":
    main()
