"""Live calibration, validation and the drift check, for gRPC and the console alike."""

import asyncio
import math
import secrets
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import median
from typing import Any

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api import scene
from cockpit_gaze.api.quality import Quality
from cockpit_gaze.api.wire import from_message
from cockpit_gaze.calibration.checks import TargetError
from cockpit_gaze.calibration.person import MIN_TARGETS, PersonCalibration, calibrate_person
from cockpit_gaze.calibration.targets import (
    FAIR_DEG,
    FEW_ON_EACH,
    FEW_ON_ONE,
    GRIDS,
    LONE_SCREEN,
    VALIDATION,
    TargetSamples,
    TargetTrial,
    calibration_sequence,
    most_central,
    target_sequence,
    validation,
    visible_targets,
)
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Screen
from cockpit_gaze.rig.screen import most_ahead
from cockpit_gaze.server.limits import RequestError
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.profiles import check_name
from cockpit_gaze.server.targets.displays import Displays
from cockpit_gaze.server.targets.sampling import TURN_EXPLAINED, WAITING, TargetSampler
from cockpit_gaze.tracking import Profile, TrackingPipeline

SHORT_GRID = 5
VALIDATION_POINTS, MIN_VALIDATION_POINTS = 3, 2  # named ones, which are left out of the fit if they can be spared
MIN_DRIFT_LIMIT_DEG, DRIFT_UNCERTAINTIES = 1.0, 2.0

Result = pb.CalibrateResponse | pb.ValidateResponse | pb.CheckDriftResponse
GRADES = {pb.GRADE_GOOD: ("is good", "good"), pb.GRADE_FAIR: ("is fair", "warning"), pb.GRADE_FAILED: ("failed", "bad")}


@dataclass(frozen=True)
class ProcedureOutcome:
    """How a procedure ended, in the words that the console and the target pages share."""

    procedure: str
    person: str | None
    profile: Profile | None  # the one that was measured
    result: Result | None = None  # None if it failed or was cancelled
    failure: str | None = None
    pending: bool = False  # a calibration that is not yet accepted
    time: datetime = field(default_factory=datetime.now)

    def summary(self) -> dict[str, Any]:
        """`kind` is a class of the pages' theme."""
        (verdict, kind), result = self._verdict(), self.result
        nobody = (
            "No name given" if self.procedure == "Calibration" else "Unsaved profile" if self.profile else "No profile"
        )
        calibrated = isinstance(result, pb.CalibrateResponse)
        return {
            "verdict": ("Not yet accepted. " if self.pending else "Accepted. ") * calibrated + verdict,
            "kind": kind,
            "person": self.person,
            "byline": f"{self.person or nobody}, {self.time:%Y-%m-%d at %H:%M:%S}",
            "detail": str(from_message(Quality, result.validation.quality)) if result else self.failure,
            "pending": self.pending,
        }

    def marker(self) -> str:
        """The text of the marker that puts this outcome into the recording."""
        verdict = ""
        if isinstance(self.result, pb.CheckDriftResponse):
            verdict = " passed" if self.result.passed else " failed"
        return f"{self.procedure}{verdict}: {self.summary()['detail']}"

    def _verdict(self) -> tuple[str, str]:
        if self.result is None:
            return (
                (f"{self.procedure} failed", "bad") if self.failure else (f"{self.procedure} was cancelled", "warning")
            )
        if isinstance(self.result, pb.CheckDriftResponse):
            word, kind = ("passed", "good") if self.result.passed else ("failed", "bad")
            return f"{self.procedure} {word}, at a limit of {self.result.limit_deg:.1f}°", kind
        (words, kind), shortfall = GRADES[self.result.validation.grade], self.result.validation.shortfall
        return f"{self.procedure} {words}" + f": {shortfall}" * bool(shortfall), kind


