"""The channel to a service, with its credentials, and its errors in plain words."""

from os import PathLike
from pathlib import Path
from typing import Any

import grpc

from cockpit_gaze.api.access import SERVER_NAME, read_authorization, read_certificate
from cockpit_gaze.errors import GazeError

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


class ServiceError(GazeError):
    """The service could not be reached, or it ended a call with an error. `code` is gRPC's."""

    def __init__(self, message: str, code: grpc.StatusCode) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    """The base of the gaze service's and the load monitor's clients. A subclass chooses the kind of channel."""

    _channels: Any  # grpc or grpc.aio

    def __init__(self, address: str, *, credentials: str | PathLike[str] | None = None) -> None:
        self.address, self._secure, self._closed = address, credentials is not None, False
        if credentials is None:
            self._metadata: tuple[tuple[str, str], ...] = ()
            self._channel = self._channels.insecure_channel(address, list(_OPTIONS.items()))
        else:
            self._metadata = (("authorization", read_authorization(Path(credentials))),)
            trust = grpc.ssl_channel_credentials(read_certificate(Path(credentials)))
            options = _OPTIONS | {"grpc.ssl_target_name_override": SERVER_NAME}
            self._channel = self._channels.secure_channel(address, trust, list(options.items()))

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
