"""Decides what runs on a tracker's second thread, and times the stages. No other part of the tracker has threads.

OpenCV and ONNX Runtime release the GIL while they work, so two networks can run at once.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.gazenet import GazePrediction
from cockpit_gaze.landmarks import FaceObservation, Head
from cockpit_gaze.tracking.methods import GazeGuess, GlintMeasurement, GlintMethod, HybridMethod
from cockpit_gaze.tracking.profile import Profile

Item = TypeVar("Item")
Result = TypeVar("Result")


class Scheduler:
    """What it runs depends on the rig and on the present frame set alone, and has ended when its methods return."""

    def __init__(self, hybrid: HybridMethod, glints: GlintMethod | None, every_view: bool) -> None:
        self._hybrid, self._glints, self._every_view = hybrid, glints, every_view
        self._second_thread = ThreadPoolExecutor(1, "tracker")  # it ends when this object is collected

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The first item is taken by the caller's thread, and the others by the second one."""
        others = [self._second_thread.submit(function, item) for item in items[1:]]
        return [*map(function, items[:1]), *(each.result() for each in others)]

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
        not moved since `last_guess`. If there are none to be had, it runs the hybrid on the second view.
        """
        if not views:
            return iter(()), None
        hybrid, glints, images, guess = self._hybrid, self._glints, frames.images, None if frames.still else last_guess
        spare_views = views[1:2] if hybrid.fuses_views else ()

        def beside() -> tuple[GlintMeasurement | None, list[GazePrediction]]:
            early = glints.run(images, head, guess, profile) if glints and guess else None
            needed = self._every_view or not glints or (early is not None and early.rays is None)
            return early, [hybrid.run(images, head, each, profile) for each in spare_views if needed]

        crops = hybrid.crop(images, head, views[0])  # first, since the other thread would contend with it for the GIL
        job = self._second_thread.submit(beside) if guess or spare_views else None
        frontal = hybrid.measure(crops, profile)
        early, second = job.result() if job else (None, [])
        on_demand = (hybrid.run(images, head, each, profile) for each in views[1 + len(second) :])
        return chain([frontal], second, on_demand), early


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
