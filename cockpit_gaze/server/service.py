"""The methods of `GazeService`. They run on the event loop, and leave whatever waits to other threads."""

import asyncio
import secrets
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, TypeVar

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from cockpit_gaze.api import SEAT_KEY
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import authorizes
from cockpit_gaze.api.wire import SERVICE, present
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.rig import Area, Array, Panel, Rig, ScreenArea
from cockpit_gaze.rig.saving import rig_toml
from cockpit_gaze.rig.screen import Vector
from cockpit_gaze.server import limits
from cockpit_gaze.server.broadcast import Broadcast, StreamType
from cockpit_gaze.server.limits import OverloadError, RequestError, TokenError
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.server.screens import record_screen
from cockpit_gaze.server.targets.displays import Displays, present_scenes
from cockpit_gaze.server.targets.procedures import Procedures

Context = grpc.aio.ServicerContext[Any, Any]
Method = Callable[[Any, Context], Awaitable[Any]]
Result = TypeVar("Result")
CODES = {
    OverloadError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    RequestError: grpc.StatusCode.INVALID_ARGUMENT,
    TokenError: grpc.StatusCode.UNAUTHENTICATED,
}


def rig_message(rig: Rig) -> pb.GetRigResponse:
    message = pb.GetRigResponse(toml=rig_toml(rig))
    for screen in rig.screens:
        shape = "DOME" if screen.dome else "CYLINDER" if screen.curve_radius_mm else "FLAT"
        message.screens.add(
            number=screen.number,
            name=screen.name,
            panel=_panel(screen.corners_mm),
            shape=f"SCREEN_SHAPE_{shape}",
            collimated=screen.collimated,
            outline=map(_position, screen.outline_mm),
            **_size(screen.size_px),
        )
    for camera in rig.cameras:
        message.cameras.add(name=camera.name, position=_position(camera.position_mm))
    for area in rig.areas:
        message.areas.add(name=area.name, groups=area.groups, **_place(area))
    return message


def _place(area: Area) -> dict[str, Any]:
    if isinstance(area, Panel):
        return {"in_cockpit": _panel(area.corners_mm), "transparent": area.transparent}
    if isinstance(area, ScreenArea) and area.top_left_px and area.size_px:
        corner = pb.ScreenPoint(screen=area.screen, x_px=area.top_left_px[0], y_px=area.top_left_px[1])
        return {"on_screen": {"top_left": corner, **_size(area.size_px)}}
    surface = {"screen": area.screen} if isinstance(area, ScreenArea) else {"panel": area.panel}
    return {"outline": surface | dict(zip("xy", area.region.outline.T.tolist(), strict=True))}


def _size(size_px: tuple[int, int]) -> dict[str, int]:
    return {"width_px": size_px[0], "height_px": size_px[1]}


def _panel(corners_mm: Array) -> pb.Panel:
    top_left, top_right, bottom_left = map(_position, corners_mm)
    return pb.Panel(top_left=top_left, top_right=top_right, bottom_left=bottom_left)


def _position(place_mm: Vector | Array) -> pb.Position:
    return pb.Position(x_mm=place_mm[0], y_mm=place_mm[1], z_mm=place_mm[2])


