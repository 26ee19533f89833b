"""The console's socket, and what it shows. A page asks for each update, so a hidden or slow one costs nothing."""

import asyncio
import json
import logging
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from google.protobuf.message import Message

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import row_of
from cockpit_gaze.capture.crop import raw_pixels
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera, Rig
from cockpit_gaze.rig.saving import RigFile
from cockpit_gaze.server.limits import RateLimiter
from cockpit_gaze.server.pipeline import PipelineStep
from cockpit_gaze.server.service import Crew, GazeService
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.web.cockpit import AreaChange, Look, crew_rig, jpeg, layout_of
from cockpit_gaze.web.site import UNEXPECTED_MESSAGE, Site, Socket

PERIOD_S = 1 / 12
MAX_AGE_NS = 1_000_000_000  # anything older is not shown as if it were live
MAX_UNSENT_SAMPLES = 60
PLOTTED_HZ = 30  # the plots show no more, and each sample that is turned into JSON holds up the tracker
TOKEN_NEEDED = "To change areas, open the address that serve printed."

log = logging.getLogger(__name__)
THUMBNAIL_WIDTH_PX = 480
CHECK_PERIOD_NS = 1_000_000_000  # for covered cameras


class Command(Document):
    do: Literal[
        "update",
        "change_area",
        "start_recording",
        "stop_recording",
        "add_marker",
        "calibrate",
        "validate",
        "check_drift",
        "begin",
        "cancel",
        "accept",
        "set_profile",
    ]
    request: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)


class Console:
    """A page is for one seat, which `?seat=NAME` chooses. Areas that are drawn are saved in `rig_file`."""

    def __init__(self, crew: Crew, credentials: Path | None, rig_file: Path | None) -> None:
        self._crew, self._areas = crew, LiveAreas(crew, rig_file)
        self._calibrations = {service: CalibrationPanel(service) for service in crew.services}
        talks = {"console": self._talk, "screen": crew.displays.talk}
        self.site = Site(Path(__file__).with_name("pages"), talks, credentials, crew.owner_token)

    async def close(self) -> None:
        for panel in self._calibrations.values():
            panel.cancel()
        await self.site.stop()

    async def _talk(self, socket: Socket, query: Mapping[str, str]) -> None:
        service = self._crew.service(query.get("seat"))
        page = ConsolePage(self._crew, service, self._calibrations[service], self._areas, socket.has_token)
        self._crew.subscribed.set()
        await socket.send_json(page.greeting())
        with page.watching():
            async for message in socket:
                command = Command.model_validate_json(message.data)
                try:
                    if command.do == "update":
                        await socket.send_str(await page.update())
                        await asyncio.sleep(PERIOD_S)
                    else:
                        await page.obey(command)
                except ParseError:
                    raise GazeError(UNEXPECTED_MESSAGE) from None


class LiveAreas:
    """Changes the areas of the running service, and of its rig file if it has one."""

    def __init__(self, crew: Crew, path: Path | None) -> None:
        self._crew, self._path, self._changing = crew, path, threading.Lock()
        self._saved: Rig | None = None
        self.rig = crew_rig([each.pipeline.rig for each in crew.services])

    def layout(self) -> dict[str, Any]:
        saving = f"saved at once, in {self._path}" if self._path else "not saved: a clip is served, and no rig file"
        return layout_of(self.rig) | {"saving": f"Changes are {saving}."}

    def change(self, change: AreaChange) -> None:
        """It is made in the file as that is now, so nothing that was typed there since is lost."""
        with self._changing:
            file = RigFile(self._path) if self._path else None
            areas = change.applied(self.rig.model_copy(update={"areas": file.rig.areas}) if file else self.rig)
            if file:
                only_ours = file.rig == self._saved
                if (kept := file.save_areas(areas)) and only_ours:  # one old file serves for a run of changes
                    kept.unlink()
                self._saved = file.rig
            self.rig = self.rig.model_copy(update={"areas": areas})
            self._crew.set_areas(areas)


