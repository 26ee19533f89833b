"""The pages of each screen, and the presentation that has the use of them. It lives on the event loop."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import cv2
from google.protobuf.json_format import MessageToDict
from pydantic import Field

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import OWNER_TOKEN_NEEDED
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder.frames import BufferedFrames, FrameRingBuffer
from cockpit_gaze.rig import Rig, Screen
from cockpit_gaze.server import limits
from cockpit_gaze.server.limits import OverloadError, RequestError, TokenError
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.tasks import first_of
from cockpit_gaze.web.site import Socket

MAX_UNREAD_EVENTS = 1000
MAX_KEY = 32
HEARTBEAT_S = 0.25  # a page that hears nothing knows that the server hangs
PAUSED = "paused with Esc; press the space key to go on"
NO_KEYBOARD = "the keyboard is on another window; click a target page"
MAX_REQUESTS_PER_S = 250
MAX_LENGTH_PX = 32768
COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


class PageReport(Document):
    """What a target page says of itself, or a key that was pressed on it."""

    drawn: int = 0
    width: float = Field(default=1, gt=0)
    height: float = Field(default=1, gt=0)
    fills_display: bool = False
    has_keyboard: bool = True
    cut_off: bool = False  # it has covered its scene, since the server fell silent
    key: str = Field(default="", max_length=MAX_KEY)


@dataclass(eq=False)
class Page:
    screen: Screen
    id: int = field(default_factory=count().__next__)  # so that a page which reconnects knows to report again
    report: PageReport = field(default_factory=PageReport)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    of_client: bool = False  # a gRPC client's window, which covers any browser's page

    @property
    def fault(self) -> str | None:
        """Targets are placed in shares of the page, which is right at any scaling if the page is the whole screen."""
        (width, height), report = self.screen.size_px, self.report
        if report.cut_off:
            return "lost touch with the server"
        if not report.fills_display:
            return "is not in full screen"
        if not self.screen.has_aspect_of(report.width, report.height):
            return f"is on a display of {report.width:.0f}×{report.height:.0f}, not the shape of {width}×{height}"
        return None


class Displays:
    """Chooses each screen's page, sends it the scene, and tells the presenter whether the scene can be seen."""

    def __init__(self, rig: Rig, idle_state: Callable[[], Mapping[str, Any]]) -> None:
        """`idle_state` gives what the pages tell of the tracker while they are idle."""
        self.rig, self._idle_state = rig, idle_state
        self.served = False
        self.activity: str | None = None
        self._paused = False
        self._open: list[Page] = []  # the oldest first
        self._pages: dict[int, Page] = {}  # the one of them that each screen uses
        self._events: asyncio.Queue[pb.PresentResponse] | None = None
        self._scene: pb.Scene | None = None
        self._serial = self._first_serial = 0  # of scenes
        self._told: dict[str, Any] = {}

    @property
    def hindrance(self) -> str | None:
        return self._told.get("hindered")

    def fault(self, screen: int) -> str | None:
        return self._pages[screen].fault if screen in self._pages else "is not open"

    @contextmanager
    def reserved(self, activity: str) -> Iterator[asyncio.Queue[pb.PresentResponse]]:
        if not (self.served or self._open):
            raise GazeError("this server has no target pages; remove --no-console from its command")
        if self._events is not None:
            raise GazeError(f"the screens are in use ({self.activity}); wait for that, or cancel it")
        self._events, self.activity = asyncio.Queue(MAX_UNREAD_EVENTS), activity
        self.show(None)
        self._first_serial = self._serial
        try:
            yield self._events
        finally:
            self._events, self.activity, self._paused = None, None, False
            self.show(self._scene if self._scene and self._scene.stays else None)

    def show(self, scene: pb.Scene | None) -> int:
        """Returns the number that the scene's events carry."""
        self._scene, self._serial, self._told = scene, self._serial + 1, {}
        self._changed()
        return self._serial - self._first_serial

    def press(self, key: str) -> None:
        """Esc pauses whatever runs, and the space that ends the pause means nothing else."""
        if self._paused:
            self._paused = key != "space"
        elif self._events is not None:
            self.tell(key=key)
            self._paused = key == "escape"
        elif key == "escape":
            self._scene = None
        self._changed()

    def tell(self, **event: Any) -> None:
        if self._events is not None:
            with suppress(asyncio.QueueFull):  # whoever presents has stopped reading
                scene = self._serial - self._first_serial
                self._events.put_nowait(pb.PresentResponse(time_ns=now_ns(), scene=scene, **event))

    async def talk(self, socket: Socket, query: Mapping[str, str]) -> None:
        """Serves a target page's socket until it closes."""
        screens = {str(screen.number): screen for screen in self.rig.screens}
        if (screen := screens.get(query.get("number", ""))) is None:
            raise GazeError(f"This address needs ?number= and one of the rig's screens: {', '.join(screens)}.")
        with self._opened(Page(screen)) as page:
            await first_of(self._send(socket, page), self._listen(socket, page))

    async def draw_with(
        self, requests: AsyncIterator[pb.DrawTargetsRequest], write: Callable[[pb.DrawTargetsResponse], Awaitable[None]]
    ) -> None:
        """`DrawTargets`: a client's window is a screen's page."""
        requests = aiter(requests)
        number = (await anext(requests, pb.DrawTargetsRequest())).screen
        if (screen := self.rig.screen(number)) is None:
            raise RequestError(f"the first request must name one of the rig's screens, and not {number}")
        report = PageReport(width=screen.size_px[0], height=screen.size_px[1], fills_display=True)

        async def send(page: Page) -> None:
            sent = None
            while True:
                page.changed.clear()
                if (response := pb.DrawTargetsResponse(serial=self._serial, scene=self._scene_for(page))) != sent:
                    await write(sent := response)
                await page.changed.wait()

        async def listen(page: Page) -> None:
            async for request in requests:
                self._take(page, report.model_copy(update={"drawn": request.drawn, "key": request.key[:MAX_KEY]}))

        with self._opened(Page(screen, report=report, of_client=True)) as page:
            await first_of(send(page), listen(page))

    @contextmanager
    def _opened(self, page: Page) -> Iterator[Page]:
        self._open.append(page)
        try:
            self._changed()
            yield page
        finally:
            self._open.remove(page)
            self._changed()

    @property
    def _halt(self) -> str | None:
        return PAUSED if self._paused else NO_KEYBOARD if self.hindrance == NO_KEYBOARD else None

    def _scene_for(self, page: Page) -> pb.Scene | None:
        return self._scene if self._pages[page.screen.number] is page and not self._halt else None

    async def _send(self, socket: Socket, page: Page) -> None:
        while True:
            page.changed.clear()
            shown = self._scene_for(page)
            message = {
                "screen": page.screen.model_dump(include={"number", "name", "size_px"}),
                "page": page.id,
                "serial": self._serial,
                "scene": None if shown is None else MessageToDict(shown, preserving_proto_field_name=True),
                "fault": page.fault,
                "spare": self._pages[page.screen.number] is not page,
                "halt": self._halt,
                **self._idle_state(),
            }
            await socket.send_str(json.dumps(message))
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_S):
                    await page.changed.wait()

    async def _listen(self, socket: Socket, page: Page) -> None:
        async for message in socket:
            self._take(page, PageReport.model_validate_json(message.data))

    def _take(self, page: Page, report: PageReport) -> None:
        if not report.key:
            page.report = report
            self._changed()
        elif self._pages[page.screen.number] is page:
            self.press(report.key)

    def _changed(self) -> None:
        """A screen keeps its page for as long as that works. Then it takes the newest that works, or the newest."""
        working = [page for page in self._pages.values() if page in self._open and not page.fault]
        ranked = (*self._open, *(page for page in self._open if not page.fault), *working)
        self._pages = {page.screen.number: page for page in sorted(ranked, key=lambda page: page.of_client)}
        self._review()
        for page in self._open:
            page.changed.set()

    def _review(self) -> None:
        """Tells of each change between shown and hindered."""
        if self._scene is None or self._events is None:
            return
        parts: list[pb.Circle | pb.Caption] = [*self._scene.circles, *self._scene.captions]
        needed = sorted({part.centre.screen for part in parts})
        event: dict[str, Any] = {}
        if faults := [f"screen {number}'s page {fault}" for number in needed if (fault := self.fault(number))]:
            event = {"hindered": "; ".join(faults)}
        elif self._paused:
            event = {"hindered": PAUSED}
        elif self._scene.needs_keyboard and not any(page.report.has_keyboard for page in self._pages.values()):
            event = {"hindered": NO_KEYBOARD}
        elif all(self._pages[number].report.drawn == self._serial for number in needed):
            event = {"shown": True}
        elif "hindered" in self._told:
            self._told = {}  # the pages may draw it again
        if event and event != self._told:
            self._told = event
            self.tell(**event)


