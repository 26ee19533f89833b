"""The client for asyncio."""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager
from typing import Any, Self

import grpc

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.clients.sdk import connection
from cockpit_gaze.clients.sdk.clock import ClockOffset, Probe, now_ns
from cockpit_gaze.clients.sdk.connection import Connection, ServiceError
from cockpit_gaze.clients.sdk.following import MAX_AGE_S, Following, Kind
from cockpit_gaze.clients.sdk.presentation import Presentation
from cockpit_gaze.clients.sdk.replies import RecordingStatus, ServiceStatus, StoredTarget, rig_of
from cockpit_gaze.clients.sdk.results import Calibration, DriftCheck, Validation
from cockpit_gaze.clients.sdk.samples import AngleSample, GazeSample
from cockpit_gaze.rig import Rig, ScreenPoint


class AsyncGazeClient(Connection):
    """`GazeClient`, which describes the methods, for asyncio. Make it inside the running loop."""

    _channels = grpc.aio

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._closed = True
        await self._channel.close()

    def gaze(
        self, rate_hz: float | None = None, *, max_age_s: float = MAX_AGE_S, fresh_only: bool = False
    ) -> AsyncGenerator[GazeSample]:
        return self._follow(Following(GazeSample, rate_hz, max_age_s, fresh_only))

    def angles(
        self, rate_hz: float | None = None, *, max_age_s: float = MAX_AGE_S, fresh_only: bool = False
    ) -> AsyncGenerator[AngleSample]:
        return self._follow(Following(AngleSample, rate_hz, max_age_s, fresh_only))

    async def status(self) -> ServiceStatus:
        return ServiceStatus.of(await self._call(self._stub.GetStatus, pb.GetStatusRequest()))

    async def rig(self) -> Rig:
        return rig_of(await self._call(self._stub.GetRig, pb.GetRigRequest()))

    async def clock_offset(self, probes: int = connection.PROBES) -> ClockOffset:
        found = []
        for _ in range(max(probes, 1) + 1):
            sent_ns, reply = now_ns(), await self._call(self._stub.GetClock, pb.GetClockRequest())
            found.append(Probe(sent_ns, reply.time_ns, now_ns()))
        self._clock = clock = ClockOffset.of(found[1:], reply.run_id)  # the first may have had to connect
        return clock

    async def mark(self, text: str, time_ns: int | None = None) -> bool:
        request = pb.AddMarkerRequest(text=text, time_ns=await self._server_ns(time_ns))
        return bool((await self._call(self._stub.AddMarker, request)).recorded)

    async def profiles(self) -> list[str]:
        return list((await self._call(self._stub.ListProfiles, pb.ListProfilesRequest())).names)

    async def set_profile(self, name: str | None) -> None:
        await self._call(self._stub.SetProfile, pb.SetProfileRequest(name=name))

    async def refine_profile(self, target: ScreenPoint, time_ns: int | None = None, *, save: bool = False) -> float:
        request = pb.RefineProfileRequest(target=vars(target), time_ns=await self._server_ns(time_ns), save=save)
        return float((await self._call(self._stub.RefineProfile, request)).error_deg)

    async def start_recording(self, name: str = "", *, frames: bool = False, participant: str = "") -> RecordingStatus:
        request = pb.StartRecordingRequest(name=name, frames=frames, participant=participant)
        return RecordingStatus.within(await self._call(self._stub.StartRecording, request))

    async def stop_recording(self) -> RecordingStatus:
        return RecordingStatus.within(await self._call(self._stub.StopRecording, pb.StopRecordingRequest()))

    async def store_target(self, target: ScreenPoint, time_ns: int | None = None) -> StoredTarget:
        request = pb.StoreTargetRequest(target=vars(target), time_ns=await self._server_ns(time_ns))
        return StoredTarget.of(await self._call(self._stub.StoreTarget, request))

    async def calibrate(
        self, screens: Sequence[int] = (), points_per_screen: int = 0, *, at_once: bool = False, person: str = ""
    ) -> Calibration:
        request = pb.CalibrateRequest(
            screens=screens, points_per_screen=points_per_screen, at_once=at_once, person=person
        )
        return Calibration.of(await self._call(self._stub.Calibrate, request))

    async def accept(self, calibration: Calibration, name: str, *, replace: bool = False) -> None:
        request = pb.AcceptCalibrationRequest(calibration_id=calibration.calibration_id, name=name, replace=replace)
        await self._call(self._stub.AcceptCalibration, request)

    async def validate(self, screens: Sequence[int] = (), *, at_once: bool = False) -> Validation:
        reply = await self._call(self._stub.Validate, pb.ValidateRequest(screens=screens, at_once=at_once))
        return Validation.of(reply.validation)

    async def check_drift(self, screen: int = 0, limit_deg: float = 0, *, at_once: bool = False) -> DriftCheck:
        request = pb.CheckDriftRequest(screen=screen, limit_deg=limit_deg, at_once=at_once)
        return DriftCheck.of(await self._call(self._stub.CheckDrift, request))

    @contextmanager
    def present(self) -> Iterator[Presentation]:
        """Takes the target pages for the length of the block."""
        call = self._stub.Present(metadata=self._metadata_for_pictures())
        try:
            yield Presentation(call, self._error)
        finally:
            call.cancel()

    async def _call(self, method: Any, request: object) -> Any:
        try:
            return await self._start(method, request)
        except grpc.RpcError as error:
            raise self._error(error) from error

    async def _recent_clock(self, max_age_ns: int) -> ClockOffset:
        return self._clock_within(max_age_ns) or await self.clock_offset(connection.UPKEEP_PROBES)

    async def _server_ns(self, time_ns: int | None) -> int:
        local_ns = now_ns() if time_ns is None else time_ns
        return local_ns + (await self._recent_clock(connection.STAMP_CLOCK_NS)).offset_ns

    async def _follow(self, following: Following[Kind]) -> AsyncGenerator[Kind]:
        while not self._closed:
            try:
                async with aclosing(self._read(following)) as samples:
                    async for sample in samples:
                        yield sample
                return
            except ServiceError as error:
                if not self._closed:
                    self._allow_retry(following, error)
                    await asyncio.sleep(connection.RETRY_PAUSE_S)
            except asyncio.CancelledError:  # also gRPC's word for a channel that another task has closed
                if not self._closed or ((task := asyncio.current_task()) and task.cancelling()):
                    raise

    async def _read(self, following: Following[Kind]) -> AsyncGenerator[Kind]:
        await self._recent_clock(0)
        call = self._open(following)
        try:
            async for message in call:
                if sample := following.sample(message, await self._recent_clock(connection.AGE_CLOCK_NS), now_ns()):
                    yield sample
        except grpc.RpcError as error:
            raise self._error(error) from error
        finally:
            call.cancel()
