"""Shows a person one target after another, and gathers the samples at each."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api import scene
from cockpit_gaze.calibration.targets import TargetSamples, TargetTrial
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Screen, ScreenPoint
from cockpit_gaze.server.pipeline import Pipeline, PipelineStep
from cockpit_gaze.server.targets.displays import Displays
from cockpit_gaze.tasks import first_of
from cockpit_gaze.tracking import TrackingPipeline, TrackingResult
from cockpit_gaze.tracking.snapshot import Snapshot, Target

SETTLE_NS, SETTLE_ON_NEW_SCREEN_NS = 800_000_000, 1_500_000_000  # for the eyes, and then the head, to come to rest
GATHER_NS, MIN_SAMPLES = 700_000_000, 4
TURNING_GATHERS = 5  # so much longer a target is sampled while the head turns
SNAPSHOT_PERIOD_NS = 300_000_000
BRIGHT_BACKGROUND = "#c8c8c8"
# Whoever reads does not look at the target. So this is explained beforehand, and takes only a glance when it comes.
TURN = "Turn your head"
TURN_EXPLAINED = f"At “{TURN}”, keep your eyes on the dot,", "and turn left, right, up and down."
WAITING = "waiting for the space key"
MAX_TURNS = 3
MAX_BACKLOG = 8  # frame sets; a tracker of our own that is further behind skips some, which is no loss of data
PATIENCE_S = 15.0
RADIUS_SHARE = 1 / 70  # of a screen's shorter side


class TargetSampler:
    """Runs the targets of one procedure, on the displays that it has reserved."""

    def __init__(
        self,
        pipeline: Pipeline,
        displays: Displays,
        events: asyncio.Queue[pb.PresentResponse],
        screens: Sequence[Screen],
    ) -> None:
        self._pipeline, self._displays, self._events, self.screens = pipeline, displays, events, screens
        self._last: TargetTrial | None = None
        self.repeats = 0
        # If set, it tracks the service's frames again, so that the gaze which other clients get does not change.
        self.own_tracker: TrackingPipeline | None = None
        self._own_thread = ThreadPoolExecutor(1, "calibration")

    async def begin(self, at_once: bool, *more: str) -> None:
        if not self.screens:  # each named point waits for the key
            return
        lines = "Look at the middle of each red dot until it moves.", "Move your head as you normally would.", *more
        number = self._displays.show(scene.message(self.screens, *lines, "" if at_once else "Press space to begin."))
        await self._event(number, lambda event: event.shown)
        if not at_once:
            self._displays.activity = WAITING
            await self._event(number, lambda event: event.key == "space")

    async def round(
        self, name: str, trials: Sequence[TargetTrial], good: Callable[[TargetSamples], bool]
    ) -> list[TargetSamples]:
        """Shows every trial. A bad one is repeated once the others on its screen have had their turn."""
        shown, waiting, count = list[TargetSamples](), [(each, 1) for each in trials], len(trials)
        while waiting:
            trial, turn = waiting.pop(0)
            self._displays.activity = f"{name}: target {count - len(waiting)} of {count}"
            shown.append(await self._present(trial))
            if turn < MAX_TURNS and not good(shown[-1]):
                alike = [_setting(each) == _setting(trial) for each, _ in waiting]
                waiting.insert([*alike, False].index(False), (trial, turn + 1))
                self.repeats += 1
        return shown

    def pause(self, text: str) -> None:
        self._displays.activity, self._last = text.lower(), None
        self._displays.show(scene.message(self.screens, f"{text}…"))

    async def _present(self, trial: TargetTrial) -> TargetSamples:
        """Shows one target and samples it. If the page fails meanwhile, it starts afresh once the page is back."""
        if isinstance(target := trial.target, str):
            return await self._ask_for(trial)
        number = self._displays.show(self._scene(trial, target))
        while True:
            shown = await self._event(number, lambda event: event.shown)
            settle_ns = SETTLE_NS if self._last and _setting(trial) == _setting(self._last) else SETTLE_ON_NEW_SCREEN_NS
            hindered = self._event(number, lambda event: bool(event.hindered))
            first = await first_of(self._gather(trial, shown.time_ns + settle_ns), hindered)
            if isinstance(first, TargetSamples):
                self._last = trial
                return first
            self._last = None

    async def _ask_for(self, trial: TargetTrial) -> TargetSamples:
        """Nothing can light up a physical point, so somebody says when the person looks at it."""
        order = f'look at "{trial.target}"' + " while you turn your head" * trial.turning
        number, progress = self._displays.show(scene.message(self.screens, order)), self._displays.activity
        self._displays.activity, self._last = f"{progress}: {order}; {WAITING}", None
        pressed = await self._event(number, lambda event: event.key == "space")
        self._displays.activity = f"{progress}: {order}; measuring"
        return await self._gather(trial, pressed.time_ns + SETTLE_NS)

    async def _gather(self, trial: TargetTrial, start_ns: int) -> TargetSamples:
        loop, steps = asyncio.get_running_loop(), asyncio.Queue[PipelineStep]()
        results, cameras, pictured = list[TrackingResult | None](), set[str](), list[PipelineStep]()
        end_ns, due_ns = start_ns + GATHER_NS * (TURNING_GATHERS if trial.turning else 1), start_ns
        with self._pipeline.watched(lambda step: loop.call_soon_threadsafe(steps.put_nowait, step)):
            while True:
                try:
                    async with asyncio.timeout(PATIENCE_S):
                        step = await steps.get()
                except TimeoutError:
                    raise GazeError(f"no frames have come for {PATIENCE_S:g} s; check the cameras") from None
                seen_ns = step.message.time_ns + step.message.late_ns
                if seen_ns < start_ns or (self.own_tracker and steps.qsize() > MAX_BACKLOG):
                    continue
                if self.own_tracker:
                    own = await loop.run_in_executor(self._own_thread, self.own_tracker.track, step.frames)
                    step = replace(step, sample=own)
                results += [None] * (step.frames.dropped_before if results else 0) + [step.sample]
                cameras.update(step.frames.images)
                if seen_ns >= due_ns and step.sample.gaze:
                    pictured.append(step)
                    due_ns = seen_ns + SNAPSHOT_PERIOD_NS
                if seen_ns >= end_ns and sum(map(bool, results)) >= MIN_SAMPLES:
                    break
        tracker = self._pipeline.profiles.in_use[0]
        covered = await asyncio.to_thread(tracker.obstructions, step.frames.images, step.sample.head)
        snapshots = await asyncio.to_thread(_snapshots, pictured, trial.target)
        return TargetSamples(self._pipeline.rig, trial, results, cameras, covered, snapshots)

    async def _event(self, number: int, wanted: Callable[[pb.PresentResponse], bool]) -> pb.PresentResponse:
        while not ((event := await self._events.get()).scene == number and wanted(event)):
            pass
        return event

    def _scene(self, trial: TargetTrial, target: ScreenPoint) -> pb.Scene:
        """The screen that held the last target points the way to this one."""
        screens = {screen.number: screen for screen in self.screens}
        last = screens.get(_setting(self._last)[0]) if self._last else None
        own, shown = screens[target.screen], pb.Scene(background=BRIGHT_BACKGROUND if trial.bright else "")
        if trial.turning:
            size_px = scene.CAPTION_SHARE * min(own.size_px)
            shown.captions.add(centre=vars(target) | {"y_px": target.y_px - 2 * size_px}, text=TURN, size_px=size_px)
        for other in [last] if last else self.screens:
            if other is not own:
                to, start = own.bearing, other.bearing
                right_deg, up_deg = to.yaw_deg - start.yaw_deg, to.pitch_deg - start.pitch_deg
                arrow = "←→"[right_deg > 0] if abs(right_deg) > abs(up_deg) else "↓↑"[up_deg > 0]
                shown.captions.add(centre=vars(scene.middle(other)), text=arrow, size_px=min(other.size_px) / 8)
        shown.circles.append(scene.target(target, RADIUS_SHARE * min(own.size_px)))
        return shown


def _setting(trial: TargetTrial) -> tuple[int, bool, bool]:
    """When this changes, the person needs time: to turn to a screen, to read, or for their pupils."""
    screen = 0 if isinstance(trial.target, str) else trial.target.screen
    return screen, trial.turning, trial.bright


def _snapshots(steps: Sequence[PipelineStep], target: Target) -> dict[TrackingResult, Snapshot]:
    return {
        each.sample: Snapshot.of(each.frames.images, each.sample.head, target, each.sample.survey)
        for each in steps
        if each.sample.head
    }
