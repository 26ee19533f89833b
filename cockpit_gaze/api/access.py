"""Who can reach the service: this machine alone, or whoever has the token, over TLS."""

import hmac
import ipaddress
import os
import ssl
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import grpc

from cockpit_gaze.api.credentials import CERTIFICATE, KEY, TOKEN, read_authorization, read_certificate
from cockpit_gaze.errors import GazeError

LOOPBACK = "127.0.0.1"


def checked_host(host: str, protected: bool) -> str:
    """The host as it is written before a port. Names are refused, since they could resolve to anything."""
    try:
        address = ipaddress.ip_address(LOOPBACK if host == "localhost" else host.strip("[]"))
    except ValueError:
        raise GazeError(f"--host is {host!r}, but must be one of this machine's IP addresses, or 0.0.0.0") from None
    if not (address.is_loopback or protected):
        raise GazeError(
            f"listening on {host} needs TLS and a token, since gaze is personal data;"
            " run `cockpit-gaze credentials --out DIR`, and pass --credentials DIR"
        )
    return f"[{address}]" if address.version == 6 else str(address)


def tls_context(folder: Path) -> ssl.SSLContext:
    read_certificate(folder)
    for secret in (folder / KEY, folder / TOKEN):
        if not secret.is_file():
            raise GazeError(f"{secret}: is missing; the server needs the whole folder from `cockpit-gaze credentials`")
        if os.name == "posix" and secret.stat().st_mode & 0o077:
            raise GazeError(f"{secret}: is open to other users; run `chmod 600` on it")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(folder / CERTIFICATE, folder / KEY, password="")
    except ssl.SSLError as error:
        raise GazeError(f"{folder / KEY}: is not the unencrypted key of {CERTIFICATE}") from error
    return context


def tls_credentials(folder: Path) -> grpc.ServerCredentials:
    tls_context(folder)  # names what is wrong, which gRPC would not
    return grpc.ssl_server_credentials([((folder / KEY).read_bytes(), read_certificate(folder))])


class TokenCheck(grpc.aio.ServerInterceptor):
    """Guards every method, those of health and reflection too."""

    def __init__(self, folder: Path) -> None:
        self._expected = read_authorization(folder).encode()

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        given = str(dict(handler_call_details.invocation_metadata or ()).get("authorization", ""))
        if hmac.compare_digest(given.encode(errors="replace"), self._expected):
            return await continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(_refuse)  # this kind does not wait for a request


async def _refuse(_: object, context: grpc.aio.ServicerContext[Any, Any]) -> None:
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is missing or wrong; copy the server's")
