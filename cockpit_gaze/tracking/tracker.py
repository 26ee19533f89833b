"""The pipeline of the paper's figure 1."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from cockpit_gaze.api import Method, Status
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events import EventDetector, GazeFilter
from cockpit_gaze.gazenet import EyeRays, Gazenet, GazePrediction
from cockpit_gaze.gazenet.rays import PupilGlintDetector
from cockpit_gaze.landmarks import Head, HeadTracker
from cockpit_gaze.landmarks.head import FaceObservation
from cockpit_gaze.networks.overlap import overlapped
from cockpit_gaze.rig import Rig, Surfaces
from cockpit_gaze.tracking import warnings
from cockpit_gaze.tracking.baseline import Corneas, Survey
from cockpit_gaze.tracking.bridge import Bridge
from cockpit_gaze.tracking.cross_check import CrossCheck
from cockpit_gaze.tracking.frozen import FreezeCheck
from cockpit_gaze.tracking.fusion import AVERAGE_EYES, Estimate, from_glints, from_predictions, fused
from cockpit_gaze.tracking.profile import Profile
from cockpit_gaze.tracking.sample import Gaze, Ray, TrackingResult

MAX_TURN_DEG = 60.0  # the hybrid has seen no head that is turned further


class TrackingPipeline:
    """Follows one operator. Give it frame sets in order, from one thread."""

    def __init__(
        self, rig: Rig, profile: Profile | None = None, gazenet: Gazenet | None = None, *, every_view: bool = False
    ) -> None:
        """With `every_view` every head is surveyed, and the second view is always read, as calibration wants."""
        self.rig, self.profile, self._every_view = rig, profile, every_view
        self._heads = HeadTracker(rig, profile.head_size if profile else 1.0)
        self.gazenet = gazenet or Gazenet()
        if profile and profile.stale_networks(rig, self.gazenet.fingerprint):
            raise GazeError("the profile was made with other networks; open it with calibration.load_profile")
        eyes = profile.glints.eyes if profile and profile.glints else AVERAGE_EYES
        self._rays = PupilGlintDetector(rig.lamps, eyes) if rig.lamps_mm else None
        self._surfaces = Surfaces(rig.areas, rig.screens)
        self._bridge: Bridge | None = None
        self._wanted_two = False  # views, in the last frame set
        self._filter, self._events = GazeFilter(), EventDetector()
        self._freezes, self._cross_check, self._log = FreezeCheck(rig), CrossCheck(rig, profile), warnings.WarningLog()
        self._last_head: Head | None = None
        self.lap: Callable[[str], object] = lambda stage: None  # told as each stage ends, for whoever times them

    def track(self, frames: FrameSet) -> TrackingResult:
        sample = self._with_areas(self._checked(frames))
        if frames.still or frames.time_ns is None:
            return sample
        head, gaze = sample.head, sample.gaze
        direction, eye_position_mm = (gaze.direction, head.eye_position_mm) if head and gaze else (None, None)
        events = self._events.step(frames.time_ns, direction, sample.status is Status.EYES_CLOSED, eye_position_mm)
        sample = replace(sample, events=events + self._events.finish() if frames.last else events)
        steady = self._filter.step(frames.time_ns, gaze.direction if gaze else None)
        if steady is None or head is None or gaze is None:
            return sample
        hit = self._surfaces.hit(head.eye_position_mm, steady, gaze.uncertainty_deg)
        return replace(sample, filtered=Ray(steady, *hit))

    @property
    def _trusted(self) -> Profile | None:
        return None if self._cross_check.stranger else self.profile

    def _checked(self, given: FrameSet) -> TrackingResult:
        """Measures without the cameras that are known to be faulty, and looks for new faults."""
        frozen, check = self._freezes.frozen(given, self._last_head), self._cross_check
        frames = given.without(frozen)
        head, sample = self._followed(frames)
        due = head and check.is_due(head, None if frames.still else frames.time_ns, self._heads.measured)
        if head and (due or self._every_view):
            survey = Survey(
                tuple(self._heads.survey(frames, head)), Corneas.of(sample.gaze.rays if sample.gaze else None, self.rig)
            )
            changed = check.weigh(survey)
            self.lap("head")
            if changed:
                self._heads.restart(self._trusted.head_size if self._trusted else 1.0)
                self._bridge = None
                head, sample = self._followed(frames)
            sample = replace(sample, survey=survey)
        if head and check.doubt_deg == math.inf:
            sample = TrackingResult(frames.number, frames.time_ns, Status.CAMERAS_DISAGREE)
        elif sample.gaze and check.doubt_deg:
            uncertainty_deg = math.hypot(sample.gaze.uncertainty_deg, check.doubt_deg)
            sample = replace(sample, gaze=replace(sample.gaze, uncertainty_deg=uncertainty_deg))
        found = warnings.of_checks(frozen, self._heads, head, check)
        self._log.note(found)
        return replace(sample, warnings=found) if found else sample

    def _followed(self, frames: FrameSet) -> tuple[Head | None, TrackingResult]:
        head = self._heads.follow(frames.without(self._cross_check.unused), in_doubt=self._cross_check.doubt_deg > 0)
        self.lap("head")
        self._last_head = head or self._last_head
        return head, self._measure(frames, head)

    def _measure(self, frames: FrameSet, head: Head | None) -> TrackingResult:
        if head is None:
            return TrackingResult(frames.number, frames.time_ns, self._why_headless(frames))
        if head.disputed_by:
            return TrackingResult(frames.number, frames.time_ns, Status.CAMERAS_DISAGREE)
        head = self._trusted.levelled(head) if self._trusted else head
        observations = [observation for observation in head.observations if observation.face.turn_deg < MAX_TURN_DEG]
        predictions = overlapped(partial(self._read, frames, head), observations, expect_two=self._wanted_two)
        # The first view that has anything to say of the eyes decides whether they are open.
        first = next((prediction for prediction in predictions if prediction.status is not Status.EYES_HIDDEN), None)
        self.lap("hybrid")
        if first is None:
            return TrackingResult(
                frames.number, frames.time_ns, Status.EYES_HIDDEN if observations else Status.HEAD_TURNED, head
            )
        opening_mm = first.opening_mm and first.opening_mm * head.size
        if first.status is Status.EYES_CLOSED:
            return TrackingResult(frames.number, frames.time_ns, first.status, head, eye_opening_mm=opening_mm)
        gaze = self._gaze(frames, head, first, predictions)
        bridge = None if frames.still or gaze.method is Method.GLINTS else self._bridge
        if bridge and bridge.is_blink(frames.time_ns or 0, first):
            return TrackingResult(frames.number, frames.time_ns, Status.EYES_CLOSED, head, eye_opening_mm=opening_mm)
        pupil_mm = gaze.rays.pupil_diameter_mm if gaze.rays else None
        return TrackingResult(frames.number, frames.time_ns, Status.OK, head, gaze, opening_mm, pupil_mm)

    def _why_headless(self, frames: FrameSet) -> Status:
        """In a video, a face outside the seat counts once it has moved, since it may be a portrait."""
        if not frames.images:
            return Status.NO_FRAMES
        outsider = self._heads.outsider
        return Status.OUTSIDE_SEAT if outsider and (outsider.moved or frames.still) else Status.NO_FACE

    def _read(self, frames: FrameSet, head: Head, observation: FaceObservation) -> GazePrediction:
        rays = self._rays if observation is head.observations[0] and not (frames.still or self._wanted_two) else None
        meanwhile = partial(rays.anticipate, frames.images, head) if rays else None
        return self.gazenet.read(frames.images[observation.camera.name], observation, head.eye_position_mm, meanwhile)

    def _gaze(self, frames: FrameSet, head: Head, first: GazePrediction, further: Iterator[GazePrediction]) -> Gaze:
        """`further` views are read only if they are needed."""
        clear, correction = [first], self._trusted.hybrid if self._trusted else None
        rough = from_predictions(clear, correction)
        rays, best = self._refined(frames, head, first, rough)
        self.lap("glints")
        self._wanted_two = first.method is Method.HYBRID and (self._every_view or best is rough)
        if self._wanted_two:
            clear += [prediction for prediction in further if prediction.status is Status.OK]
            self.lap("hybrid")
        if best is rough:
            best = from_predictions(clear, correction)
        if frames.time_ns is not None and not frames.still:
            if best.method is Method.GLINTS:
                self._bridge = Bridge.built(self._bridge, frames.time_ns, first, rough, best)
            elif self._bridge:
                best = self._bridge.carried(frames.time_ns, clear, correction, best)
        point, areas = self._surfaces.hit(head.eye_position_mm, best.direction, best.uncertainty_deg)
        return Gaze(best.direction, point, areas, best.uncertainty_deg, best.method, tuple(clear), rays)

    def _refined(
        self, frames: FrameSet, head: Head, prediction: GazePrediction, rough: Estimate
    ) -> tuple[EyeRays | None, Estimate]:
        """`rough` itself, unless the lamps' glints are seen and agree with it."""
        if self._rays is None:
            return None, rough
        profile = self._trusted.glints if self._trusted else None
        rays = self._rays.find(frames.images, head, prediction, rough.direction)
        fine = from_glints(rays, head, self.rig, rough.direction, profile) if rays else None
        best = fused(rough, fine)
        return (None if best is rough else rays), best

    def _with_areas(self, sample: TrackingResult) -> TrackingResult:
        if sample.head is None or not self.rig.areas:
            return sample
        _, head_areas = self._surfaces.hit(sample.head.eye_position_mm, -sample.head.rig_from_head[:, 2], 0)
        return replace(sample, head_areas=head_areas)
