"""Shows a person one target after another, and gathers the samples at each."""

import asyncio
from collections.abc import Callable, Sequence

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api import scene
from cockpit_gaze.calibration.gazing import Gazing
from cockpit_gaze.calibration.obstruction import obstructions
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Screen, ScreenPoint
from cockpit_gaze.server.pipeline import Pipeline, Step
from cockpit_gaze.server.targets.displays import Displays
from cockpit_gaze.tasks import first_of
from cockpit_gaze.tracking import Sample

SETTLE_NS, SETTLE_ON_NEW_SCREEN_NS = 800_000_000, 1_500_000_000  # for the eyes, and then the head, to come to rest
GATHER_NS, MIN_SAMPLES = 700_000_000, 4
MAX_SHOWINGS = 3
PATIENCE_S = 15.0
RADIUS_SHARE = 1 / 70  # of a screen's shorter side


class Viewing:
    def __init__(
        self,
        pipeline: Pipeline,
        displays: Displays,
        events: asyncio.Queue[pb.PresentResponse],
        screens: Sequence[Screen],
    ) -> None:
        self._pipeline, self._displays, self._events, self.screens = pipeline, displays, events, screens
        self._last_screen: int | None = None
        self.repeats = 0

    async def begin(self, at_once: bool) -> None:
        lines = "Look at the middle of each red dot until it moves.", "Turn your head as you normally would."
        number = self._displays.show(scene.message(self.screens, *lines, "" if at_once else "Press space to begin."))
        await self._event(number, lambda event: event.shown)
        if not at_once:
            self._displays.activity = "waiting for the space key"
            await self._event(number, lambda event: event.key == "space")

    async def round(self, name: str, targets: Sequence[ScreenPoint], good: Callable[[Gazing], bool]) -> list[Gazing]:
        """Every showing. A bad one is repeated once the others on its screen have had their turn."""
        gazings, waiting, count = list[Gazing](), [(target, 1) for target in targets], len(targets)
        while waiting:
            target, showing = waiting.pop(0)
            self._displays.activity = f"{name}: target {count - len(waiting)} of {count}"
            gazings.append(await self._gazing(target))
            if showing < MAX_SHOWINGS and not good(gazings[-1]):
                waiting.insert(sum(each.screen == target.screen for each, _ in waiting), (target, showing + 1))
                self.repeats += 1
        return gazings

    def pause(self, text: str) -> None:
        self._displays.activity, self._last_screen = text.lower(), None
        self._displays.show(scene.message(self.screens, f"{text}…"))

    async def _gazing(self, target: ScreenPoint) -> Gazing:
        """If the page fails meanwhile, it starts afresh once the page is back."""
        number = self._displays.show(self._scene(target))
        while True:
            shown = await self._event(number, lambda event: event.shown)
            settle_ns = SETTLE_NS if target.screen == self._last_screen else SETTLE_ON_NEW_SCREEN_NS
            hindered = self._event(number, lambda event: bool(event.hindered))
            if isinstance(first := await first_of(self._gather(target, shown.time_ns + settle_ns), hindered), Gazing):
                self._last_screen = target.screen
                return first
            self._last_screen = None

    async def _gather(self, target: ScreenPoint, start_ns: int) -> Gazing:
        loop, steps = asyncio.get_running_loop(), asyncio.Queue[Step]()
        samples, filming = list[Sample | None](), set[str]()
        with self._pipeline.watched(lambda step: loop.call_soon_threadsafe(steps.put_nowait, step)):
            while True:
                try:
                    async with asyncio.timeout(PATIENCE_S):
                        step = await steps.get()
                except TimeoutError:
                    raise GazeError(f"no frames have come for {PATIENCE_S:g} s; check the cameras") from None
                if step.message.time_ns >= start_ns:
                    samples += [None] * (step.frames.dropped_before if samples else 0) + [step.sample]
                    filming.update(step.frames.images)
                if step.message.time_ns >= start_ns + GATHER_NS and sum(map(bool, samples)) >= MIN_SAMPLES:
                    break
        covered = await asyncio.to_thread(obstructions, self._pipeline.rig, step.frames.images, step.sample.head)
        return Gazing(self._pipeline.rig, target, samples, filming, covered)

    async def _event(self, number: int, wanted: Callable[[pb.PresentResponse], bool]) -> pb.PresentResponse:
        while not ((event := await self._events.get()).scene == number and wanted(event)):
            pass
        return event

    def _scene(self, target: ScreenPoint) -> pb.Scene:
        """The screen that held the last target points the way to this one."""
        screens = {screen.number: screen for screen in self.screens}
        own, last = screens[target.screen], screens.get(self._last_screen or 0)
        shown = pb.Scene()
        for other in [last] if last else self.screens:
            if other is not own:
                to, start = own.bearing, other.bearing
                right_deg, up_deg = to.yaw_deg - start.yaw_deg, to.pitch_deg - start.pitch_deg
                arrow = "←→"[right_deg > 0] if abs(right_deg) > abs(up_deg) else "↓↑"[up_deg > 0]
                shown.captions.add(centre=vars(scene.middle(other)), text=arrow, size_px=min(other.size_px) / 8)
        shown.circles.append(scene.target(target, RADIUS_SHARE * min(own.size_px)))
        return shown
