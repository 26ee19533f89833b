"""The gaze service's client for asyncio, and the blocking client, which is a thin layer over it."""

import asyncio
import logging
import time
import tomllib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator, Iterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from functools import wraps
from os import PathLike
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import grpc

from cockpit_gaze.api import DEFAULT_ADDRESS, SEAT_KEY
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import owner_token
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.api.sample import Sample
from cockpit_gaze.api.wire import from_message
from cockpit_gaze.clients.sdk.connection import PASSING_CODES, Connection, ServiceError
from cockpit_gaze.clients.sdk.replies import (
    Calibration,
    CameraStatus,
    DriftCheck,
    FlightDataStatus,
    RecordingStatus,
    ServiceStatus,
    StoredTarget,
    Validation,
)
from cockpit_gaze.clients.sdk.streams import MAX_AGE_S, ClockOffset, Probe, StreamState, now_ns
from cockpit_gaze.clients.sdk.two_way import Presentation, TargetPage, TwoWayCall
from cockpit_gaze.rig import Rig, ScreenPoint

CALL_TIMEOUT_S, RECONNECT_S, RETRY_PAUSE_S = 20.0, 60.0, 0.1
PROBES, UPKEEP_PROBES = 20, 5
# Clocks drift by up to 100 ppm: 1 ms in the time that a stamp trusts an offset, and 30 ms in that of a sample's age.
STAMP_CLOCK_NS, AGE_CLOCK_NS = 10 * 10**9, 300 * 10**9

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


