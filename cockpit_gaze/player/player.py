"""The player's site. A page asks for each moment, so the gaze and the pictures that it draws are always of one time."""

import asyncio
import json
import logging
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, TypeAdapter

from cockpit_gaze.analysis.results import REPORT, analyse
from cockpit_gaze.api.access import LOOPBACK, new_token
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.player.film import Film
from cockpit_gaze.player.pictures import PictureReader
from cockpit_gaze.player.playback import Playback, lanes, recording_folder
from cockpit_gaze.rig import Array
from cockpit_gaze.web.cockpit import AreaChange, jpeg, layout_of
from cockpit_gaze.web.site import UNEXPECTED_MESSAGE, Site, Socket

FACE_WIDTH_PX = 480
PROGRESS_PERIOD_S = 0.2
# A seek gives up the GIL at each call to Polars, and would wait 5 ms each time while another thread lists pictures.
SWITCH_INTERVAL_S = 0.0003

Seconds = Annotated[float, Field(ge=0, le=1e8)]
Trail = Annotated[float, Field(ge=0, le=600)]
Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Show(Document):
    do: Literal["show"]
    time_s: Seconds
    steps: int = Field(ge=-10_000, le=10_000)
    trail_s: Trail
    width_px: int = Field(ge=0)  # of the widest display on the page


class DrawTimeline(Document):
    do: Literal["timeline"]
    start_s: Seconds
    end_s: Seconds
    columns: int = Field(ge=1, le=16_384)


class ChangeArea(Document):
    do: Literal["change_area"]
    change: AreaChange


class Export(Document):
    do: Literal["export"]
    stretch: tuple[Seconds, Seconds]
    trail_s: Trail
    display: str | None
    faces: bool


class JobCommand(Document):
    do: Literal["analyse", "cancel"]


REQUEST = TypeAdapter[Any](Annotated[Show | DrawTimeline | ChangeArea | Export | JobCommand, Field(discriminator="do")])


class JobCancelledError(Exception):
    pass


class Job:
    """Long work on a thread. Its `progress` is where it can be cancelled."""

    def __init__(self) -> None:
        self.share: float | None = None
        self.cancelled = threading.Event()

    def progress(self, items: Iterable[Any], title: str, total: int) -> Iterator[Any]:
        for done, item in enumerate(items):
            if self.cancelled.is_set():
                raise JobCancelledError
            self.share = done / total if total > 1 else None
            yield item


