"""Runs the trials that a journal still lacks, on the service's target pages."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api import scene
from cockpit_gaze.api.wire import head_in
from cockpit_gaze.clients import AsyncGazeClient, GazeSample, Presentation
from cockpit_gaze.clients.experiment.attempt import Attempt
from cockpit_gaze.clients.experiment.journal import Journal
from cockpit_gaze.clients.experiment.plan import Planned
from cockpit_gaze.clients.experiment.trial import Glance, Trial
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tasks import first_of

MIN_REST_S = 0.4
MAX_UNANSWERED = 3  # in a row; then the participant has left, or the keyboard is on another window
GRACE_S = 0.3  # after the time limit, for what happened before it to arrive
RESUME_GAP_NS = 10 * 10**9  # on the experiment's clock
ORDERS = {
    "key": "Look at the middle of each red circle, and press space.",
    "dwell": "Look at each red circle until it goes.",
}


class Runner:
    def __init__(
        self, client: AsyncGazeClient, pages: Presentation, journal: Journal, say: Callable[[str], object]
    ) -> None:
        self._client, self._pages, self._journal, self._say = client, pages, journal, say
        self._inbox = asyncio.Queue[GazeSample | pb.PresentResponse]()
        self._offset_ns: int | None = None  # from the server's clock to the experiment's

    async def run(self, trials: Sequence[Planned]) -> None:
        await first_of(self._conduct(trials), self._follow_gaze(), self._follow_pages())

    async def _follow_gaze(self) -> None:
        async for sample in self._client.gaze():
            self._inbox.put_nowait(sample)
        raise GazeError("the service's samples have ended")

    async def _follow_pages(self) -> None:
        while True:
            self._inbox.put_nowait(await self._pages.event())

    async def _conduct(self, trials: Sequence[Planned]) -> None:
        block, unanswered, loop = 0, 0, asyncio.get_running_loop()
        for planned in trials[self._journal.done :]:
            if planned.block_number != block:
                block, unanswered, count = planned.block_number, 0, trials[-1].block_number
                await self._wait_for_space(planned, f"Block {block} of {count}", ORDERS[planned.block.confirm])
            elif unanswered == MAX_UNANSWERED:
                unanswered = 0
                await self._wait_for_space(planned, f"No key came for {MAX_UNANSWERED} targets. Click this page.")
            while (tried := await self._tried(planned)) is None:
                await self._wait_for_space(planned, "The cameras gave no picture, so this target will come again.")
            trial, shown_s = tried
            unanswered = unanswered + 1 if trial.confirm == "key" and not trial.moment else 0
            self._say(f"trial {self._journal.done} of {len(trials)} is saved{self._lack(trial)}")
            last = self._journal.done == len(trials) or trials[self._journal.done].block_number != block
            await self._rest(planned, 0 if last else max(shown_s + planned.block.period_s - loop.time(), MIN_REST_S))

    def _lack(self, trial: Trial) -> str:
        """What the operator should hear of now, and not from the report."""
        if trial.moment is None:
            return "; it timed out"
        if dead := [name for name in self._journal.cameras if name not in trial.pictures_ns]:
            return f"; no picture from camera {', '.join(dead)}"
        return "" if trial.moment.gaze_deg else f"; no gaze ({trial.moment.status})"

    async def _wait_for_space(self, planned: Planned, *lines: str) -> None:
        await self._show(scene.message(planned.screens, *lines, "Press space to go on."))
        await self._event(lambda event: event.shown)
        self._say(f"{lines[0].rstrip('.')}: waiting for the space key")
        await self._event(lambda event: event.key == "space")
        await self._rest(planned, MIN_REST_S)

    async def _rest(self, planned: Planned, seconds: float) -> None:
        await self._show(planned.scene(lit=False))
        await asyncio.sleep(seconds)

    async def _tried(self, planned: Planned) -> tuple[Trial, float] | None:
        """The saved trial, and when its target appeared on the loop's clock. None if it was not filmed."""
        await self._show(planned.scene(lit=True))
        while True:
            shown = await self._event(lambda event: event.shown)
            attempt, shown_s = Attempt(planned, shown.time_ns), asyncio.get_running_loop().time()
            if await self._watched(attempt, planned.block.time_limit_s + GRACE_S):
                break
        capture = pb.Capture()
        if attempt.confirmed_ns:
            await self._pages.ask_for_capture(attempt.confirmed_ns)
            while isinstance(item := await self._inbox.get(), GazeSample) or not item.HasField("capture"):
                if isinstance(item, GazeSample):
                    attempt.see(item)
            capture = item.capture
        if not (capture.pictures if attempt.confirmed_ns else attempt.filmed):
            return None
        trial = self._trial(planned, attempt, capture, (await self._client.status()).profile)
        await asyncio.to_thread(self._journal.add, trial, {each.camera: each.png for each in capture.pictures})
        return trial, shown_s

    async def _watched(self, attempt: Attempt, seconds: float) -> bool:
        """Until it is confirmed or the time is up. False if a page stopped showing the target before then."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while attempt.confirmed_ns is None:
                    if isinstance(item := await self._inbox.get(), GazeSample):
                        attempt.see(item)
                    elif item.hindered:
                        self._say(f"waiting: {item.hindered}")
                        return False
                    else:
                        attempt.press(item.key, item.time_ns)
        return True

    async def _show(self, shown: pb.Scene) -> None:
        while not self._inbox.empty():
            self._inbox.get_nowait()
        await self._pages.show(shown)

    async def _event(self, wanted: Callable[[pb.PresentResponse], bool]) -> pb.PresentResponse:
        while isinstance(item := await self._inbox.get(), GazeSample) or not wanted(item):
            if isinstance(item, pb.PresentResponse) and item.hindered:
                self._say(f"waiting: {item.hindered}")
        return item

    def _trial(self, planned: Planned, attempt: Attempt, capture: pb.Capture, profile: str | None) -> Trial:
        if self._offset_ns is None:
            last = self._journal.last
            self._offset_ns = ((last and last.ended_ns) or 0) + RESUME_GAP_NS - attempt.shown_ns
        offset_ns, sample = self._offset_ns, capture.sample
        return Trial(
            block=planned.block_number,
            task=planned.block.task,
            confirm=planned.block.confirm,
            target=planned.target,
            radius_px=planned.button.radius_px,
            profile=profile,
            utc=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            shown_ns=attempt.shown_ns + offset_ns,
            ended_ns=attempt.ended_ns + offset_ns,
            moment=Glance.of_message(sample, sample.time_ns + offset_ns) if capture.pictures else None,
            head=head_in(sample),
            pictures_ns={each.camera: each.time_ns + offset_ns for each in capture.pictures},
            samples=[_glance(each, offset_ns) for each in attempt.samples if each.time_ns <= attempt.ended_ns],
        )


def _glance(sample: GazeSample, offset_ns: int) -> Glance:
    lost = (sample.gap.samples or 0) + (sample.gap.frame_sets or 0) if sample.gap else 0
    glance = Glance.of(sample.time_ns + offset_ns, sample.status, sample.gaze, sample.eye_position_mm, sample.point)
    return glance._replace(lost_before=lost)
