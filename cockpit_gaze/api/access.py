"""Who can reach the service: this machine alone, or whoever has the token, over TLS.

The server and its clients read the same files of a credentials folder. Where there is none, pictures of the face still
need a token. Each run makes a new one, and keeps it in a file that only its owner can read, where the owner's clients
find it.
"""

import hmac
import ipaddress
import logging
import os
import platform
import re
import secrets
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import make_private_folder, read_text, write_private

KEY, CERTIFICATE, TOKEN = "key.pem", "certificate.pem", "token"
# Clients trust this one certificate alone, so its name need not be the machine's, and any address works.
SERVER_NAME = "cockpit-gaze"
MAX_BYTES = 1_000_000
LOOPBACK = "127.0.0.1"
VARIABLE = "COCKPIT_GAZE_TOKEN"
OWNER_TOKEN_NEEDED = (
    "the cameras' pictures need the owner's token; run this under the account that runs `serve`, or set"
    f" {VARIABLE} to the token in the console's address"
)

log = logging.getLogger(__name__)


def read_certificate(folder: Path) -> bytes:
    text = read_text(folder / CERTIFICATE, MAX_BYTES)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, TypeError, ValueError) as error:
        raise GazeError(f"{folder / CERTIFICATE}: is not a PEM certificate; copy it again") from error
    return text.encode()


def read_token(folder: Path) -> str:
    token = read_text(folder / TOKEN, MAX_BYTES).strip()
    if not re.fullmatch(r"[!-~]{32,512}", token):
        raise GazeError(f"{folder / TOKEN}: must hold 32 to 512 ASCII characters; `cockpit-gaze credentials` makes one")
    return token


def read_authorization(folder: Path) -> str:
    """The value of the `authorization` header."""
    return f"Bearer {read_token(folder)}"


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


def new_token() -> str:
    return secrets.token_urlsafe(32)


def is_token(given: str, token: str) -> bool:
    """The time that it takes does not depend on how much of the token is right."""
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())


def authorizes(metadata: Iterable[Any] | None, token: str) -> bool:
    """Whether a gRPC call's metadata holds the token."""
    return is_token(str(dict(metadata or ()).get("authorization", "")), f"Bearer {token}")


@contextmanager
def shared_with_owner(token: str, address: str) -> Iterator[None]:
    """A service account may have no home folder, and still serves."""
    path = None
    try:
        make_private_folder((path := _token_file(address)).parent, exist_ok=True)
        path.unlink(missing_ok=True)  # a killed server leaves its own behind
        write_private(path, token.encode())
    except (OSError, RuntimeError) as error:
        log.info("clients that store pictures will need %s: %s", VARIABLE, error, extra={"event": "token_not_stored"})
    try:
        yield
    finally:
        if path:
            with suppress(OSError):
                path.unlink()


def owner_token(address: str) -> str | None:
    """Of the service at this loopback address, if this account runs it or was given its token."""
    with suppress(GazeError, OSError, RuntimeError):
        path = _token_file(address)
        return os.environ.get(VARIABLE, "").strip() or path.read_text()
    return None


def _token_file(address: str) -> Path:
    """Named for the machine too, since a lab's machines may share their home folders."""
    host, _, port = address.rpartition(":")
    name = f"{platform.node()} {checked_host(host, protected=False)} {port}".replace(":", "-")
    return Path.home() / ".cache" / "cockpit-gaze" / "tokens" / name
