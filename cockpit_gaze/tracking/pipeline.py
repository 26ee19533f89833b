"""The pipeline of the paper's figure 1: from a frame set to the head, the gaze, and the point that it meets."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from cockpit_gaze.api import Method, Status
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.errors import GazeError
from cockpit_gaze.events.detector import EventDetector
from cockpit_gaze.events.gaze_filter import GazeFilter
from cockpit_gaze.gazenet import Gazenet, GazePrediction
from cockpit_gaze.gazenet.iris import EyeFeatureDetector
from cockpit_gaze.landmarks import Head, HeadTracker
from cockpit_gaze.landmarks.head_tracker import NeighbourWatch
from cockpit_gaze.landmarks.search import FaceSearch
from cockpit_gaze.rig import Array, Rig
from cockpit_gaze.tracking import warnings
from cockpit_gaze.tracking.baseline import Corneas, Survey
from cockpit_gaze.tracking.cross_check import CrossCheck
from cockpit_gaze.tracking.frozen import FreezeCheck
from cockpit_gaze.tracking.fusion import Estimate, GlintFallback, GlintLock, accepts_glints, fused_methods, fused_views
from cockpit_gaze.tracking.methods import GazeGuess, GlintMeasurement, GlintMethod, HybridMethod
from cockpit_gaze.tracking.profile import Profile
from cockpit_gaze.tracking.sample import Gaze, Ray, TrackingResult
from cockpit_gaze.tracking.scheduling import Scheduler, Stopwatch

MAX_TURN_DEG = 60.0  # the hybrid has seen no head that is turned further


class TrackingPipeline:
    """Follows one operator. Give it frame sets in order, from one thread."""

    def __init__(
        self,
        rig: Rig,
        profile: Profile | None = None,
        gazenet: Gazenet | None = None,
        *,
        every_view: bool = False,
        faces: FaceSearch | None = None,
        log_warnings: bool = True,
    ) -> None:
        """With `every_view` every head is surveyed, and the hybrid always runs on two views, as calibration needs.

        `faces`, if it is of a rig with the same design eye point, saves loading its networks again.
        """
        self._rig, self.profile, self.gazenet, self._every_view = rig, profile, gazenet or Gazenet(), every_view
        if profile and profile.stale_networks(rig, self.gazenet.fingerprint):
            raise GazeError("the profile was made with other networks; open it with calibration.updating.load_profile")
        self._hybrid = HybridMethod(self.gazenet)
        self._glints = GlintMethod(EyeFeatureDetector(), rig) if rig.lamps_mm else None
        self._scheduler, self.stopwatch = Scheduler(self._hybrid, self._glints, every_view), Stopwatch()
        self._heads = HeadTracker(rig, profile.head_size if profile else 1.0, self._scheduler.map, faces)
        self._fallback, self._filter, self._events = GlintFallback(), GazeFilter(), EventDetector()
        self._freezes, self._cross_check = FreezeCheck(rig), CrossCheck(rig, profile)
        self._log = warnings.WarningLog() if log_warnings else None
        self._neighbours = NeighbourWatch(rig, self._heads.faces) if rig.seats else None
        self._last_head: Head | None = None
        self._last_guess: GazeGuess | None = None
        self._lock: GlintLock | None = None  # only if the last frame set had it too

    def track(self, frames: FrameSet) -> TrackingResult:
        """The frame set may hold the cameras of other seats too."""
        if self._neighbours is None:
            return self._track(frames)
        if seat := self._neighbours.leaning_across(frames):
            return TrackingResult(
                frames.number, frames.time_ns, Status.OUTSIDE_SEAT, warnings=(warnings.of_neighbour(seat),)
            )
        result = self._track(frames.of([camera.name for camera in self.rig.cameras]))
        if result.head:
            self._neighbours.note_occupied(frames.time_ns)
        return result

    def _track(self, frames: FrameSet) -> TrackingResult:
        self._scheduler.begin(frames, locked=self._lock is not None)
        frozen = self._freezes.frozen(frames, self._last_head)
        frames = frames.without(frozen)
        if self._lock and self._last_head and self._last_guess and not frames.still:
            self._scheduler.read_irises_ahead(frames, self._last_head, self._last_guess, self._heads.velocity_mm_s)
        head = self._find_head(frames)
        result = self._measure_eyes(frames, head)
        survey = self._survey(frames, head, result.gaze)
        if survey and self._cross_check.weigh(survey):  # a camera or the profile has just been set aside, or returned
            self._restart()
            head = self._find_head(frames)
            result = self._measure_eyes(frames, head)
        result = self._with_warnings(frames, result, head, frozen, survey)
        return self._with_events(frames, result)

    @property
    def rig(self) -> Rig:
        """It may be replaced by one with other screens or areas, but with the same cameras and lamps."""
        return self._rig

    @rig.setter
    def rig(self, rig: Rig) -> None:
        self._rig = rig
        if self._glints:
            self._glints.rig = rig

    def obstructions(self, images: Mapping[str, Array], head: Head | None) -> dict[str, str]:
        """By camera, what is wrong with each picture that did not contribute to `head`. Any thread may ask."""
        return self._heads.faces.obstructions(images, head)

    @property
    def _trusted_profile(self) -> Profile | None:
        return None if self._cross_check.stranger else self.profile

    def _restart(self) -> None:
        self._heads.restart(self._trusted_profile.head_size if self._trusted_profile else 1.0)
        self._fallback, self._lock = GlintFallback(), None
        self._scheduler.restart()

    def _find_head(self, frames: FrameSet) -> Head | None:
        """Landmarks, head pose and the frontal view, without the cameras that are known to be faulty."""
        check = self._cross_check
        with self.stopwatch("head"):
            head = self._heads.follow(
                frames.without(check.unused),
                check_rotation=check.extra_uncertainty_deg > 0,
                wary=check.wary,
            )
        self._last_head = head or self._last_head
        return head

    def _measure_eyes(self, frames: FrameSet, head: Head | None) -> TrackingResult:
        """The lids and, if they are open, the gaze."""
        lock, self._lock = self._lock, None
        if head is None or head.disputed_by:
            status = Status.CAMERAS_DISAGREE if head else self._why_no_head(frames)
            return TrackingResult(frames.number, frames.time_ns, status)
        profile = self._trusted_profile
        head = profile.levelled(head) if profile else head
        head_areas = (
            self.rig.surfaces.intersect(head.eye_position_mm, -head.rig_from_head[:, 2]).areas if self.rig.areas else ()
        )
        result = partial(TrackingResult, frames.number, frames.time_ns, head=head, head_areas=head_areas)
        alone = self._glints_alone(frames, head) if lock and lock.camera is head.observations[0].camera else None
        if lock and alone and (best := lock.followed(alone.estimate)):
            self._lock, locked = lock, self._on_surfaces(head, best, lock.predictions, alone)
            return result(Status.OK, gaze=locked, pupil_diameter_mm=alone.pupil_diameter_mm)
        views = [each for each in head.observations if each.face.turn_deg < MAX_TURN_DEG]
        with self.stopwatch("hybrid"):
            predictions, early = self._scheduler.start(
                frames, head, views, None if alone else self._last_guess, profile
            )
            # The first view that has anything to say of the eyes decides whether they are open.
            first = next((each for each in predictions if each.status is not Status.EYES_HIDDEN), None)
        status, gaze, pupil_mm = Status.EYES_HIDDEN if views else Status.HEAD_TURNED, None, None
        if first and first.status is Status.OK:
            gaze, pupil_mm = self._gaze(frames, head, first, predictions, early or alone)
        if first:
            status = Status.OK if gaze else Status.EYES_CLOSED
        opening_mm = first.opening_mm and first.opening_mm * head.size if first else None
        return result(status, gaze=gaze, eye_opening_mm=opening_mm, pupil_diameter_mm=pupil_mm)

    def _glints_alone(self, frames: FrameSet, head: Head) -> GlintMeasurement | None:
        """Between the hybrid's frame sets at a high rate, if the irises are where they were expected."""
        guess = self._last_guess
        if not (self._glints and guess and self._scheduler.may_skip_hybrid(head)):
            return None
        with self.stopwatch("glints"):
            return self._glints.reuse(self._scheduler.irises_read_ahead(), head, guess, self._trusted_profile)

    def _gaze(
        self,
        frames: FrameSet,
        head: Head,
        first: GazePrediction,
        further: Iterator[GazePrediction],
        early: GlintMeasurement | None,
    ) -> tuple[Gaze | None, float | None]:
        """The gaze and the pupil's diameter. The hybrid's estimate is refined by glints, or else by `further` views."""
        profile, used, glints, fine = self._trusted_profile, [first], None, None
        coarse = self._hybrid.estimate(first, profile)
        if self._glints:
            with self.stopwatch("glints"):
                self._last_guess = GazeGuess.of(head, first, coarse.direction)
                glints = self._measure_glints(self._glints, frames, head, self._last_guess, early)
                fine = self._glints.estimate(glints, profile)
        glints, fine = (glints, fine) if fine and accepts_glints(coarse, fine) else (None, None)
        if self._hybrid.fuses_views and (self._every_view or not fine):
            with self.stopwatch("hybrid"):
                used += [each for each in further if each.status is Status.OK]
        by_view = [coarse, *(self._hybrid.estimate(each, profile) for each in used[1:])]
        best = fused_methods(coarse, fine) if fine else fused_views(by_view)
        if frames.time_ns is not None and not frames.still:
            locked = fine and fine.confirmed and best.method is Method.GLINTS
            if not locked and self._fallback.is_blink(frames.time_ns, first):
                return None, None
            if best.method is Method.GLINTS:
                self._fallback.learn(frames.time_ns, first, coarse, best)
                self._lock = GlintLock(fine, best, tuple(used)) if fine and locked else None
            else:
                best = self._fallback.corrected(frames.time_ns, used, by_view, best)
        return self._on_surfaces(head, best, tuple(used), glints), glints.pupil_diameter_mm if glints else None

    def _measure_glints(
        self, method: GlintMethod, frames: FrameSet, head: Head, guess: GazeGuess, early: GlintMeasurement | None
    ) -> GlintMeasurement:
        """Keeps as much as it can of an `early` measurement, which was made before the hybrid gave this guess."""
        if early and early.holds_for(guess):
            return early
        profile = self._trusted_profile
        reused = method.reuse(early.features if early else None, head, guess, profile)
        return reused or method.measure(method.crop(frames.images, head, guess), profile, self._scheduler.map)

    def _on_surfaces(
        self, head: Head, best: Estimate, predictions: tuple[GazePrediction, ...], glints: GlintMeasurement | None
    ) -> Gaze:
        hit = self.rig.surfaces.intersect(head.eye_position_mm, best.direction, best.uncertainty_deg)
        rays = glints.rays if glints else None
        return Gaze(
            best.direction, hit.point, hit.areas, best.uncertainty_deg, best.method, predictions, rays, hit.panel_point
        )

    def _why_no_head(self, frames: FrameSet) -> Status:
        """In a video, a face outside the seat counts once it has moved, since it may be a portrait."""
        if not frames.images:
            return Status.NO_FRAMES
        outsider = self._heads.outsider
        return Status.OUTSIDE_SEAT if outsider and (outsider.moved or frames.still) else Status.NO_FACE

    def _survey(self, frames: FrameSet, head: Head | None, gaze: Gaze | None) -> Survey | None:
        """The head as every camera sees it, if the cross-check is due."""
        time_ns = None if frames.still else frames.time_ns
        if head is None or not (self._cross_check.is_due(head, time_ns, self._heads.measured) or self._every_view):
            return None
        with self.stopwatch("head"):
            return Survey(tuple(self._heads.survey(frames, head)), Corneas.of(gaze.rays if gaze else None, self.rig))

    def _with_warnings(
        self, frames: FrameSet, result: TrackingResult, head: Head | None, frozen: set[str], survey: Survey | None
    ) -> TrackingResult:
        """While a fault is suspected but not located, the uncertainty is wider, or there is no gaze at all."""
        extra_deg, gaze = self._cross_check.extra_uncertainty_deg, result.gaze
        if head and extra_deg == math.inf:
            result, survey = TrackingResult(frames.number, frames.time_ns, Status.CAMERAS_DISAGREE), None
        elif gaze and extra_deg:
            result = replace(result, gaze=replace(gaze, uncertainty_deg=math.hypot(gaze.uncertainty_deg, extra_deg)))
        found = warnings.of_checks(frozen, self._heads, head, self._cross_check)
        if self._log:
            self._log.note(found, frames.time_ns or 0)
        return replace(result, warnings=found, survey=survey) if found or survey else result

    def _with_events(self, frames: FrameSet, result: TrackingResult) -> TrackingResult:
        """Fixations, saccades and blinks, and the filtered gaze. Unrelated stills have neither."""
        if frames.still or frames.time_ns is None:
            return result
        head, gaze, filtered, distance_mm = result.head, result.gaze, None, None
        direction, offset_mm = (
            (gaze.direction, head.eye_position_mm - self.rig.eye_point_mm) if head and gaze else (None, None)
        )
        steady = self._filter.step(frames.time_ns, direction)
        if head and gaze and steady is not None:
            hit = self.rig.surfaces.intersect(head.eye_position_mm, steady, gaze.uncertainty_deg)
            filtered, distance_mm = Ray(steady, hit.point, hit.areas), hit.distance_mm
        events = self._events.step(
            frames.time_ns, direction, result.status is Status.EYES_CLOSED, offset_mm, distance_mm
        )
        return replace(result, events=events + self._events.finish() if frames.last else events, filtered=filtered)