async def present_scenes(
    pipeline: Pipeline,
    displays: Displays,
    requests: AsyncIterator[pb.PresentRequest],
    write: Callable[[pb.PresentResponse], Awaitable[None]],
    has_token: bool,
) -> None:
    """`Present`: a client's own scenes on the pages, and the pictures that it asks for."""
    recent, limiter = FrameRingBuffer(), limits.RateLimiter(MAX_REQUESTS_PER_S, lead=MAX_REQUESTS_PER_S)
    writing = asyncio.Lock()  # gRPC takes one message at a time

    async def obey() -> None:
        async for request in requests:
            if not limiter.admits(now_ns()):
                raise OverloadError(f"the limit is {MAX_REQUESTS_PER_S} scenes and captures a second")
            if request.HasField("capture_ns"):
                if not has_token:
                    raise TokenError(OWNER_TOKEN_NEEDED)
                capture = await asyncio.to_thread(
                    _capture, recent, limits.checked_time_ns(request.capture_ns, now_ns())
                )
                async with writing:  # not through the queue, where a client that does not read would pile up pictures
                    await write(pb.PresentResponse(time_ns=now_ns(), capture=capture))
            else:
                displays.show(_checked(pipeline.rig, request.scene))

    async def report(events: asyncio.Queue[pb.PresentResponse]) -> None:
        while event := await events.get():
            async with writing:
                await write(event)

    with (
        displays.reserved("a client shows its scenes") as events,
        pipeline.watched(lambda step: recent.add(BufferedFrames(step.message, step.frames, step.profile))),
    ):
        await first_of(obey(), report(events))