class Crew:
    """The service of each seat, and what they share: the clock, the target pages, markers and the limits."""

    def __init__(self, pipelines: Sequence[Pipeline], playback: bool, owner_token: str | None) -> None:
        """Pictures need the `owner_token`. It is None where credentials guard every call."""
        self.playback, self.owner_token, self.run_id = playback, owner_token, secrets.token_hex(8)
        self.subscribed = threading.Event()  # once any stream or console has opened
        self.displays = Displays(pipelines[0].rig, self._idle_state)
        self.services = [GazeService(self, pipeline) for pipeline in pipelines]
        self._markers = limits.RateLimiter(limits.MAX_MARKERS_PER_S, lead=limits.MAX_MARKERS_PER_S)
        self._slow_calls = 0

    @property
    def seats(self) -> list[str]:
        return [each.pipeline.seat for each in self.services if each.pipeline.seat]

    def service(self, seat: str | None) -> "GazeService":
        """Without a name, that of the first seat."""
        for each in self.services:
            if not seat or seat.lower() == (each.pipeline.seat or "").lower():
                return each
        raise RequestError(
            f"there is no seat {str(seat)[:64]!r}; the service has {', '.join(self.seats) or 'one, without a name'}"
        )

    def handler(self) -> grpc.GenericRpcHandler:
        """In place of the generated one, which would serialise each sample again for each client."""
        handlers: dict[str, Any] = {}
        for method in SERVICE.methods:
            answer, parse = self._answering(method), GetMessageClass(method.input_type).FromString
            serialise = GetMessageClass(method.output_type).SerializeToString
            if method.client_streaming:
                handlers[method.name] = grpc.stream_stream_rpc_method_handler(answer, parse, serialise)
            elif method.server_streaming:
                handlers[method.name] = grpc.unary_stream_rpc_method_handler(answer, parse)
            else:
                handlers[method.name] = grpc.unary_unary_rpc_method_handler(answer, parse, serialise)
        return grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)

    def mark(self, marker: pb.Marker) -> bool:
        """For every seat. Returns whether it was recorded."""
        if not self._markers.admits(marker.received_ns):
            raise OverloadError(f"the limit is {limits.MAX_MARKERS_PER_S} markers a second, from all clients together")
        recorded = [each.pipeline.mark(marker) for each in self.services]
        return all(recorded)

    def set_areas(self, areas: list[Area]) -> None:
        """For every seat, from its next sample on."""
        for service in self.services:
            service.pipeline.rig = service.pipeline.rig.model_copy(update={"areas": areas})
        if recorder := self.services[0].pipeline.recorder:
            recorder.set_areas(areas)

    async def in_thread(self, work: Callable[..., Result], *arguments: object) -> Result:
        if self._slow_calls >= limits.MAX_SLOW_CALLS:
            raise OverloadError(f"{limits.MAX_SLOW_CALLS} calls already wait for the disk; let them finish")
        self._slow_calls += 1
        done = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
        done.add_done_callback(self._end_slow_call)
        return await asyncio.shield(done)  # a client that gives up does not end the work, so it still counts

    def _end_slow_call(self, done: asyncio.Future[Any]) -> None:
        self._slow_calls -= 1
        done.exception()  # or asyncio would report the error of a call that its client gave up

    def _idle_state(self) -> dict[str, Any]:
        """What the target pages tell while they are idle: how the seat stands whose procedure ended last."""
        ended = {outcome.time: each for each in self.services if (outcome := each.procedures.outcome)}
        service = ended[max(ended)] if ended else self.services[0]
        (tracker, profile), outcome = service.pipeline.profiles.in_use, service.procedures.outcome
        return {
            "run_id": self.run_id,
            "stalled": service.pipeline.statistics.state(now_ns()) == pb.PIPELINE_STATE_STALLED,
            "calibrated": tracker.profile is not None,
            "profile": profile,
            "outcome": outcome and outcome.summary(),
        }

    def _answering(self, method: MethodDescriptor) -> Method:
        async def answer(request: Any, context: Context) -> Any:
            try:
                if method.client_streaming:
                    # Otherwise the first write carries it. If a request ends the call during that write, gRPC tries to
                    # send it again with the status, and the client waits for ever.
                    await context.send_initial_metadata(())
                seat = str(dict(context.invocation_metadata() or ()).get(SEAT_KEY, ""))
                return await getattr(self.service(seat), method.name)(request, context)
            except GazeError as error:
                await context.abort(CODES.get(type(error), grpc.StatusCode.FAILED_PRECONDITION), str(error))
            except grpc.aio.InternalError as error:  # the client hung up in a write, which gRPC would log as our fault
                raise asyncio.CancelledError from error

        return answer


