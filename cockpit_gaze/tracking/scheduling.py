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
from cockpit_gaze.gazenet.iris import EyeFeatures
from cockpit_gaze.landmarks import FaceObservation, Head
from cockpit_gaze.rig import Array
from cockpit_gaze.rig.geometry import rotation_between_deg
from cockpit_gaze.tracking.methods import GazeGuess, GlintMeasurement, GlintMethod, HybridMethod
from cockpit_gaze.tracking.profile import Profile

HURRIED_PERIOD_NS = 12_000_000  # frame sets that come faster leave no time for every network
HYBRID_PERIOD_NS = 30_000_000  # while glints are locked in such a hurry. The face branch never runs more often
MAX_HYBRID_WAIT_NS = 45_000_000  # for a frame set in which the hourglass does not run
MAX_FACE_AGE_NS = 400_000_000
MAX_AHEAD_MM = 4.0  # a head that moves further between two frame sets is too hard to foresee
MOVED_DEG = 2.0  # a gaze that has moved this far shows in the face too
TURNED_DEG = 4.0  # and so does a head that has turned this far

Item = TypeVar("Item")
Result = TypeVar("Result")


class _CachedFace(NamedTuple):
    branch: Branch
    time_ns: int
    prediction: GazePrediction  # from the same picture

    def holds_for(self, later: GazePrediction) -> bool:
        before, after = self.prediction.gaze, later.gaze
        moved_deg = math.hypot(after.yaw_deg - before.yaw_deg, after.pitch_deg - before.pitch_deg)
        return later.status is self.prediction.status and moved_deg < MOVED_DEG


class Scheduler:
    """What it runs depends on the frame sets and their times alone. It reads no picture after its methods return."""

    def __init__(self, hybrid: HybridMethod, glints: GlintMethod | None, every_view: bool) -> None:
        self._hybrid, self._glints, self._every_view = hybrid, glints, every_view
        self._second_thread = ThreadPoolExecutor(1, "tracker")  # it ends when this object is collected
        self._faces: dict[str, _CachedFace] = {}  # the last of each camera
        self._irises: Future[EyeFeatures] | None = None
        self._number = self._time_ns = self._interval_ns = self._hybrid_ns = 0
        self._hurried = self._shut = self._locked = False

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The first item is taken by the caller's thread, and the others by the second one."""
        others = [self._second_thread.submit(function, item) for item in items[1:]]
        return [*map(function, items[:1]), *(each.result() for each in others)]

    def begin(self, frames: FrameSet, locked: bool) -> None:
        """Call it first, for each frame set, and say whether the glints were `locked` in the last one.

        The hurry goes by the cameras' rate, whatever was dropped.
        """
        self._locked, self._irises = locked, None
        periods, self._number = max(frames.number - self._number, 1), frames.number
        self._interval_ns, self._time_ns = (frames.time_ns or 0) - self._time_ns, frames.time_ns or 0
        follows = self._interval_ns > 0 and not (frames.still or self._every_view)
        self._hurried = follows and self._interval_ns < periods * HURRIED_PERIOD_NS
        if not follows:
            self.restart()

    def restart(self) -> None:
        """Forgets what it has kept of earlier frame sets."""
        self._faces.clear()
        self._locked, self._irises = False, None

    def read_irises_ahead(self, frames: FrameSet, head: Head, guess: GazeGuess, velocity_mm_s: Array) -> None:
        """While the head is being found, the second thread reads the irises where the last `head` is taking them."""
        shift_mm = velocity_mm_s * (self._interval_ns / 1e9)
        if self._glints and frames.images.keys() >= set(head.camera_names) and math.hypot(*shift_mm) < MAX_AHEAD_MM:
            crops = self._glints.crop(frames.images, head, guess._replace(offsets_mm=guess.offsets_mm + shift_mm))
            self._irises = self._second_thread.submit(self._glints.detector.detect, crops.irises)

    def irises_read_ahead(self) -> EyeFeatures | None:
        return self._irises.result() if self._irises else None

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

        In a video with lamps, the second thread measures the glints meanwhile, as if the eyes had not moved since
        `last_guess`. Without glints it takes the second view, and if only one view is needed, the face branch.
        """
        if not views:
            return iter(()), None
        self._hybrid_ns = self._time_ns
        hybrid, images, early = self._hybrid, frames.images, None
        spare_views = views[1:2] if hybrid.fuses_views and (self._every_view or not self._shut) else ()

        def predicted(view: FaceObservation, share: bool = False) -> GazePrediction:
            return self._predicted(hybrid.crop(images, head, view), profile, share)

        def beside(glints: GlintMethod, guess: GazeGuess) -> tuple[GlintMeasurement, list[GazePrediction]]:
            early = glints.reuse(self.irises_read_ahead(), head, guess, profile)
            early = early or glints.measure(glints.crop(images, head, guess), profile)
            return early, [predicted(each) for each in spare_views if self._every_view or early.rays is None]

        if self._glints and last_guess and not frames.still:
            crops = hybrid.crop(images, head, views[0])
            measuring = self._second_thread.submit(beside, self._glints, last_guess)
            frontal, (early, further) = self._predicted(crops, profile), measuring.result()
            made = [frontal, *further]
        elif spare_views and (self._every_view or not self._glints):
            job = self._second_thread.submit(self._predicted, hybrid.crop(images, head, views[1]), profile)
            made = [predicted(views[0]), job.result()]
        else:
            made = [predicted(views[0], share=True)]
        self._shut = made[0].status is Status.EYES_CLOSED
        return chain(made, map(predicted, views[len(made) :])), early

    def _predicted(self, crops: FaceCrops, profile: Profile | None, share: bool = False) -> GazePrediction:
        """The eyes are read in every picture, and the face again once it has changed or the eyes have moved.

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
        self._faces[crops.observation.camera.name] = _CachedFace(face, self._time_ns, prediction)
        return prediction

    def _kept_face(self, view: FaceObservation) -> _CachedFace | None:
        """The last reading in this camera, if optical flow shows the face to be unchanged.

        While glints are locked, the hybrid only guides them, and a face that has not turned is near enough.
        """
        kept = self._faces.get(view.camera.name)
        if kept is None or (age_ns := self._time_ns - kept.time_ns) > MAX_FACE_AGE_NS:
            return None
        before = kept.prediction.observation
        unchanged = view.keyframe is not None and view.keyframe is before.keyframe
        busy = age_ns < HYBRID_PERIOD_NS or (self._hurried and not view.carried)
        if unchanged or busy:
            return kept
        turn_deg = rotation_between_deg(view.face.rig_from_head, before.face.rig_from_head)
        return kept if self._locked and turn_deg < TURNED_DEG else None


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
