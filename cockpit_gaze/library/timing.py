"""Times the tracker's stages, and its samples' way to a client, on frame sets that are already decoded."""

import multiprocessing
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from cockpit_gaze.capture import FramePrefetcher, FrameSet, Recording
from cockpit_gaze.clients import GazeClient, now_ns
from cockpit_gaze.device import chosen_device
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.server import Server
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.profiles import Profiles
from cockpit_gaze.tracking import TrackingPipeline

WHOLE = "whole"
STAGES = {
    "head": "landmarks and head pose",
    "hybrid": "the hybrid",
    "glints": "pupils and glints",
    "rest": "screens, filter and events",
}
MAX_BYTES = 500_000_000  # of decoded pictures
PERIOD_NS = 10**9 // 30
WARM_UP, WARM_UP_S = 10, 0.25  # so many frame sets, and so long, are not timed


@dataclass(frozen=True)
class Timings:
    """Each list has the milliseconds that single frame sets took."""

    tracking_ms: list[float]
    stages_ms: dict[str, list[float]]
    searching_ms: list[float]
    """Tracking, if the face must be found."""
    to_client_ms: list[float]
    """From a frame set's arrival to a client in another process."""
    decoding_ms: list[float]
    with_gaze: float
    """The share of the samples that had a gaze."""
    offered_hz: float
    received_hz: float
    dropped: int
    """Of the frame sets that were offered."""

    def figures(self) -> dict[str, object]:
        """For JSON. The times at the top are those of tracking one frame set."""

        def named(times_ms: Sequence[float]) -> dict[str, float]:
            return dict(zip(("median_ms", "mean_ms", "p99_ms"), summary(times_ms), strict=True))

        return {
            **named(self.tracking_ms),
            **{name: getattr(self, name) for name in ("dropped", "offered_hz", "received_hz", "with_gaze")},
            "stages": {stage: named(self.stages_ms[name]) for stage, name in STAGES.items()},
            "searching": named(self.searching_ms),
            "to_client": named(self.to_client_ms),
            "decoding": named(self.decoding_ms),
            "device": chosen_device(),
        }


def time_recording(recording: Recording, tracker: TrackingPipeline, seconds: float, rate_hz: float) -> Timings:
    """`seconds` is for each measurement, and `rate_hz` is the rate at which the frame sets are served."""
    frame_sets, decoding_ms = decoded(recording)
    stages_ms, with_gaze = stages(tracker, frame_sets, seconds)
    searching_ms = stages(tracker, [replace(frames, still=True) for frames in frame_sets], seconds / 4)[0][WHOLE]
    to_client_ms, received_hz, dropped = served(tracker, frame_sets, seconds, rate_hz)
    tracking_ms = stages_ms.pop(WHOLE)
    return Timings(
        tracking_ms, stages_ms, searching_ms, to_client_ms, decoding_ms, with_gaze, rate_hz, received_hz, dropped
    )


def summary(times_ms: Sequence[float]) -> tuple[float, float, float]:
    """The median, the mean and the 99th percentile."""
    return float(np.median(times_ms)), float(np.mean(times_ms)), float(np.percentile(times_ms, 99))


def decoded(recording: Recording) -> tuple[list[FrameSet], list[float]]:
    """The first frame sets, and the time that each took to read."""
    size = sum(width * height for width, height in (camera.size_px for camera in recording.rig.cameras))
    frame_sets, stamps_ns = [], [now_ns()]
    for frames in recording.frame_sets(recording.frames[: max(MAX_BYTES // size, 1)]):
        frame_sets.append(frames)
        stamps_ns.append(now_ns())
    return frame_sets, (np.diff(stamps_ns) / 1e6).tolist()


def stages(
    tracker: TrackingPipeline, frame_sets: Sequence[FrameSet], seconds: float
) -> tuple[dict[str, list[float]], float]:
    """Each stage's times, and the share of samples with a gaze. Work on the second core counts only as a wait."""
    times_ms, gazes, end_s = defaultdict[str, list[float]](list), list[bool](), time.monotonic() + seconds
    for number, frames in enumerate(cycle(_to_and_fro(frame_sets))):
        if gazes and time.monotonic() > end_s:
            break
        frames, start_ns = replace(frames, time_ns=number * PERIOD_NS, times_ns={}), now_ns()
        sample = tracker.track(frames)
        whole_ns, stages_ns = now_ns() - start_ns, tracker.stopwatch.take()
        stages_ns["rest"] = whole_ns - stages_ns.total()
        if number >= WARM_UP:
            gazes.append(sample.gaze is not None)
            for stage, name in STAGES.items():
                times_ms[name].append(stages_ns[stage] / 1e6)
            times_ms[WHOLE].append(whole_ns / 1e6)
    return times_ms, float(np.mean(gazes))


def served(
    tracker: TrackingPipeline,
    frame_sets: Sequence[FrameSet],
    seconds: float,
    rate_hz: float,
    recorder: Recorder | None = None,
    prepare: Callable[[Server], object] = lambda _: None,
) -> tuple[list[float], float, int]:
    """As from live cameras, to a client in another process: its delays, its rate, and the frame sets dropped.

    `prepare` is called before the first frame set arrives.
    """
    warm_up = max(WARM_UP, round(WARM_UP_S * rate_hz))
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        Server([Pipeline(Profiles(tracker, None), recorder, ())], port=0, playback=True) as server,
    ):
        client = pool.submit(_received, server.address)
        while not (server.wait_for_client(0.1) or client.done()):
            pass
        prepare(server)
        count = warm_up + max(round(seconds * rate_hz), 2)
        with closing(FramePrefetcher(_arriving(frame_sets, count, rate_hz), newest_only=True)) as newest:
            server.run(newest)
        received = client.result()
    timed = [each for each in received if each[0] >= warm_up]
    numbers, delays_ms = [number for number, _ in timed], [delay_ms for _, delay_ms in timed]
    return delays_ms, rate_hz * len(numbers) / (count - warm_up), count - warm_up - len(numbers)


def _received(address: str) -> list[tuple[int, float]]:
    with GazeClient(address, reconnect_s=0) as client:
        return [(sample.frame, 1000 * sample.age_s) for sample in client.gaze()]


def _arriving(frame_sets: Sequence[FrameSet], count: int, rate_hz: float) -> Generator[FrameSet]:
    """Pictures are repeated or left out, so that the person moves at the pace of the video whatever the rate."""
    start_ns, loop = now_ns(), _to_and_fro(frame_sets)
    period_ns = ((frame_sets[-1].time_ns or 0) - (frame_sets[0].time_ns or 0)) / max(len(frame_sets) - 1, 1)
    for number in range(count):
        due_ns = start_ns + round(number * 1e9 / rate_hz)
        frames = loop[round((due_ns - start_ns) / (period_ns or PERIOD_NS)) % len(loop)]
        time.sleep(max(due_ns - now_ns(), 0) / 1e9)
        yield replace(frames, number=number, time_ns=due_ns, times_ns={})


def _to_and_fro(frame_sets: Sequence[FrameSet]) -> list[FrameSet]:
    """So that the head never jumps from the end to the start."""
    return [*frame_sets, *frame_sets[-2:0:-1]]