class Procedures:
    """One seat's calibration, validation and drift check, and the outcome of the latest."""

    def __init__(self, pipeline: Pipeline, displays: Displays) -> None:
        self._pipeline, self._displays, self._rig = pipeline, displays, pipeline.rig
        self._latest: ProcedureOutcome | None = None

    @property
    def outcome(self) -> ProcedureOutcome | None:
        """The latest, unless it would pass for that of another profile."""
        latest = self._latest
        return latest if latest and (latest.pending or latest.profile is self._profile) else None

    @property
    def _profile(self) -> Profile | None:
        return self._pipeline.profiles.in_use[0].profile

    @property
    def _person(self) -> str | None:
        return self._pipeline.profiles.in_use[1]

    async def calibrate(self, request: pb.CalibrateRequest) -> pb.CalibrateResponse:
        (screens, points), profiles = self._chosen(request.screens, request.points), self._pipeline.profiles
        if request.points_per_screen not in (0, *GRIDS):
            raise RequestError(f"points_per_screen is {request.points_per_screen}, but must be 5, 9 or 16")
        if not screens and len(points) < MIN_TARGETS:
            raise GazeError(f"calibration without a screen needs {MIN_TARGETS} named points, but has {len(points)}")
        profiles.checked_folder()
        if request.person:
            check_name(request.person)
        person, spare = request.person or None, min(len(points) - MIN_TARGETS, VALIDATION_POINTS)
        held_out = points[:spare] if not screens and spare >= MIN_VALIDATION_POINTS else []
        async with self._sampler("Calibration", person, screens, request.at_once, *TURN_EXPLAINED) as sampler:
            gazenet = profiles.in_use[0].gazenet
            sampler.own_tracker = await asyncio.to_thread(TrackingPipeline, self._rig, None, gazenet, every_view=True)
            shown, short = await self._on_screens(sampler, request.points_per_screen) if screens else ({}, False)
            fitted = points[len(held_out) :]
            turning = [TargetTrial(name, turning=True) for name in fitted[:1] if not screens]
            shown |= await _steady(sampler, [*map(TargetTrial, fitted), *turning])
            fit = await self._fitted(sampler, shown, gazenet.fingerprint)
            sampler.own_tracker = await asyncio.to_thread(TrackingPipeline, self._rig, fit.profile, gazenet)
            checked = [] if screens else held_out or points[:VALIDATION_POINTS]
            repeats, measured = sampler.repeats, await self._validated(sampler, checked, fit.profile, short)
        if checked and not held_out:
            measured.warnings.append(
                "With so few named points, the validation repeats some that were fitted. On points that were left out"
                f" of the fit, the mean error was {fit.held_out_deg:.2f}°."
            )
        targets = {each.target for each in shown}
        if unseen := len(targets) - fit.targets - len(fit.rejected):
            measured.warnings.append(f"Left out, since they had no gaze: {unseen} of {len(targets)} targets.")
        measured.warnings.extend(fit.remarks(self._rig))
        result = pb.CalibrateResponse(
            calibration_id=secrets.token_hex(8), targets=fit.targets, repeats=repeats, validation=measured
        )
        self._conclude("Calibration", person, result, fit.profile)
        return result

    async def accept(self, request: pb.AcceptCalibrationRequest) -> None:
        """Accepting it again under the same name, as a double click does, changes nothing."""
        latest = self.outcome
        if not (latest and latest.profile and getattr(latest.result, "calibration_id", None) == request.calibration_id):
            raise GazeError("that calibration has been accepted, or another procedure has begun since; calibrate again")
        if not latest.pending:
            if request.name.casefold() != (latest.person or "").casefold():
                raise GazeError(f"that calibration has been accepted already, as {latest.person!r}")
            return
        await asyncio.to_thread(self._pipeline.profiles.add, request.name, latest.profile, request.replace)
        if self._latest is latest:
            self._latest = replace(latest, person=self._person, profile=self._profile, pending=False)

    def confirm_target(self) -> None:
        if not (self._displays.activity or "").endswith(WAITING):
            raise GazeError("nothing waits for a target to be confirmed; GetStatus's activity says when something does")
        self._displays.press("space")

    async def validate(self, request: pb.ValidateRequest) -> pb.ValidateResponse:
        screens, points = self._chosen(request.screens, request.points)
        async with self._sampler("Validation", self._person, screens, request.at_once) as sampler:
            measured = await self._validated(sampler, points, self._profile)
        self._conclude("Validation", self._person, result := pb.ValidateResponse(validation=measured))
        return result

    def drift_request(self, among: pb.ValidateRequest) -> pb.CheckDriftRequest:
        """A drift check on the screen that is most nearly ahead or, without screens, on the most central point."""
        screens, points = self._chosen(among.screens, among.points)
        if screens:
            return pb.CheckDriftRequest(screen=most_ahead(screens, self._rig.eye_point_mm).number)
        return pb.CheckDriftRequest(point=points[0])

    async def check_drift(self, request: pb.CheckDriftRequest) -> pb.CheckDriftResponse:
        if not 0 <= request.limit_deg < math.inf:
            raise RequestError(f"limit_deg is {request.limit_deg:g}, but must be over 0, or 0 for the default")
        if request.screen and request.point:
            raise RequestError("a drift check has one target; give a screen or a point, and not both")
        screens, points = self._chosen([request.screen] * bool(request.screen), [request.point] * bool(request.point))
        screens = screens and [most_ahead(screens, self._rig.eye_point_mm)]
        target = visible_targets(self._rig, screens[0], [(0.5, 0.5)])[0] if screens else points[0]
        # The name tells `analyse` where the target was. The plain name stands for the middle of a screen.
        if isinstance(target, str):
            name = f"Drift check at {target}"
        elif target.distance_px(scene.middle(screens[0])) >= 1:
            name = f"Drift check at screen {target.screen} ({target.x_px}, {target.y_px})"
        else:
            name = "Drift check"
        async with self._sampler(name, self._person, screens, request.at_once) as sampler:
            shown = await sampler.round("drift check", [TargetTrial(target)], lambda each: each.seen)
        measured = validation(self._rig, shown, self._profile)
        uncertainties = [sample.gaze.uncertainty_deg for each in shown for sample in each.samples if sample]
        usual_deg = DRIFT_UNCERTAINTIES * median(uncertainties or [0])
        limit_deg = request.limit_deg or min(max(MIN_DRIFT_LIMIT_DEG, usual_deg), FAIR_DEG)
        passed = shown[-1].seen and measured.quality.accuracy_deg <= limit_deg
        result = pb.CheckDriftResponse(passed=passed, limit_deg=limit_deg, validation=measured)
        self._conclude(name, self._person, result)
        return result

    @asynccontextmanager
    async def _sampler(
        self, procedure: str, person: str | None, screens: Sequence[Screen], at_once: bool, *orders: str
    ) -> AsyncIterator[TargetSampler]:
        """The last outcome ends here, however this procedure does, since someone else may be in the seat by now."""
        with self._displays.reserved("starting") as events:
            self._latest, sampler = None, TargetSampler(self._pipeline, self._displays, events, screens)
            try:
                await sampler.begin(at_once, *orders)
                with self._pipeline.profiles.held():
                    yield sampler
            except BaseException as error:
                cause = str(error) if isinstance(error, GazeError) else "the server's log has the cause"
                failure = None if isinstance(error, asyncio.CancelledError) else cause
                self._latest = ProcedureOutcome(procedure, person, self._profile, failure=failure)
                raise

    async def _on_screens(self, sampler: TargetSampler, grid: int) -> tuple[dict[TargetTrial, TargetSamples], bool]:
        """The samples at the screens' targets, and whether the short calibration was enough. A `grid` may be 0."""
        rig, screens, shown = self._rig, sampler.screens, dict[TargetTrial, TargetSamples]()
        if rig.lamps_mm and not grid:
            shown |= await _steady(
                sampler, calibration_sequence(rig, [most_ahead(screens, rig.eye_point_mm)], SHORT_GRID)
            )
            # Only an eye model holds far from its targets, so without glints the long calibration follows.
            seen = [each for each in shown.values() if each.seen]
            if len(seen) < MIN_TARGETS or len({each.target for each in seen if each.lit}) >= MIN_TARGETS:
                return shown, True
        long = calibration_sequence(rig, screens, grid or (16 if len(screens) == 1 else 9))
        return shown | await _steady(sampler, [each for each in long if each not in shown]), False

    async def _fitted(
        self, sampler: TargetSampler, shown: dict[TargetTrial, TargetSamples], network: str
    ) -> PersonCalibration:
        """A gaze that is steady, but somewhere else, shows only in the fit. Such targets get another turn too."""
        sampler.pause("Fitting")
        fit = await asyncio.to_thread(self._fit, shown.values(), network)
        if again := [each for each in shown if each.target in fit.rejected]:
            sampler.repeats += len(again)
            shown |= await _steady(sampler, again)
            sampler.pause("Fitting")
            fit = await asyncio.to_thread(self._fit, shown.values(), network)
        return fit

    def _fit(self, shown: Iterable[TargetSamples], network: str) -> PersonCalibration:
        pairs = [(result, own) for own in shown for result in own.fitted_results]
        results = [replace(result, frame=number) for number, (result, _) in enumerate(pairs)]
        targets = dict(enumerate(own.target for _, own in pairs))
        snapshots = {number: own.snapshots[each] for number, (each, own) in enumerate(pairs) if each in own.snapshots}
        try:
            return calibrate_person(self._rig, results, targets, network, snapshots)
        except TargetError as error:
            pages = any(not isinstance(target, str) for target in targets.values())
            remedy = "that each page is on its own screen" if pages else "the points' positions"
            raise GazeError(f"{error.cause}; check {remedy}, and the rig") from error

    async def _validated(
        self, sampler: TargetSampler, points: Sequence[str], profile: Profile | None, short: bool = False
    ) -> pb.Validation:
        on_one, on_each = (FEW_ON_ONE, FEW_ON_EACH) if short else (LONE_SCREEN, VALIDATION)
        targets = target_sequence(self._rig, sampler.screens, on_one if len(sampler.screens) == 1 else on_each)
        targets += map(TargetTrial, points)
        return validation(self._rig, await sampler.round("validation", targets, lambda each: each.seen), profile)

    def _conclude(self, procedure: str, person: str | None, result: Result, candidate: Profile | None = None) -> None:
        self._latest = ProcedureOutcome(
            procedure, person, candidate or self._profile, result, pending=candidate is not None
        )
        time_ns = self._pipeline.clock.sample_time_ns(ended_ns := now_ns())
        self._pipeline.mark(pb.Marker(text=self._latest.marker(), time_ns=time_ns, received_ns=ended_ns))

    def _chosen(self, numbers: Sequence[int], names: Sequence[str]) -> tuple[list[Screen], list[str]]:
        """Screens, and named points from the most central. The default is every screen or, if none, every point."""
        known = {point.name.casefold(): point.name for point in self._rig.points}
        if missing := [name for name in names if name.casefold() not in known]:
            raise RequestError(f"the rig has no point {missing[0][:64]!r}; add it under [[points]]")
        names = names or ([] if self._rig.screens else list(known))
        points = most_central(self._rig, list(dict.fromkeys(known[name.casefold()] for name in names)))
        return self._screens(numbers) if numbers or not points else [], points

    def _screens(self, numbers: Sequence[int]) -> list[Screen]:
        if missing := [number for number in numbers if self._rig.screen(number) is None]:
            raise RequestError(f"the rig has no screen {missing[0]}")
        if not self._rig.screens:
            raise GazeError("the rig has no screen to show targets on, and no [[points]] to look at")
        return [screen for screen in self._rig.screens if screen.number in numbers or not numbers]


async def _steady(sampler: TargetSampler, trials: Sequence[TargetTrial]) -> dict[TargetTrial, TargetSamples]:
    """The last turn of each, which is repeated until the gaze is steady."""
    return {each.trial: each for each in await sampler.round("calibration", trials, lambda own: own.steady)}
