"""The client for programs without an event loop."""

import time
from collections.abc import Generator, Sequence
from typing import Any, Self

import grpc

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.clients.sdk import connection
from cockpit_gaze.clients.sdk.clock import ClockOffset, Probe, now_ns
from cockpit_gaze.clients.sdk.connection import Connection, ServiceError
from cockpit_gaze.clients.sdk.following import MAX_AGE_S, Following, Kind
from cockpit_gaze.clients.sdk.replies import RecordingStatus, ServiceStatus, StoredTarget, rig_of
from cockpit_gaze.clients.sdk.results import Calibration, DriftCheck, Validation
from cockpit_gaze.clients.sdk.samples import AngleSample, GazeSample
from cockpit_gaze.rig import Rig, ScreenPoint


class GazeClient(Connection):
    """Times that you pass are on this machine's `now_ns`, and default to the moment of the call."""

    _channels = grpc

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Also ends streams that other threads read."""
        self._closed = True
        self._channel.close()

    def gaze(
        self, rate_hz: float | None = None, *, max_age_s: float = MAX_AGE_S, fresh_only: bool = False
    ) -> Generator[GazeSample]:
        """Samples from the first step on, until a played recording ends.

        One that is older than `max_age_s` is marked `stale` or, with `fresh_only`, left out and counted in `gap`.
        """
        return self._follow(Following(GazeSample, rate_hz, max_age_s, fresh_only))

    def angles(
        self, rate_hz: float | None = None, *, max_age_s: float = MAX_AGE_S, fresh_only: bool = False
    ) -> Generator[AngleSample]:
        return self._follow(Following(AngleSample, rate_hz, max_age_s, fresh_only))

    def status(self) -> ServiceStatus:
        return ServiceStatus.of(self._call(self._stub.GetStatus, pb.GetStatusRequest()))

    def rig(self) -> Rig:
        return rig_of(self._call(self._stub.GetRig, pb.GetRigRequest()))

    def clock_offset(self, probes: int = connection.PROBES) -> ClockOffset:
        found = []
        for _ in range(max(probes, 1) + 1):
            sent_ns, reply = now_ns(), self._call(self._stub.GetClock, pb.GetClockRequest())
            found.append(Probe(sent_ns, reply.time_ns, now_ns()))
        self._clock = clock = ClockOffset.of(found[1:], reply.run_id)  # the first may have had to connect
        return clock

    def mark(self, text: str, time_ns: int | None = None) -> bool:
        """Returns whether a recording took it."""
        request = pb.AddMarkerRequest(text=text, time_ns=self._server_ns(time_ns))
        return bool(self._call(self._stub.AddMarker, request).recorded)

    def profiles(self) -> list[str]:
        return list(self._call(self._stub.ListProfiles, pb.ListProfilesRequest()).names)

    def set_profile(self, name: str | None) -> None:
        self._call(self._stub.SetProfile, pb.SetProfileRequest(name=name))

    def refine_profile(self, target: ScreenPoint, time_ns: int | None = None, *, save: bool = False) -> float:
        """The person has just looked at `target`, and the profile learns from it. Returns the error that it had."""
        request = pb.RefineProfileRequest(target=vars(target), time_ns=self._server_ns(time_ns), save=save)
        return float(self._call(self._stub.RefineProfile, request).error_deg)

    def start_recording(self, name: str = "", *, frames: bool = False, participant: str = "") -> RecordingStatus:
        request = pb.StartRecordingRequest(name=name, frames=frames, participant=participant)
        return RecordingStatus.within(self._call(self._stub.StartRecording, request))

    def stop_recording(self) -> RecordingStatus:
        return RecordingStatus.within(self._call(self._stub.StopRecording, pb.StopRecordingRequest()))

    def store_target(self, target: ScreenPoint, time_ns: int | None = None) -> StoredTarget:
        request = pb.StoreTargetRequest(target=vars(target), time_ns=self._server_ns(time_ns))
        return StoredTarget.of(self._call(self._stub.StoreTarget, request))

    def calibrate(
        self, screens: Sequence[int] = (), points_per_screen: int = 0, *, at_once: bool = False, person: str = ""
    ) -> Calibration:
        """Returns once the person has looked at every target. Nothing changes until you `accept` it."""
        request = pb.CalibrateRequest(
            screens=screens, points_per_screen=points_per_screen, at_once=at_once, person=person
        )
        return Calibration.of(self._call(self._stub.Calibrate, request))

    def accept(self, calibration: Calibration, name: str, *, replace: bool = False) -> None:
        request = pb.AcceptCalibrationRequest(calibration_id=calibration.calibration_id, name=name, replace=replace)
        self._call(self._stub.AcceptCalibration, request)

    def validate(self, screens: Sequence[int] = (), *, at_once: bool = False) -> Validation:
        reply = self._call(self._stub.Validate, pb.ValidateRequest(screens=screens, at_once=at_once))
        return Validation.of(reply.validation)

    def check_drift(self, screen: int = 0, limit_deg: float = 0, *, at_once: bool = False) -> DriftCheck:
        request = pb.CheckDriftRequest(screen=screen, limit_deg=limit_deg, at_once=at_once)
        return DriftCheck.of(self._call(self._stub.CheckDrift, request))

    def _call(self, method: Any, request: object) -> Any:
        try:
            return self._start(method, request)
        except grpc.RpcError as error:
            raise self._error(error) from error

    def _recent_clock(self, max_age_ns: int) -> ClockOffset:
        return self._clock_within(max_age_ns) or self.clock_offset(connection.UPKEEP_PROBES)

    def _server_ns(self, time_ns: int | None) -> int:
        return (now_ns() if time_ns is None else time_ns) + self._recent_clock(connection.STAMP_CLOCK_NS).offset_ns

    def _follow(self, following: Following[Kind]) -> Generator[Kind]:
        while not self._closed:
            try:
                yield from self._read(following)
                return
            except ServiceError as error:
                if not self._closed:
                    self._allow_retry(following, error)
                    time.sleep(connection.RETRY_PAUSE_S)
            except ValueError:  # gRPC's word for a channel that another thread has just closed
                if not self._closed:
                    raise

    def _read(self, following: Following[Kind]) -> Generator[Kind]:
        self._recent_clock(0)
        call = self._open(following)
        try:
            for message in call:
                if sample := following.sample(message, self._recent_clock(connection.AGE_CLOCK_NS), now_ns()):
                    yield sample
        except grpc.RpcError as error:
            raise self._error(error) from error
        finally:
            call.cancel()
