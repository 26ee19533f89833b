"""What the blocking and the asyncio client share: the channel, the clock's upkeep, errors and when to retry."""

import logging
from os import PathLike
from pathlib import Path
from typing import Any

import grpc

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import SERVER_NAME, owner_token, read_authorization, read_certificate
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.clients.sdk.clock import ClockOffset, now_ns
from cockpit_gaze.clients.sdk.following import Following
from cockpit_gaze.clients.sdk.samples import GazeSample
from cockpit_gaze.errors import GazeError

CALL_TIMEOUT_S, RECONNECT_S, RETRY_PAUSE_S = 20.0, 60.0, 0.1
PROBES, UPKEEP_PROBES = 20, 5
# Clocks drift by up to 100 ppm: 1 ms in the time that a stamp trusts an offset, and 30 ms in that of a sample's age.
STAMP_CLOCK_NS, AGE_CLOCK_NS = 10 * 10**9, 300 * 10**9
PASSING_CODES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)
_OPTIONS = {
    "grpc.enable_http_proxy": 0,  # or even a loopback call goes to the proxy that http_proxy names
    "grpc.use_local_subchannel_pool": 1,  # a connection for each client, so that one that stalls holds up no other
    "grpc.max_receive_message_length": 500_000_000,  # a capture holds every camera's picture
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.keepalive_time_ms": 5000,  # a pulled cable closes no socket
    "grpc.keepalive_timeout_ms": 5000,
    "grpc.http2.ping_timeout_ms": 5000,
    "grpc.http2.max_pings_without_data": 0,
}

log = logging.getLogger(__name__)


class ServiceError(GazeError):
    """The service could not be reached, or it ended a call with an error. `code` is gRPC's."""

    def __init__(self, message: str, code: grpc.StatusCode) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    _channels: Any  # grpc or grpc.aio

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        credentials: str | PathLike[str] | None = None,
        reconnect_s: float = RECONNECT_S,
    ) -> None:
        """`credentials` is the `client` folder that `cockpit-gaze credentials` made.

        A stream that breaks is tried again for `reconnect_s`, which may be 0 or `math.inf`.
        """
        self.address, self._reconnect_s, self._secure = address, reconnect_s, credentials is not None
        self._clock: ClockOffset | None = None
        self._closed = self._reached = False
        self._outage = ""
        if credentials is None:
            self._metadata: tuple[tuple[str, str], ...] = ()
            self._channel = self._channels.insecure_channel(address, list(_OPTIONS.items()))
        else:
            self._metadata = (("authorization", read_authorization(Path(credentials))),)
            trust = grpc.ssl_channel_credentials(read_certificate(Path(credentials)))
            options = _OPTIONS | {"grpc.ssl_target_name_override": SERVER_NAME}
            self._channel = self._channels.secure_channel(address, trust, list(options.items()))
        self._stub: Any = GazeServiceStub(self._channel)  # type: ignore[no-untyped-call]

    def _start(self, method: Any, request: object) -> Any:
        waits_for_a_person = isinstance(request, pb.CalibrateRequest | pb.ValidateRequest | pb.CheckDriftRequest)
        return method(request, timeout=None if waits_for_a_person else CALL_TIMEOUT_S, metadata=self._metadata)

    def _open(self, following: Following[Any]) -> Any:
        self._reached = True
        if following.kind is GazeSample:
            return self._stub.StreamGaze(pb.StreamGazeRequest(max_rate_hz=following.rate_hz), metadata=self._metadata)
        return self._stub.StreamAngles(pb.StreamAnglesRequest(max_rate_hz=following.rate_hz), metadata=self._metadata)

    def _metadata_for_pictures(self) -> tuple[tuple[str, str], ...]:
        token = None if self._secure else owner_token(self.address)
        return (("authorization", f"Bearer {token}"),) if token else self._metadata

    def _clock_within(self, max_age_ns: int) -> ClockOffset | None:
        return self._clock if self._clock and now_ns() - self._clock.measured_ns < max_age_ns else None

    def _error(self, error: Any) -> ServiceError:
        cause = error.details() or error.code().name
        if "ping timeout" in cause:
            cause = "the service has stopped answering; it hangs, or the network is down"
        elif "failed to connect" in cause:
            if "handshake" in cause.lower():
                cause = "TLS failed; the server must be started with the --credentials that this client's came from"
            elif self._secure or "refused" in cause.lower():
                cause = "no gaze service answers; start one with `cockpit-gaze serve`"
            else:
                cause = (
                    "no gaze service answers; start one with `cockpit-gaze serve`, or give credentials if it has TLS"
                )
        return ServiceError(f"{self.address}: {cause}", error.code())

    def _allow_retry(self, following: Following[Any], error: ServiceError) -> None:
        """Raises unless the stream is worth opening again. A service that was never there is not."""
        if not (self._reached and error.code in PASSING_CODES and self._reconnect_s > 0):
            raise error
        if not following.down:
            self._outage = str(error)
            log.warning("%s; reconnecting", error)
        if following.lost_connection(now_ns()) > self._reconnect_s:
            raise ServiceError(f"{self._outage}; it was not back within {self._reconnect_s:g} s", error.code) from error
