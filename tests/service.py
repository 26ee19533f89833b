"""A real server on loopback, fed one frame set at a time, and the `serve` command in a process of its own."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.clients import now_ns
from cockpit_gaze.server import Server
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.profiles import Profiles

PERIOD_NS = 10**9 // 30
PATIENCE_S = 120
# gRPC's own buffers would otherwise take in minutes of samples for a client that does not read.
SMALL_WINDOW = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]


def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
    return result


def blank(number=0, **more):
    """Without pictures, so that tracking it costs nothing."""
    return FrameSet(number, now_ns(), {}, **more)


def retimed(frame_sets):
    """At 30 Hz, ending now."""
    start_ns = now_ns() - len(frame_sets) * PERIOD_NS
    return [replace(each, time_ns=start_ns + n * PERIOD_NS, times_ns={}) for n, each in enumerate(frame_sets)]


def sample(number, **fields):
    return pb.Sample(**{"frame": number, "time_ns": number * PERIOD_NS, "status": "SAMPLE_STATUS_NO_FACE"} | fields)


@contextmanager
def running(tracker, port=0, store=None, recorder=None, outputs=(), **options):
    """Gives the server, and a function that returns once it has tracked the frame sets given."""
    waiting, done = SimpleQueue(), SimpleQueue()
    pipelines = tracker if isinstance(tracker, list) else [Pipeline(Profiles(tracker, store), recorder, outputs)]

    def source():
        for frame_sets in iter(waiting.get, None):
            yield from frame_sets
            done.put(None)

    def feed(*frame_sets):
        waiting.put(frame_sets)
        done.get(timeout=PATIENCE_S)

    with ThreadPoolExecutor(1) as pool:
        try:
            with Server(pipelines, port, **options) as server:
                run = pool.submit(server.run, source())
                yield server, feed
        finally:
            waiting.put(None)
        run.result()


@contextmanager
def serving(*arguments, **options):
    line = [sys.executable, "-m", "cockpit_gaze", "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()