class AsyncGazeClient(Connection):
    """The gaze service's client for asyncio. Make it inside the running loop.

    Times that you pass are on this machine's `now_ns`, and default to now.
    """

    _channels: Any = grpc.aio

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        credentials: str | PathLike[str] | None = None,
        reconnect_s: float = RECONNECT_S,
        seat: str | None = None,
    ) -> None:
        """`credentials` is the `client` folder that `cockpit-gaze credentials` made.

        A stream that breaks is tried again for `reconnect_s`, which may be 0 or `math.inf`.
        Where the rig has two seats, every call is for `seat`, or else for the first.
        """
        super().__init__(address, credentials=credentials)
        if seat:
            self._metadata += ((SEAT_KEY, ascii(seat)[1:-1]),)  # escaped, so that the service can name a wrong one
        self._stub: Any = GazeServiceStub(self._channel)  # type: ignore[no-untyped-call]
        self._clock: ClockOffset | None = None
        self._reconnect_s, self._reached, self._outage = reconnect_s, False, ""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the connection, and ends the streams that are being read."""
        self._closed = True
        await self._result(self._channel.close())

    def gaze(
        self, rate_hz: float | None = None, *, max_age_s: float = MAX_AGE_S, fresh_only: bool = False
    ) -> AsyncGenerator[Sample]:
        """Samples with the screen and pixel, from the first step on, until a played recording ends.

        One that is older than `max_age_s` is marked `stale` or, with `fresh_only`, left out and counted in `gap`.
        """
        stream = StreamState(rate_hz, max_age_s, fresh_only)
        return self._follow(self._stub.StreamGaze, pb.StreamGazeRequest, stream)

    def angles(
        self, rate_hz: float | None = None, *, max_age_s: float = MAX_AGE_S, fresh_only: bool = False
    ) -> AsyncGenerator[Sample]:
        """As `gaze`, but the samples have the head's angles, the eye-in-head angles and the lids."""
        stream = StreamState(rate_hz, max_age_s, fresh_only)
        return self._follow(self._stub.StreamAngles, pb.StreamAnglesRequest, stream)

    async def status(self) -> ServiceStatus:
        """The pipeline's state and rate, the cameras' faults, the warnings, the profile and the recording."""
        reply = await self._call(self._stub.GetStatus, pb.GetStatusRequest())
        cameras = {camera.name: from_message(CameraStatus, camera) for camera in reply.cameras}
        values = {each.name: each.value for each in reply.flight_data.variables}
        flight = (
            from_message(FlightDataStatus, reply.flight_data, variables=values)
            if reply.HasField("flight_data")
            else None
        )
        return from_message(ServiceStatus, reply, cameras=cameras, flight_data=flight)

    async def rig(self) -> Rig:
        """The rig that is served, without the cameras' devices."""
        return Rig.model_validate(tomllib.loads((await self._call(self._stub.GetRig, pb.GetRigRequest())).toml))

    async def clock_offset(self, probes: int = PROBES) -> ClockOffset:
        """Measures the server's clock against this machine's `now_ns`."""
        found = []
        for _ in range(max(probes, 1) + 1):
            sent_ns, reply = now_ns(), await self._call(self._stub.GetClock, pb.GetClockRequest())
            found.append(Probe(sent_ns, reply.time_ns, now_ns()))
        self._clock = clock = ClockOffset.of(found[1:], reply.run_id)  # the first may have had to connect
        return clock

    async def mark(self, text: str, time_ns: int | None = None) -> bool:
        """Puts a line of text into the recording and LSL. Returns whether a recording took it."""
        request = pb.AddMarkerRequest(text=text, time_ns=await self._server_ns(time_ns))
        return bool((await self._call(self._stub.AddMarker, request)).recorded)

    async def profiles(self) -> list[str]:
        """The names of the profiles that the server has stored."""
        return list((await self._call(self._stub.ListProfiles, pb.ListProfilesRequest())).names)

    async def set_profile(self, name: str | None) -> None:
        """Changes the person, for every client. None is no profile."""
        await self._call(self._stub.SetProfile, pb.SetProfileRequest(name=name))

    async def refine_profile(self, target: ScreenPoint, time_ns: int | None = None, *, save: bool = False) -> float:
        """The person has just looked at `target`, and the profile learns from it. Returns the error that it had."""
        request = pb.RefineProfileRequest(target=vars(target), time_ns=await self._server_ns(time_ns), save=save)
        return float((await self._call(self._stub.RefineProfile, request)).error_deg)

    async def start_recording(
        self,
        name: str = "",
        *,
        frames: bool = False,
        video: bool = False,
        participant: str = "",
        participants: Mapping[str, str] | None = None,
        condition: str = "",
        notes: str = "",
    ) -> RecordingStatus:
        """`frames` stores the cameras' pictures as images, and `video` as video. `participants` are by seat."""
        request = pb.StartRecordingRequest(name=name, frames=frames, video=video, condition=condition, notes=notes)
        request.MergeFrom(pb.StartRecordingRequest(participant=participant, participants=participants))
        return from_message(RecordingStatus, (await self._call(self._stub.StartRecording, request)).recording)

    async def stop_recording(self) -> RecordingStatus:
        """Returns once everything is written."""
        reply = await self._call(self._stub.StopRecording, pb.StopRecordingRequest())
        return from_message(RecordingStatus, reply.recording)

    async def store_target(self, target: ScreenPoint, time_ns: int | None = None) -> StoredTarget:
        """Adds the frame set nearest to a time in the last 2 s to the recording, with what was looked at."""
        request = pb.StoreTargetRequest(target=vars(target), time_ns=await self._server_ns(time_ns))
        return from_message(StoredTarget, await self._call(self._stub.StoreTarget, request))

    async def calibrate(
        self,
        screens: Sequence[int] = (),
        points_per_screen: int = 0,
        *,
        at_once: bool = False,
        person: str = "",
        points: Sequence[str] = (),
    ) -> Calibration:
        """Returns once the person has looked at every target. Nothing changes until you `accept` it."""
        request = pb.CalibrateRequest(
            screens=screens, points_per_screen=points_per_screen, at_once=at_once, person=person, points=points
        )
        return from_message(Calibration, await self._call(self._stub.Calibrate, request))

    async def accept(self, calibration: Calibration, name: str, *, replace: bool = False) -> None:
        """Saves a calibration as the profile `name`, and changes to it."""
        request = pb.AcceptCalibrationRequest(calibration_id=calibration.calibration_id, name=name, replace=replace)
        await self._call(self._stub.AcceptCalibration, request)

    async def validate(
        self, screens: Sequence[int] = (), *, at_once: bool = False, points: Sequence[str] = ()
    ) -> Validation:
        """Shows targets, and grades the accuracy, precision and data loss of the profile in use."""
        reply = await self._call(
            self._stub.Validate, pb.ValidateRequest(screens=screens, at_once=at_once, points=points)
        )
        return from_message(Validation, reply.validation)

    async def check_drift(
        self, screen: int = 0, limit_deg: float = 0, *, at_once: bool = False, point: str = ""
    ) -> DriftCheck:
        """Shows one target, and says whether the gaze is within `limit_deg` of it. Zero chooses the default."""
        request = pb.CheckDriftRequest(screen=screen, limit_deg=limit_deg, at_once=at_once, point=point)
        return from_message(DriftCheck, await self._call(self._stub.CheckDrift, request))

    async def confirm_target(self) -> None:
        """Says that the person now looks at the named point that the status's `activity` asks for."""
        await self._call(self._stub.ConfirmTarget, pb.ConfirmTargetRequest())

    @contextmanager
    def present(self) -> Iterator[Presentation]:
        """Takes the target pages for the length of the block."""
        token = None if self._secure else owner_token(self.address)  # pictures always need one
        metadata = self._metadata + (("authorization", f"Bearer {token}"),) * bool(token)
        with TwoWayCall(self._stub.Present(metadata=metadata), self._error) as call:
            yield Presentation(call)

    @asynccontextmanager
    async def target_page(self, screen: int) -> AsyncIterator[TargetPage]:
        """Makes the caller the screen's target page for the length of the block."""
        with TwoWayCall(self._stub.DrawTargets(metadata=self._metadata), self._error) as call:
            await call.write(pb.DrawTargetsRequest(screen=screen))
            yield TargetPage(call)

    async def _call(self, method: Any, request: object) -> Any:
        if self._closed:
            raise ServiceError(f"{self.address}: this client has been closed", grpc.StatusCode.CANCELLED)
        waits_for_a_person = isinstance(request, pb.CalibrateRequest | pb.ValidateRequest | pb.CheckDriftRequest)
        timeout_s = None if waits_for_a_person else CALL_TIMEOUT_S
        try:
            return await self._result(method(request, timeout=timeout_s, metadata=self._metadata))
        except grpc.RpcError as error:
            raise self._error(error) from error

    async def _recent_clock(self, max_age_ns: int) -> ClockOffset:
        if self._clock and now_ns() - self._clock.measured_ns < max_age_ns:
            return self._clock
        return await self.clock_offset(UPKEEP_PROBES)

    async def _server_ns(self, time_ns: int | None) -> int:
        local_ns = now_ns() if time_ns is None else round(time_ns)
        return local_ns + (await self._recent_clock(STAMP_CLOCK_NS)).offset_ns

    async def _follow(self, method: Any, request: Any, stream: StreamState) -> AsyncGenerator[Sample]:
        """Opens the stream again whenever it breaks."""
        while not self._closed:
            try:
                async with aclosing(self._read(method, request(max_rate_hz=stream.rate_hz), stream)) as samples:
                    async for sample in samples:
                        yield sample
                return
            except ServiceError as error:
                if not self._closed:
                    self._allow_retry(stream, error)
                    await self._pause(RETRY_PAUSE_S)
            except ValueError:  # gRPC's word for a channel that another thread has closed
                if not self._closed:
                    raise
            except asyncio.CancelledError:  # also its word for one that another task has closed
                if not self._closed or ((task := asyncio.current_task()) and task.cancelling()):
                    raise

    async def _read(self, method: Any, request: object, stream: StreamState) -> AsyncGenerator[Sample]:
        await self._recent_clock(0)
        self._reached, call = True, method(request, metadata=self._metadata)
        try:
            while (message := await self._next_message(call)) is not grpc.aio.EOF:
                if sample := stream.sample(message, await self._recent_clock(AGE_CLOCK_NS), now_ns()):
                    yield sample
        except grpc.RpcError as error:
            raise self._error(error) from error
        finally:
            call.cancel()

    def _allow_retry(self, stream: StreamState, error: ServiceError) -> None:
        """Raises unless the stream is worth opening again. A service that was never there is not."""
        if not (self._reached and error.code in PASSING_CODES and self._reconnect_s > 0):
            raise error
        if not stream.down:
            self._outage = str(error)
            log.warning("%s; reconnecting", error)
        if stream.lost_connection(now_ns()) > self._reconnect_s:
            raise ServiceError(f"{self._outage}; it was not back within {self._reconnect_s:g} s", error.code) from error

    # The client waits only in these three methods.

    async def _result(self, call: Any) -> Any:
        return await call

    async def _next_message(self, call: Any) -> Any:
        return await call.read()

    async def _pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class _BlockingCore(AsyncGazeClient):
    """The same client on gRPC's blocking channel. Its coroutines never suspend, so they need no event loop."""

    _channels = grpc

    async def _result(self, call: Any) -> Any:
        return call

    async def _next_message(self, call: Any) -> Any:
        return next(call, grpc.aio.EOF)

    async def _pause(self, seconds: float) -> None:
        time.sleep(seconds)