class GazeService:
    """The methods, for one seat."""

    def __init__(self, crew: Crew, pipeline: Pipeline) -> None:
        self.pipeline, self.broadcast, self._crew = pipeline, Broadcast(crew.subscribed), crew
        self.run_id, self.displays = crew.run_id, crew.displays
        self.procedures = Procedures(pipeline, self.displays)

    def status(self) -> pb.GetStatusResponse:
        status = self.pipeline.status()
        status.clients, status.dropped_samples = len(self.broadcast), self.broadcast.dropped
        if activity := self.displays.hindrance or self.displays.activity:
            status.activity = activity
        outcome = self.procedures.outcome
        status.playback |= self._crew.playback
        status.seats.extend(self._crew.seats)
        status.unaccepted_calibration = bool(outcome and outcome.pending)
        return status

    async def StreamGaze(self, request: pb.StreamGazeRequest, context: Context) -> None:
        await self._stream(pb.StreamGazeResponse, request.max_rate_hz, context)

    async def StreamAngles(self, request: pb.StreamAnglesRequest, context: Context) -> None:
        await self._stream(pb.StreamAnglesResponse, request.max_rate_hz, context)

    async def GetStatus(self, *_: object) -> pb.GetStatusResponse:
        return self.status()

    async def GetClock(self, *_: object) -> pb.GetClockResponse:
        return pb.GetClockResponse(time_ns=now_ns(), run_id=self.run_id)

    async def GetRig(self, *_: object) -> pb.GetRigResponse:
        return await self._crew.in_thread(rig_message, self.pipeline.rig)

    async def AddMarker(self, request: pb.AddMarkerRequest, *_: object) -> pb.AddMarkerResponse:
        received_ns = now_ns()
        if not limits.checked_text("the marker", request.text):
            raise RequestError("the marker is empty; give it a text")
        time_ns = self.pipeline.clock.sample_time_ns(limits.checked_time_ns(present(request, "time_ns"), received_ns))
        recorded = self._crew.mark(pb.Marker(text=request.text, time_ns=time_ns, received_ns=received_ns))
        return pb.AddMarkerResponse(time_ns=time_ns, recorded=recorded)

    async def ListProfiles(self, *_: object) -> pb.ListProfilesResponse:
        return pb.ListProfilesResponse(names=await self._crew.in_thread(self.pipeline.profiles.names))

    async def SetProfile(self, request: pb.SetProfileRequest, _: Context) -> pb.SetProfileResponse:
        await self._crew.in_thread(self.pipeline.profiles.switch, request.name)
        return pb.SetProfileResponse()

    async def RefineProfile(self, request: pb.RefineProfileRequest, _: Context) -> pb.RefineProfileResponse:
        target = limits.checked_point(self.pipeline.rig, request.target)
        time_ns = limits.checked_time_ns(present(request, "time_ns"), now_ns())
        return pb.RefineProfileResponse(
            error_deg=await self._crew.in_thread(self.pipeline.refine, target, time_ns, request.save)
        )

    async def StartRecording(self, request: pb.StartRecordingRequest, *_: object) -> pb.StartRecordingResponse:
        fields = {field.name: value for field, value in limits.checked_recording(request).ListFields()}
        status = await self._crew.in_thread(lambda: self._recorder().start(seat=self.pipeline.seat, **fields))
        return pb.StartRecordingResponse(recording=status)

    async def StopRecording(self, *_: object) -> pb.StopRecordingResponse:
        return pb.StopRecordingResponse(recording=await self._crew.in_thread(self._recorder().stop, self.pipeline.seat))

    async def StoreTarget(self, request: pb.StoreTargetRequest, _: Context) -> pb.StoreTargetResponse:
        target = limits.checked_point(self.pipeline.rig, request.target)
        time_ns = limits.checked_time_ns(present(request, "time_ns"), now_ns())
        stored = await self._crew.in_thread(self._recorder().store_target, time_ns, target, self.pipeline.seat)
        return pb.StoreTargetResponse(frame=stored.frames.number, time_ns=stored.time_ns, status=stored.sample.status)

    async def RecordScreen(self, requests: AsyncIterator[pb.RecordScreenRequest], context: Context) -> None:
        await record_screen(
            self._recorder(), self.pipeline, aiter(requests), context.write, lambda: self.broadcast.closed
        )

    async def Calibrate(self, request: pb.CalibrateRequest, _: Context) -> pb.CalibrateResponse:
        return await self.procedures.calibrate(request)

    async def AcceptCalibration(self, request: pb.AcceptCalibrationRequest, _: Context) -> pb.AcceptCalibrationResponse:
        await self.procedures.accept(request)
        return pb.AcceptCalibrationResponse()

    async def Validate(self, request: pb.ValidateRequest, _: Context) -> pb.ValidateResponse:
        return await self.procedures.validate(request)

    async def CheckDrift(self, request: pb.CheckDriftRequest, _: Context) -> pb.CheckDriftResponse:
        return await self.procedures.check_drift(request)

    async def DrawTargets(self, requests: AsyncIterator[pb.DrawTargetsRequest], context: Context) -> None:
        await self.displays.draw_with(requests, context.write)

    async def ConfirmTarget(self, *_: object) -> pb.ConfirmTargetResponse:
        self.procedures.confirm_target()
        return pb.ConfirmTargetResponse()

    async def Present(self, requests: AsyncIterator[pb.PresentRequest], context: Context) -> None:
        token = self._crew.owner_token
        has_token = token is None or authorizes(context.invocation_metadata(), token)
        await present_scenes(self.pipeline, self.displays, requests, context.write, has_token)

    async def _stream(self, stream_type: StreamType, max_rate_hz: float, context: Context) -> None:
        with self.broadcast.subscription(stream_type, limits.checked_rate_hz(max_rate_hz)) as subscription:
            await context.send_initial_metadata(())  # tells the client that it misses nothing from here on
            while (message := subscription.take()) or not self.broadcast.closed:
                if message:
                    await context.write(message)
                else:
                    subscription.changed.clear()
                    await subscription.changed.wait()
        if self.broadcast.failure:
            await context.abort(grpc.StatusCode.UNAVAILABLE, self.broadcast.failure)

    def _recorder(self) -> Recorder:
        if self.pipeline.recorder is None:
            raise GazeError("this server does not record; start it with --record DIR")
        return self.pipeline.recorder
