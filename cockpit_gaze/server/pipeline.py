"""From frame sets to numbered samples, and from those to the outputs."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.calibration.samples import CalibrationSample
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder.frames import SPAN_NS
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.rig import ScreenPoint
from cockpit_gaze.server.monitoring import Statistics
from cockpit_gaze.server.playback_clock import PlaybackClock
from cockpit_gaze.server.profiles import Profiles
from cockpit_gaze.tracking import Profile, TrackingPipeline, TrackingResult
from cockpit_gaze.tracking.sample import message_of

LOOK_NS = 250_000_000  # the eyes rest on a button for this long before it is pressed
LOOK_SAMPLES = 2  # more would only repeat their error


class Output(Protocol):
    """Another way out for samples. It must neither block nor raise."""

    def send_sample(self, sample: pb.Sample) -> None: ...

    def send_marker(self, marker: pb.Marker) -> None: ...


@dataclass(frozen=True, eq=False)
class PipelineStep:
    frames: FrameSet
    sample: TrackingResult
    message: pb.Sample
    profile: Profile | None


class Pipeline:
    """Of one seat."""

    def __init__(self, profiles: Profiles, recorder: Recorder | None, outputs: Sequence[Output]) -> None:
        self.profiles, self.recorder, self._outputs = profiles, recorder, outputs
        self.rig = profiles.in_use[0].rig
        self.seat = self.rig.only_seat
        self.statistics, self.clock = Statistics(self.rig), PlaybackClock()
        self.flight_data: Callable[[], pb.FlightDataStatus | None] = lambda: None
        self._reported: tuple[Profile | None, int] = None, 0  # the last status's profile, and its revision
        self._recent: deque[tuple[int, TrackingPipeline, TrackingResult]] = deque()
        self._watchers: tuple[Callable[[PipelineStep], object], ...] = ()

    @contextmanager
    def watched(self, watcher: Callable[[PipelineStep], object]) -> Iterator[None]:
        """It is called on the tracker's thread, and must neither block nor raise."""
        self._watchers += (watcher,)
        try:
            yield
        finally:
            self._watchers = tuple(each for each in self._watchers if each is not watcher)

    def track(self, frames: FrameSet) -> PipelineStep:
        """The frame set may hold other seats' cameras too."""
        arrived_ns, (tracker, profile) = now_ns(), self.profiles.for_frame(frames.number)
        exposed_ns = arrived_ns if frames.time_ns is None else frames.time_ns
        self.clock.play(exposed_ns, frames.late_ns)
        tracker.rig = self.rig  # whose areas may have changed since the tracker was made
        tracked = tracker.track(frames)
        frames = frames.of([camera.name for camera in self.rig.cameras]) if self.seat else frames
        finished_ns, sample = now_ns(), message_of(tracked)
        seen_ns = exposed_ns + frames.late_ns
        self.statistics.count(frames, seen_ns, finished_ns, tracked.warnings)
        stamps = pb.Sample(
            time_ns=exposed_ns,
            late_ns=frames.late_ns,
            published_ns=finished_ns,
            sequence=self.statistics.samples,
            dropped_frame_sets=self.statistics.dropped_frame_sets,
            skew_ns=frames.skew_ns,
            profile=profile,
            seat=self.seat,
        )
        sample.MergeFrom(stamps)
        self._recent.append((seen_ns, tracker, tracked))
        while abs(seen_ns - self._recent[0][0]) > SPAN_NS + LOOK_NS:
            self._recent.popleft()
        return PipelineStep(frames, tracked, sample, tracker.profile)

    def pass_on(self, step: PipelineStep) -> None:
        """To the watchers and the outputs."""
        for watcher in self._watchers:
            watcher(step)
        for output in self._outputs:
            output.send_sample(step.message)

    def refine(self, target: ScreenPoint, time_ns: int, save: bool) -> float:
        """Refines the profile in use by a look at `target` that ended at `time_ns`. Returns the error that it had."""
        tracker = self.profiles.in_use[0]
        samples = [each for at_ns, by, each in self._recent.copy() if by is tracker and 0 <= time_ns - at_ns <= LOOK_NS]
        if warning := next((warning for sample in samples for warning in sample.warnings), None):
            raise GazeError(f"a profile cannot be refined while the tracker warns: {warning.text}")
        looks = [look for sample in samples if (look := CalibrationSample.of(self.rig, sample, target))]
        # The middle ones by their error are neither of a saccade nor picked for agreeing with the profile.
        looks = sorted(looks, key=lambda look: look.error_deg)[max(len(looks) - LOOK_SAMPLES, 0) // 2 :][:LOOK_SAMPLES]
        self.profiles.refine(tracker, looks, save)
        return looks[0].error_deg

    def mark(self, marker: pb.Marker) -> bool:
        """For this seat alone, with a time on the samples' clock. Returns whether it was recorded."""
        for output in self._outputs:
            output.send_marker(marker)
        return self.recorder is not None and self.recorder.add_marker(marker, self.seat)

    def status(self) -> pb.GetStatusResponse:
        tracker, profile = self.profiles.in_use
        recording = self.recorder.status(self.seat) if self.recorder else None
        status = pb.GetStatusResponse(
            calibrated=tracker.profile is not None, profile=profile, recording=recording, seat=self.seat
        )
        (reported, revision), current = self._reported, tracker.profile
        status.profile_revision = revision + (current is not reported)
        self._reported = current, status.profile_revision
        status.MergeFrom(self.statistics.message(now_ns()))
        status.MergeFrom(pb.GetStatusResponse(flight_data=self.flight_data()))
        return status