def _run(step: Awaitable[Result]) -> Result:
    try:
        next(step.__await__())
    except StopIteration as stop:
        return cast(Result, stop.value)
    raise RuntimeError("a call of the blocking client has suspended")


def _blocking(
    method: Callable[Concatenate[AsyncGazeClient, Arguments], Awaitable[Result]],
) -> Callable[Concatenate["GazeClient", Arguments], Result]:
    @wraps(method)
    def call(client: "GazeClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return _run(method(client._core, *args, **kwargs))

    return call


def _blocking_stream(
    method: Callable[Concatenate[AsyncGazeClient, Arguments], AsyncGenerator[Sample]],
) -> Callable[Concatenate["GazeClient", Arguments], Generator[Sample]]:
    @wraps(method)
    def stream(client: "GazeClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Generator[Sample]:
        samples = method(client._core, *args, **kwargs)
        try:
            with suppress(StopAsyncIteration):
                while True:
                    yield _run(anext(samples))
        finally:
            _run(samples.aclose())

    return stream


class GazeClient:
    """`AsyncGazeClient`, which describes the arguments and methods, for programs without an event loop."""

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        credentials: str | PathLike[str] | None = None,
        reconnect_s: float = RECONNECT_S,
        seat: str | None = None,
    ) -> None:
        self.address = address
        self._core = _BlockingCore(address, credentials=credentials, reconnect_s=reconnect_s, seat=seat)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    gaze = _blocking_stream(AsyncGazeClient.gaze)
    angles = _blocking_stream(AsyncGazeClient.angles)
    close = _blocking(AsyncGazeClient.close)
    status = _blocking(AsyncGazeClient.status)
    rig = _blocking(AsyncGazeClient.rig)
    clock_offset = _blocking(AsyncGazeClient.clock_offset)
    mark = _blocking(AsyncGazeClient.mark)
    profiles = _blocking(AsyncGazeClient.profiles)
    set_profile = _blocking(AsyncGazeClient.set_profile)
    refine_profile = _blocking(AsyncGazeClient.refine_profile)
    start_recording = _blocking(AsyncGazeClient.start_recording)
    stop_recording = _blocking(AsyncGazeClient.stop_recording)
    store_target = _blocking(AsyncGazeClient.store_target)
    calibrate = _blocking(AsyncGazeClient.calibrate)
    accept = _blocking(AsyncGazeClient.accept)
    validate = _blocking(AsyncGazeClient.validate)
    check_drift = _blocking(AsyncGazeClient.check_drift)
    confirm_target = _blocking(AsyncGazeClient.confirm_target)
