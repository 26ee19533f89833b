"""A gRPC server under the rules of access, for the gaze and for a driver's load alike."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

import grpc
from grpc_reflection.v1alpha import reflection

from cockpit_gaze.api.access import KEY, authorizes, checked_host, read_certificate, read_token, tls_context
from cockpit_gaze.errors import GazeError

MAX_CALLS = MAX_CONNECTIONS = 512
MAX_REQUEST_BYTES = 64_000
OPTIONS = (
    ("grpc.so_reuseport", 0),  # or a second server would silently take half of the first one's clients
    ("grpc.max_allowed_incoming_connections", MAX_CONNECTIONS),
    ("grpc.keepalive_time_ms", 30_000),  # frees the streams of a client that vanished
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),  # lets clients check on us in turn
)


def bound_server(
    host: str,
    port: int,
    credentials: Path | None,
    services: Sequence[str],
    max_calls: int = MAX_CALLS,
    max_request_bytes: int = MAX_REQUEST_BYTES,
) -> tuple[grpc.aio.Server, str]:
    """With its address. Call it on the event loop; then add the `services`, which reflection lists, and start it."""
    host, tls, guards = checked_host(host, protected=credentials is not None), None, []
    if credentials:
        tls_context(credentials)  # names what is wrong, which gRPC would not
        tls = grpc.ssl_server_credentials([((credentials / KEY).read_bytes(), read_certificate(credentials))])
        guards.append(TokenCheck(credentials))
    options = (*OPTIONS, ("grpc.max_receive_message_length", max_request_bytes))
    server = grpc.aio.server(interceptors=guards, options=options, maximum_concurrent_rpcs=max_calls)
    reflection.enable_server_reflection([*services, reflection.SERVICE_NAME], server)
    try:
        port = server.add_secure_port(f"{host}:{port}", tls) if tls else server.add_insecure_port(f"{host}:{port}")
    except RuntimeError as error:
        raise GazeError(
            f"port {port} is in use or not allowed on {host}; stop what uses it, or pass another --port"
        ) from error
    return server, f"{host}:{port}"


class TokenCheck(grpc.aio.ServerInterceptor):
    """Guards every method, those of health and reflection too."""

    def __init__(self, folder: Path) -> None:
        self._token = read_token(folder)

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        if authorizes(handler_call_details.invocation_metadata, self._token):
            return await continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(_refuse)  # this kind does not wait for a request


async def _refuse(_: object, context: grpc.aio.ServicerContext[Any, Any]) -> None:
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is missing or wrong; copy the server's")
