"""Runs the trials that the store still lacks, on the service's target pages."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from cockpit_gaze.api import Status, scene
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.clients import AsyncGazeClient, Presentation, Sample, ServiceStatus
from cockpit_gaze.clients.experiment.protocol import PlannedTrial
from cockpit_gaze.clients.experiment.storage import TrialStore
from cockpit_gaze.clients.experiment.trial import FAULTS, Attempt, ExperimentTrial, TrialFault, TrialSample
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tasks import first_of

MIN_REST_S = 0.4
MAX_UNANSWERED = 3  # in a row; then the keyboard is elsewhere, although a page believes that it has it
MAX_FAULTS = 5  # at one target; then it is stored with its fault, and not scored
GRACE_S = 0.3  # after the time limit, for what happened before it to arrive
RESUME_GAP_NS = 10 * 10**9  # on the experiment's clock
INSTRUCTIONS = {
    "key": "Look at the middle of each red circle, and press space.",
    "dwell": "Look at each red circle until it goes.",
}


class ExperimentRunner:
    """Shows each target, waits for its confirmation, and stores the trial or repeats it."""

    def __init__(
        self,
        client: AsyncGazeClient,
        pages: Presentation,
        store: TrialStore,
        trials: Sequence[PlannedTrial],
        say: Callable[[str], object],
    ) -> None:
        self._client, self._pages, self._store, self._trials, self._say = client, pages, store, trials, say
        self._events = asyncio.Queue[Sample | pb.PresentResponse]()
        self._offset_ns: int | None = None  # from the server's clock to the experiment's
        self._repeats = defaultdict[int, Counter[TrialFault]](Counter)  # by the trial's number
        # Trials that ran out of time are saved only once a key shows that the keyboard works, or their block ends.
        self._unanswered: list[ExperimentTrial] = []
        self._key_came = False

    @property
    def _number(self) -> int:
        return self._store.done + len(self._unanswered)

    async def run(self) -> None:
        await first_of(self._run_blocks(), self._follow_gaze(), self._follow_pages())

    async def _follow_gaze(self) -> None:
        async for sample in self._client.gaze():
            self._events.put_nowait(replace(sample, time_ns=sample.time_ns + sample.late_ns))
        raise GazeError("the service's samples have ended")

    async def _follow_pages(self) -> None:
        while True:
            self._events.put_nowait(event := await self._pages.event())
            self._key_came |= event.key == "space"
            if event.hindered:
                self._say(f"waiting: {event.hindered}")

    async def _run_blocks(self) -> None:
        while self._number < len(self._trials):
            first = self._trials[self._number]
            title = f"Block {first.block_number} of {self._trials[-1].block_number}"
            await self._wait_for_space(first, title, INSTRUCTIONS[first.block.confirm])
            while self._is_in_block(first):
                await self._run_trial(self._trials[self._number])
            await self._save_unanswered()
        farewell = scene.message(self._trials[-1].screens, "The experiment is over.", "Thank you.")
        farewell.stays = True
        await self._show(farewell)
        await self._event(lambda event: event.shown or bool(event.hindered))

    def _is_in_block(self, planned: PlannedTrial) -> bool:
        return self._number < len(self._trials) and self._trials[self._number].block_number == planned.block_number

    async def _run_trial(self, planned: PlannedTrial) -> None:
        attempt, shown_s = await self._attempt(planned)
        capture = await self._capture(attempt)
        fault = _fault(attempt, capture)
        if fault and self._may_repeat(self._number, fault):
            await self._wait_for_the_tracker(planned, fault)
            return
        trial = self._trial(planned, attempt, capture, await self._client.status(), fault)
        if trial.confirm == "key" and not (trial.moment or fault or self._key_came):
            self._unanswered.append(trial)
        else:
            await self._save_unanswered()
            await self._save(trial, capture)
        if len(self._unanswered) == MAX_UNANSWERED:
            await self._take_back_unanswered(planned)
            return
        rest_s = max(shown_s + planned.block.period_s - asyncio.get_running_loop().time(), MIN_REST_S)
        self._key_came = False
        await self._rest(planned, rest_s if self._is_in_block(planned) else 0)
        if self._key_came:  # too late, but the keyboard works
            await self._save_unanswered()

    def _may_repeat(self, number: int, fault: TrialFault) -> bool:
        """Whether the trial may be shown again after this fault. If so, the repeat is counted."""
        repeats = self._repeats[number]
        if allowed := repeats.total() - repeats[TrialFault.INTERRUPTED] + 1 < MAX_FAULTS:
            repeats[fault] += 1
        return allowed

    async def _take_back_unanswered(self, planned: PlannedTrial) -> None:
        trials, self._unanswered = self._unanswered, []
        for number, trial in enumerate(trials, self._number):
            if not self._may_repeat(number, TrialFault.NO_KEY) and number == self._number:
                await self._save(trial.model_copy(update={"fault": TrialFault.NO_KEY}), pb.Capture())
        await self._wait_for_space(
            planned, f"No key came for {MAX_UNANSWERED} targets, so they will come again.", "Click this page."
        )

    async def _save_unanswered(self) -> None:
        while self._unanswered:
            await self._save(self._unanswered.pop(0), pb.Capture())

    async def _save(self, trial: ExperimentTrial, capture: pb.Capture) -> None:
        number, pictures = self._store.done, {each.camera: each.png for each in capture.pictures}
        await asyncio.to_thread(self._store.add, trial, pictures, capture.profile_json or None)
        warnings = "".join(f"; warning: {cause}" for cause in trial.warnings)
        self._say(
            f"trial {number} is saved, {len(self._trials) - number - 1} to go{self._problem_note(trial)}{warnings}"
        )

    def _problem_note(self, trial: ExperimentTrial) -> str:
        """What the operator should hear of now, and not from the report."""
        if trial.fault:
            return f"; it is not scored, since {trial.fault.description}"
        if trial.moment is None:
            return "; it timed out"
        if dead := trial.dead_cameras(self._store.rig):
            return f"; no picture from camera {', '.join(dead)}"
        return "" if trial.moment.gaze_deg else f"; no gaze ({trial.moment.status})"

    async def _wait_for_the_tracker(self, planned: PlannedTrial, fault: TrialFault) -> None:
        cause = f"{fault.description.capitalize()}, so this target will come again."
        await self._show(scene.message(planned.screens, cause, "Waiting for the tracker to see you…"))
        self._say(f"trial {self._number} will be repeated, since {fault.description}: waiting for a face in the seat")
        while not isinstance(item := await self._events.get(), Sample) or item.status in FAULTS:
            pass
        await self._wait_for_space(planned, cause)

    async def _wait_for_space(self, planned: PlannedTrial, *lines: str) -> None:
        prompt = scene.message(planned.screens, *lines, "Press space to go on.")
        prompt.needs_keyboard = True
        await self._show(prompt)
        await self._event(lambda event: event.shown)
        self._say(f"{lines[0].rstrip('.')}: waiting for the space key")
        await self._event(lambda event: event.key == "space")
        await self._rest(planned, MIN_REST_S)
        self._key_came = False

    async def _rest(self, planned: PlannedTrial, seconds: float) -> None:
        await self._show(planned.scene(lit=False))
        await asyncio.sleep(seconds)

    async def _attempt(self, planned: PlannedTrial) -> tuple[Attempt, float]:
        """The first showing that no page interrupts, and when it began on the loop's clock."""
        await self._show(planned.scene(lit=True))
        while True:
            shown = await self._event(lambda event: event.shown)
            attempt, shown_s = Attempt(planned, shown.time_ns), asyncio.get_running_loop().time()
            if await self._watched(attempt, planned.block.time_limit_s + GRACE_S) and (
                attempt.confirmed_ns or attempt.fault(finished=True) or await self._is_still_shown(planned)
            ):
                return attempt, shown_s
            self._repeats[self._number][TrialFault.INTERRUPTED] += 1

    async def _watched(self, attempt: Attempt, seconds: float) -> bool:
        """Follows a showing until it is confirmed, spoilt or timed out. False if a page stopped showing it first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while attempt.confirmed_ns is None and not attempt.fault(finished=False):
                    if isinstance(item := await self._events.get(), Sample):
                        attempt.see(item)
                    elif item.hindered:
                        return False
                    else:
                        attempt.press(item.key, item.time_ns)
        return True

    async def _is_still_shown(self, planned: PlannedTrial) -> bool:
        """A page that hangs, or whose cable is pulled, cannot say so. A time-out counts only once it has answered."""
        await self._show(planned.scene(lit=True))
        return (await self._event(lambda event: event.shown or bool(event.hindered))).shown

    async def _capture(self, attempt: Attempt) -> pb.Capture:
        if not attempt.confirmed_ns:
            return pb.Capture()
        await self._pages.ask_for_capture(attempt.confirmed_ns)
        while isinstance(item := await self._events.get(), Sample) or not item.HasField("capture"):
            if isinstance(item, Sample):
                attempt.see(item)
        return item.capture

    async def _show(self, shown: pb.Scene) -> None:
        while not self._events.empty():
            self._events.get_nowait()
        await self._pages.show(shown)

    async def _event(self, wanted: Callable[[pb.PresentResponse], bool]) -> pb.PresentResponse:
        while isinstance(item := await self._events.get(), Sample) or not wanted(item):
            pass
        return item

    def _trial(
        self,
        planned: PlannedTrial,
        attempt: Attempt,
        capture: pb.Capture,
        status: ServiceStatus,
        fault: TrialFault | None,
    ) -> ExperimentTrial:
        if self._offset_ns is None:
            last = self._store.last
            self._offset_ns = ((last and last.ended_ns) or 0) + RESUME_GAP_NS - attempt.shown_ns
        offset_ns, sample = self._offset_ns, Sample.of(capture.sample)
        played_offset_ns = offset_ns + sample.late_ns
        return ExperimentTrial(
            block=planned.block_number,
            task=planned.block.task,
            confirm=planned.block.confirm,
            target=planned.target,
            radius_px=planned.button.radius_px,
            profile=status.profile,
            utc=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            shown_ns=attempt.shown_ns + offset_ns,
            ended_ns=attempt.ended_ns + offset_ns,
            moment=TrialSample.of(sample, played_offset_ns) if capture.pictures else None,
            head=sample.head,
            pictures_ns={each.camera: each.time_ns + played_offset_ns for each in capture.pictures},
            samples=[TrialSample.of(each, offset_ns) for each in attempt.samples if each.time_ns <= attempt.ended_ns],
            repeats=self._repeats[self._number],
            fault=fault,
            warnings=sorted({str(each.cause) for each in status.warnings}),
            playback=status.playback,
        )


def _fault(attempt: Attempt, capture: pb.Capture) -> TrialFault | None:
    """What spoilt a showing. A fault that ended it early comes first, since the rest then counts as silence."""
    fault = attempt.fault(finished=False) or attempt.fault(finished=True)
    if fault or not attempt.confirmed_ns:
        return fault
    if capture.pictures:
        return FAULTS.get(Sample.of(capture.sample).status)
    return (
        TrialFault.NO_PICTURES
        if any(each.status is Status.NO_FRAMES for each in attempt.samples)
        else TrialFault.STALLED
    )
