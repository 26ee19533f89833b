"""What `GetStatus` reports of the pipeline."""

import threading
from collections import Counter, deque
from collections.abc import Set
from importlib.metadata import version

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.tracking import Tracker

WINDOW = 60  # samples


class Statistics:
    def __init__(self, tracker: Tracker) -> None:
        self._cameras = [camera.name for camera in tracker.rig.cameras]
        self._calibrated = tracker.profile is not None
        self._samples = self._dropped = 0
        self._missed: Counter[str] = Counter()
        self._delivering: Set[str] = set()
        self._recent_ns: deque[tuple[int, int]] = deque(maxlen=WINDOW)  # when each was exposed, and published
        self._lock = threading.Lock()

    def count(self, frames: FrameSet, published_ns: int) -> None:
        with self._lock:
            self._samples += 1
            self._dropped += frames.dropped_before
            self._delivering = set(frames.images)
            self._missed.update(name for name in self._cameras if name not in frames.images)
            self._recent_ns.append((frames.time_ns or published_ns, published_ns))

    def message(self, clients: int) -> pb.GetStatusResponse:
        with self._lock:
            recent = list(self._recent_ns)
            return pb.GetStatusResponse(
                version=version("cockpit-gaze"),
                calibrated=self._calibrated,
                samples=self._samples,
                dropped_frame_sets=self._dropped,
                rate_hz=1e9 * (len(recent) - 1) / (recent[-1][1] - recent[0][1]) if len(recent) > 1 else None,
                latency_ms=sum(done - exposed for exposed, done in recent) / len(recent) / 1e6 if recent else None,
                cameras=[
                    pb.CameraStatus(name=name, delivering=name in self._delivering, missed_frames=self._missed[name])
                    for name in self._cameras
                ],
                clients=clients,
            )
