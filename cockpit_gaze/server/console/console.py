"""The console's socket. A page asks for each update, so one that is hidden or slow costs nothing."""

import asyncio
import base64
import json
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from google.protobuf.message import Message
from pydantic import ValidationError

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera
from cockpit_gaze.rig.screen import most_ahead
from cockpit_gaze.server.pipeline import Pipeline, PipelineStep
from cockpit_gaze.server.service import GazeService
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.web import Site, Socket

PERIOD_S = 1 / 12
MAX_AGE_NS = 1_000_000_000  # anything older is not shown as if it were live
MAX_UNSENT_SAMPLES = 60
THUMBNAIL_WIDTH_PX, JPEG_QUALITY = 480, 75
CHECK_PERIOD_NS = 1_000_000_000  # for covered cameras

log = logging.getLogger(__name__)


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
    return {"jpeg": _thumbnail(image), "landmarks": [] if landmarks_mm is None else _in_picture(camera, landmarks_mm)}


def _thumbnail(image: Array) -> str:
    scale = 1 / max(image.shape[1] // THUMBNAIL_WIDTH_PX, 1)  # a whole factor has a quick path
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return base64.b64encode(cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].data).decode()


def _in_picture(camera: Camera, points_mm: Array) -> Any:
    view, still = camera.view, np.zeros(3)
    pixels, _ = cv2.projectPoints(view.to_view_mm(points_mm), still, still, view.matrix, np.array(view.distortion))
    return ((pixels[:, 0] + 0.5) / camera.size_px).round(4).tolist()


class Command(Document):
    do: Literal["update", "calibrate", "validate", "check_drift", "begin", "cancel", "accept", "set_profile"]
    request: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)


class Console:
    def __init__(
        self,
        pipeline: Pipeline,
        service: GazeService,
        credentials: Path | None,
        token: str | None,
        on_open: Callable[[], None],
    ) -> None:
        self._pipeline, self._service, self._on_open = pipeline, service, on_open
        self._procedure: asyncio.Task[None] | None = None  # outlives the page, which may be loaded again meanwhile
        self._failure: str | None = None
        talks = {"console": self._talk, "screen": service.displays.talk}
        self.site = Site(Path(__file__).with_name("pages"), talks, credentials, token)

    async def close(self) -> None:
        self._cancel()
        await self.site.stop()

    async def _talk(self, socket: Socket, _: Mapping[str, str]) -> None:
        rig = self._pipeline.rig
        newest, unsent = deque[PipelineStep](maxlen=1), deque[pb.Sample](maxlen=MAX_UNSENT_SAMPLES)

        def watch(step: PipelineStep) -> None:
            newest.append(step)
            unsent.append(step.message)

        self._on_open()
        views = CameraViews(self._pipeline.profiles.in_use[0], with_pictures=socket.has_token)
        greeting = {
            "rig": rig.model_dump(mode="json", exclude={"cameras": {"__all__": {"source"}}}),
            "run_id": self._service.run_id,
            "has_token": socket.has_token,
            "keeps_profiles": self._pipeline.profiles.keeps_profiles,
        }
        await socket.send_json(greeting)
        with self._pipeline.watched(watch):
            async for message in socket:
                try:
                    command = Command.model_validate_json(message.data)
                    if command.do == "update":
                        samples = [unsent.popleft() for _ in range(len(unsent))]
                        await socket.send_str(await self._update(newest[0] if newest else None, samples, views))
                        await asyncio.sleep(PERIOD_S)
                    else:
                        self._failure = None
                        await self._obey(command)
                except (ValidationError, ParseError):
                    raise GazeError("The page sent something unexpected. Load it again.") from None
                except GazeError as error:
                    self._failure = str(error)

    async def _update(self, step: PipelineStep | None, samples: list[pb.Sample], views: CameraViews) -> str:
        displays, latest, rig = self._service.displays, self._service.procedures.outcome, self._pipeline.rig
        live = step if step and now_ns() - step.message.published_ns < MAX_AGE_NS else None
        update = {
            "now_ns": now_ns(),
            "status": _plain(self._service.status()),
            "samples": list(map(_plain, samples)),
            "sample": live and _plain(live.message),
            "pages": {screen.number: displays.fault(screen.number) for screen in rig.screens},
            "ours": self._procedure is not None and not self._procedure.done(),
            "failure": self._failure or (latest and latest.failure),
            "outcome": latest and latest.summary(),
            "result": _plain(latest.result) if latest and latest.result else None,
        }

        def finish() -> str:
            slow = {"views": views.of(live) if live else {}, "profiles": self._pipeline.profiles.names()}
            return json.dumps(update | slow)

        return await asyncio.to_thread(finish)

    async def _obey(self, command: Command) -> None:
        procedures, request = self._service.procedures, command.request
        match command.do:
            case "calibrate":
                self._start(procedures.calibrate, ParseDict(request, pb.CalibrateRequest()))
            case "validate":
                self._start(procedures.validate, ParseDict(request, pb.ValidateRequest()))
            case "check_drift":
                ticked = procedures.screens(ParseDict(request, pb.ValidateRequest()).screens)
                self._start(procedures.check_drift, pb.CheckDriftRequest(screen=most_ahead(ticked).number))
            case "begin" if self._procedure and not self._procedure.done():
                self._service.displays.press("space")
            case "cancel":
                self._cancel()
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

    def _cancel(self) -> None:
        if self._procedure:
            self._procedure.cancel()


def _plain(message: Message) -> dict[str, Any]:
    return MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
