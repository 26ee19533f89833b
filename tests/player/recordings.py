"""Recordings whose gaze is known, the player on a thread, and the frames of a video."""

import asyncio
import threading
from contextlib import closing, contextmanager
from queue import SimpleQueue

import av
import numpy as np

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.player.film import SEAT_COLOURS
from cockpit_gaze.recorder.log import LogWriter
from cockpit_gaze.rig import Angles, ScreenPoint
from cockpit_gaze.rig.saving import rig_toml
from tests.service import PATIENCE_S

RATE_HZ, START_NS = 50, 1567 * 10**9
LEFT, MIDDLE, LOW = ScreenPoint(1, 400, 300), ScreenPoint(2, 960, 540), ScreenPoint(2, 1400, 800)
# Each lasts a second. None is a stretch without samples, and a word is a status.
SCRIPT = [LEFT, MIDDLE, LOW, "NO_FACE", MIDDLE, None, LOW]
MARKERS = {"phase:cruise": 0, "<b>fire</b>": 1.5, "phase:<i>landing</i>": 4}


def looking(rig, target, **fields):
    """`target` is a pixel, or a point in the rig's frame."""
    eye_mm = rig.eye_point_mm
    gaze = Angles.of_direction((rig.target_mm(target) if isinstance(target, ScreenPoint) else target) - eye_mm)
    eye = dict(zip(("x_mm", "y_mm", "z_mm"), eye_mm.tolist(), strict=True))
    angles = {"yaw_deg": gaze.yaw_deg, "pitch_deg": gaze.pitch_deg}
    return pb.Sample(status="SAMPLE_STATUS_OK", gaze=angles, head=angles, eye_position=eye, **fields)


def record(folder, rig, script=SCRIPT, markers=MARKERS, entries=(), **labels):
    folder.mkdir(parents=True)
    (folder / "rig.toml").write_text(rig_toml(rig), encoding="utf-8")
    with closing(LogWriter(folder, labels)) as log:
        log.commit([*(pb.Marker(text=text, time_ns=on_clock(at_s)) for text, at_s in markers.items()), *entries])
        for second, target in enumerate(script):
            frames = range(second * RATE_HZ, (second + 1) * RATE_HZ) if target is not None else ()
            stamps = [{"frame": frame, "time_ns": on_clock(frame / RATE_HZ)} for frame in frames]
            if isinstance(target, str):
                log.commit([pb.Sample(status=f"SAMPLE_STATUS_{target}", **each) for each in stamps])
            else:
                log.commit([looking(rig, target, **each) for each in stamps])
        log.finish()
    return folder


def on_clock(time_s):
    return START_NS + round(time_s * 1e9)


@contextmanager
def playing(player):
    """Gives its address. Its loop has a thread of its own, since Playwright has one on this."""
    ready, ended = SimpleQueue(), threading.Event()

    async def serve():
        async with player.serving() as url:
            ready.put(url)
            await asyncio.to_thread(ended.wait)

    (thread := threading.Thread(target=asyncio.run, args=(serve(),))).start()
    try:
        yield ready.get(timeout=PATIENCE_S)
    finally:
        ended.set()
        thread.join()


def frames_of(path):
    with av.open(path) as container:
        yield from (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))


def gaze_in(picture):
    """The middle of the first seat's ring, in shares of the picture, or None."""
    rows, columns = (np.abs(picture.astype(np.int16) - SEAT_COLOURS[0]).max(axis=2) < 25).nonzero()
    return (columns.mean() / picture.shape[1], rows.mean() / picture.shape[0]) if len(rows) > 50 else None
