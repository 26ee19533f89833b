"""Decides what runs when and on which thread, and times the stages. No other part of the tracker has threads.

OpenCV and ONNX Runtime release the GIL while they work, so two networks can run at once.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, TypeVar

from cockpit_gaze.api import Status
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.gazenet import GazePrediction
from cockpit_gaze.gazenet.hybrid import Branch, FaceCrops
from cockpit_gaze.landmarks import FaceObservation, Head
from cockpit_gaze.tracking.methods import GazeGuess, GlintMeasurement, GlintMethod, HybridMethod
from cockpit_gaze.tracking.profile import Profile

HURRIED_PERIOD_NS = 12_000_000  # frame sets that come faster leave no time for every network
HYBRID_PERIOD_NS = 30_000_000  # while glints are locked in such a hurry. The face branch never runs more often
MAX_HYBRID_WAIT_NS = 45_000_000  # for a frame set in which the hourglass does not run
MAX_FACE_AGE_NS = 200_000_000
MOVED_DEG = 2.0  # a gaze that has moved this far shows in the face too

Item = TypeVar("Item")
Result = TypeVar("Result")


class _FaceReading(NamedTuple):
    branch: Branch
    time_ns: int
    prediction: GazePrediction  # from the same picture

    def holds_for(self, later: GazePrediction) -> bool:
        before, after = self.prediction.gaze, later.gaze
        moved_deg = math.hypot(after.yaw_deg - before.yaw_deg, after.pitch_deg - before.pitch_deg)
        return later.status is self.prediction.status and moved_deg < MOVED_DEG


class Scheduler:
    """What it runs depends on the frame sets and their times alone, and has ended when its methods return."""

    def __init__(self, hybrid: HybridMethod, glints: GlintMethod | None, every_view: bool) -> None:
        self._hybrid, self._glints, self._every_view = hybrid, glints, every_view
        self._second_thread = ThreadPoolExecutor(1, "tracker")  # it ends when this object is collected
        self._faces: dict[str, _FaceReading] = {}  # the last of each camera
        self._number = self._time_ns = self._hybrid_ns = 0
        self._hurried = self._shut = False

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The first item is taken by the caller's thread, and the others by the second one."""
        others = [self._second_thread.submit(function, item) for item in items[1:]]
        return [*map(function, items[:1]), *(each.result() for each in others)]

    def begin(self, frames: FrameSet) -> None:
        """Call it first, for each frame set. The hurry goes by the cameras' rate, whatever was dropped."""
        periods, self._number = max(frames.number - self._number, 1), frames.number
        before_ns, self._time_ns = self._time_ns, frames.time_ns or 0
        follows = self._time_ns > before_ns and not (frames.still or self._every_view)
        self._hurried = follows and self._time_ns - before_ns < periods * HURRIED_PERIOD_NS
        if not follows:
            self._faces.clear()

    def may_skip_hybrid(self, head: Head) -> bool:
        """Whether locked glints should carry this frame set. The hybrid and the hourglass take turns if they can."""
        period_ns = HYBRID_PERIOD_NS if head.observations[0].carried else MAX_HYBRID_WAIT_NS
        return self._hurried and self._time_ns - self._hybrid_ns < period_ns

    def start(
        self,
        frames: FrameSet,
        head: Head,
        views: Sequence[FaceObservation],
        last_guess: GazeGuess | None,
        profile: Profile | None,
    ) -> tuple[Iterator[GazePrediction], GlintMeasurement | None]:
        """The hybrid's prediction for each view, made on demand after the frontal one, and any early glints.

        While the hybrid runs on the frontal view of a video, the second thread measures the glints as if the eyes had
        not moved since `last_guess`. If there are none to be had, it runs the hybrid on the second view. If it has
        neither to do, it runs the hybrid's face branch beside the eye branch.
        """
        if not views:
            return iter(()), None
        self._hybrid_ns = self._time_ns
        hybrid, glints, images, guess = self._hybrid, self._glints, frames.images, None if frames.still else last_guess
        irises = glints.crop(images, head, guess) if glints and guess else None
        spare_views = views[1:2] if hybrid.fuses_views and (self._every_view or not self._shut) else ()

        def predicted(view: FaceObservation) -> GazePrediction:
            return self._predicted(hybrid.crop(images, head, view), profile)

        def beside() -> tuple[GlintMeasurement | None, list[GazePrediction]]:
            early = glints.measure(irises, profile) if glints and irises else None
            needed = self._every_view or early is None or early.rays is None
            return early, [predicted(each) for each in spare_views if needed]

        busy = irises or (spare_views and (self._every_view or not glints))
        job = self._second_thread.submit(beside) if busy else None
        frontal = self._predicted(hybrid.crop(images, head, views[0]), profile, share=not busy)
        early, second = job.result() if job else (None, [])
        self._shut = frontal.status is Status.EYES_CLOSED
        return chain([frontal], second, map(predicted, views[1 + len(second) :])), early

    def _predicted(self, crops: FaceCrops, profile: Profile | None, share: bool = False) -> GazePrediction:
        """The eyes are read in every picture, and the face again once its landmarks are new or the eyes have moved.

        With `share`, the second thread is free to read the face.
        """
        gazenet, kept = self._hybrid.gazenet, self._kept_face(crops.observation)
        job: Future[Branch] | None = None
        if share and not kept:
            job = self._second_thread.submit(gazenet.read_face, crops)
        eyes = gazenet.read_eyes(crops)
        if kept:
            prediction = self._hybrid.measure(replace(crops, branches=kept.branch | eyes), profile)
            if self._time_ns - kept.time_ns < HYBRID_PERIOD_NS or kept.holds_for(prediction):
                return prediction
        face = job.result() if job else gazenet.read_face(crops)
        prediction = self._hybrid.measure(replace(crops, branches=face | eyes), profile)
        self._faces[crops.observation.camera.name] = _FaceReading(face, self._time_ns, prediction)
        return prediction

    def _kept_face(self, view: FaceObservation) -> _FaceReading | None:
        """The last reading in this camera, while optical flow shows that the face has neither changed nor turned."""
        kept = self._faces.get(view.camera.name)
        if kept is None or (age_ns := self._time_ns - kept.time_ns) > MAX_FACE_AGE_NS:
            return None
        unchanged = view.keyframe is not None and view.keyframe is kept.prediction.observation.keyframe
        return kept if unchanged or age_ns < HYBRID_PERIOD_NS or (self._hurried and not view.carried) else None


class Stopwatch:
    """Adds up the time of each stage. Work on the second thread counts only as far as it is waited for."""

    def __init__(self) -> None:
        self._elapsed_ns = Counter[str]()

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start_ns = time.perf_counter_ns()
        yield
        self._elapsed_ns[stage] += time.perf_counter_ns() - start_ns

    def take(self) -> Counter[str]:
        """Nanoseconds by stage ("head", "hybrid" and "glints") since the last call."""
        elapsed_ns, self._elapsed_ns = self._elapsed_ns, Counter()
        return elapsed_ns
