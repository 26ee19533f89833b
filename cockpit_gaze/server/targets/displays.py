"""One page for each screen, and the presentation that has the use of them. It lives on the event loop."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.json_format import MessageToDict
from pydantic import Field, ValidationError

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig, Screen
from cockpit_gaze.tasks import first_of
from cockpit_gaze.web import Socket

MAX_ASPECT_ERROR = 0.02
MAX_UNREAD_EVENTS = 1000


class PageReport(Document):
    drawn: int = 0
    width: float = Field(default=1, gt=0)
    height: float = Field(default=1, gt=0)
    fills_display: bool = False
    key: str = Field(default="", max_length=32)


@dataclass(eq=False)
class Page:
    screen: Screen
    report: PageReport = field(default_factory=PageReport)
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def fault(self) -> str | None:
        """Targets are placed in shares of the page, which is right at any scaling if the page is the whole screen."""
        (width, height), report = self.screen.size_px, self.report
        if not report.fills_display:
            return "is not in full screen"
        if abs(report.width / report.height * height / width - 1) > MAX_ASPECT_ERROR:
            return f"is on a display of {report.width:.0f}×{report.height:.0f}, not the shape of {width}×{height}"
        return None


class Displays:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.served = False
        self.activity: str | None = None
        self._notice = ""  # for the pages to show while they are idle
        self._pages: dict[int, Page] = {}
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
        if not self.served:
            raise GazeError("this server has no target pages; start it without --no-console")
        if self._events is not None:
            raise GazeError(f"the screens are in use ({self.activity}); wait for that, or cancel it")
        self._events, self.activity, self._notice = asyncio.Queue(MAX_UNREAD_EVENTS), activity, ""
        self._first_serial = self._serial
        try:
            yield self._events
        finally:
            self._events = self.activity = None
            self.show(None)

    def show(self, scene: pb.Scene | None) -> int:
        """Returns the number that the scene's events carry."""
        self._scene, self._serial, self._told = scene, self._serial + 1, {}
        self._changed()
        return self._serial - self._first_serial

    def notify(self, notice: str) -> None:
        self._notice = notice
        self._changed()

    def tell(self, **event: Any) -> None:
        if self._events is not None:
            with suppress(asyncio.QueueFull):  # whoever presents has stopped reading
                scene = self._serial - self._first_serial
                self._events.put_nowait(pb.PresentResponse(time_ns=now_ns(), scene=scene, **event))

    async def talk(self, socket: Socket, query: Mapping[str, str]) -> None:
        """With a target page. A newer page for the same screen takes over, since the older may be a dead connection."""
        screens = {str(screen.number): screen for screen in self.rig.screens}
        if (screen := screens.get(query.get("number", ""))) is None:
            raise GazeError(f"This address needs ?number= and one of the rig's screens: {', '.join(screens)}.")
        if older := self._pages.get(screen.number):
            older.changed.set()
        self._pages[screen.number] = page = Page(screen)
        try:
            self._review()
            await first_of(self._send(socket, page), self._listen(socket, page))
        finally:
            if self._pages.get(screen.number) is page:
                del self._pages[screen.number]
                self._review()

    async def _send(self, socket: Socket, page: Page) -> None:
        number = page.screen.number
        while self._pages.get(number) is page:
            page.changed.clear()
            message = {
                "screen": page.screen.model_dump(include={"number", "name", "size_px"}),
                "serial": self._serial,
                "scene": None if self._scene is None else MessageToDict(self._scene, preserving_proto_field_name=True),
                "fault": page.fault,
                "notice": self._notice,
            }
            await socket.send_str(json.dumps(message))
            await page.changed.wait()
        raise GazeError(f"Screen {number}'s page was opened in another window.")

    async def _listen(self, socket: Socket, page: Page) -> None:
        async for message in socket:
            try:
                report, fault = PageReport.model_validate_json(message.data), page.fault
            except ValidationError:
                raise GazeError("The page sent something unexpected. Load it again.") from None
            if report.key:
                self.tell(key=report.key)
                continue
            page.report = report
            if page.fault != fault:
                page.changed.set()
            self._review()

    def _changed(self) -> None:
        for page in self._pages.values():
            page.changed.set()
        self._review()

    def _review(self) -> None:
        """Tells of each change between shown and hindered."""
        if self._scene is None:
            return
        parts: list[pb.Circle | pb.Caption] = [*self._scene.circles, *self._scene.captions]
        needed = sorted({part.centre.screen for part in parts})
        event: dict[str, Any] = {}
        if faults := [f"screen {number}'s page {fault}" for number in needed if (fault := self.fault(number))]:
            event = {"hindered": "; ".join(faults)}
        elif all(self._pages[number].report.drawn == self._serial for number in needed):
            event = {"shown": True}
        if event and event != self._told:
            self._told = event
            self.tell(**event)
