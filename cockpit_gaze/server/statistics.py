"""What the pipeline has done so far, and whether it still runs."""

import threading
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple

from cockpit_gaze.api import TrackerWarning
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.rig import Rig

WINDOW = 60  # samples
STALL_S, STALL_PERIODS = 2.0, 3  # without a sample for the longer of these, the pipeline hangs


class _Counted(NamedTuple):
    exposed_ns: int
    published_ns: int
    skew_ns: int | None
    warnings: Sequence[TrackerWarning]


class Statistics:
    def __init__(self, rig: Rig) -> None:
        self.samples = self.dropped_frame_sets = 0
        self._cameras, self._version = [camera.name for camera in rig.cameras], version("cockpit-gaze")
        self._stall_ns = 1e9 * max(STALL_S, STALL_PERIODS / rig.frame_rate_hz)
        self._missed: Counter[str] = Counter()
        self._delivering: set[str] = set()
        self._faults: Mapping[str, str] = {}
        self._recent: deque[_Counted] = deque(maxlen=WINDOW)
        self._alive_ns: int | None = None
        self._stopped = self._playback = False
        self._lock = threading.Lock()

    def start(self, now_ns: int) -> None:
        self._alive_ns = now_ns

    def stop(self) -> None:
        self._stopped = True

    def count(
        self, frames: FrameSet, exposed_ns: int, published_ns: int, warnings: Sequence[TrackerWarning] = ()
    ) -> None:
        with self._lock:
            self.samples += 1
            self._playback |= not frames.live
            self.dropped_frame_sets += frames.dropped_before
            self._delivering, self._faults = set(frames.images), frames.faults
            self._missed.update(name for name in self._cameras if name not in frames.images)
            self._recent.append(_Counted(exposed_ns, published_ns, frames.skew_ns, warnings))
            self._alive_ns = published_ns

    def state(self, now_ns: int) -> pb.PipelineState:
        if self._stopped:
            return pb.PIPELINE_STATE_STOPPED
        if self._alive_ns is None:
            return pb.PIPELINE_STATE_WAITING
        return pb.PIPELINE_STATE_STALLED if now_ns - self._alive_ns > self._stall_ns else pb.PIPELINE_STATE_RUNNING

    def message(self, now_ns: int) -> pb.GetStatusResponse:
        state = self.state(now_ns)
        running = state == pb.PIPELINE_STATE_RUNNING
        with self._lock:
            recent = list(self._recent) if running else []
            message = pb.GetStatusResponse(
                version=self._version, state=state, samples=self.samples, dropped_frame_sets=self.dropped_frame_sets
            )
            message.playback = self._playback
            for name in self._cameras:
                message.cameras.add(
                    name=name,
                    delivering=running and name in self._delivering,
                    missed_frames=self._missed[name],
                    fault=self._faults.get(name),
                )
        if recent:
            message.latency_ms = sum(each.published_ns - each.exposed_ns for each in recent) / len(recent) / 1e6
            if span_ns := recent[-1].published_ns - recent[0].published_ns:
                message.rate_hz = 1e9 * (len(recent) - 1) / span_ns
        if skews_ns := [each.skew_ns for each in recent if each.skew_ns is not None]:
            message.skew_ms = max(skews_ns) / 1e6
        for warning in {(each.cause, each.camera): each for counted in recent for each in counted.warnings}.values():
            message.warnings.add(**vars(warning))
        return message
