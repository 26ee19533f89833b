"""What `record screen` costs for a 1920×1080 display, and how late a flash is in the session.

    python -m benchmarks.screen_capture [--flashes 20]

It needs Xvfb and Linux. The flashes come from a real X server through a real service. The costs are those of the
command's loop on one picture that stands still, and on a textured one that scrolls, which is harder than most displays.
"""

import argparse
import os
import random
import tempfile
import time
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np

from cockpit_gaze import read_session
from cockpit_gaze.capture import Recording
from cockpit_gaze.clients.screen_capture import QUANTISER
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.screen_pictures import ScreenPictures
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.video import VideoEncoder
from tests.displays import recording_screen, virtual_display
from tests.recordings import DEMO
from tests.service import blank, running, until

SIZE_PX, RATE_HZ, STILL_S = (1920, 1080), 30, 3


def cpu_s(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def scrolling():
    """The CPU time and the bytes of encoding a frame."""
    rng, encoder = np.random.default_rng(0), VideoEncoder(SIZE_PX, "yuv420p", QUANTISER)
    scene = cv2.resize(rng.integers(0, 256, (80, 140, 4), np.uint8), (2240, 1280), interpolation=cv2.INTER_CUBIC)
    for row in range(20):
        cv2.putText(scene, "ALT 3500  IAS 142  HDG 270  " * 4, (0, 60 * row), 0, 1, (255,) * 4)
    pictures = [scene[2 * n :, 4 * n :][:1080, :1920].copy() for n in range(60)]
    started_s = time.process_time()
    sizes = [len(encoder.encode(av.VideoFrame.from_numpy_buffer(each, "bgra")).h264) for each in pictures]
    return (time.process_time() - started_s) / len(sizes), np.mean(sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flashes", type=int, default=20)
    rig, flashes_s, chance = Recording(DEMO / "flight").rig, [], random.Random(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Recorder(Path(folder), rig)) as recorder,
        running(TrackingPipeline(rig), recorder=recorder) as (server, feed),
        virtual_display(SIZE_PX) as (display, paint),
        recording_screen(display, 2, server.address) as process,
    ):
        paint(0)
        recorder.start()
        feed(blank())
        until(lambda: recorder.status().screen_frames)
        before_s = cpu_s(process)
        time.sleep(STILL_S)
        still_share = (cpu_s(process) - before_s) / STILL_S
        for _ in range(parser.parse_args().flashes):
            flashes_s.append(sum(paint(0xFFFFFF)) / 2e9)
            time.sleep(0.2)
            paint(0)
            time.sleep(chance.uniform(0.2, 0.3))
        recorder.stop()
        with ScreenPictures(read_session(folder)) as pictures:
            delays_ms = [
                next(ms for ms in range(-50, 300) if pictures.at(2, flash_s + ms / 1000)[0, 0, 0] > 128)
                for flash_s in flashes_s
            ]
    print(f"A flash is in the session {np.median(delays_ms):.0f} ms late at the median, from {min(delays_ms)} to")
    print(f"{max(delays_ms)} ms; a frame lasts {1000 / RATE_HZ:.0f} ms.")
    frame_s, size = scrolling()
    print(f"Standing still: {still_share:.0%} of a core.")
    print(f"Scrolling: {still_share + frame_s * RATE_HZ:.0%} of a core, {size * RATE_HZ * 3600 / 1e9:.1f} GB an hour.")


if __name__ == "__main__":
    main()