class Player:
    """A recording is private to its owner, so every page needs the token. Results go into the folder `out`."""

    def __init__(
        self,
        playback: Playback,
        out: Path | None = None,
        credentials: Path | None = None,
        stretch: tuple[float, float] | None = None,
    ) -> None:
        self._playback, self._stretch, self._token = playback, stretch, None if credentials else new_token()
        self._out = _results_folder(playback, out)
        self._worker = ThreadPoolExecutor(1, "player")
        self._worker.submit(playback.moment, 0, 1)  # finds the fixations while the videos open and the page loads
        self._reader = PictureReader(playback, faces=True)
        self._sockets: dict[Socket, int | None] = {}  # with the serial number of the last change that each made
        self._job: tuple[Job, asyncio.Task[None]] | None = None
        self._failure: str | None = None
        self._study_faults: list[str] = []
        self._results: dict[Path, dict[str, str]] = {}
        self._site = Site(
            Path(__file__).with_name("pages"), {"player": self._handle_page}, credentials, self._token, True
        )

    def serve(
        self,
        on_ready: Callable[[str], object] = print,
        port: int = 0,
        host: str = LOOPBACK,
        seconds: float | None = None,
    ) -> None:
        """Until Ctrl-C, or for so many seconds."""

        async def run() -> None:
            async with self.serving(port, host) as url:
                on_ready(url)
                await (asyncio.Event().wait() if seconds is None else asyncio.sleep(seconds))

        with suppress(KeyboardInterrupt), ExitStack() as stack:
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(SWITCH_INTERVAL_S)
            asyncio.run(run())

    @asynccontextmanager
    async def serving(self, port: int = 0, host: str = LOOPBACK) -> AsyncIterator[str]:
        """Gives the page's address. That holds this run's token, but never the lasting one of the credentials."""
        with ExitStack() as stack:
            stack.callback(lambda: self._reader.close())
            stack.enter_context(self._worker)
            url = await self._site.start(port, host)
            try:
                yield f"{url}?token={self._token}" if self._token else url
            finally:
                await self._site.stop()
                if self._job:
                    self._job[0].cancelled.set()
                    await self._job[1]

    async def _handle_page(self, socket: Socket, _: Mapping[str, str]) -> None:
        sent: dict[str | int, tuple[Array | None, int]] = {}  # the pictures that the page has, with their widths
        await self._in_worker(self._refresh)
        await socket.send_json({"session": self._session(), **self._layout(socket), "job": self._job_state()})
        self._sockets[socket] = None
        try:
            async for message in socket:
                request = REQUEST.validate_json(message.data)
                match request:
                    case Show():
                        await socket.send_str(await self._in_worker(self._moment, request, sent))
                    case DrawTimeline():
                        await socket.send_str(await self._in_worker(self._timeline, request))
                    case ChangeArea():
                        await self._change_area(socket, request.change)
                    case Export():
                        self._start("Video", partial(self._export, self._playback, request))
                    case JobCommand(do="analyse"):
                        self._start("Report", partial(self._analyse, self._playback))
                    case JobCommand() if self._job:
                        self._job[0].cancelled.set()
        finally:
            del self._sockets[socket]

    async def _in_worker(self, work: Callable[..., Result], *arguments: object) -> Result:
        """All pages share one thread, since they share the videos' decoders and the study file."""
        return await asyncio.get_running_loop().run_in_executor(self._worker, work, *arguments)

    async def _send(self, sockets: Iterable[Socket], message: dict[str, Any]) -> None:
        for socket in list(sockets):
            with suppress(ConnectionError):
                await socket.send_json(message)

    def _refresh(self) -> None:
        """A page that is loaded again shows what has been typed into the study file since."""
        before, self._study_faults = self._playback, []
        try:
            self._playback = before.refreshed()
        except GazeError as error:
            self._study_faults = [f"The study is shown as it was before: {error}"]
        if before.seats[0].pictures != self._playback.seats[0].pictures:
            self._reader.close()
            self._reader = PictureReader(self._playback, faces=True)

    def _session(self) -> dict[str, Any]:
        playback, first = self._playback, self._playback.seats[0]
        about = {"Recording": playback.name}
        about |= {seat.session.seat or "Participant": seat.participant or "" for seat in playback.seats}
        about |= {"Condition": first.condition or "", "Notes": first.session.notes}
        return {
            "about": {name: value for name, value in about.items() if value},
            "duration_s": playback.duration_s,
            "stretch": self._stretch,
            "seats": [
                {"name": seat.session.seat, "has_pictures": number in self._reader.seats}
                for number, seat in enumerate(playback.seats)
            ],
            "phases": playback.phases.to_dicts(),
            "markers": playback.markers.to_dicts(),
        }

    def _layout(self, socket: Socket) -> dict[str, Any]:
        saving = f"Changes are saved at once, in {_as_typed(self._playback.study_file)}."
        layout = layout_of(self._playback.rig) | {"saving": saving, "serial": self._sockets.get(socket)}
        return {"layout": layout, "notices": [*self._study_faults, *self._playback.notices, *self._reader.warnings]}

    def _moment(self, request: Show, sent: dict[str | int, tuple[Array | None, int]]) -> str:
        def changed(pictures: Mapping[Any, Array | None], width_px: int) -> dict[Any, str | None]:
            new = {
                key: picture
                for key, picture in pictures.items()
                if key not in sent or sent[key][0] is not picture or sent[key][1] != width_px
            }
            sent.update({key: (picture, width_px) for key, picture in new.items()})
            return {key: None if picture is None else jpeg(picture, width_px) for key, picture in new.items()}

        time_s = min(request.time_s, self._playback.duration_s)
        time_s = self._playback.stepped(time_s, request.steps) if request.steps else time_s
        moment = self._playback.moment(time_s, request.trail_s)
        pictures, fields = self._reader.at(moment, request.width_px, wait=False), asdict(moment)
        fields["looks"] = [seat.pop("look") | seat for seat in fields.pop("seats")]
        fields |= {
            "displays": changed(pictures.displays, request.width_px),
            "faces": changed(pictures.faces, FACE_WIDTH_PX),
        }
        return json.dumps({"moment": fields | {"pending": pictures.pending, "trouble": pictures.trouble}})

    def _timeline(self, request: DrawTimeline) -> str:
        if request.end_s <= request.start_s:
            raise GazeError(UNEXPECTED_MESSAGE)
        drawn = lanes(self._playback, request.start_s, request.end_s, request.columns)
        return json.dumps({"timeline": {"start_s": request.start_s, "end_s": request.end_s, "lanes": drawn}})

    async def _change_area(self, socket: Socket, change: AreaChange) -> None:
        def make() -> None:
            self._playback, self._study_faults = self._playback.with_change(change), []

        failure = None
        try:
            await self._in_worker(make)
        except GazeError as error:
            failure = str(error)
        self._sockets[socket] = change.serial
        for each in list(self._sockets):
            await self._send([each], self._layout(each) | {"failure": failure if each is socket else None})

    def _start(self, title: str, work: Callable[[Job], Path]) -> None:
        """One at a time. It outlives the page, and every page is told how far it is."""

        async def run(job: Job) -> None:
            done = asyncio.ensure_future(asyncio.to_thread(work, job))
            while not done.done():
                await self._send(self._sockets, {"job": self._job_state()})
                await asyncio.wait([done], timeout=PROGRESS_PERIOD_S)
            try:
                path = done.result()
                self._results.pop(path, None)
                self._results[path] = {"title": title, "path": _as_typed(path), "url": self._site.offer(path)}
            except JobCancelledError:
                pass
            except (GazeError, OSError) as error:
                self._failure = str(error)
            except Exception:
                log.exception("the %s failed", title.lower())
                self._failure = f"The {title.lower()} failed. The terminal has the cause."
            self._job = None
            await self._send(self._sockets, {"job": self._job_state()})

        if self._job is None:
            self._failure, job = None, Job()
            self._job = job, asyncio.create_task(run(job))

    def _job_state(self) -> dict[str, Any]:
        share = self._job[0].share if self._job else None
        return {
            "running": bool(self._job),
            "share": share,
            "failure": self._failure,
            "results": [*self._results.values()],
        }

    def _analyse(self, playback: Playback, job: Job) -> Path:
        study = playback.study_file if playback.study_file.exists() else playback.study
        sessions = playback.sessions
        if len({each.path for each in sessions}) < len(sessions):  # seats that were tracked from one folder
            sessions = [replace(each, path=each.path / each.seat) for each in sessions]
        analyse(sessions, self._out, study=study, progress=job.progress)
        return self._out / REPORT

    def _export(self, playback: Playback, request: Export, job: Job) -> Path:
        start_s, end_s = playback.stretch(*request.stretch)
        names = (f"{start_s:.1f}s-{end_s:.1f}s{f' ({number})' if number > 1 else ''}.mp4" for number in count(1))
        path = next(self._out / name for name in names if not (self._out / name).exists())
        film = Film(playback, start_s, end_s, request.trail_s, request.display, request.faces)
        film.write(path, progress=job.progress)
        return path


def _as_typed(path: Path) -> str:
    """From the working folder, if it is within that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _results_folder(playback: Playback, out: Path | None) -> Path:
    """By default under the working folder, unless that is in the recording, which is never edited."""
    recording = recording_folder(playback.sessions[0])
    if out is None:
        base = recording.parent if Path.cwd().is_relative_to(recording) else Path.cwd()
        return base / "debrief" / (recording.stem if recording.is_file() else recording.name)
    if out.resolve().is_relative_to(recording):
        raise GazeError(f"{out}: is in the recording, which is never edited; choose another --out")
    return out.resolve()