class ConsolePage:
    """One open console."""

    def __init__(
        self, crew: Crew, service: GazeService, calibration: "CalibrationPanel", areas: LiveAreas, has_token: bool
    ) -> None:
        self._crew, self._service, self._pipeline = crew, service, service.pipeline
        self._calibration, self._areas, self._has_token = calibration, areas, has_token
        self._views = CameraViews(self._pipeline.profiles.in_use[0], with_pictures=has_token)
        self._newest = {each: deque[PipelineStep](maxlen=1) for each in crew.services}
        self._unsent = deque[pb.Sample](maxlen=MAX_UNSENT_SAMPLES)
        self._plotted = RateLimiter(PLOTTED_HZ, lead=0.5)
        self._shown_rig: Rig | None = None
        self._area_failure: str | None = None
        self._area_serial: int | None = None
        self._notice: dict[str, str] | None = None  # of the last command to the recorder

    def greeting(self) -> dict[str, Any]:
        return {
            "rig": self._pipeline.rig.model_dump(mode="json", exclude={"cameras": {"__all__": {"source"}}}),
            "run_id": self._service.run_id,
            "has_token": self._has_token,
            "keeps_profiles": self._pipeline.profiles.keeps_profiles,
            "plays_recording": self._crew.playback,
            "records": self._pipeline.recorder is not None,
            "seat": self._pipeline.seat,
            "seats": self._crew.seats or [""],
            "eye_point_mm": self._pipeline.rig.eye_point_mm.tolist(),
        }

    def watching(self) -> ExitStack:
        stack = ExitStack()
        stack.enter_context(self._pipeline.watched(self._note))
        for service, newest in self._newest.items():
            stack.enter_context(service.pipeline.watched(newest.append))
        return stack

    def _note(self, step: PipelineStep) -> None:
        if self._plotted.admits(step.message.time_ns):
            self._unsent.append(step.message)

    async def update(self) -> str:
        steps = {service: newest[0] for service, newest in self._newest.items() if newest}
        steps = {each: step for each, step in steps.items() if now_ns() - step.message.published_ns < MAX_AGE_NS}
        live, rig = steps.get(self._service), self._areas.rig
        update = {
            "now_ns": now_ns(),
            "status": _plain(self._service.status()),
            "samples": [_plain(self._unsent.popleft()) for _ in range(len(self._unsent))],
            "sample": live and _plain(live.message),
            "looks": [asdict(look_of(self._crew.services.index(each), rig, step)) for each, step in steps.items()],
            "recording_notice": self._notice,
            **self._running_recording(),
            **self._calibration.state(),
        }
        if rig is not self._shown_rig:
            layout = self._areas.layout() | {
                "serial": self._area_serial,
                "refusal": None if self._has_token else TOKEN_NEEDED,
            }
            update |= {"layout": layout, "area_failure": self._area_failure}
            self._shown_rig, self._area_failure = rig, None

        def finish() -> str:
            slow = {"views": self._views.of(live) if live else {}, "profiles": self._pipeline.profiles.names()}
            return json.dumps(update | slow)

        return await asyncio.to_thread(finish)

    async def obey(self, command: Command) -> None:
        if command.do == "change_area":
            await self._change_area(AreaChange.model_validate(command.request))
        elif command.do in ("start_recording", "stop_recording", "add_marker"):
            try:
                self._notice = await self._tell_recorder(command)
            except GazeError as error:
                self._notice = {"text": str(error), "kind": "bad"}
        else:
            await self._calibration.obey(command)

    def _running_recording(self) -> dict[str, Any]:
        if not (running := self._pipeline.recorder and self._pipeline.recorder.running):
            return {}
        participants = [writer.status().participant for writer in running.seats.values()]
        return {"recorded_s": (now_ns() - running.started_ns) / 1e9, "participants": participants}

    async def _change_area(self, change: AreaChange) -> None:
        """The rig file is its owner's, so this needs the token."""
        self._area_serial = change.serial
        try:
            if not self._has_token:
                raise GazeError(TOKEN_NEEDED)
            await self._crew.in_thread(self._areas.change, change)
        except GazeError as error:
            self._shown_rig, self._area_failure = None, str(error)

    async def _tell_recorder(self, command: Command) -> dict[str, str] | None:
        """Through the methods that clients call, and so within the same limits."""
        if command.do == "start_recording":
            await self._service.StartRecording(ParseDict(command.request, pb.StartRecordingRequest()))
            return None
        if command.do == "stop_recording":
            recording = (await self._service.StopRecording()).recording
            return {"text": f"Saved {recording.samples} samples in {recording.folder}.", "kind": "good"}
        request = ParseDict(command.request, pb.AddMarkerRequest())
        if (await self._service.AddMarker(request)).recorded:
            return {"text": f"Recorded: {request.text}", "kind": "good"}
        return {"text": f"Not recorded, since no recording is running: {request.text}", "kind": "warning"}