def _checked(rig: Rig, scene: pb.Scene) -> pb.Scene:
    for colour in (scene.background or "#000000", *(circle.colour for circle in scene.circles)):
        if not COLOUR.fullmatch(colour):
            raise RequestError(f"the colour {colour[:16]!r} must be written as #rrggbb")
    parts = [(each.centre, each.radius_px) for each in scene.circles]
    for centre, length_px in parts + [(each.centre, each.size_px) for each in scene.captions]:
        limits.checked_point(rig, centre)
        if not 0 < length_px <= MAX_LENGTH_PX:
            raise RequestError(f"a radius or size is {length_px:g} px, but must be over 0 and up to {MAX_LENGTH_PX}")
    return scene


def _capture(recent: FrameRingBuffer, time_ns: int) -> pb.Capture:
    try:
        moment = recent.nearest(time_ns)
    except GazeError:
        return pb.Capture()
    profile_json = moment.profile.without_snapshots().model_dump_json() if moment.profile else None
    capture = pb.Capture(sample=moment.sample, profile_json=profile_json)
    for camera, image in moment.frames.images.items():
        exposed_ns = moment.frames.times_ns.get(camera, moment.time_ns)
        capture.pictures.add(camera=camera, time_ns=exposed_ns, png=cv2.imencode(".png", image)[1].tobytes())
    return capture
