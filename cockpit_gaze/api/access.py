"""Who can reach the service: this machine alone, or whoever has the token, over TLS."""

import ipaddress
import os
import ssl
from pathlib import Path

from cockpit_gaze.api.credentials import CERTIFICATE, KEY, TOKEN, read_certificate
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