class CalibrationPanel:
    """One seat's procedures and profiles. It outlives the page, which may be loaded again while a procedure runs."""

    def __init__(self, service: GazeService) -> None:
        self._service, self._pipeline = service, service.pipeline
        self._procedure: asyncio.Task[None] | None = None
        self._failure: str | None = None

    def state(self) -> dict[str, Any]:
        displays, latest = self._service.displays, self._service.procedures.outcome
        return {
            "pages": {screen.number: displays.fault(screen.number) for screen in self._pipeline.rig.screens},
            "ours": self._procedure is not None and not self._procedure.done(),
            "failure": self._failure or (latest and latest.failure),
            "outcome": latest and latest.summary(),
            "result": _plain(latest.result) if latest and latest.result else None,
        }

    async def obey(self, command: Command) -> None:
        self._failure = None
        try:
            await self._obey(command)
        except GazeError as error:
            self._failure = str(error)

    async def _obey(self, command: Command) -> None:
        procedures, request = self._service.procedures, command.request
        match command.do:
            case "calibrate":
                self._start(procedures.calibrate, ParseDict(request, pb.CalibrateRequest()))
            case "validate":
                self._start(procedures.validate, ParseDict(request, pb.ValidateRequest()))
            case "check_drift":
                self._start(procedures.check_drift, procedures.drift_request(ParseDict(request, pb.ValidateRequest())))
            case "begin" if self._procedure and not self._procedure.done():
                self._service.displays.press("space")
            case "cancel":
                self.cancel()
            case "accept":
                await procedures.accept(ParseDict(request, pb.AcceptCalibrationRequest()))
            case "set_profile":
                await asyncio.to_thread(self._pipeline.profiles.switch, ParseDict(request, pb.SetProfileRequest()).name)

    def _start(self, procedure: Callable[[Any], Awaitable[object]], request: Message) -> None:
        async def run() -> None:
            try:
                await procedure(request)
            except GazeError as error:  # one that began is told of by its outcome, and only for as long as that holds
                outcome = self._service.procedures.outcome
                self._failure = None if outcome and outcome.failure == str(error) else str(error)
            except Exception:
                log.exception("a procedure failed")

        if self._procedure is None or self._procedure.done():
            self._procedure = asyncio.create_task(run())

    def cancel(self) -> None:
        if self._procedure:
            self._procedure.cancel()


def _plain(message: Message) -> dict[str, Any]:
    return MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)


def look_of(seat: int, rig: Rig, step: PipelineStep) -> Look:
    """On a screen it is the filtered gaze, which is steadier to watch."""
    row = row_of(step.message)
    if row["filtered_screen"]:
        row |= {column: row[f"filtered_{column}"] for column in ("screen", "x_px", "y_px")}
    return Look.of(seat, rig, row)


class CameraViews:
    """What each camera sees, small enough to send many times a second. Without pictures, only how each is used."""

    def __init__(self, tracker: TrackingPipeline, with_pictures: bool) -> None:
        self._tracker, self._with_pictures = tracker, with_pictures
        self._obstructions: dict[str, str] = {}
        self._checked_ns = 0

    def of(self, step: PipelineStep) -> dict[str, Any]:
        """Landmarks are in shares of the picture, which is as the lens distorts it."""
        head, images = step.sample.head, step.frames.images
        faces = {each.camera.name: each.face.landmarks_mm for each in head.observations} if head else {}
        if step.message.published_ns - self._checked_ns > CHECK_PERIOD_NS:
            self._checked_ns, self._obstructions = step.message.published_ns, self._tracker.obstructions(images, head)
        views = {}
        for camera in self._tracker.rig.cameras:
            if (name := camera.name) in images:
                view = {"used": name in faces, "obstruction": None if name in faces else self._obstructions.get(name)}
                views[name] = view | (_picture(camera, images[name], faces.get(name)) if self._with_pictures else {})
        return views


def _picture(camera: Camera, image: Array, landmarks_mm: Array | None) -> dict[str, Any]:
    shares: Any = [] if landmarks_mm is None else (raw_pixels(camera.view, landmarks_mm) + 0.5) / camera.size_px
    return {"jpeg": jpeg(image, THUMBNAIL_WIDTH_PX), "landmarks": np.round(shares, 4).tolist()}
